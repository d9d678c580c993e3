//! The part of a run that learns by gradient descent.

use super::{
    Batch, Host, Learner, Phase, Run,
    learner::Optimiser,
    snapshot::{Descent, Place},
};
use crate::{Result, distinguisher::blueprint::Weights, parallel};

/// A GPU may run this many steps behind the clock before the loop waits for it.
const QUEUED_STEPS: u64 = 4;

impl Run {
    /// Trains from `weights` until the share `end` of the budget is spent.
    pub(super) async fn descend_from(
        &mut self,
        weights: Weights,
        end: f64,
        host: &mut impl Host,
    ) -> Result<()> {
        let fraction = self.record.fraction;
        let passed = self.record.pace.checkpoints_due(fraction / end);
        self.descend(
            Descent { groups: 0, span: [fraction, end], passed, losses: Vec::new() },
            Optimiser::new(weights),
            host,
        )
        .await
    }

    pub(super) async fn descend(
        &mut self,
        mut descent: Descent,
        optimiser: Optimiser,
        host: &mut impl Host,
    ) -> Result<()> {
        let (architecture, recipe, [start, end]) =
            (self.job.architecture().clone(), *self.job.recipe(), descent.span);
        let (first_weights, mut next) = (optimiser.weights.clone(), None);
        let mut learner = Learner::resume(&architecture, optimiser, &recipe, &self.device);
        loop {
            // However short the time, a network takes one step.
            if learner.steps() > 0 {
                let due = self.record.pace.checkpoints_due(self.record.fraction / end);
                let is_last = self.must_stop() || self.record.fraction >= end;
                if due > descent.passed || is_last {
                    descent.passed = due;
                    let waiting = host.seconds();
                    descent.losses.extend(learner.take_losses().await?);
                    self.record.seconds += host.seconds() - waiting;
                    self.checkpoint(learner.weights().await?, &std::mem::take(&mut descent.losses), host)
                        .await?;
                    if is_last || self.must_stop() {
                        return Ok(());
                    }
                }
            }

            if self.interrupted.is_none()
                && let Some(gpu) = self.faster_device(&first_weights, host.seconds())
            {
                let optimiser = learner.optimiser().await?;
                self.device = gpu;
                // The run comes back here if the GPU fails.
                self.hand_over(Place::Descending(descent.clone(), optimiser.clone()), host);
                learner = Learner::resume(&architecture, optimiser, &recipe, &self.device);
            }

            let (began, step) = (host.seconds(), learner.steps());
            let make = |step| Batch::new(&architecture, self.batches.get(step));
            let batch = next.take().unwrap_or_else(|| make(step));
            let rate = recipe.rate((self.record.fraction - start) / (end - start).max(1e-9));
            if self.device.is_cpu() {
                learner.step(&batch, rate);
            } else {
                // Queueing a step's kernels keeps this thread busy, so the others make the next batch.
                next = Some(parallel::beside(|| learner.step(&batch, rate), || make(step + 1)));
            }
            if self.device.is_cpu() || step % QUEUED_STEPS == 0 {
                descent.losses.extend(learner.take_losses().await?);
            }
            descent.groups += batch.labels.len() as u64;
            let (record, took) = (&mut self.record, host.seconds() - began);
            // A table has counted the same samples.
            record.samples = record.samples.max(descent.groups / architecture.groups() as u64);
            record.seconds += took;
            // Looking one step ahead keeps a large batch from overrunning the time.
            record.fraction = record.pace.fraction(step + 1, host.seconds() + took).max(record.fraction);
            let scores_next =
                record.fraction >= end || record.pace.checkpoints_due(record.fraction / end) > descent.passed;
            if self.report_step(Phase::Training, scores_next, host).await {
                descent.losses.extend(learner.take_losses().await?);
                self.hand_over(Place::Descending(descent.clone(), learner.optimiser().await?), host);
            }
        }
    }
}
