//! A residual block: two convolutions, attention where the network has it, and a skip.

use super::{Activation, AttentionShape, Block, Operation, Order, Window};
use crate::distinguisher::{
    NetworkConfig,
    blueprint::{Blueprint, Layer},
};

/// Appends one to `blueprint`, whose output must have `config.filters` channels.
pub fn add_residual(name: &str, config: &NetworkConfig, activation: Activation, blueprint: &mut Blueprint) {
    let (skip, output) = (Some(blueprint.layers.len() - 1), blueprint.output());
    let window = Window::Centred(config.kernel.unwrap_or(1));
    let convolution = Block { window, filters: config.filters, order: Order::NormThen(activation) };
    convolution.add(format!("{name}.conv1"), blueprint);
    convolution.add(format!("{name}.conv2"), blueprint);
    let (part, operation, arrays, flops) = match AttentionShape::new(config.attention, output) {
        Some(shape) => ("attention", Operation::Attention(shape), shape.arrays(), shape.flops()),
        None => ("sum", Operation::Sum, Vec::new(), 0),
    };
    blueprint.layers.push(Layer { name: format!("{name}.{part}"), output, arrays, flops, operation, skip });
}
