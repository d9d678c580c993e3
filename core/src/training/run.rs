//! A training run: count, learn, keep the best checkpoint, calibrate it, and test it.

use super::{
    Control, Host, Job, Limit, Phase, Progress,
    batches::Batches,
    counting::BASELINE_END,
    examination::Findings,
    memory,
    pace::Pace,
    screen,
    selection::Selection,
    snapshot::{Place, Record, Snapshot},
};
use crate::{
    Error, Result,
    device::Device,
    distinguisher::blueprint::Weights,
    evaluation::Scored,
    model_file::{Card, Checkpoint, EarlyEnd, Lineage, Model, Training, Validation},
    notation::Count,
    parallel,
    samples::Stream,
};

/// The pairs of a test part that are screened at once.
const SCREENED_PAIRS: usize = 1 << 14;

/// Runs `job` to its end, from the weights of `start` or from random ones.
pub async fn train(job: &Job, start: Option<&Model>, device: &Device, host: &mut impl Host) -> Result<Model> {
    Run::new(job, start, device)?.complete(host).await
}

/// A job in progress.
#[derive(Debug)]
pub struct Run {
    pub(super) job: Job,
    pub(super) device: Device,
    pub(super) start: Weights,
    /// Their samples are the groups of pairs that the network takes at once.
    pub(super) batches: Batches,
    pub(super) lineage: Lineage,
    pub(super) record: Record,
    /// Where [`Self::fit`] begins.
    pub(super) place: Place,
    /// When the host asked it to stop.
    pub(super) interrupted: Option<f64>,
    /// What it goes back to if a GPU that `auto` chose fails.
    pub(super) retreat: Option<Snapshot>,
    /// The model that it starts from, until that is known not to have learnt from the test samples.
    unscreened: Option<Model>,
    has_diverged: bool,
}

impl Run {
    /// Prepares `job`. The model to `start` from must have the same network and input.
    pub fn new(job: &Job, start: Option<&Model>, device: &Device) -> Result<Self> {
        let Some(model) = start else {
            let weights = job.architecture().blueprint().initial_weights(job.seed());
            return Ok(Self::from_weights(job, &weights, Lineage::default(), device));
        };
        model.architecture().check_leads_to(job.architecture())?;
        let unscreened = job.data().map(|_| model.clone());
        Ok(Self { unscreened, ..Self::from_weights(job, model.weights(), model.card.lineage(), device) })
    }

    /// Prepares `job` from `weights`, which must fit its blueprint. To make a model of them as
    /// they are, call [`Self::finish`] without [`Self::fit`].
    pub fn from_weights(job: &Job, weights: &Weights, lineage: Lineage, device: &Device) -> Self {
        let (architecture, recipe) = (job.architecture(), job.recipe());
        let source =
            job.source(architecture.group_experiment(), Stream::Training(lineage.earlier.len() as u32));
        let limit = match job.budget().limit {
            Limit::Samples { samples, epochs } => {
                Limit::Samples { samples: samples * architecture.groups() as u64, epochs }
            }
            time => time,
        };
        let batches = Batches { source, limit, size: recipe.batch };
        let record = Record {
            pace: Pace::new(*job.budget(), batches.steps(), recipe.cycles),
            history: Vec::new(),
            selection: Selection::default(),
            best: (0, weights.clone()),
            baseline: None,
            validation_samples: None,
            fraction: 0.0,
            samples: 0,
            seconds: 0.0,
            has_reached_goal: false,
        };
        let (job, device, start) =
            (job.clone().tested_on(lineage.test_stream()), device.clone(), weights.clone());
        Self {
            job,
            device,
            start,
            batches,
            lineage,
            record,
            place: Place::Start,
            interrupted: None,
            retreat: None,
            unscreened: None,
            has_diverged: false,
        }
    }

    /// The size of the validation set. The first checkpoint sets it, unless the caller has, to
    /// compare several runs on the same samples.
    pub fn validation_samples(&mut self) -> &mut Option<u64> {
        &mut self.record.validation_samples
    }

    /// [`Self::fit`], then [`Self::finish`].
    pub async fn complete(mut self, host: &mut impl Host) -> Result<Model> {
        match self.fit(host).await {
            Ok(_) => self.finish(host).await,
            Err(Error::OutOfMemory) => Err(memory::advice(&self.job, &self.device).await),
            Err(other) => Err(other),
        }
    }

    /// Trains until the budget is spent, and returns the best checkpoint. No test sample has a
    /// part in choosing it. If the loss stops being a number, training ends there.
    pub async fn fit(&mut self, host: &mut impl Host) -> Result<Checkpoint> {
        self.screen_start().await?;
        if let Place::Start = self.place {
            self.hand_over(Place::Start, host);
        }
        self.compile(host).await?;
        let mut outcome = self.advance(host).await;
        if outcome.as_ref().is_err_and(|error| self.retreat_from(error)) {
            outcome = self.advance(host).await;
        }
        match outcome {
            Ok(()) if self.interrupted.is_none() => self.hand_over(Place::Fitted, host),
            Err(Error::Overflow) if self.has_candidate() => self.has_diverged = true,
            outcome => outcome?,
        }
        Ok(self.record.history[self.record.best.0])
    }

    /// Refuses a file whose test part the first weights have learnt from.
    async fn screen_start(&mut self) -> Result<()> {
        let (Some(model), Some(data)) = (self.unscreened.take(), self.job.data()) else { return Ok(()) };
        let whole = self
            .job
            .architecture()
            .experiment()
            .with(|task| task.pairs = Some(Count(data.pairs() as u64)))?;
        let (test, step) = (self.job.source(&whole, Stream::Test), SCREENED_PAIRS / data.pairs());
        let mut parts = parallel::chunks(data.part(Stream::Test).count(), step);
        let next = || Ok(parts.next().map(|part| test.samples(part.start as u64..part.end as u64)));
        let screened: Result<()> = screen(&model, &Device::cpu(), Some(data.sketch()), next).await;
        screened.map_err(|error| Error::Invalid(format!("the test part of {}: {error}", data.origin().name)))
    }

    fn has_candidate(&self) -> bool {
        self.record.best.0 > 0 || !self.record.history.is_empty() && self.lineage != Lineage::default()
    }

    /// A network with a table counts, and then learns what the table misses. Any other learns
    /// first, so that there is a model from the start, and its baseline is counted last.
    async fn advance(&mut self, host: &mut impl Host) -> Result<()> {
        let (architecture, mut place) = (self.job.architecture().clone(), std::mem::take(&mut self.place));
        let counts_last = !architecture.has_table() && self.job.has_baseline();
        if let Place::Start = place {
            self.checkpoint(self.start.clone(), &[], host).await?;
            self.record.pace.started = host.seconds();
            if !architecture.has_table() && !self.record.has_reached_goal {
                let end =
                    if counts_last && self.job.budget().seconds().is_some() { BASELINE_END } else { 1.0 };
                self.descend_from(self.start.clone(), end, host).await?;
            }
        } else if let Place::Descending(descent, optimiser) = place {
            self.descend(descent, optimiser, host).await?;
            place = if counts_last { Place::Start } else { Place::Fitted };
        }

        let counted = match place {
            Place::Counting(count) => Some(count),
            Place::Start if counts_last && self.interrupted.is_none() => None,
            Place::Start if architecture.has_table() && !self.record.has_reached_goal => None,
            _ => return Ok(()),
        };
        let table = self.count(counted, host).await?;
        let goes_on = architecture.has_table()
            && architecture.learns()
            && !self.must_stop()
            && self.record.fraction < 1.0;
        if self.interrupted.is_none() && (counts_last || goes_on && self.job.has_baseline()) {
            self.test_baseline(&table, host).await?;
        }
        if goes_on && self.interrupted.is_none() {
            self.descend_from(architecture.with_table(&self.start, &table.log_odds), 1.0, host).await?;
        }
        Ok(())
    }

    pub(super) fn must_stop(&self) -> bool {
        self.record.has_reached_goal || self.interrupted.is_some()
    }

    /// Calibrates the best checkpoint on validation samples that did not choose it, and tests it.
    pub async fn finish(mut self, host: &mut impl Host) -> Result<Model> {
        let ((best, weights), architecture) =
            (std::mem::take(&mut self.record.best), self.job.architecture().clone());
        let examine = async |run: &mut Self, host: &mut _| {
            let pace = &run.record.pace;
            let allowances = [pace.calibration(Host::seconds(host)), pace.test(run.record.samples)];
            run.examine(&architecture, &weights, allowances, Phase::Testing, host).await
        };
        let mut findings = examine(&mut self, host).await;
        if let Some(cpu) = findings.as_ref().err().and_then(|error| self.device.fallback(error)) {
            self.device = cpu;
            findings = examine(&mut self, host).await;
        }
        let Findings { calibration, validation, test } = findings?;
        let early_end = if self.has_diverged {
            Some(EarlyEnd::Diverged)
        } else {
            self.interrupted.map(|_| EarlyEnd::Interrupted)
        };
        if self.job.has_baseline() && architecture.is_table_alone(&weights) {
            self.record.baseline = Some(test.clone());
        }

        let (was_trained, data) = (!self.record.history.is_empty(), self.job.data());
        let sketch = data.map(|data| data.sketch().add_to(&mut self.lineage.sketches));
        let training = Training {
            seed: self.job.seed(),
            budget: was_trained.then_some(*self.job.budget()),
            recipe: was_trained.then_some(*self.job.recipe()),
            samples: self.record.samples,
            samples_per_second: self.samples_per_second(),
            seconds: host.seconds(),
            history: self.record.history,
            validation: was_trained.then_some(Validation {
                checkpoint: best,
                accuracy: validation.accuracy(),
                samples: validation.samples(),
            }),
            baseline: self.record.baseline,
            lineage: self.lineage,
            early_end,
            data: data.map(|data| data.origin().name.clone()),
            hex: data.and_then(|data| data.origin().hex),
            sketch,
            ..Training::on(&self.device)
        };
        Model::new(Card::new(&architecture, calibration, training, test), architecture, weights)
    }

    pub(super) async fn report(&mut self, phase: Phase, scored: Option<&Scored>, host: &mut impl Host) {
        let (fraction, samples_per_second) = (self.record.fraction, self.samples_per_second());
        let progress =
            Progress { phase, fraction, samples_per_second, history: &self.record.history, scored };
        if host.after_step(progress).await == Control::Stop {
            self.interrupted.get_or_insert(host.seconds());
        }
    }

    fn samples_per_second(&self) -> f64 {
        self.record.samples as f64 / self.record.seconds.max(1e-9)
    }
}
