//! What to tell a user whose batch is too large for the GPU.

use super::{Batch, Job, Learner};
use crate::{
    Error, Result,
    device::Device,
    notation::grouped,
    samples::{Generator, Stream},
};

/// The error for `job` running out of memory. It names a batch that has just been seen to fit.
pub async fn advice(job: &Job, device: &Device) -> Error {
    let asked = job.recipe().batch;
    let halved = std::iter::successors(Some(asked / 2), |batch| Some(batch / 2));
    for batch in halved.take_while(|batch| *batch >= 2) {
        match try_step(job, batch, device).await {
            Err(Error::OutOfMemory) => {}
            Err(other) => return other,
            Ok(()) => {
                return Error::Device(format!(
                    "a batch of {} is too large for this GPU: --batch {batch} fits",
                    grouped(asked)
                ));
            }
        }
    }
    Error::OutOfMemory
}

async fn try_step(job: &Job, batch: u64, device: &Device) -> Result<()> {
    device.free_memory();
    let architecture = job.architecture();
    let mut learner =
        Learner::new(architecture, &architecture.blueprint().initial_weights(0), job.recipe(), device);
    let samples = Generator::new(architecture.group_experiment(), 0, Stream::Training(0)).samples(0..batch);
    learner.step(&Batch::new(architecture, samples), 0.0);
    learner.take_losses().await?;
    learner.weights().await.map(drop)
}
