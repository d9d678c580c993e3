//! The part of a run that counts: for a network with a table, and for the baseline beside one.

use super::{
    Host, Limit, Phase, Run,
    counts::{Counts, Table},
    pace::Allowance,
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

impl Run {
    /// Counts the training samples. A network with a table has a checkpoint at each new one.
    pub(super) async fn count(&mut self, host: &mut impl Host) -> Result<Table> {
        let architecture = self.job.architecture().clone();
        let (generator, grid) = (self.batches.generator.clone(), architecture.grid());
        let (group, pairs) =
            (generator.experiment().pairs() as u64, architecture.experiment().pairs() as u64);
        let (has_table, learns) = (architecture.has_table(), architecture.learns());
        let share = match (has_table, learns && architecture.experiment().spec().is_keyed()) {
            (false, _) => COUNTING_SHARE,
            (true, true) => KEYED_SHARE,
            // Where the counts of a keyless target have not settled, no network could learn more.
            (true, false) => 1.0,
        };
        let most = match self.job.budget().limit {
            Limit::Samples { samples, .. } => samples.saturating_mul(pairs),
            Limit::Time { .. } => u64::MAX,
        };
        let step =
            (STEP_CELLS * crate::parallel::threads() as u64 / grid.cells() as u64).min(FIRST_PAIRS << 2);
        let (mut counts, mut due) = (Counts::new(grid), FIRST_PAIRS);
        loop {
            let began = host.seconds();
            counts.add(
                &generator,
                step.min(due - counts.pairs).next_multiple_of(group).min(most - counts.pairs),
            );
            if most == u64::MAX {
                self.fraction = self.pace.fraction(0, host.seconds());
            } else if !learns {
                self.fraction = counts.pairs as f64 / most as f64;
            }
            if has_table {
                (self.samples, self.seconds) =
                    (counts.pairs.div_ceil(pairs), self.seconds + host.seconds() - began);
            }
            self.report(Phase::Counting, None, host).await;

            let is_spent = counts.pairs == most || self.fraction >= share;
            if counts.pairs >= due || is_spent || self.stopped {
                due = 2 * counts.pairs;
                let table = counts.table();
                if has_table {
                    self.checkpoint(architecture.table_alone(&self.start, &table.log_odds), &[], host)
                        .await?;
                }
                if is_spent || self.stopped || learns && table.hidden < SETTLED {
                    return Ok(table);
                }
            }
        }
    }

    /// Calibrates and tests `table` on its own, to stand beside the network.
    pub(super) async fn test_baseline(&mut self, table: &Table, host: &mut impl Host) -> Result<()> {
        let architecture = Architecture::baseline(self.job.architecture().experiment())?;
        let weights = architecture.table_alone(&architecture.blueprint().initial_weights(0), &table.log_odds);
        let (now, share) =
            (host.seconds(), self.job.budget().seconds().map_or(f64::INFINITY, |all| BASELINE_SHARE * all));
        let test = self.pace.test(self.job.budget().total_samples().unwrap_or(u64::MAX)).samples;
        let allowances = [1.0, 2.0].map(|turn| Allowance { samples: test, deadline: now + turn * share });
        self.baseline =
            Some(self.examine(&architecture, &weights, allowances, Phase::Baseline, host).await?.test);
        Ok(())
    }
}
