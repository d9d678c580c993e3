//! Scoring on a GPU.

use super::{
    download,
    pass::{Parameters, Pass},
};
use crate::{
    Result,
    device::{Gpu, Precision},
    distinguisher::{
        FeatureMap, Recording, Trace,
        blueprint::{Blueprint, Weights},
        input::Input,
    },
};

/// A network's weights on a GPU.
#[derive(Debug)]
pub struct Network {
    gpu: Gpu,
    parameters: Vec<Parameters>,
}

impl Network {
    pub fn new(blueprint: &Blueprint, weights: &Weights, gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            parameters: Parameters::split(blueprint, &Parameters::upload(weights, &gpu.burn)),
        }
    }

    /// The raw output for each sample. What is recorded is appended to `trace`.
    pub async fn score(
        &self,
        blueprint: &Blueprint,
        mut input: Input,
        precision: Precision,
        recording: Recording,
        trace: &mut Trace,
    ) -> Result<Vec<f32>> {
        // Each new shape costs a round of tuning, so there are only a few.
        let samples = input.samples();
        input.grow(samples.next_power_of_two());
        let mut pass = Pass::new(blueprint, &self.parameters, self.gpu.products(precision));
        pass.recording = recording;
        let mut raw = download(pass.run(&input, &self.gpu.burn)).await?;
        raw.truncate(samples);
        for (name, tensor) in pass.recorded {
            let [_, shape @ ..] = tensor.dims();
            trace.append(FeatureMap { name, shape, values: download(tensor.narrow(0, 0, samples)).await? });
        }
        Ok(raw)
    }
}
