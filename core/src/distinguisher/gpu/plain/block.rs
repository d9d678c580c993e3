//! A convolution or dense layer, batch norm, and an activation.

use burn::tensor::{
    Tensor,
    activation::{relu, silu},
    ops::PadMode,
};

use super::pass::Pass;
use crate::distinguisher::layers::{Activation, ConvolutionShape, EPSILON, Order, Taps};

impl Pass<'_> {
    /// (samples, positions, channels) to (samples, output positions, filters).
    pub(super) fn block(&mut self, shape: ConvolutionShape, order: Order, x: Tensor<3>) -> Tensor<3> {
        let [kernel, bias] = self.arrays();
        let z = convolve(x.clone(), shape.taps, shape.output[0], kernel) + bias.unsqueeze();
        match order {
            Order::Linear => z,
            Order::NormThen(Activation::Relu) => relu(self.norm(z)),
            Order::NormThen(Activation::Swish) => silu(self.norm(z)),
            Order::ReluThenNorm { add_input: false } => self.norm(relu(z)),
            Order::ReluThenNorm { add_input: true } => self.norm(relu(z) + x),
        }
    }

    fn norm(&mut self, z: Tensor<3>) -> Tensor<3> {
        let ([_, _, gamma, beta], shape @ [samples, positions, filters]) = (self.arrays(), z.dims());
        let z = z.reshape([samples * positions, filters]);
        let (centred, variance) = if let Some(seen) = &mut self.batch_statistics {
            let mean = z.clone().mean_dim(0);
            let centred = z - mean.clone();
            let variance = centred.clone().square().mean_dim(0);
            seen.extend([mean, variance.clone()].map(|moment| moment.detach().reshape([filters])));
            (centred, variance)
        } else {
            let running = self.running_statistics().reshape([2, filters]);
            (z - running.clone().narrow(0, 0, 1), running.narrow(0, 1, 1))
        };
        (centred * (gamma / (variance + EPSILON).sqrt()) + beta).reshape(shape)
    }
}

/// A convolution as one matrix product. `kernel` is shaped
/// (taps × channels, filters).
pub fn convolve(x: Tensor<3>, taps: Taps, positions: usize, kernel: Tensor<2>) -> Tensor<3> {
    let ([samples, length, _], [rows, filters]) = (x.dims(), kernel.dims());
    let is_dense = taps.first == 0 && taps.step == 1 && taps.count * positions == length;
    let unfolded = if is_dense {
        x
    } else {
        let before = taps.first.unsigned_abs();
        let after = (positions + taps.offset(taps.count - 1).unsigned_abs()).saturating_sub(length);
        let padded = x.pad([(0, 0), (before, after), (0, 0)], PadMode::Constant(0.0));
        Tensor::cat(
            (0..taps.count).map(|tap| padded.clone().narrow(1, tap * taps.step, positions)).collect(),
            2,
        )
    };
    unfolded.reshape([samples * positions, rows]).matmul(kernel).reshape([samples, positions, filters])
}
