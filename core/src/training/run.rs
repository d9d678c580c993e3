//! A training run: count, learn, keep the best checkpoint, calibrate it, and test it.

use super::{
    Control, Host, Job, Limit, Phase, Progress, batches::Batches, examination::Findings, memory, pace::Pace,
    selection::Selection,
};
use crate::{
    Error, Result,
    device::Device,
    distinguisher::blueprint::Weights,
    evaluation::{Figures, Scored},
    model_file::{Card, Checkpoint, Lineage, Model, Training, Validation},
    samples::{Generator, Stream},
};

/// Runs `job` to its end, from the weights of `start` or from random ones.
pub async fn train(job: &Job, start: Option<&Model>, device: &Device, host: &mut impl Host) -> Result<Model> {
    let mut run = Run::new(job, start, device)?;
    match run.fit(host).await {
        Ok(_) => run.finish(host).await,
        Err(Error::OutOfMemory) => Err(memory::advice(job, device).await),
        Err(other) => Err(other),
    }
}

/// A job in progress.
#[derive(Debug)]
pub struct Run {
    pub(super) job: Job,
    pub(super) device: Device,
    pub(super) start: Weights,
    /// Their samples are the groups of pairs that the network takes at once.
    pub(super) batches: Batches,
    pub(super) pace: Pace,
    pub(super) lineage: Lineage,
    pub(super) history: Vec<Checkpoint>,
    pub(super) selection: Selection,
    /// The checkpoint that is kept, by its place in the history.
    pub(super) best: (usize, Weights),
    pub(super) baseline: Option<Figures>,
    pub(super) validation_samples: Option<u64>,
    pub(super) fraction: f64,
    pub(super) samples: u64,
    /// The time spent on those samples alone.
    pub(super) seconds: f64,
    pub(super) stopped: bool,
}

impl Run {
    /// Prepares `job`. The model to `start` from must have the same network and input.
    pub fn new(job: &Job, start: Option<&Model>, device: &Device) -> Result<Self> {
        let Some(model) = start else {
            let weights = job.architecture().blueprint().initial_weights(job.seed());
            return Ok(Self::from_weights(job, &weights, Lineage::default(), device));
        };
        model.architecture().check_leads_to(job.architecture())?;
        Ok(Self::from_weights(job, model.weights(), model.card.lineage(), device))
    }

    /// Prepares `job` from `weights`, which must fit its blueprint. To make a model of them as
    /// they are, call [`Self::finish`] without [`Self::fit`].
    pub fn from_weights(job: &Job, weights: &Weights, lineage: Lineage, device: &Device) -> Self {
        let (architecture, recipe) = (job.architecture(), job.recipe());
        let generator = Generator::new(
            architecture.group_experiment(),
            job.seed(),
            Stream::Training(lineage.earlier.len() as u32),
        );
        let limit = match job.budget().limit {
            Limit::Samples { samples, epochs } => {
                Limit::Samples { samples: samples * architecture.groups() as u64, epochs }
            }
            time => time,
        };
        let batches = Batches { generator, limit, size: recipe.batch };
        Self {
            pace: Pace::new(*job.budget(), batches.steps(), recipe.cycles),
            selection: Selection::default(),
            best: (0, weights.clone()),
            baseline: None,
            job: job.clone(),
            device: device.clone(),
            start: weights.clone(),
            batches,
            lineage,
            history: Vec::new(),
            validation_samples: None,
            fraction: 0.0,
            samples: 0,
            seconds: 0.0,
            stopped: false,
        }
    }

    /// The size of the validation set. The first checkpoint sets it, unless the caller has, to
    /// compare several runs on the same samples.
    pub fn validation_samples(&mut self) -> &mut Option<u64> {
        &mut self.validation_samples
    }

    /// Trains until the budget is spent, and returns the best checkpoint. No test sample has a
    /// part in choosing it.
    pub async fn fit(&mut self, host: &mut impl Host) -> Result<Checkpoint> {
        let (architecture, mut weights) = (self.job.architecture().clone(), self.start.clone());
        self.checkpoint(weights.clone(), &[], host).await?;
        self.pace.started = host.seconds();

        let mut learns = architecture.learns();
        if !self.stopped && (architecture.has_table() || self.job.has_baseline()) {
            let table = self.count(host).await?;
            if architecture.has_table() {
                weights = architecture.with_table(&weights, &table.log_odds);
                learns &= self.fraction < 1.0;
            }
            if learns && self.job.has_baseline() && !self.stopped {
                self.test_baseline(&table, host).await?;
            }
        }
        if learns {
            self.descend(&weights, host).await?;
        }
        Ok(self.history[self.best.0])
    }

    /// Calibrates the best checkpoint on validation samples that did not choose it, and tests it.
    pub async fn finish(mut self, host: &mut impl Host) -> Result<Model> {
        let ((best, weights), architecture) =
            (std::mem::take(&mut self.best), self.job.architecture().clone());
        let allowances = [self.pace.calibration(host.seconds()), self.pace.test(self.samples)];
        let Findings { calibration, validation, test } =
            self.examine(&architecture, &weights, allowances, Phase::Testing, host).await?;
        if self.job.has_baseline() && architecture.is_table_alone(&weights) {
            self.baseline = Some(test.clone());
        }

        let was_trained = !self.history.is_empty();
        let training = Training {
            seed: self.job.seed(),
            budget: was_trained.then_some(*self.job.budget()),
            recipe: was_trained.then_some(*self.job.recipe()),
            samples: self.samples,
            samples_per_second: self.samples_per_second(),
            seconds: host.seconds(),
            history: self.history,
            validation: was_trained.then_some(Validation {
                checkpoint: best,
                accuracy: validation.accuracy(),
                samples: validation.samples(),
            }),
            baseline: self.baseline,
            lineage: self.lineage,
            ..Training::on(&self.device)
        };
        Model::new(Card::new(&architecture, calibration, training, test), architecture, weights)
    }

    pub(super) async fn report(&mut self, phase: Phase, scored: Option<&Scored>, host: &mut impl Host) {
        let (fraction, samples_per_second) = (self.fraction, self.samples_per_second());
        let progress = Progress { phase, fraction, samples_per_second, history: &self.history, scored };
        self.stopped |= host.after_step(progress).await == Control::Stop;
    }

    fn samples_per_second(&self) -> f64 {
        self.samples as f64 / self.seconds.max(1e-9)
    }
}
