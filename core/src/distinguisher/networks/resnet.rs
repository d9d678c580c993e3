//! The outline that the three residual networks share: a stem, a tower, and a head.

use crate::distinguisher::{
    NetworkConfig,
    blueprint::Blueprint,
    layers::{Activation, Block, Order, Window, add_head, add_residual},
};

/// What tells one published residual network from another, beside its options.
pub struct ResNet {
    pub activation: Activation,
    /// Dense blocks at each position, after the first convolution.
    pub stem_dense: usize,
    /// The widths of the head's dense blocks.
    pub head: [usize; 2],
}

impl ResNet {
    /// (positions, channels), through (positions, filters), to one logit.
    pub fn build(&self, options: &NetworkConfig, blueprint: &mut Blueprint) {
        let block =
            |window| Block { window, filters: options.filters, order: Order::NormThen(self.activation) };
        block(Window::Centred(1)).add("stem.conv", blueprint);
        for level in 1..=self.stem_dense {
            block(Window::Position).add(format!("stem.dense{level}"), blueprint);
        }
        for level in 1..=options.depth.unwrap_or(1) {
            add_residual(&format!("block{level}"), options, self.activation, blueprint);
        }
        add_head(&self.head, self.activation, blueprint);
    }
}
