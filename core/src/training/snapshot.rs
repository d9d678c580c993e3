//! All that a run has done so far, so that it can go on after its process has gone.

use serde::{Deserialize, Serialize};

use super::{Host, Phase, Run, batches::Batches, learner::Optimiser, pace::Pace, selection::Selection};
use crate::{Error, Result, distinguisher::blueprint::Weights, evaluation::Figures, model_file::Checkpoint};

/// No run counts further, and sums of such numbers do not overflow.
const MAX_COUNT: u64 = 1 << 60;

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
    pub fn resume(&mut self, Snapshot { record, place, seconds }: Snapshot) -> Result<()> {
        let fits = |weights: &Weights| {
            (weights.trained.len(), weights.statistics.len())
                == (self.start.trained.len(), self.start.statistics.len())
        };
        let (is_count, is_share) =
            (|count: u64| count <= MAX_COUNT, |share: f64| (0.0..=1.0).contains(&share));
        let (architecture, Batches { source, .. }) = (self.job.architecture(), &self.batches);
        let place_fits = match &place {
            Place::Counting(Count { totals, pairs, due, end }) => {
                let (grid, group) = (architecture.grid(), source.experiment().pairs() as u64);
                totals.len() == 2 * (grid.cells() << grid.pattern_bits)
                    && totals.iter().all(|total| total <= pairs)
                    && pairs.is_multiple_of(group)
                    && (1..=self.most_pairs().min(MAX_COUNT)).contains(pairs)
                    && is_count(*due)
                    && is_share(*end)
            }
            Place::Descending(descent, Optimiser { weights, moments, steps }) => {
                architecture.learns()
                    && fits(weights)
                    && moments.iter().all(|moment| moment.len() == weights.trained.len())
                    && descent.span.into_iter().all(is_share)
                    && is_count(descent.groups)
                    && is_count(steps.saturating_mul(self.batches.size))
            }
            Place::Start | Place::Fitted => true,
        };
        let record_fits = fits(&record.best.1)
            && (record.best.0 < record.history.len() || matches!(place, Place::Start) && record.best.0 == 0)
            && is_share(record.fraction)
            && record.history.iter().all(|checkpoint| is_share(checkpoint.validation_accuracy))
            && record.baseline.as_ref().is_none_or(|table| table.contradiction().is_none())
            && is_count(record.samples)
            && record.validation_samples.is_none_or(|samples| (1..1 << 32).contains(&samples));
        let pace = self.record.pace.resumed(&record.pace);
        let pace = pace.filter(|_| place_fits && record_fits && (0.0..1e9).contains(&seconds));
        let pace = pace.ok_or_else(|| Error::Invalid("the saved state does not fit this run".into()))?;
        (self.record, self.place) = (Record { pace, ..record }, place);
        Ok(())
    }

    /// Reports a step that changed the weights or the counts, and says whether to take a snapshot.
    /// One is always due where the run `scores_next`, since a stop while it scores leaves none.
    pub(super) async fn report_step(
        &mut self,
        phase: Phase,
        scores_next: bool,
        host: &mut impl Host,
    ) -> bool {
        // After an interruption the run cuts corners, which an unbroken one would not.
        let was_whole = self.interrupted.is_none();
        self.report(phase, None, host).await;
        was_whole && (self.interrupted.is_some() || host.wants_snapshot() || scores_next)
    }

    pub(super) fn hand_over(&mut self, place: Place, host: &mut impl Host) {
        let snapshot = Snapshot { seconds: host.seconds(), record: self.record.clone(), place };
        if self.device.is_auto() && !self.device.is_cpu() {
            self.retreat = Some(snapshot.clone());
        }
        host.keep(snapshot);
    }

    /// Goes back to the CPU and to the last snapshot, if `error` is that of a GPU that `auto` chose.
    pub(super) fn retreat_from(&mut self, error: &Error) -> bool {
        let Some(cpu) = self.device.fallback(error) else { return false };
        self.device = cpu;
        self.retreat.take().is_some_and(|snapshot| self.resume(snapshot).is_ok())
    }
}
