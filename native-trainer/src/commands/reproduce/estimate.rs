//! How long runs will take, from a few timed steps of each network on this device.

use std::{collections::HashMap, time::Instant};

use anyhow::Result;
use ndlab_core::{
    device::Device,
    samples::{Generator, Stream},
    training::{Batch, Job, Learner},
};

/// A CPU is about as fast for each sample at this batch as at any larger one.
const CPU_PROBE_BATCH: u64 = 1000;
const PROBE_STEPS: u64 = 3;
/// Validation, calibration and the test, as a share of the training time.
const SCORING_SHARE: f64 = 0.08;

/// The seconds for each run's stages together.
pub async fn seconds(runs: impl Iterator<Item = &[Job]>, device: &Device) -> Result<Vec<f64>> {
    let (mut measured, mut estimates) = (HashMap::new(), Vec::new());
    for jobs in runs {
        let mut total = 0.0;
        for job in jobs {
            let Some(samples) = job.budget().total_samples() else {
                total += job.budget().seconds().unwrap_or_default();
                continue;
            };
            let network = job.architecture().blueprint().flops();
            let each = match measured.get(&network) {
                Some(each) => *each,
                None => seconds_per_sample(job, device).await?,
            };
            measured.insert(network, each);
            total += samples as f64 * each * (1.0 + SCORING_SHARE);
        }
        estimates.push(total);
    }
    Ok(estimates)
}

async fn seconds_per_sample(job: &Job, device: &Device) -> Result<f64> {
    let (architecture, recipe) = (job.architecture(), job.recipe());
    let batch = if device.is_cpu() { recipe.batch.min(CPU_PROBE_BATCH) } else { recipe.batch };
    let generator = Generator::new(architecture.group_experiment(), job.seed(), Stream::Training(0));
    let mut learner =
        Learner::new(architecture, &architecture.blueprint().initial_weights(0), recipe, device);
    // The first step also allocates and compiles, so the fastest is the one to go by.
    let mut fastest = f64::INFINITY;
    for _ in 0..PROBE_STEPS {
        let began = Instant::now();
        learner.step(&Batch::new(architecture, generator.samples(0..batch)), recipe.lr.low);
        learner.take_losses().await?;
        fastest = fastest.min(began.elapsed().as_secs_f64());
    }
    Ok(fastest / batch as f64)
}
