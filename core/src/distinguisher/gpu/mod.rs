//! A blueprint on a GPU: burn's tensors and autodiff, with kernels of our own for the layers.
//!
//! The networks are small, so a step in burn's own operations is hundreds of short launches, each of
//! which is first tuned. Ours are few, have fixed tiles, and compute in fp32. They keep within
//! WebGPU's limits and use no atomics, so that a run repeats exactly.

mod activation;
mod attention;
mod block;
mod input;
mod launch;
mod learner;
mod lookup;
mod network;
mod norm;
mod pass;
#[cfg(all(test, feature = "native-gpu"))]
pub(super) mod plain;
mod product;
mod replay;
mod sum;
mod tape;
#[cfg(all(test, feature = "native-gpu"))]
mod tests;
mod votes;

use burn::tensor::{Device, Tensor, TensorData};
pub(crate) use learner::Learner;
pub(crate) use network::Network;

fn upload(values: Vec<f32>, device: &Device) -> Tensor<1> {
    let len = values.len();
    Tensor::from_data(TensorData::new(values, [len]), device)
}
