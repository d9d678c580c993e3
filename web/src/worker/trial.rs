//! Tries the GPU on a piece of a job, beside the CPU.

use ndlab_core::{
    Result,
    device::Device,
    evaluation,
    model_file::Model,
    samples::{Generator, Stream},
    training,
};

use super::{Line, training::checked};
use crate::protocol::Trial;

const SCORED_SAMPLES: u64 = 32;

pub async fn run(
    Trial { flags }: Trial,
    model: impl Fn() -> Result<Model>,
    gpu: &Device,
    line: &Line,
) -> Result<()> {
    let clock = || line.seconds();
    let measure = async |device: &Device| {
        if let Some(flags) = &flags {
            let job = checked(flags)?.1;
            let weights = job.architecture().blueprint().initial_weights(job.seed());
            return training::measure(&job, &weights, device, &clock).await;
        }
        let model = model()?;
        let samples =
            Generator::new(&model.card.experiment, 0, Stream::Validation).samples(0..SCORED_SAMPLES);
        evaluation::measure(&model.distinguisher(device), &samples.pairs, false, &clock).await
    };
    line.send::<Trial>(1.0, &measure(gpu).await?.against(&measure(&Device::cpu()).await?));
    Ok(())
}
