//! Accuracy, with its interval and its verdict.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::notation::{counted, grouped, named_choices};

/// The normal quantile of a two-sided 95% interval.
pub const Z: f64 = 1.959_963_984_540_054;
/// A gap between a claim and a measurement counts from this many of its standard errors.
pub const ERRORS: f64 = 4.0;

named_choices! {
    /// What an accuracy amounts to.
    Verdict, "verdict" {
        /// The interval reaches down to chance.
        Chance = "no better than chance",
        /// Above chance, but under 55%.
        Weak = "significant but weak",
        /// Above chance, and 55% or more.
        Practical = "practical",
    }
}

/// A measured accuracy, and all that must stand beside it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// The share of samples that were judged rightly.
    pub accuracy: f64,
    /// The same among the real samples, if there were any.
    pub tpr: Option<f64>,
    /// The same among the random samples, if there were any.
    pub tnr: Option<f64>,
    /// The accuracy's 95% Wilson interval.
    pub interval: [f64; 2],
    /// The number of samples.
    pub samples: u64,
    /// Where they are pieces of larger samples, and so dependent: how many independent ones they are worth.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effective_samples: Option<u64>,
    /// Pairs in each sample.
    pub pairs: u64,
    /// What the distinguisher saw of each pair.
    pub view: String,
    /// The result in words.
    pub verdict: Verdict,
}

impl Figures {
    /// The number of independent samples that the interval rests on.
    pub fn independent_samples(&self) -> u64 {
        self.effective_samples.unwrap_or(self.samples)
    }

    /// The accuracy's variance. Agresti and Coull's two added answers of each kind keep it above zero.
    pub fn variance(&self) -> f64 {
        let samples = self.independent_samples() as f64;
        let share = (self.accuracy * samples + 2.0) / (samples + 4.0);
        share * (1.0 - share) / (samples + 4.0)
    }

    /// How far this accuracy may lie from an `other` by chance.
    pub fn margin(&self, other: &Self) -> f64 {
        ERRORS * (self.variance() + other.variance()).sqrt()
    }

    /// The least accuracy that a test of this size would tell from a coin's, four times in five.
    pub fn detectable(&self) -> f64 {
        detectable(self.independent_samples(), Z)
    }

    /// What no counts of answers could have given, if anything is.
    pub fn contradiction(&self) -> Option<&'static str> {
        let (right, independent) = (self.accuracy * self.samples as f64, self.independent_samples());
        let ends = wilson(self.accuracy, independent as f64).into_iter().zip(self.interval);
        let rates = || self.tpr.into_iter().chain(self.tnr);
        if !(1..=self.samples).contains(&independent) || { ends }.any(|(due, end)| (due - end).abs() > 1e-9) {
            Some("its interval does not follow from its accuracy and its samples")
        } else if (right - right.round()).abs() > 1e-3 {
            Some("its accuracy is no whole number of its samples")
        } else if rates().all(|rate| rate < self.accuracy) || rates().all(|rate| rate > self.accuracy) {
            Some("its accuracy does not lie between its two rates")
        } else if ![Verdict::Chance, Verdict::of(self.accuracy, self.interval, 0.5)].contains(&self.verdict) {
            Some("its verdict does not follow from its interval")
        } else {
            None
        }
    }
}

impl Verdict {
    pub(super) fn of(accuracy: f64, [low, _]: [f64; 2], chance: f64) -> Self {
        match accuracy {
            _ if low <= chance => Self::Chance,
            ..0.55 => Self::Weak,
            _ => Self::Practical,
        }
    }
}

/// The least accuracy that so many `samples` put so many standard `errors` above a coin's, four times in five.
pub fn detectable(samples: u64, errors: f64) -> f64 {
    const FOUR_IN_FIVE: f64 = 0.8416;
    (0.5 + (errors + FOUR_IN_FIVE) * 0.5 / (samples as f64).sqrt()).min(1.0)
}

/// The 95% Wilson interval of a share `p` among `n` trials.
pub fn wilson(p: f64, n: f64) -> [f64; 2] {
    let centre = p + Z * Z / (2.0 * n);
    let margin = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt();
    [centre - margin, centre + margin].map(|end| (end / (1.0 + Z * Z / n)).clamp(0.0, 1.0))
}

/// The accuracy on one line, and then what it was measured on.
impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = self.interval.map(|end| 100.0 * end);
        writeln!(f, "{:.2}% (95% interval {low:.2} to {high:.2}): {}", 100.0 * self.accuracy, self.verdict)?;
        let [tpr, tnr] = [self.tpr, self.tnr]
            .map(|rate| rate.map_or("n/a".into(), |rate| format!("{:.2}%", 100.0 * rate)));
        let (samples, pairs) = (grouped(self.samples), counted(self.pairs, "pair"));
        write!(
            f,
            "TPR {tpr}, TNR {tnr}, on {samples} samples of {pairs}, view {}",
            self.view.escape_debug()
        )?;
        if let Some(effective) = self.effective_samples.map(grouped) {
            write!(
                f,
                "\nthey are cut from the file's larger samples, and count as {effective} independent ones"
            )?;
        }
        if self.verdict == Verdict::Chance {
            write!(f, "\na test of this size can miss an accuracy below {:.2}%", 100.0 * self.detectable())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        // Newcombe (1998) gives 0.2553 to 0.3662 for 81 of 263.
        let [low, high] = wilson(81.0 / 263.0, 263.0);
        assert!((low - 0.2553).abs() < 1e-4 && (high - 0.3662).abs() < 1e-4);
    }
}
