//! All that a model file says about itself. Reading it needs no `networks` feature.

use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    distinguisher::{Calibration, NetworkConfig},
    evaluation::{Figures, detectable, wilson},
    experiment::Experiment,
    notation::{Count, named_choices},
    samples::{Generator, Sketch, Stream},
    target::HexOrder,
    training::{Budget, Recipe, TrainingSettings},
};

/// The newest format that this version reads, and the one that it writes.
pub const FORMAT: u64 = 1;
/// No model is larger: its weights are limited to 1e8.
pub const MAX_FILE_BYTES: u64 = 512 << 20;
/// The card and the list of arrays, which are some KiB in practice.
const MAX_HEADER_BYTES: u64 = 1 << 20;
pub(super) const METADATA_KEY: &str = "ndlab";

/// What a model was trained for, how, and how well it did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// The file format's version.
    pub format: u64,
    /// The task.
    pub experiment: Experiment,
    /// The network.
    pub network: NetworkConfig,
    /// From the network's output to log-odds.
    pub calibration: Calibration,
    /// Where the weights came from.
    pub training: Training,
    /// The claim.
    pub test: Figures,
}

/// The record of the run that made a model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// The seed of the run and of its test.
    pub seed: u64,
    /// `None` for an imported model.
    pub budget: Option<Budget>,
    /// `None` for an imported model.
    pub recipe: Option<Recipe>,
    /// Training samples, with replayed ones counted again.
    pub samples: u64,
    /// The speed of the training steps, the samples' generation included.
    pub samples_per_second: f64,
    /// The time of the whole run.
    pub seconds: f64,
    /// The checkpoints, from the first weights on.
    pub history: Vec<Checkpoint>,
    /// `None` for an imported model.
    pub validation: Option<Validation>,
    /// The table of counts on the same task, where it was measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Figures>,
    /// What came before this run.
    #[serde(flatten)]
    pub lineage: Lineage,
    /// The name of the file that it trained and was tested on, unless it made its own samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
    /// The order of that file's hex, where the user gave one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hex: Option<HexOrder>,
    /// The place of that file's sketch in [`Lineage::sketches`]. Version 0.1.0 made none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sketch: Option<usize>,
    /// Why it ended before its budget was spent, other than by reaching its goal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub early_end: Option<EarlyEnd>,
    /// `cpu`, `wgpu` or `cuda`.
    pub device: String,
    /// The CPU's threads, on which the exact weights depend.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<u16>,
    /// `full` or `half`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<String>,
    /// The version of ndlab.
    pub version: String,
}

named_choices! {
    /// What cut a run short.
    EarlyEnd, "end" {
        /// Its user.
        Interrupted = "interrupted",
        /// A loss that stopped being a number.
        Diverged = "diverged",
    }
}

/// One validation during training. All of a run's checkpoints use the same samples, except that
/// random first weights may get another number of them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Training samples so far.
    pub samples: u64,
    /// Time so far.
    pub seconds: f64,
    /// The mean loss since the last checkpoint, without the L2 penalty.
    pub training_loss: Option<f64>,
    /// The cross-entropy after calibration, which decides what is kept.
    pub validation_loss: f64,
    /// The accuracy after calibration.
    pub validation_accuracy: f64,
    /// The number of independent samples behind it. Version 0.1.0 did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub validation_samples: Option<u64>,
}

impl Checkpoint {
    /// The 95% interval of its accuracy.
    pub fn interval(&self) -> Option<[f64; 2]> {
        Some(wilson(self.validation_accuracy, self.validation_samples?.max(1) as f64))
    }

    /// The name of what a learning curve runs along, and each checkpoint's place on it. That is the
    /// samples, unless a network has gone again through those that its table had counted.
    pub fn axis(history: &[Self]) -> (&'static str, fn(&Self) -> f64) {
        if history.is_sorted_by(|a, b| a.samples < b.samples) {
            ("training samples", |point| point.samples as f64)
        } else {
            ("seconds", |point| point.seconds)
        }
    }
}

/// The kept checkpoint, on validation samples that had no part in choosing it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// Its place in the history.
    pub checkpoint: usize,
    /// Its accuracy.
    pub accuracy: f64,
    /// The number of samples.
    pub samples: u64,
}

impl Validation {
    const ERRORS: f64 = 3.0;

    /// Whether the accuracy is 3 standard errors above a coin's.
    pub fn beats_chance(&self) -> bool {
        self.accuracy > 0.5 + Self::ERRORS * 0.5 / (self.samples as f64).sqrt()
    }

    /// The least accuracy that would have done so four times in five.
    pub fn detectable(&self) -> f64 {
        detectable(self.samples, Self::ERRORS)
    }
}

/// Where a run's first weights came from. The default is random ones.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    /// The name of the foreign file that the very first weights were read from.
    pub imported_from: Option<String>,
    /// The earlier runs, oldest first.
    pub earlier: Vec<Stage>,
    /// One for each file that any of the runs has learnt from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sketches: Vec<Sketch>,
}

impl Lineage {
    /// Whether the weights have learnt from samples that a file may hold too.
    pub fn has_seen_files(&self) -> bool {
        self.imported_from.is_some() || self.earlier.iter().any(|stage| stage.data.is_some())
    }

    /// Whether the sketches stand for all such samples.
    pub fn is_sketched(&self) -> bool {
        let has_sketch = |stage: &Stage| stage.sketch.is_some_and(|place| place < self.sketches.len());
        self.imported_from.is_none()
            && self.earlier.iter().all(|stage| stage.data.is_none() || has_sketch(stage))
    }

    /// The stream of generated samples that the weights cannot have seen.
    pub fn test_stream(&self) -> Stream {
        if self.has_seen_files() { Stream::Reserve } else { Stream::Test }
    }
}

/// All that is needed to repeat one run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    /// Its task.
    pub experiment: Experiment,
    /// Its seed.
    pub seed: u64,
    /// Its budget.
    pub budget: Budget,
    /// Its optimiser's settings.
    pub recipe: Recipe,
    /// The training samples that it got through.
    pub samples: u64,
    /// The name of their file, if they came from one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
    /// The order of that file's hex, where the user gave one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hex: Option<HexOrder>,
    /// The place of that file's sketch in [`Lineage::sketches`]. Version 0.1.0 made none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sketch: Option<usize>,
}

impl Card {
    /// Reads the card of a whole model file, without looking at its weights.
    pub fn from_bytes(file: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }

        let stated = file.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        if stated > MAX_HEADER_BYTES && stated < file.len() as u64 {
            return Err(Error::Model("its header is past the limit of 1 MiB".into()));
        }
        let (_, header) = SafeTensors::read_metadata(file).map_err(|error| {
            Error::Model(format!("it is damaged, or not in the safetensors format ({error})"))
        })?;
        let json = header.metadata().as_ref().and_then(|metadata| metadata.get(METADATA_KEY));
        let json = json.ok_or_else(|| {
            Error::Model("it has no \"ndlab\" metadata, so another program wrote it".into())
        })?;
        let damaged = |error| Error::Model(format!("its metadata is damaged: {error}"));
        match serde_json::from_str::<Versioned>(json).map_err(damaged)?.format {
            FORMAT => serde_json::from_str::<Self>(json)
                .and_then(|card| card.check().map(|()| card))
                .map_err(damaged),
            other => Err(Error::Model(format!(
                "it is in format {other}, and this version of ndlab reads format {FORMAT}{}",
                if other > FORMAT { ": a newer ndlab wrote it" } else { "" }
            ))),
        }
    }

    /// Refuses figures and settings that no run can have had.
    fn check(&self) -> serde_json::Result<()> {
        let (history, validation) = (&self.training.history, self.training.validation);
        let tests = [&self.test].into_iter().chain(&self.training.baseline);
        let shares = tests.clone().flat_map(|test| {
            [test.accuracy].into_iter().chain(test.interval).chain(test.tpr).chain(test.tnr)
        });
        let mut shares = shares
            .chain(history.iter().map(|point| point.validation_accuracy))
            .chain(validation.map(|kept| kept.accuracy));
        if let Some(share) = shares.find(|share| !(0.0..=1.0).contains(share)) {
            return Err(serde::de::Error::custom(format!("{share:e} is no accuracy")));
        }
        for test in tests {
            serde_json::from_value::<Count>(test.samples.into())?;
        }
        for Stage { seed, budget, recipe, .. } in &self.lineage().earlier {
            serde_json::from_value::<TrainingSettings>(serde_json::to_value(TrainingSettings::exactly(
                *seed, budget, recipe,
            ))?)?;
        }
        Ok(())
    }

    /// Whether its user stopped the run that made it.
    pub fn is_interrupted(&self) -> bool {
        self.training.early_end == Some(EarlyEnd::Interrupted)
    }

    /// Makes samples of `experiment` that this model cannot have seen.
    pub fn test_samples(&self, experiment: &Experiment, seed: u64) -> Generator {
        Generator::new(experiment, seed, self.lineage().test_stream())
    }

    /// Every run that made these weights, this one last.
    pub fn lineage(&self) -> Lineage {
        let mut lineage = self.training.lineage.clone();
        if let Training { seed, budget: Some(budget), recipe: Some(recipe), samples, .. } = self.training {
            lineage.earlier.push(Stage {
                experiment: self.experiment.clone(),
                seed,
                budget,
                recipe,
                samples,
                data: self.training.data.clone(),
                hex: self.training.hex,
                sketch: self.training.sketch,
            });
        }
        lineage
    }
}
