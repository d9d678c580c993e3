//! The parts that the networks are made of. Features are shaped (samples, positions, channels).

mod attention;
mod block;
mod head;
mod residual;

use std::sync::Arc;

pub use attention::{AttentionShape, SPATIAL_KERNEL};
pub use block::{Activation, Block, BlockConfig, BlockShape, EPSILON, Order, Window};
use burn::tensor::{Tensor, ops::PadMode};
pub use head::Head;
pub use residual::Residual;

use super::input::Bits;

/// A block's input.
#[derive(Debug, Clone)]
#[allow(clippy::large_enum_variant, reason = "it is only passed on, never stored")]
pub enum Signal {
    /// The samples themselves, which need no gradient.
    Bits(Arc<Bits>),
    /// Another layer's output.
    Features(Tensor<3>),
}

impl From<Tensor<3>> for Signal {
    fn from(features: Tensor<3>) -> Self {
        Self::Features(features)
    }
}

/// A convolution whose output at position `p` reads position `p + tap` for each tap, or zero
/// outside the input. `kernel` is shaped (taps × channels, filters).
fn convolve(x: Tensor<3>, taps: &[isize], positions: usize, kernel: Tensor<2>) -> Tensor<3> {
    let [samples, length, channels] = x.dims();
    let unfolded = if taps == [0] {
        x
    } else {
        let before = taps[0].unsigned_abs();
        let after = (positions + taps[taps.len() - 1].unsigned_abs()).saturating_sub(length);
        let padded = x.pad([(0, 0), (before, after), (0, 0)], PadMode::Constant(0.0));
        let shifted =
            taps.iter().map(|tap| padded.clone().narrow(1, before.strict_add_signed(*tap), positions));
        Tensor::cat(shifted.collect(), 2)
    };
    let filters = kernel.dims()[1];
    let rows = unfolded.reshape([samples * positions, taps.len() * channels]);
    rows.matmul(kernel).reshape([samples, positions, filters])
}

/// The same dense layer at every position. `kernel` is shaped (channels, outputs).
fn dense(x: Tensor<3>, kernel: Tensor<2>) -> Tensor<3> {
    let positions = x.dims()[1];
    convolve(x, &[0], positions, kernel)
}

/// The taps of a kernel that keeps the length, padded as Keras's "same" does.
fn centred_taps(size: usize) -> Vec<isize> {
    (0..size as isize).map(|tap| tap - (size as isize - 1) / 2).collect()
}
