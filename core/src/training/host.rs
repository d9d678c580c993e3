//! What a training run needs from its caller: a clock, and a say after each step.

use std::time::Instant;

use super::Snapshot;
use crate::{Result, distinguisher::Distinguisher, evaluation::Scored, model_file::Checkpoint};

/// What a run is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// About to compile a GPU's kernels, which the budget does not count.
    Compiling,
    /// Counting patterns for a table.
    Counting,
    /// Measuring the table that is to stand beside the network.
    Baseline,
    /// Changing the weights.
    Training,
    /// Scoring a checkpoint.
    Validating,
    /// Fitting the best checkpoint's scale and offset.
    Calibrating,
    /// Measuring the finished model.
    Testing,
}

/// Where a run is.
#[derive(Debug, Clone, Copy)]
pub struct Progress<'a> {
    /// What the last step did.
    pub phase: Phase,
    /// The share of the training budget that is spent.
    pub fraction: f64,
    /// Training samples for each second spent on them, their generation included.
    pub samples_per_second: f64,
    /// The checkpoints so far.
    pub history: &'a [Checkpoint],
    /// What the last step scored, unless it trained.
    pub scored: Option<&'a Scored>,
}

/// The caller's answer after a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Control {
    /// Go on.
    Continue,
    /// Train no further. The best checkpoint is still calibrated and tested, within a few seconds.
    Stop,
}

/// The caller of a training run. To abandon a run, drop its future.
pub trait Host {
    /// Seconds since the run's budget began.
    fn seconds(&self) -> f64;

    /// Called after every step. A page pauses here, and lets its event loop run.
    fn after_step(&mut self, progress: Progress<'_>) -> impl Future<Output = Control>;

    /// Called with each checkpoint's network, uncalibrated, for a page to show what it has learnt.
    fn at_checkpoint(&mut self, _: &Distinguisher) -> impl Future<Output = Result<()>> {
        async { Ok(()) }
    }

    /// Asked after each step that trains or counts. A run also hands over a snapshot when it is told
    /// to stop at such a step, and before it scores anything, so its last one is never far behind.
    fn wants_snapshot(&mut self) -> bool {
        false
    }

    /// Takes a snapshot, for [`super::Run::resume`].
    fn keep(&mut self, _: Snapshot) {}
}

/// A native host that only keeps the time.
#[derive(Debug, Clone, Copy)]
pub struct Stopwatch(Instant);

impl Stopwatch {
    /// Starts the budget now.
    pub fn start() -> Self {
        Self(Instant::now())
    }
}

impl Host for Stopwatch {
    fn seconds(&self) -> f64 {
        self.0.elapsed().as_secs_f64()
    }

    async fn after_step(&mut self, _: Progress<'_>) -> Control {
        Control::Continue
    }
}
