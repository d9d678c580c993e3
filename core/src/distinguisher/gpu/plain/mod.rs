//! The plain statement of each layer, in burn's own operations on its CPU backend.
//!
//! Both the CPU's kernels and the GPU's are tested against it.

mod attention;
mod block;
mod learner;
mod pass;
mod pooling;

use burn::tensor::{Device, Tensor};
pub use learner::Learner;
use pass::{Parameters, Pass};

use super::upload;
use crate::distinguisher::{
    FeatureMap, Trace,
    blueprint::{Blueprint, Weights},
    input::Input,
};

/// The raw output for each sample, and every map on the way.
pub fn score(blueprint: &Blueprint, weights: &Weights, input: &Input) -> (Vec<f32>, Trace) {
    let parameters = Parameters::split(blueprint, &Parameters::upload(weights, &Device::flex()));
    let (mut pass, mut trace) = (Pass::new(blueprint, &parameters), Trace::default());
    let raw = download(pass.run(input, &Device::flex()));
    for (name, tensor) in pass.recorded {
        let [_, shape @ ..] = tensor.dims();
        trace.append(FeatureMap { name, shape, values: download(tensor) });
    }
    (raw, trace)
}

fn download<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}
