//! The part of a run that counts: for a network with a table, and for the baseline beside one.

use super::{
    Host, Limit, Phase, Run,
    counts::{Counts, Table},
    pace::Allowance,
    snapshot::{Count, Place},
};
use crate::{Result, distinguisher::Architecture};

/// The pairs before the first table. Each later one has twice as many.
const FIRST_PAIRS: u64 = 1 << 16;
/// The cells that a step counts on each thread, in some milliseconds.
const STEP_CELLS: u64 = 1 << 22;
/// Counting gives way to learning once noise hides less than this share of the signal.
const SETTLED: f64 = 0.005;
/// The most of a time budget for a block cipher's table, which its network can usually beat.
const KEYED_SHARE: f64 = 0.5;
/// The same for the baseline's counts, and for each of its calibration and its test.
const COUNTING_SHARE: f64 = 0.03;
const BASELINE_SHARE: f64 = 0.01;
/// Where a network's own training ends, to leave those.
pub(super) const BASELINE_END: f64 = 1.0 - COUNTING_SHARE - 2.0 * BASELINE_SHARE;

impl Run {
    /// The pairs that there are to count.
    pub(super) fn most_pairs(&self) -> u64 {
        let (source, pairs) = (&self.batches.source, self.job.architecture().experiment().pairs() as u64);
        match self.job.budget().limit {
            Limit::Samples { samples, .. } => samples.saturating_mul(pairs),
            Limit::Time { .. } => {
                source.limit().map_or(u64::MAX, |groups| groups * source.experiment().pairs() as u64)
            }
        }
    }

    /// Counts the training samples, on from an `earlier` count. A network with a table has a
    /// checkpoint at each new one.
    pub(super) async fn count(&mut self, earlier: Option<Count>, host: &mut impl Host) -> Result<Table> {
        let architecture = self.job.architecture().clone();
        let (source, grid) = (self.batches.source.clone(), architecture.grid());
        let (group, pairs) = (source.experiment().pairs() as u64, architecture.experiment().pairs() as u64);
        let (has_table, learns) = (architecture.has_table(), architecture.learns());
        let (most, is_timed) = (self.most_pairs(), self.job.budget().seconds().is_some());
        let end = match (has_table, learns && architecture.experiment().spec().is_keyed()) {
            (false, _) => (self.record.fraction + COUNTING_SHARE).min(1.0),
            (true, true) => KEYED_SHARE,
            // Where the counts of a keyless target have not settled, no network could learn more.
            (true, false) => 1.0,
        };
        let step =
            (STEP_CELLS * crate::parallel::threads() as u64 / grid.cells() as u64).clamp(1, FIRST_PAIRS << 2);
        let (mut counts, mut due, end) = match earlier {
            Some(Count { totals, pairs, due, end }) => (Counts::resume(grid, totals, pairs), due, end),
            None => (Counts::new(grid), FIRST_PAIRS, end),
        };
        let is_spent = |run: &Self, pairs: u64| {
            pairs >= most || is_timed && run.record.fraction >= end || run.interrupted.is_some()
        };
        loop {
            let is_spent_now = is_spent(self, counts.pairs);
            if counts.pairs >= due || is_spent_now && counts.pairs > 0 {
                due = 2 * counts.pairs;
                let table = counts.table();
                if has_table {
                    self.checkpoint(architecture.table_alone(&self.start, &table.log_odds), &[], host)
                        .await?;
                }
                if is_spent_now || has_table && self.must_stop() || learns && table.hidden < SETTLED {
                    return Ok(table);
                }
            }

            let (began, record) = (host.seconds(), &mut self.record);
            counts
                .add(&source, step.min(due - counts.pairs).next_multiple_of(group).min(most - counts.pairs));
            if is_timed {
                record.fraction = record.pace.fraction(0, host.seconds());
            } else if !learns {
                record.fraction = counts.pairs as f64 / most as f64;
            }
            if has_table {
                (record.samples, record.seconds) =
                    (counts.pairs.div_ceil(pairs), record.seconds + host.seconds() - began);
            }
            let phase = if has_table { Phase::Counting } else { Phase::Baseline };
            if self.report_step(phase, counts.pairs >= due || is_spent(self, counts.pairs), host).await {
                self.hand_over(
                    Place::Counting(Count { totals: counts.totals().into(), pairs: counts.pairs, due, end }),
                    host,
                );
            }
        }
    }

    /// Calibrates and tests `table` on its own, to stand beside the network.
    pub(super) async fn test_baseline(&mut self, table: &Table, host: &mut impl Host) -> Result<()> {
        let architecture = Architecture::baseline(self.job.architecture().experiment())?;
        let weights = architecture.table_alone(&architecture.blueprint().initial_weights(0), &table.log_odds);
        let (now, share) =
            (host.seconds(), self.job.budget().seconds().map_or(f64::INFINITY, |all| BASELINE_SHARE * all));
        let test = self.record.pace.test(self.job.budget().total_samples().unwrap_or(u64::MAX)).samples;
        let allowances = [1.0, 2.0].map(|turn| Allowance { samples: test, deadline: now + turn * share });
        self.record.baseline =
            Some(self.examine(&architecture, &weights, allowances, Phase::Baseline, host).await?.test);
        Ok(())
    }
}
