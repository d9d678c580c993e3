//! The part of a run that learns by gradient descent.

use super::{Batch, Host, Learner, Phase, Run};
use crate::{Result, distinguisher::blueprint::Weights, parallel};

/// A GPU may run this many steps behind the clock before the loop waits for it.
const QUEUED_STEPS: u64 = 4;

impl Run {
    /// Trains from `weights` until the budget is spent.
    pub(super) async fn descend(&mut self, weights: &Weights, host: &mut impl Host) -> Result<()> {
        let (architecture, recipe) = (self.job.architecture().clone(), *self.job.recipe());
        let mut learner = Learner::new(&architecture, weights, &recipe, &self.device);
        let (counted, before) = (self.samples, self.fraction);
        let (mut step, mut groups, mut losses, mut next) = (0, 0, Vec::new(), None);
        let mut passed = self.pace.checkpoints_due(before);
        // The baseline never leaves a network without a step.
        while !self.stopped && (self.fraction < 1.0 || step == 0) {
            let (began, progress) = (host.seconds(), (self.fraction - before) / (1.0 - before).max(1e-9));
            let make = |step| Batch::new(&architecture, self.batches.get(step));
            let (batch, rate) = (next.take().unwrap_or_else(|| make(step)), recipe.rate(progress));
            step += 1;
            if self.device.is_cpu() {
                learner.step(&batch, rate);
            } else {
                // Queueing a step's kernels keeps this thread busy, so the others make the next batch.
                next = Some(parallel::beside(|| learner.step(&batch, rate), || make(step)));
            }
            if self.device.is_cpu() || step % QUEUED_STEPS == 1 {
                losses.extend(learner.take_losses().await?);
            }
            // The table has counted the same samples.
            groups += batch.labels.len() as u64;
            self.samples = counted.max(groups / architecture.groups() as u64);
            let took = host.seconds() - began;
            self.seconds += took;
            // Looking one step ahead keeps a large batch from overrunning the time.
            self.fraction = self.pace.fraction(step, host.seconds() + took).max(self.fraction);
            self.report(Phase::Training, None, host).await;

            let due = self.pace.checkpoints_due(self.fraction);
            if due > passed || self.stopped || self.fraction >= 1.0 {
                passed = due;
                let waiting = host.seconds();
                losses.extend(learner.take_losses().await?);
                self.seconds += host.seconds() - waiting;
                self.checkpoint(learner.weights().await?, &std::mem::take(&mut losses), host).await?;
            }
        }
        Ok(())
    }
}
