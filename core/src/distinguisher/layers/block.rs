//! The networks' one building block: a convolution or dense layer, batch norm, and an activation.

use super::Operation;
use crate::distinguisher::blueprint::{Array, Blueprint, Layer, Role};

/// Added to batch norm's variance, as in Keras.
pub const EPSILON: f32 = 1e-3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Activation {
    Relu,
    Swish,
}

/// What follows the linear layer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Nothing.
    Linear,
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

/// Evenly spaced offsets from an output position to the input positions that it reads.
/// Outside the input they read zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Taps {
    pub first: isize,
    pub step: usize,
    pub count: usize,
}

impl Taps {
    /// Those of a kernel that keeps the length, padded as Keras's "same" does.
    pub const fn centred(size: usize) -> Self {
        Self { first: -((size as isize - 1) / 2), step: 1, count: size }
    }

    pub fn offset(self, tap: usize) -> isize {
        self.first + (tap * self.step) as isize
    }
}

#[derive(Debug, Clone, Copy)]
pub struct ConvolutionShape {
    /// Positions and channels.
    pub input: [usize; 2],
    pub output: [usize; 2],
    pub taps: Taps,
}

impl ConvolutionShape {
    /// Whether each position reads itself alone.
    pub fn is_pointwise(&self) -> bool {
        self.taps == Taps::centred(1)
    }

    /// The inputs of one output.
    pub fn kernel_rows(&self) -> usize {
        self.taps.count * self.input[1]
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Block {
    pub window: Window,
    pub filters: usize,
    pub order: Order,
}

impl Block {
    /// Appends the block to `blueprint`.
    pub fn add(self, name: impl Into<String>, blueprint: &mut Blueprint) {
        let Self { window, filters, order } = self;
        let input @ [length, channels] = blueprint.output();
        let (taps, positions) = match window {
            Window::Centred(size) => (Taps::centred(size), length),
            Window::Dilated(by) => (Taps { first: 0, step: by, count: 2 }, length - by),
            Window::Causal => (Taps { first: -1, step: 1, count: 2 }, length),
            Window::Position => (Taps::centred(1), length),
            Window::Whole => (Taps { first: 0, step: 1, count: length }, 1),
        };
        let kernel_shape = match window {
            Window::Position | Window::Whole => vec![taps.count.saturating_mul(channels), filters],
            _ => vec![taps.count, channels, filters],
        };
        let role = if order == Order::Linear { Role::FreeKernel } else { Role::Kernel };
        let mut arrays =
            vec![Array::new("kernel", &kernel_shape, role), Array::new("bias", &[filters], Role::Bias)];
        if order != Order::Linear {
            let norm = [
                ("gamma", Role::Scale),
                ("beta", Role::Bias),
                ("mean", Role::Mean),
                ("variance", Role::Variance),
            ];
            arrays.extend(norm.map(|(name, role)| Array::new(name, &[filters], role)));
        }
        let (flops, output) = (2 * positions as u64 * arrays[0].size() as u64, [positions, filters]);
        let operation = Operation::Block(ConvolutionShape { input, output, taps }, order);
        blueprint.layers.push(Layer { name: name.into(), output, arrays, flops, operation, skip: None });
    }
}

/// Appends the prediction head: dense blocks of these `widths` on the flattened sample, and one logit.
pub fn add_head(widths: &[usize], activation: Activation, blueprint: &mut Blueprint) {
    for (level, &filters) in (1..).zip(widths) {
        Block { window: Window::Whole, filters, order: Order::NormThen(activation) }
            .add(format!("head.dense{level}"), blueprint);
    }
    Block { window: Window::Whole, filters: 1, order: Order::Linear }.add("head.logit", blueprint);
}
