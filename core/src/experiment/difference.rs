//! The syntax of input and key differences.

use std::fmt;

use crate::{
    Error, Result,
    error::require,
    notation::counted,
    target::{Spec, mask},
};

/// An XOR difference with one value for each word of an input or a key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    words: Vec<u64>,
    /// Hex digits shown for each word. A sponge's 25 lanes would be unreadable in full width.
    digits: usize,
}

impl Difference {
    /// Reads a difference in the inputs of `target`.
    pub fn of_input(text: &str, target: &Spec) -> Result<Self> {
        Syntax { kind: "difference", text, target, count: target.input_words }.parse()
    }

    /// Reads a difference in the keys of `target`.
    pub fn of_key(text: &str, target: &Spec) -> Result<Self> {
        require!(target.is_keyed(), "{} has no key, so it takes no key difference", target.name);
        Syntax { kind: "key difference", text, target, count: target.key_words }.parse()
    }

    pub(crate) fn of_words(words: Vec<u64>, target: &Spec) -> Self {
        let digits = if target.is_keyed() { target.word_bits.div_ceil(4) as usize } else { 1 };
        Self { words, digits }
    }

    /// Every word, in the target's order.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// Whether no bit differs.
    pub fn is_zero(&self) -> bool {
        self.words.iter().all(|word| *word == 0)
    }

    /// The non-zero words by index where there are many words, else the full form.
    pub fn brief(&self) -> String {
        if self.words.len() <= 4 || self.is_zero() {
            return self.to_string();
        }
        let set = self.words.iter().enumerate().filter(|(_, word)| **word != 0);
        set.map(|(index, word)| format!("{index}:{word:#x}")).collect::<Vec<_>>().join(",")
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<_> = self.words.iter().map(|word| format!("0x{word:00$x}", self.digits)).collect();
        f.write_str(&words.join(","))
    }
}

struct Syntax<'a> {
    kind: &'a str,
    text: &'a str,
    target: &'a Spec,
    count: usize,
}

impl Syntax<'_> {
    fn parse(&self) -> Result<Difference> {
        let parts: Vec<&str> = self.text.split(',').map(str::trim).collect();
        let words = if self.text.contains(':') {
            self.indexed(&parts)?
        } else if parts.len() == self.count {
            parts.iter().map(|part| self.word(part)).collect::<Result<_>>()?
        } else if parts.len() > 1 {
            let (name, count) = (self.target.name, self.count);
            return Err(self.error(format!(
                "has {} words, but {name} takes {count}, such as {}",
                parts.len(),
                self.example()
            )));
        } else if self.target.is_keyed() {
            self.whole(parts[0])?
        } else {
            self.indexed(&[&format!("0:{}", parts[0])])?
        };
        Ok(Difference::of_words(words, self.target))
    }

    fn indexed(&self, parts: &[&str]) -> Result<Vec<u64>> {
        let mut words = vec![None; self.count];
        for part in parts {
            let Some((index, value)) = part.split_once(':') else {
                return Err(self.error("must give an index for every word or for none".into()));
            };
            let Some(slot) = index.trim().parse().ok().and_then(|index: usize| words.get_mut(index)) else {
                let (name, words) = (self.target.name, counted(self.count as u64, "word"));
                return Err(
                    self.error(format!("names word {index:?}, but {name} takes {words}, counted from 0"))
                );
            };
            if slot.replace(self.word(value.trim())?).is_some() {
                return Err(self.error(format!("names word {index} twice")));
            }
        }
        Ok(words.into_iter().map(Option::unwrap_or_default).collect())
    }

    /// A whole block or key as one number. With digits missing, the intended word is unclear.
    fn whole(&self, part: &str) -> Result<Vec<u64>> {
        let (digits, each) = (self.digits(part)?, self.target.word_bits.div_ceil(4) as usize);
        let needed = each * self.count;
        if digits.len() != needed {
            let fault = if digits.len() < needed { "is ambiguous" } else { "is too long" };
            return Err(self.error(format!(
                "{fault} for {}: write all {needed} hex digits, or every word, such as {}",
                self.target.name,
                self.example()
            )));
        }
        (0..self.count).map(|i| self.word(&digits[i * each..][..each])).collect()
    }

    fn word(&self, part: &str) -> Result<u64> {
        let (name, bits) = (self.target.name, self.target.word_bits);
        let word = u64::from_str_radix(self.digits(part)?, 16).ok().filter(|word| *word <= mask(bits));
        word.ok_or_else(|| self.error(format!("has a value too large for the {bits}-bit words of {name}")))
    }

    fn digits<'a>(&self, part: &'a str) -> Result<&'a str> {
        let digits = part.strip_prefix("0x").or(part.strip_prefix("0X")).unwrap_or(part);
        if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(self.error(format!("is not in hex, such as {}", self.example())));
        }
        Ok(digits)
    }

    fn example(&self) -> String {
        if !self.target.is_keyed() {
            return self.target.default_diff.into();
        }
        let words = (1..=self.count).map(|i| if i == self.count { 0x40 } else { 0 });
        Difference::of_words(words.collect(), self.target).to_string()
    }

    fn error(&self, fault: String) -> Error {
        Error::Invalid(format!("{} {:?} {fault}", self.kind, self.text))
    }
}
