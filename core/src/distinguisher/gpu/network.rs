//! Scoring on a GPU.

use burn::tensor::Tensor;

use super::{input::Packed, pass::Context, upload};
use crate::{
    Result,
    device::Gpu,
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
    weights: Box<[Tensor<1>; 2]>,
}

impl Network {
    pub fn new(weights: &Weights, gpu: &Gpu) -> Self {
        let weights = [&weights.trained, &weights.statistics].map(|values| upload(values.clone(), &gpu.burn));
        Self { gpu: gpu.clone(), weights: weights.into() }
    }

    /// The raw output for each sample. What is recorded is appended to `trace`.
    pub async fn score(
        &self,
        blueprint: &Blueprint,
        input: Input,
        recording: Recording,
        trace: &mut Trace,
    ) -> Result<Vec<f32>> {
        let input = Packed::upload(&input, &[], &self.gpu.burn);
        let (raw, recorded) = Context::new(input, (*self.weights).clone(), None).run(blueprint, recording);
        for (name, shape, map) in recorded {
            trace.append(FeatureMap { name, shape, values: self.gpu.download(map).await? });
        }
        self.gpu.download(raw).await
    }
}
