//! Runs a plan's jobs one after another, each from the last one's model.

use std::time::{Duration, Instant};

use anyhow::Result;
use ndlab_core::{
    device::Device,
    evaluation::Scored,
    model_file::{EarlyEnd, Model},
    notation::grouped,
    samples::Stream,
    training::{Control, Host, Job, Progress, Run, Snapshot},
};

use crate::{
    files::resume::{Keeper, Saved},
    interrupt,
    progress::{Watcher, next_origin},
    terminal,
};

pub struct Session<'a> {
    device: &'a Device,
    /// When the next job's budget begins.
    pub origin: Instant,
    /// The model that the next job starts from.
    pub model: Option<Model>,
    /// Whether to describe each job and its checkpoints.
    pub verbose: bool,
    pub keeper: Option<&'a mut Keeper>,
    /// The jobs that are behind it.
    pub stage: usize,
    /// How far the next job had come.
    snapshot: Option<Snapshot>,
}

/// A job's model, and its first test scores.
pub struct Trained {
    pub model: Model,
    pub scores: Scored,
}

impl<'a> Session<'a> {
    pub fn new(device: &'a Device, model: Option<Model>) -> Self {
        Self { device, origin: Instant::now(), model, verbose: false, keeper: None, stage: 0, snapshot: None }
    }

    pub fn resume(&mut self, Saved { run, stage, start, snapshot }: Saved) {
        terminal::note(format!("Going on after {} of this stage.", terminal::duration(snapshot.seconds)));
        if run.device != self.device.to_string() {
            terminal::note(format!(
                "It began on {}, so its weights will round otherwise than an unbroken run's.",
                terminal::plain(&run.device)
            ));
        }
        (self.stage, self.model, self.snapshot) = (stage, start, Some(snapshot));
    }

    pub async fn train(&mut self, job: &Job) -> Result<Trained> {
        if self.verbose {
            terminal::note(describe(job, self.device));
        }
        let (mut run, mut watcher) =
            (Run::new(job, self.model.as_ref(), self.device)?, Watcher::new(job, self.origin));
        watcher.logs = self.verbose;
        if let Some(snapshot) = self.snapshot.take() {
            watcher.spent = Duration::try_from_secs_f64(snapshot.seconds)?;
            run.resume(snapshot)?;
        }
        let mut host = Guard {
            watcher,
            keeper: self.keeper.as_deref_mut(),
            stage: self.stage,
            start: self.model.as_ref(),
        };
        let model = run.complete(&mut host).await?;
        let scores = host.watcher.test_scores;
        self.origin = next_origin(job, self.origin + host.watcher.compiled);
        (self.model, self.stage) = (Some(model.clone()), self.stage + 1);
        Ok(Trained { model, scores })
    }

    /// Takes `model` as that of the next job, which an earlier process has trained.
    pub fn skip(&mut self, model: Model) -> Trained {
        (self.model, self.stage, self.snapshot) = (Some(model.clone()), self.stage + 1, None);
        Trained { model, scores: Scored::default() }
    }

    /// That of the last job, and not of a model that the first starts from.
    fn early_end(&self) -> Option<EarlyEnd> {
        self.model.as_ref().filter(|_| self.stage > 0)?.card.training.early_end
    }

    /// Whether no job is to follow the last one.
    pub fn must_stop(&self) -> bool {
        interrupt::is_asked() || self.early_end().is_some()
    }

    /// Whether an interruption has left some of `jobs` to do.
    pub fn is_unfinished(&self, jobs: &[Job]) -> bool {
        self.early_end() == Some(EarlyEnd::Interrupted) || interrupt::is_asked() && self.stage < jobs.len()
    }

    /// Trains every stage that is left, and returns the last.
    pub async fn train_stages(&mut self, jobs: &[Job]) -> Result<Trained> {
        loop {
            if self.verbose && jobs.len() > 1 {
                terminal::note(format!("Stage {} of {}", self.stage + 1, jobs.len()));
            }
            let trained = self.train(&jobs[self.stage]).await?;
            if self.stage == jobs.len() || self.must_stop() {
                return Ok(trained);
            }
        }
    }
}

fn describe(job: &Job, device: &Device) -> String {
    let architecture = job.architecture();
    let values = grouped(architecture.blueprint().size() as u64);
    let recipe = architecture.learns().then(|| format!("\n{}", job.recipe()));
    let data = job.data().map(|data| {
        let [training, validation, test] = [Stream::Training(0), Stream::Validation, Stream::Test]
            .map(|stream| grouped(data.part(stream).count() as u64));
        (
            "samples",
            format!(
                "{}: {training} for training, {validation} for validation, {test} for the test",
                terminal::plain(&data.origin().name)
            ),
        )
    });
    terminal::fields(data.into_iter().chain([
        ("experiment", architecture.experiment().to_string()),
        ("network", format!("{} ({values} values)", architecture.config())),
        ("training", format!("{}, seed {}{}", job.budget(), job.seed(), recipe.unwrap_or_default())),
        ("device", device.to_string()),
    ]))
}

/// A watcher that also saves the run, and stops it on a signal.
struct Guard<'a> {
    watcher: Watcher,
    keeper: Option<&'a mut Keeper>,
    stage: usize,
    start: Option<&'a Model>,
}

impl Host for Guard<'_> {
    fn seconds(&self) -> f64 {
        self.watcher.seconds()
    }

    async fn after_step(&mut self, progress: Progress<'_>) -> Control {
        self.watcher.after_step(progress).await;
        if !interrupt::is_asked() {
            return Control::Continue;
        }
        // A second signal may come before the model is saved.
        self.keeper.iter_mut().for_each(|keeper| keeper.save());
        Control::Stop
    }

    fn wants_snapshot(&mut self) -> bool {
        self.keeper.as_ref().is_some_and(|keeper| keeper.is_due())
    }

    fn keep(&mut self, snapshot: Snapshot) {
        if let Some(keeper) = &mut self.keeper {
            keeper.hold(self.stage, self.start.cloned(), snapshot);
        }
    }
}
