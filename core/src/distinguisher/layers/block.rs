//! The networks' one building block: a convolution or dense layer, batch norm, and an activation.

use burn::tensor::{
    Tensor,
    activation::{relu, silu},
};

use super::{Signal, centred_taps, convolve};
use crate::distinguisher::{
    blueprint::{Array, Blueprint, Layer, LayerId, Role},
    cpu,
    pass::{Body, Pass},
};

/// Added to batch norm's variance, as in Keras.
pub const EPSILON: f32 = 1e-3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activation {
    Relu,
    Swish,
}

/// What follows the linear layer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Batch norm, then the activation.
    NormThen(Activation),
    /// ReLU, then the block's own input if `add_input`, then batch norm.
    ReluThenNorm { add_input: bool },
}

/// Which inputs an output reads.
#[derive(Debug, Clone, Copy)]
pub enum Window {
    /// A convolution of this size that keeps the length.
    Centred(usize),
    /// A position and the one this far after it, without padding.
    Dilated(usize),
    /// A position and the one before it.
    Causal,
    /// A dense layer at each position.
    Position,
    /// A dense layer over the flattened sample.
    Whole,
}

#[derive(Debug, Clone, Copy)]
pub struct BlockConfig {
    pub window: Window,
    pub filters: usize,
    pub order: Order,
}

/// A block's arithmetic, which both of its bodies follow.
#[derive(Debug, Clone)]
pub struct BlockShape {
    /// Positions and channels.
    pub input: [usize; 2],
    pub output: [usize; 2],
    /// Rising offsets from an output position to the input positions that it reads.
    pub taps: Vec<isize>,
    pub order: Order,
}

#[derive(Debug)]
pub struct Block {
    layer: LayerId,
    shape: BlockShape,
}

impl BlockConfig {
    /// Adds the block to `blueprint`, for an input of (positions, channels).
    pub fn init(self, name: impl Into<String>, input: [usize; 2], blueprint: &mut Blueprint) -> Block {
        let Self { window, filters, order } = self;
        let [length, channels] = match window {
            Window::Whole => [1, input[0].saturating_mul(input[1])],
            _ => input,
        };
        let (taps, positions) = match window {
            Window::Centred(size) => (centred_taps(size), length),
            Window::Dilated(by) => (vec![0, by as isize], length - by),
            Window::Causal => (vec![-1, 0], length),
            Window::Position | Window::Whole => (vec![0], length),
        };
        let is_dense = matches!(window, Window::Position | Window::Whole);
        let kernel =
            Array::new("kernel", &[taps.len(), channels, filters][usize::from(is_dense)..], Role::Kernel);
        let flops = 2 * positions as u64 * kernel.size() as u64;
        let vectors = [
            ("bias", Role::Bias),
            ("gamma", Role::Scale),
            ("beta", Role::Bias),
            ("mean", Role::Mean),
            ("variance", Role::Variance),
        ];
        let arrays = [kernel]
            .into_iter()
            .chain(vectors.map(|(name, role)| Array::new(name, &[filters], role)))
            .collect();
        let output = [positions, filters];
        let layer = blueprint.add(Layer { name: name.into(), output, arrays, flops });
        Block { layer, shape: BlockShape { input: [length, channels], output, taps, order } }
    }
}

impl Block {
    /// Positions and channels of the output.
    pub fn output(&self) -> [usize; 2] {
        self.shape.output
    }

    /// (samples, positions, channels) to (samples, output positions, filters).
    pub fn forward(&self, x: impl Into<Signal>, pass: &mut Pass) -> Tensor<3> {
        self.forward_onto(None, x.into(), pass)
    }

    /// The same, plus `skip` where there is one.
    pub fn forward_onto(&self, skip: Option<Tensor<3>>, x: Signal, pass: &mut Pass) -> Tensor<3> {
        let running = pass.running_statistics(self.layer);
        let (y, batch_statistics) = match pass.body {
            Body::Fused { jobs } => cpu::block(&self.shape, x, skip, pass.weights(self.layer), running, jobs),
            Body::Default => self.default_body(x, skip, running, pass),
        };
        pass.batch_statistics.extend(batch_statistics);
        pass.record_output(self.layer, &y);
        y
    }

    /// The output, and the batch's mean and variance unless the `running` ones are given.
    fn default_body(
        &self,
        x: Signal,
        skip: Option<Tensor<3>>,
        running: Option<Tensor<1>>,
        pass: &Pass,
    ) -> (Tensor<3>, Option<Tensor<1>>) {
        let BlockShape { input: [length, channels], output: [positions, filters], ref taps, order } =
            self.shape;
        let [kernel, bias, gamma, beta] = pass.arrays(self.layer);
        let x = match x {
            Signal::Bits(bits) => bits.expand_on(&kernel.device()),
            Signal::Features(features) => features,
        };
        let samples = x.dims()[0];
        let x = x.reshape([samples, length, channels]);

        let z = convolve(x.clone(), taps, positions, kernel) + bias.unsqueeze();
        let z = match order {
            Order::NormThen(_) => z,
            Order::ReluThenNorm { add_input: false } => relu(z),
            Order::ReluThenNorm { add_input: true } => relu(z) + x,
        };

        let z = z.reshape([samples * positions, filters]);
        let (centred, variance, batch_statistics) = if let Some(running) = running {
            let running = running.reshape([2, filters]);
            (z - running.clone().narrow(0, 0, 1), running.narrow(0, 1, 1), None)
        } else {
            let mean = z.clone().mean_dim(0);
            let centred = z - mean.clone();
            let variance = centred.clone().square().mean_dim(0);
            let both = Tensor::cat(vec![mean.detach(), variance.clone().detach()], 1);
            (centred, variance, Some(both.reshape([2 * filters])))
        };
        let y = centred * (gamma / (variance + EPSILON).sqrt()) + beta;

        let y = match order {
            Order::NormThen(Activation::Relu) => relu(y),
            Order::NormThen(Activation::Swish) => silu(y),
            Order::ReluThenNorm { .. } => y,
        };
        let y = y.reshape([samples, positions, filters]);
        (skip.into_iter().fold(y, Tensor::add), batch_statistics)
    }
}
