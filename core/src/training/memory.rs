//! What to tell a user whose batch is too large for the GPU.

use super::{Batch, Job, Learner};
use crate::{Error, Result, device::Device, notation::grouped, samples::Stream};

/// The error for `job` running out of memory. It names a batch that has just been seen to fit.
pub async fn advice(job: &Job, device: &Device) -> Error {
    halve(job.recipe().batch, async |batch| try_step(job, batch, device).await).await
}

async fn halve(asked: u64, mut step: impl AsyncFnMut(u64) -> Result<()>) -> Error {
    let halved = std::iter::successors(Some(asked / 2), |batch| Some(batch / 2));
    for batch in halved.take_while(|batch| *batch >= 2) {
        match step(batch).await {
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
    let source = job.source(architecture.group_experiment(), Stream::Training(0));
    let samples = source.samples(0..source.limit().map_or(batch, |limit| limit.min(batch)));
    learner.step(&Batch::new(architecture, samples), 0.0);
    learner.take_losses().await?;
    learner.weights().await.map(drop)
}

#[cfg(all(test, feature = "wgpu"))]
mod tests {
    use super::*;

    #[test]
    fn the_advice_names_the_first_half_that_runs() {
        let advise = |most: u64| {
            let full = "An error happened during execution: out of device memory allocating 4096 bytes";
            let step = async |batch| if batch > most { Err(Error::of_device(full)) } else { Ok(()) };
            pollster::block_on(halve(10_000, step))
        };
        assert!(advise(3000).to_string().ends_with("--batch 2500 fits"));
        assert_eq!(advise(1), Error::OutOfMemory);
    }
}
