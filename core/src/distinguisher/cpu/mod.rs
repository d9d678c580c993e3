//! The tuned CPU path: each layer as one fused forward and backward pass, on `gemm` and SIMD.
//!
//! A kernel cuts the batch into one shard for each job, and a shard into tiles that stay in cache.
//! The shards' sums are added in order, so a result depends on the thread count but not on timing.

mod attention;
mod block;
mod buffer;
mod channels;
mod convolution;
mod extension;
mod gate;
mod math;
mod matrix;
#[cfg(test)]
mod tests;
mod tiling;

pub(super) use attention::attention;
pub(super) use block::block;
pub use buffer::release_idle_buffers;
pub use matrix::Matrix;

/// Adds up the shards' sums, element by element.
fn total<T: std::ops::AddAssign + Copy>(shards: Vec<Vec<T>>) -> Vec<T> {
    let add = |mut total: Vec<T>, shard: Vec<T>| {
        total.iter_mut().zip(shard).for_each(|(total, part)| *total += part);
        total
    };
    shards.into_iter().reduce(add).unwrap_or_default()
}
