//! Accuracy, with its interval and its verdict.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    experiment::Experiment,
    notation::{counted, grouped, named_choices},
};

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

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
    /// Pairs in each sample.
    pub pairs: u64,
    /// What the distinguisher saw of each pair.
    pub view: String,
    /// The result in words.
    pub verdict: Verdict,
}

/// Counts of right and wrong answers.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    /// By label, then by whether the answer was right.
    counts: [[u64; 2]; 2],
}

impl Tally {
    /// Counts answers: positive log-odds say "real".
    pub fn add(&mut self, log_odds: &[f64], labels: &[bool]) {
        for (score, real) in log_odds.iter().zip(labels) {
            self.counts[usize::from(*real)][usize::from((*score > 0.0) == *real)] += 1;
        }
    }

    /// The number of answers.
    pub fn samples(&self) -> u64 {
        self.counts.as_flattened().iter().sum()
    }

    /// The share that were right.
    pub fn accuracy(&self) -> f64 {
        (self.counts[0][1] + self.counts[1][1]) as f64 / self.samples() as f64
    }

    /// The accuracy less `errors` of its standard errors.
    pub fn accuracy_less(&self, errors: f64) -> f64 {
        let accuracy = self.accuracy();
        accuracy - errors * (accuracy * (1.0 - accuracy) / self.samples() as f64).sqrt()
    }

    /// The figures for at least one sample whose label was a fair coin.
    pub fn figures(&self, experiment: &Experiment) -> Figures {
        self.figures_against(0.5, experiment)
    }

    /// The figures for samples of unknown balance, where chance is the commoner label's share.
    pub fn figures_of_given_data(&self, experiment: &Experiment) -> Figures {
        let [random, real] = self.counts.map(|[wrong, right]| wrong + right);
        self.figures_against(random.max(real) as f64 / self.samples() as f64, experiment)
    }

    fn figures_against(&self, chance: f64, experiment: &Experiment) -> Figures {
        let [tnr, tpr] = self
            .counts
            .map(|[wrong, right]| (wrong + right > 0).then(|| right as f64 / (wrong + right) as f64));
        let (accuracy, samples) = (self.accuracy(), self.samples());
        let interval = wilson(accuracy, samples as f64);
        let verdict = match accuracy {
            _ if interval[0] <= chance => Verdict::Chance,
            ..0.55 => Verdict::Weak,
            _ => Verdict::Practical,
        };
        let (pairs, view) = (experiment.pairs() as u64, experiment.view().name.into());
        Figures { accuracy, tpr, tnr, interval, samples, pairs, view, verdict }
    }
}

/// The 95% Wilson interval of a share `p` among `n` trials.
pub fn wilson(p: f64, n: f64) -> [f64; 2] {
    let centre = p + Z * Z / (2.0 * n);
    let margin = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt();
    [centre - margin, centre + margin].map(|end| (end / (1.0 + Z * Z / n)).clamp(0.0, 1.0))
}

/// Two lines: the accuracy, then what it was measured on.
impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = self.interval.map(|end| 100.0 * end);
        writeln!(f, "{:.2}% (95% interval {low:.2} to {high:.2}): {}", 100.0 * self.accuracy, self.verdict)?;
        let [tpr, tnr] = [self.tpr, self.tnr]
            .map(|rate| rate.map_or("n/a".into(), |rate| format!("{:.2}%", 100.0 * rate)));
        let (samples, pairs) = (grouped(self.samples), counted(self.pairs, "pair"));
        write!(f, "TPR {tpr}, TNR {tnr}, on {samples} samples of {pairs}, view {}", self.view.escape_debug())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::ExperimentSettings;

    fn figures(counts: [[u64; 2]; 2], of: fn(&Tally, &Experiment) -> Figures) -> Figures {
        let settings = ExperimentSettings {
            target: Some("ascon-p".into()),
            rounds: Some(4.into()),
            ..Default::default()
        };
        of(&Tally { counts }, &Experiment::new(&settings).unwrap())
    }

    #[test]
    fn the_interval_is_wilsons() {
        // Newcombe (1998) gives 0.2553 to 0.3662 for 81 of 263.
        let [low, high] = wilson(81.0 / 263.0, 263.0);
        assert!((low - 0.2553).abs() < 1e-4 && (high - 0.3662).abs() < 1e-4);
    }

    #[test]
    fn rates_are_by_label() {
        let mut tally = Tally::default();
        tally.add(&[2.0, 1.0, -1.0, 3.0, -2.0], &[true, true, true, false, false]);
        let figures = figures(tally.counts, Tally::figures);
        assert_eq!((figures.accuracy, figures.tpr, figures.tnr), (0.6, Some(2.0 / 3.0), Some(0.5)));
    }

    #[test]
    fn the_verdict_follows_the_interval() {
        assert_eq!(figures([[45, 55], [45, 55]], Tally::figures).verdict, Verdict::Chance);
        assert_eq!(figures([[4800, 5200], [4800, 5200]], Tally::figures).verdict, Verdict::Weak);
        assert_eq!(figures([[400, 600], [400, 600]], Tally::figures).verdict, Verdict::Practical);
    }

    #[test]
    fn always_naming_the_commoner_label_is_chance() {
        assert_eq!(figures([[100, 0], [0, 900]], Tally::figures_of_given_data).verdict, Verdict::Chance);
    }
}
