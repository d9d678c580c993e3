//! The training loop: learn, keep the best checkpoint, calibrate it, and test it.

use super::{
    Batch, Control, Host, Job, Learner, Phase, Progress,
    batches::Batches,
    calibration::{self, Fit},
    pace::{Allowance, Pace},
    selection::Selection,
};
use crate::{
    Error, Result,
    device::Device,
    distinguisher::{Calibration, Distinguisher, blueprint::Weights},
    evaluation::{Scored, Scorer, Tally},
    model_file::{Card, Checkpoint, Lineage, Model, Training, Validation},
    parallel,
    samples::{Generator, Stream},
};

/// A GPU may run this many steps behind the clock before the loop waits for it.
const QUEUED_STEPS: u64 = 4;

/// Runs `job` to its end, from the weights of `start` or from random ones.
pub async fn train(job: &Job, start: Option<&Model>, device: &Device, host: &mut impl Host) -> Result<Model> {
    let mut run = Run::new(job, start, device)?;
    match run.fit(host).await {
        Ok(_) => run.finish(host).await,
        Err(Error::OutOfMemory) => {
            drop(run);
            Err(super::memory::advice(job, device).await)
        }
        Err(other) => Err(other),
    }
}

/// A job in progress.
#[derive(Debug)]
pub struct Run {
    job: Job,
    device: Device,
    learner: Learner,
    batches: Batches,
    pace: Pace,
    lineage: Lineage,
    history: Vec<Checkpoint>,
    selection: Selection,
    /// The checkpoint that is kept, by its place in the history.
    best: (usize, Weights),
    validation_samples: Option<u64>,
    fraction: f64,
    samples: u64,
    /// The time spent in training steps alone.
    seconds: f64,
    stopped: bool,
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
        let learner = Learner::new(architecture, weights, recipe, device);
        let stream = Stream::Training(lineage.earlier.len() as u32);
        let generator = Generator::new(architecture.experiment(), job.seed(), stream);
        let batches = Batches { generator, limit: job.budget().limit, size: recipe.batch };
        Self {
            pace: Pace::new(*job.budget(), batches.steps(), recipe.cycles),
            selection: Selection::default(),
            best: (0, weights.clone()),
            job: job.clone(),
            device: device.clone(),
            learner,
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

    /// Trains until the budget is spent, and returns the best checkpoint. It reads no test sample.
    pub async fn fit(&mut self, host: &mut impl Host) -> Result<Checkpoint> {
        // A GPU compiles its kernels on first use, which must not count as its speed.
        self.distinguisher(&self.best.1, Calibration::NONE)
            .answers(&self.batches.generator.samples(0..2).pairs)
            .await?;
        self.checkpoint(&[], host).await?;
        self.pace.started = host.seconds();

        let (mut step, mut passed, mut losses, mut next) = (0, 0, Vec::new(), None);
        while self.fraction < 1.0 && !self.stopped {
            let began = host.seconds();
            let make = |step| Batch::new(self.job.architecture(), self.batches.get(step));
            let (batch, rate) =
                (next.take().unwrap_or_else(|| make(step)), self.job.recipe().rate(self.fraction));
            step += 1;
            if self.device.is_cpu() {
                self.learner.step(&batch, rate);
            } else {
                // Queueing a step's kernels keeps this thread busy, so the others make the next batch.
                next = Some(parallel::beside(|| self.learner.step(&batch, rate), || make(step)));
            }
            if self.device.is_cpu() || step % QUEUED_STEPS == 1 {
                losses.extend(self.learner.take_losses().await?);
            }
            self.samples += batch.labels.len() as u64;
            let took = host.seconds() - began;
            self.seconds += took;
            // Looking one step ahead keeps a large batch from overrunning the time.
            self.fraction = self.pace.fraction(step, host.seconds() + took).max(self.fraction);
            self.report(Phase::Training, None, host).await;

            let due = (self.fraction * self.pace.checkpoints as f64 + 1e-9) as u64;
            if due > passed || self.stopped {
                passed = due;
                let waiting = host.seconds();
                losses.extend(self.learner.take_losses().await?);
                self.seconds += host.seconds() - waiting;
                self.checkpoint(&std::mem::take(&mut losses), host).await?;
            }
        }
        Ok(self.history[self.best.0])
    }

    /// Calibrates the best checkpoint on validation samples that did not choose it, and tests it.
    pub async fn finish(mut self, host: &mut impl Host) -> Result<Model> {
        let (best, weights) = std::mem::take(&mut self.best);
        let uncalibrated = self.distinguisher(&weights, Calibration::NONE);
        let allowance = self.pace.calibration(host.seconds());
        let (Fit { calibration, .. }, fresh) =
            self.validate(Phase::Calibrating, &uncalibrated, allowance, host).await?;

        let fresh = fresh.tally();

        let distinguisher = self.distinguisher(&weights, calibration);
        let (mut test, allowance) = (Tally::default(), self.pace.test(self.samples));
        self.score(Phase::Testing, &distinguisher, allowance, host, |scored| {
            test.add(&scored.log_odds, &scored.labels)
        })
        .await?;

        let architecture = self.job.architecture();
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
                accuracy: fresh.accuracy(),
                samples: fresh.samples(),
            }),
            lineage: self.lineage,
            ..Training::on(&self.device)
        };
        let card = Card::new(architecture, calibration, training, test.figures(architecture.experiment()));
        Model::new(card, architecture.clone(), weights)
    }

    /// Validates the weights as they are, and keeps them if they are the best.
    async fn checkpoint(&mut self, losses: &[f32], host: &mut impl Host) -> Result<()> {
        let began = host.seconds();
        let allowance = self.validation_samples.map_or(self.pace.first_validation(began), Allowance::exactly);
        let weights = self.learner.weights().await?;
        let (Fit { loss, .. }, scored) = self
            .validate(Phase::Validating, &self.distinguisher(&weights, Calibration::NONE), allowance, host)
            .await?;
        let tally = scored.tally();
        self.validation_samples = Some(tally.samples());
        self.pace.scoring_speed = tally.samples() as f64 / (host.seconds() - began);

        // Random first weights are no candidate, however lucky.
        let is_candidate = self.samples > 0 || self.lineage != Lineage::default();
        let reached =
            is_candidate && self.job.budget().until.is_some_and(|until| tally.accuracy_less(2.0) >= until);
        if reached || is_candidate && self.selection.keeps(&scored) {
            (self.best, self.pace.best_loss) = ((self.history.len(), weights), loss);
        }
        self.stopped |= reached;
        self.history.push(Checkpoint {
            samples: self.samples,
            seconds: host.seconds(),
            training_loss: (!losses.is_empty())
                .then(|| losses.iter().map(|loss| f64::from(*loss)).sum::<f64>() / losses.len() as f64),
            validation_loss: loss,
            validation_accuracy: tally.accuracy(),
        });
        Ok(())
    }

    /// Fits a calibration to validation samples, and returns the log-odds that it gives them.
    async fn validate(
        &mut self,
        phase: Phase,
        raw: &Distinguisher,
        allowance: Allowance,
        host: &mut impl Host,
    ) -> Result<(Fit, Scored)> {
        let mut all = Scored::default();
        self.score(phase, raw, allowance, host, |scored| all.keep(scored, usize::MAX)).await?;
        let fit = calibration::fit(&all);
        all.log_odds.iter_mut().for_each(|score| *score = fit.calibration.log_odds(*score as f32));
        Ok((fit, all))
    }

    /// Scores the samples that belong to `phase`, and hands each step's to `take`.
    async fn score(
        &mut self,
        phase: Phase,
        distinguisher: &Distinguisher,
        allowance: Allowance,
        host: &mut impl Host,
        mut take: impl FnMut(&Scored),
    ) -> Result<()> {
        let (stream, first) = match phase {
            Phase::Testing => (Stream::Test, 0),
            Phase::Calibrating => (Stream::Validation, self.validation_samples.unwrap_or(0)),
            Phase::Training | Phase::Validating => (Stream::Validation, 0),
        };
        let generator = Generator::new(self.job.architecture().experiment(), self.job.seed(), stream);
        let mut scorer = Scorer::new(distinguisher, generator, first..first + allowance.samples)?;
        if phase == Phase::Calibrating {
            // Rounding would leave an offset, which a sum over many pairs multiplies.
            scorer.keep_scores_exact();
        }
        let mut count = 0;
        while !allowance.is_spent(count, host.seconds())
            && let Some(scored) = scorer.next().await?
        {
            count += scored.labels.len() as u64;
            take(&scored);
            self.report(phase, Some(&scored), host).await;
        }
        Ok(())
    }

    async fn report(&mut self, phase: Phase, scored: Option<&Scored>, host: &mut impl Host) {
        let (fraction, samples_per_second) = (self.fraction, self.samples_per_second());
        let progress = Progress { phase, fraction, samples_per_second, history: &self.history, scored };
        self.stopped |= host.after_step(progress).await == Control::Stop;
    }

    fn distinguisher(&self, weights: &Weights, calibration: Calibration) -> Distinguisher {
        Distinguisher::new(self.job.architecture().clone(), weights, calibration, &self.device)
    }

    fn samples_per_second(&self) -> f64 {
        self.samples as f64 / self.seconds.max(1e-9)
    }
}
