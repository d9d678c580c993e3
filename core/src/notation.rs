//! How users write counts, durations and ranges, in flags and in experiment files alike.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, error::require};

/// Reads `$type` from text or from a bare number, through its `FromStr`.
macro_rules! deserialize_from_text {
    ($type:ty) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let written = <$crate::notation::Written as serde::Deserialize>::deserialize(input)?;
                written.text().parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use deserialize_from_text;

/// Writes `$type` as its `Display` text, and reads it back.
macro_rules! serde_as_text {
    ($type:ty) => {
        $crate::notation::deserialize_from_text!($type);
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                output.collect_str(self)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Defines an enum whose variants have one name each, in flags, files and messages.
macro_rules! named_choices {
    ($(#[$doc:meta])* $type:ident, $kind:literal { $($(#[$about:meta])* $variant:ident = $name:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $type { $($(#[$about])* $variant,)+ }

        impl std::str::FromStr for $type {
            type Err = $crate::Error;
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text {
                    $($name => Ok(Self::$variant),)+
                    _ => Err($crate::Error::unknown($kind, text, [$($name),+])),
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $name,)+ })
            }
        }

        $crate::notation::serde_as_text!($type);
    };
}
pub(crate) use named_choices;

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number or text")]
pub(crate) enum Written {
    Whole(u64),
    Real(f64),
    Text(String),
}

impl Written {
    pub(crate) fn text(self) -> String {
        match self {
            Self::Whole(number) => number.to_string(),
            Self::Real(number) => number.to_string(),
            Self::Text(text) => text,
        }
    }
}

/// A whole number from 1 to 2^40, written as `1000`, `1e6` or `2^20`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Count(pub u64);

impl Count {
    /// The largest count.
    pub const MAX: u64 = 1 << 40;
}

impl FromStr for Count {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |part: &str| part.trim().replace('_', "").parse().unwrap_or(f64::NAN);
        let value = match text.split_once('^') {
            Some((base, power)) => number(base).powf(number(power)),
            None => number(text),
        };
        require!(
            value.fract() == 0.0 && (1.0..=Self::MAX as f64).contains(&value),
            "{text:?} is not a count from 1 to 2^40, such as 5000, 1e6 or 2^20"
        );
        Ok(Self(value as u64))
    }
}
deserialize_from_text!(Count);

/// A positive length of time, written as `90`, `90s`, `10m`, `1.5h` or `2d`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Seconds(pub f64);

impl FromStr for Seconds {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = text.trim_end_matches(char::is_alphabetic);
        let unit = match &text[number.len()..] {
            "ms" => 1e-3,
            "" | "s" => 1.0,
            "m" | "min" => 60.0,
            "h" => 3600.0,
            "d" => 86400.0,
            _ => f64::NAN,
        };
        let seconds = number.trim().parse().unwrap_or(f64::NAN) * unit;
        require!(
            seconds > 0.0 && seconds < 1e8,
            "{text:?} is not a length of time, such as 90s, 10m or 1.5h"
        );
        Ok(Self(seconds))
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}s", self.0)
    }
}
serde_as_text!(Seconds);

/// A range with both ends included, written as `LOW..HIGH`, or as one value for both.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span<T> {
    /// The first value.
    pub low: T,
    /// The last value.
    pub high: T,
}

impl<T: Copy> From<T> for Span<T> {
    fn from(value: T) -> Self {
        Self { low: value, high: value }
    }
}

impl<T: FromStr + PartialOrd> FromStr for Span<T> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (low, high) = text.split_once("..").unwrap_or((text, text));
        match (low.trim().parse(), high.trim().parse()) {
            (Ok(low), Ok(high)) if low <= high => Ok(Self { low, high }),
            _ => Err(Error::Invalid(format!(
                "{text:?} is neither a positive number nor a rising range LOW..HIGH"
            ))),
        }
    }
}

impl<T: fmt::Display + PartialEq> fmt::Display for Span<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.low == self.high {
            return self.low.fmt(f);
        }
        write!(f, "{}..{}", self.low, self.high)
    }
}
serde_as_text!(Span<f64>);
deserialize_from_text!(Span<u32>);

impl Serialize for Span<u32> {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        if self.low == self.high { output.serialize_u32(self.low) } else { output.collect_str(self) }
    }
}

/// Reads a real number that is neither infinite nor NaN.
pub fn finite(text: &str) -> Result<f64> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| Error::Invalid(format!("{text:?} is not a number, such as 0.9 or 1e-5")))
}

/// A number with its thousands marked: `1,000,000`.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// A count with its noun: `1 pair`, `8 pairs`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// `text` as one word of a POSIX shell. Quoting libraries would also quote the commas of a difference.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_.,:/^".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// A file's name as one word of a command, which no parser takes for a flag.
pub fn path_word(path: &str) -> String {
    shell_word(&if path.starts_with('-') { format!("./{path}") } else { path.into() })
}

/// `text` as a quoted field of CSV, marked so that no spreadsheet runs it as a formula.
pub fn csv_text(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_take_every_documented_form() {
        for (text, value) in [("7", 7), ("1e6", 1_000_000), ("2.5e3", 2500), ("2^20", 1 << 20)] {
            assert_eq!(text.parse(), Ok(Count(value)));
        }
        for text in ["", "0", "-1", "1.5", "2^41", "inf", "NaN", "1,000", "ten"] {
            assert!(text.parse::<Count>().is_err(), "{text}");
        }
    }

    #[test]
    fn durations_take_a_unit() {
        for (text, value) in [("90", 90.0), ("90s", 90.0), ("10m", 600.0), ("1.5h", 5400.0)] {
            assert_eq!(text.parse(), Ok(Seconds(value)));
        }
        for text in ["", "s", "0s", "-3s", "5 fortnights", "inf"] {
            assert!(text.parse::<Seconds>().is_err(), "{text}");
        }
    }

    #[test]
    fn spans_rise() {
        assert_eq!("5..12".parse(), Ok(Span { low: 5, high: 12 }));
        assert_eq!("1e-3".parse(), Ok(Span::from(1e-3)));
        assert!("12..5".parse::<Span<u32>>().is_err());
        assert!("NaN".parse::<Span<f64>>().is_err());
    }

    #[test]
    fn thousands_are_grouped() {
        assert_eq!([grouped(999), grouped(1_002_030)], ["999", "1,002,030"]);
    }
}
