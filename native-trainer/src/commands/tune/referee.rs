//! Early stopping of poor trials.

use ndlab_core::training::{Control, Host, Progress};
use optimizer::prelude::{Direction, MedianPruner, Trial};

use crate::progress::Watcher;

/// A trial reports at each twentieth of its budget, and can be stopped from the eighth on.
const REPORTS: f64 = 20.0;
const SAFE_REPORTS: u64 = 8;
/// Trials that must have finished before any is stopped.
const FINISHED_TRIALS: usize = 3;

pub fn pruner() -> MedianPruner {
    MedianPruner::new(Direction::Maximize).n_warmup_steps(SAFE_REPORTS).n_min_trials(FINISHED_TRIALS)
}

/// Reports a run's validation accuracy to its trial, and stops it if it is behind the median.
pub struct Referee<'a> {
    watcher: Watcher,
    trial: &'a mut Trial,
    checkpoints: usize,
    pub pruned: bool,
}

impl<'a> Referee<'a> {
    pub fn new(mut watcher: Watcher, trial: &'a mut Trial) -> Self {
        watcher.logs = false;
        Self { watcher, trial, checkpoints: 0, pruned: false }
    }
}

impl Host for Referee<'_> {
    fn seconds(&self) -> f64 {
        self.watcher.seconds()
    }

    async fn after_step(&mut self, progress: Progress<'_>) -> Control {
        if let Some(checkpoint) = progress.history.get(self.checkpoints) {
            self.checkpoints += 1;
            self.trial.report((progress.fraction * REPORTS) as u64, checkpoint.validation_accuracy);
            self.pruned |= progress.fraction < 1.0 && self.trial.should_prune();
        }
        self.watcher.after_step(progress).await;
        if self.pruned { Control::Stop } else { Control::Continue }
    }
}
