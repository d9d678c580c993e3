//! How a network is trained, and for how long. This needs no `networks` feature.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::notation::{Count, Seconds, Span, grouped, named_choices};

named_choices! {
    /// How the learning rate moves within a cycle. It changes at every batch.
    Schedule, "schedule" {
        /// From low up to high, and back.
        Triangle = "triangle",
        /// From high down to low.
        Sawtooth = "sawtooth",
    }
}

named_choices! {
    /// What training minimises.
    Loss, "loss" {
        /// Binary cross-entropy.
        Bce = "bce",
        /// The mean squared error of the probability.
        Mse = "mse",
    }
}

/// Training as a user states it. What is left out is the network's default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "flags", derive(clap::Args), command(next_help_heading = "Training"))]
pub struct TrainingSettings {
    /// Time for the whole run, the final test included, such as 90s or 10m (60s unless given; 10s for a table)
    #[cfg_attr(feature = "flags", arg(long, value_name = "T"))]
    pub time: Option<Seconds>,
    /// Fresh training samples, such as 1e6 or 2^20, in place of --time
    #[cfg_attr(feature = "flags", arg(long, value_name = "N"))]
    pub samples: Option<Count>,
    /// Times to replay those samples
    #[cfg_attr(feature = "flags", arg(long, value_name = "E"))]
    pub epochs: Option<Count>,
    /// Stop once validation shows this accuracy, such as 0.88
    #[cfg_attr(feature = "flags", arg(long, value_name = "ACCURACY", value_parser = crate::notation::finite))]
    pub until: Option<f64>,
    /// Samples in the final test (up to 1e6 unless given, as the budget allows)
    #[cfg_attr(feature = "flags", arg(long, value_name = "N"))]
    pub test_samples: Option<Count>,
    /// Samples in a step
    #[cfg_attr(feature = "flags", arg(long, value_name = "B"))]
    pub batch: Option<Count>,
    /// The learning rate's range, or one constant rate
    #[cfg_attr(feature = "flags", arg(long, value_name = "LOW..HIGH"))]
    pub lr: Option<Span<f64>>,
    /// The rate's cycle: triangle or sawtooth
    #[cfg_attr(feature = "flags", arg(long))]
    pub schedule: Option<Schedule>,
    /// Cycles in the whole budget (1 unless given; a triangle over epochs takes two epochs)
    #[cfg_attr(feature = "flags", arg(long, value_name = "N"))]
    pub cycles: Option<Count>,
    /// The L2 penalty on the kernels
    #[cfg_attr(feature = "flags", arg(long, value_parser = crate::notation::finite))]
    pub l2: Option<f64>,
    /// bce (binary cross-entropy) or mse (mean squared error)
    #[cfg_attr(feature = "flags", arg(long))]
    pub loss: Option<Loss>,
    /// Decides the first weights and every sample (0 unless given)
    #[cfg_attr(feature = "flags", arg(long))]
    pub seed: Option<u64>,
    /// Start from this model's weights, and take the settings that are not given from it
    #[cfg_attr(feature = "flags", arg(long, value_name = "MODEL"))]
    pub from: Option<String>,
    /// Do not measure the table of counts beside the network
    #[cfg_attr(feature = "flags", arg(long, num_args = 0, default_missing_value = "true"))]
    pub no_baseline: Option<bool>,
}

/// The optimiser's settings.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// Samples in a step.
    pub batch: u64,
    /// The learning rate's range.
    pub lr: Span<f64>,
    /// The shape of a cycle.
    pub schedule: Schedule,
    /// Cycles in the whole budget.
    pub cycles: u64,
    /// The factor of the kernels' sum of squares in the loss.
    pub l2: f64,
    /// The loss.
    pub loss: Loss,
}

impl Recipe {
    /// The learning rate when this `fraction` of the budget is spent.
    pub fn rate(&self, fraction: f64) -> f64 {
        let phase = (fraction * self.cycles as f64).fract();
        let height = match self.schedule {
            Schedule::Triangle => 1.0 - (2.0 * phase - 1.0).abs(),
            Schedule::Sawtooth => 1.0 - phase,
        };
        self.lr.low + height * (self.lr.high - self.lr.low)
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { batch, lr, schedule, cycles, l2, loss } = self;
        write!(
            f,
            "batch {batch}, rate {:.2e}..{:.2e} ({cycles} × {schedule}), L2 {l2:.2e}, loss {loss}",
            lr.low, lr.high
        )
    }
}

/// What ends a run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Limit {
    /// A length of time, which covers the final test too.
    Time {
        /// That length.
        seconds: f64,
    },
    /// A fixed set of samples.
    Samples {
        /// Its size.
        samples: u64,
        /// How often it is replayed.
        epochs: u64,
    },
}

/// What a run may spend.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// What ends it.
    #[serde(flatten)]
    pub limit: Limit,
    /// A validation accuracy that ends it sooner.
    pub until: Option<f64>,
    /// Samples in the final test, where the user chose.
    pub test_samples: Option<u64>,
}

impl Budget {
    /// The time limit, if it is one.
    pub fn seconds(&self) -> Option<f64> {
        match self.limit {
            Limit::Time { seconds } => Some(seconds),
            Limit::Samples { .. } => None,
        }
    }

    /// The samples of all epochs together, if they are fixed.
    pub fn total_samples(&self) -> Option<u64> {
        match self.limit {
            Limit::Time { .. } => None,
            Limit::Samples { samples, epochs } => Some(samples.saturating_mul(epochs)),
        }
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.limit {
            Limit::Time { seconds } => write!(f, "{} s", (seconds * 100.0).round() / 100.0)?,
            Limit::Samples { samples, epochs: 1 } => write!(f, "{} samples", grouped(samples))?,
            Limit::Samples { samples, epochs } => {
                write!(f, "{epochs} epochs of {} samples", grouped(samples))?
            }
        }
        self.until.map_or(Ok(()), |until| write!(f, ", or until {:.2}%", 100.0 * until))
    }
}

impl TrainingSettings {
    /// The settings that give exactly this seed, budget and recipe.
    pub fn exactly(seed: u64, budget: &Budget, recipe: &Recipe) -> Self {
        let (samples, epochs) = match budget.limit {
            Limit::Time { .. } => (None, None),
            Limit::Samples { samples, epochs } => (Some(Count(samples)), Some(Count(epochs))),
        };
        Self {
            time: budget.seconds().map(Seconds),
            samples,
            epochs,
            until: budget.until,
            test_samples: budget.test_samples.map(Count),
            batch: Some(Count(recipe.batch)),
            lr: Some(recipe.lr),
            schedule: Some(recipe.schedule),
            cycles: Some(Count(recipe.cycles)),
            l2: Some(recipe.l2),
            loss: Some(recipe.loss),
            seed: Some(seed),
            from: None,
            no_baseline: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_schedule_repeats_its_shape() {
        let rates = |schedule| {
            let recipe = Recipe {
                batch: 2,
                lr: Span { low: 1.0, high: 5.0 },
                schedule,
                cycles: 2,
                l2: 0.0,
                loss: Loss::Bce,
            };
            [0.0, 0.125, 0.25, 0.375, 0.5, 0.75].map(|fraction| recipe.rate(fraction))
        };
        assert_eq!(rates(Schedule::Triangle), [1.0, 3.0, 5.0, 3.0, 1.0, 5.0]);
        assert_eq!(rates(Schedule::Sawtooth), [5.0, 4.0, 3.0, 2.0, 5.0, 3.0]);
    }
}
