//! A blueprint as burn's tensor operations, which burn fuses and tunes for the device.
//!
//! It is the plain statement of each layer, and the CPU's kernels are tested against it.

mod attention;
mod block;
mod learner;
mod network;
mod pass;
mod pooling;

use burn::tensor::{Device, Tensor, TensorData};
pub(crate) use learner::Learner;
pub(crate) use network::Network;

use crate::{Error, Result};

fn upload(values: Vec<f32>, device: &Device) -> Tensor<1> {
    let len = values.len();
    Tensor::from_data(TensorData::new(values, [len]), device)
}

/// It is async because a blocking read panics in a page.
async fn download<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>> {
    let data = tensor.into_data_async().await.map_err(|error| Error::of_device(&error.to_string()))?;
    data.try_into_vec_as().map_err(|error| Error::of_device(&error.to_string()))
}
