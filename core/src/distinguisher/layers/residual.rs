//! A residual block: two convolutions, attention where the network has it, and a skip.

use burn::tensor::Tensor;

use super::{Activation, Block, BlockConfig, Order, Window, attention::AttentionModule};
use crate::distinguisher::{NetworkConfig, blueprint::Blueprint, pass::Pass};

#[derive(Debug)]
pub struct Residual {
    first: Block,
    second: Block,
    attention: Option<AttentionModule>,
}

impl Residual {
    /// Adds `config.depth` of them to `blueprint`, for features of (positions, filters).
    pub fn tower(
        config: &NetworkConfig,
        activation: Activation,
        features: [usize; 2],
        blueprint: &mut Blueprint,
    ) -> Vec<Self> {
        let window = Window::Centred(config.kernel.unwrap_or(1));
        let convolution = BlockConfig { window, filters: config.filters, order: Order::NormThen(activation) };
        let init = |level| Self {
            first: convolution.init(format!("block{level}.conv1"), features, blueprint),
            second: convolution.init(format!("block{level}.conv2"), features, blueprint),
            attention: AttentionModule::init(
                config.attention,
                format!("block{level}.attention"),
                features,
                blueprint,
            ),
        };
        (1..=config.depth.unwrap_or(1)).map(init).collect()
    }

    /// Keeps the shape (samples, positions, filters).
    pub fn forward(&self, x: Tensor<3>, pass: &mut Pass) -> Tensor<3> {
        let f = self.first.forward(x.clone(), pass);
        match &self.attention {
            Some(attention) => attention.forward(x, self.second.forward(f, pass), pass),
            None => self.second.forward_onto(Some(x), f.into(), pass),
        }
    }
}
