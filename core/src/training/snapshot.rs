//! All that a run has done so far, so that it can go on after its process has gone.

use serde::{Deserialize, Serialize};

use super::{Host, Phase, Run, learner::Optimiser, pace::Pace, selection::Selection};
use crate::{
    Result, distinguisher::blueprint::Weights, error::require, evaluation::Figures, model_file::Checkpoint,
};

/// A run between two steps. On the CPU and with a budget in samples, a run that goes on from one
/// ends with the weights of an unbroken run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Snapshot {
    /// The host's clock, which must go on from here.
    pub seconds: f64,
    record: Record,
    place: Place,
}

/// What every part of a run adds to.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub pace: Pace,
    pub history: Vec<Checkpoint>,
    pub selection: Selection,
    /// The checkpoint that is kept, by its place in the history.
    pub best: (usize, Weights),
    pub baseline: Option<Figures>,
    pub validation_samples: Option<u64>,
    pub fraction: f64,
    pub samples: u64,
    /// The time spent on those samples alone.
    pub seconds: f64,
    /// Whether validation has shown the accuracy that was asked for.
    pub has_reached_goal: bool,
}

/// Which part a run is in, and how far.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) enum Place {
    #[default]
    Start,
    Counting(Count),
    Descending(Descent, Optimiser),
    Fitted,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Count {
    /// By label, cell and pattern.
    pub totals: Vec<u64>,
    pub pairs: u64,
    /// The pairs at which the next table is due.
    pub due: u64,
    /// The share of the budget at which counting ends.
    pub end: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Descent {
    /// Groups of pairs that have been learnt from.
    pub groups: u64,
    /// The shares of the budget at which it began, and at which it ends.
    pub span: [f64; 2],
    /// Checkpoints that have fallen due.
    pub passed: u64,
    /// Each step's loss since the last of them.
    pub losses: Vec<f32>,
}

impl Run {
    /// Makes [`Self::fit`] go on from a `snapshot` of the same job.
    pub fn resume(&mut self, Snapshot { record, place, .. }: Snapshot) -> Result<()> {
        let fits = |weights: &Weights| {
            (weights.trained.len(), weights.statistics.len())
                == (self.start.trained.len(), self.start.statistics.len())
        };
        let grid = self.job.architecture().grid();
        let place_fits = match &place {
            Place::Counting(count) => count.totals.len() == 2 * (grid.cells() << grid.pattern_bits),
            Place::Descending(_, Optimiser { weights, moments, .. }) => {
                fits(weights) && moments.iter().all(|moment| moment.len() == weights.trained.len())
            }
            Place::Start | Place::Fitted => true,
        };
        require!(
            place_fits && fits(&record.best.1) && record.best.0 < record.history.len(),
            "the saved state does not fit this network"
        );
        (self.record, self.place) = (record, place);
        Ok(())
    }

    /// Reports a step that changed the weights or the counts, and says whether to take a snapshot.
    pub(super) async fn report_step(&mut self, phase: Phase, host: &mut impl Host) -> bool {
        // After an interruption the run cuts corners, which an unbroken one would not.
        let was_whole = self.interrupted.is_none();
        self.report(phase, None, host).await;
        was_whole && (self.interrupted.is_some() || host.wants_snapshot())
    }

    pub(super) fn hand_over(&self, place: Place, host: &mut impl Host) {
        host.keep(Snapshot { seconds: host.seconds(), record: self.record.clone(), place });
    }
}
