//! The outline that the three residual networks share: a stem, a tower, and a head.

use burn::tensor::Tensor;

use super::Network;
use crate::distinguisher::{
    NetworkConfig,
    blueprint::Blueprint,
    layers::{Activation, Block, BlockConfig, Head, Order, Residual, Signal, Window},
    pass::Pass,
};

/// What tells one published residual network from another, beside its options.
pub struct ResNetConfig {
    pub activation: Activation,
    /// Dense blocks at each position, after the first convolution.
    pub stem_dense: usize,
    /// The widths of the head's dense blocks.
    pub head: [usize; 2],
}

#[derive(Debug)]
struct ResNet {
    first: Block,
    stem: Vec<Block>,
    tower: Vec<Residual>,
    head: Head,
}

impl ResNetConfig {
    pub fn init(
        &self,
        options: &NetworkConfig,
        input: [usize; 2],
        blueprint: &mut Blueprint,
    ) -> Box<dyn Network> {
        let block = |window| BlockConfig {
            window,
            filters: options.filters,
            order: Order::NormThen(self.activation),
        };
        let first = block(Window::Centred(1)).init("stem.conv", input, blueprint);
        let features = first.output();
        let dense = |level| block(Window::Position).init(format!("stem.dense{level}"), features, blueprint);
        Box::new(ResNet {
            first,
            stem: (1..=self.stem_dense).map(dense).collect(),
            tower: Residual::tower(options, self.activation, features, blueprint),
            head: Head::init(&self.head, self.activation, features, blueprint),
        })
    }
}

impl Network for ResNet {
    /// (samples, positions, channels), through (samples, positions, filters), to (samples).
    fn forward(&self, bits: Signal, pass: &mut Pass) -> Tensor<1> {
        let x = self.first.forward(bits, pass);
        let x = self.stem.iter().fold(x, |x, block| block.forward(x, pass));
        let x = self.tower.iter().fold(x, |x, block| block.forward(x, pass));
        self.head.forward(x, pass)
    }
}
