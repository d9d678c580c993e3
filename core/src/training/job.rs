//! One checked stage of training.

use std::sync::Arc;

use super::{Budget, Limit, Recipe, Schedule, TrainingSettings};
use crate::{
    Result,
    distinguisher::Architecture,
    error::require,
    experiment::Experiment,
    notation::{Count, counted, grouped},
    samples::{Dataset, Generator, Source, Stream},
};

const DEFAULT_SECONDS: f64 = 60.0;
const DEFAULT_TABLE_SECONDS: f64 = 10.0;
/// The limit where only `--until` is given.
const DEFAULT_SECONDS_UNTIL: f64 = 600.0;
/// A file is replayed so often, within so many samples, and in at least so many steps an epoch.
const DATA_EPOCHS: u64 = 20;
const DATA_SAMPLES: u64 = 10_000_000;
const DATA_STEPS: u64 = 64;
const MAX_BATCH_BYTES: u64 = 16 << 30;
/// A network's default batch shrinks to fit in this.
const DEFAULT_BATCH_BYTES: u64 = 1 << 30;

/// A network, an experiment, a recipe, a budget and a seed.
#[derive(Debug, Clone)]
pub struct Job {
    architecture: Arc<Architecture>,
    recipe: Recipe,
    budget: Budget,
    seed: u64,
    has_baseline: bool,
    data: Option<Arc<Dataset>>,
    /// Where a generated test comes from.
    test_stream: Stream,
}

impl Job {
    /// Checks `settings`, and fills in the network's defaults.
    pub fn new(architecture: Arc<Architecture>, settings: &TrainingSettings) -> Result<Self> {
        architecture.experiment().check_runs()?;
        Self::checked(architecture, settings)
    }

    /// The same for training on `data`. Without a budget, it takes some epochs of the training part,
    /// and it is tested on all of the test part.
    pub fn on_data(
        architecture: Arc<Architecture>,
        settings: &TrainingSettings,
        data: &Arc<Dataset>,
    ) -> Result<Self> {
        let (experiment, mut settings) = (architecture.experiment(), settings.clone());
        require!(
            experiment.spec() == data.target().spec(),
            "the samples are of {}, not of {}",
            data.target().spec().name,
            experiment.spec().name
        );
        require!(
            data.pairs().is_multiple_of(experiment.pairs()),
            "the file's samples hold {}, which {} does not divide",
            counted(data.pairs() as u64, "pair"),
            experiment.pairs()
        );
        let part =
            |stream| Source::Given(data.clone(), stream, experiment.clone()).limit().unwrap_or_default();
        let (training, test) = (part(Stream::Training(0)), part(Stream::Test));
        if settings.time.is_none() {
            let Count(samples) = *settings.samples.get_or_insert(Count(training));
            require!(
                samples <= training,
                "the file's training part holds {}: give --epochs to replay it",
                counted(training, "sample")
            );
            let epochs =
                if architecture.learns() { (DATA_SAMPLES / samples).clamp(1, DATA_EPOCHS) } else { 1 };
            settings.epochs.get_or_insert(Count(epochs));
        }
        settings.test_samples = Some(Count(settings.test_samples.map_or(test, |count| count.0.min(test))));
        let default =
            batch(&architecture, None)?.min((training * architecture.groups() as u64 / DATA_STEPS).max(16));
        settings.batch.get_or_insert(Count(default));
        Ok(Self { data: Some(data.clone()), ..Self::checked(architecture, &settings)? })
    }

    fn checked(architecture: Arc<Architecture>, settings: &TrainingSettings) -> Result<Self> {
        let budget =
            budget(settings, if architecture.learns() { DEFAULT_SECONDS } else { DEFAULT_TABLE_SECONDS })?;
        let default = architecture.kind().recipe;
        let schedule = settings.schedule.unwrap_or(default.schedule);
        let cycles = match (schedule, budget.limit) {
            (Schedule::Triangle, Limit::Samples { epochs, .. }) => (epochs / 2).max(1),
            _ => default.cycles,
        };
        let recipe = Recipe {
            batch: batch(&architecture, settings.batch)?,
            lr: settings.lr.unwrap_or(default.lr),
            schedule,
            cycles: settings.cycles.map_or(cycles, |count| count.0),
            l2: settings.l2.unwrap_or(default.l2),
            loss: settings.loss.unwrap_or(default.loss),
        };
        let Recipe { lr, l2, .. } = recipe;
        require!(
            lr.low >= 0.0 && lr.high > 0.0 && lr.high <= 1.0,
            "--lr takes rates above 0 and up to 1, such as 1e-4..3e-3, not {lr}"
        );
        require!((0.0..=1.0).contains(&l2), "--l2 takes 0 to 1, such as 1e-5, not {l2}");
        let has_baseline = architecture.learns()
            && settings.no_baseline != Some(true)
            && Architecture::baseline(architecture.experiment()).is_ok();
        let seed = settings.seed.unwrap_or(0);
        Ok(Self { architecture, recipe, budget, has_baseline, seed, data: None, test_stream: Stream::Test })
    }

    /// The network and the experiment.
    pub fn architecture(&self) -> &Arc<Architecture> {
        &self.architecture
    }

    /// The optimiser's settings.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// What the run may spend.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// The seed of the first weights and of every sample.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The samples that it trains on, unless it makes its own.
    pub fn data(&self) -> Option<&Arc<Dataset>> {
        self.data.as_ref()
    }

    /// One stream of its samples, as those of `experiment`, which may have fewer pairs than its own.
    pub(super) fn source(&self, experiment: &Experiment, stream: Stream) -> Source {
        match &self.data {
            Some(data) => Source::Given(data.clone(), stream, experiment.clone()),
            None if stream == Stream::Test => Generator::new(experiment, self.seed, self.test_stream).into(),
            None => Generator::new(experiment, self.seed, stream).into(),
        }
    }

    /// About the memory of a step on the CPU: the batch, and several copies of the weights.
    pub fn step_bytes(&self) -> u64 {
        self.recipe.batch * sample_bytes(&self.architecture)
            + 40 * self.architecture.blueprint().size() as u64
    }

    /// Checks that a step fits in so many bytes of `free` memory, and that they can be had.
    pub fn check_fits(&self, free: u64) -> Result<()> {
        let fits = |batch: &u64| {
            let bytes = Self { recipe: Recipe { batch: *batch, ..self.recipe }, ..self.clone() }.step_bytes();
            // A limit on the address space shows only in asking for it.
            let mut memory = Vec::<u8>::new();
            bytes <= free && std::hint::black_box(&mut memory).try_reserve_exact(bytes as usize).is_ok()
        };
        let (asked, needed) = (self.recipe.batch, self.step_bytes() >> 20);
        let smaller =
            std::iter::successors(Some(asked), |batch| Some(batch / 2)).take_while(|batch| *batch >= 2);
        let fitting = { smaller }.find(fits);
        require!(
            fitting == Some(asked) || !self.architecture.learns(),
            "a batch of {} needs about {} MiB, which is more memory than there is: {}",
            grouped(asked),
            grouped(needed),
            fitting.map_or("take a smaller network".into(), |batch| format!("--batch {batch} fits"))
        );
        Ok(())
    }

    /// This job with any generated test taken from that `stream`.
    pub(crate) fn tested_on(self, stream: Stream) -> Self {
        Self { test_stream: stream, ..self }
    }

    /// This job with no table measured beside its network.
    pub fn without_baseline(self) -> Self {
        Self { has_baseline: false, ..self }
    }

    /// Whether the table is measured beside the network.
    pub fn has_baseline(&self) -> bool {
        self.has_baseline
    }
}

fn budget(settings: &TrainingSettings, seconds: f64) -> Result<Budget> {
    let TrainingSettings { time, samples, epochs, until, test_samples, .. } = *settings;
    require!(time.is_none() || samples.is_none(), "give --time or --samples, not both");
    require!(
        epochs.is_none() || samples.is_some(),
        "--epochs replays a fixed set: give its size with --samples"
    );
    if let Some(until) = until {
        require!(
            until > 0.5 && until <= 1.0,
            "--until takes a fraction above 0.5 and up to 1, such as 0.88, not {until}"
        );
    }
    let limit = if let Some(Count(samples)) = samples {
        let epochs = epochs.map_or(1, |count| count.0);
        require!(
            samples >= 2 && samples.saturating_mul(epochs) <= Count::MAX,
            "training takes 2 to 2^40 samples in all"
        );
        Limit::Samples { samples, epochs }
    } else {
        let default = if until.is_some() { DEFAULT_SECONDS_UNTIL } else { seconds };
        Limit::Time { seconds: time.map_or(default, |time| time.0) }
    };
    Ok(Budget { limit, until, test_samples: test_samples.map(|count| count.0) })
}

/// What the CPU path holds for each sample of a batch.
fn sample_bytes(architecture: &Architecture) -> u64 {
    let experiment = architecture.group_experiment();
    let outputs = 2 * experiment.pairs() as u64 * experiment.spec().output_words as u64;
    // Each layer keeps its output, and a few gradients are in flight.
    let floats = architecture.activations() + 4 * architecture.widest() as u64;
    4 * floats + 12 * outputs
}

fn batch(architecture: &Architecture, asked: Option<Count>) -> Result<u64> {
    let (experiment, bytes) = (architecture.group_experiment(), sample_bytes(architecture));
    let Some(Count(batch)) = asked else {
        // Each pair of a group goes through the layers on its own, so those networks count their batch in pairs.
        let each = if architecture.has_table() { experiment.pairs() as u64 } else { 1 };
        return Ok((architecture.kind().recipe.batch / each).min(DEFAULT_BATCH_BYTES / bytes).max(2));
    };
    require!(batch >= 2, "batch norm needs a batch of 2 or more");
    require!(
        batch <= MAX_BATCH_BYTES / bytes,
        "a batch of {} is past the limit of 16 GiB: this network takes at most {}",
        grouped(batch),
        grouped(MAX_BATCH_BYTES / bytes)
    );
    Ok(batch)
}
