//! The prediction head: flatten, dense blocks, and one logit.

use burn::tensor::Tensor;

use super::{Activation, Block, BlockConfig, Order, Signal, Window, dense};
use crate::distinguisher::{
    blueprint::{Array, Blueprint, Layer, LayerId, Role},
    pass::Pass,
};

#[derive(Debug)]
pub struct Head {
    hidden: Vec<Block>,
    logit: LayerId,
}

impl Head {
    /// Adds dense blocks of these `widths` to `blueprint`, for features of (positions, channels).
    pub fn init(
        widths: &[usize],
        activation: Activation,
        mut features: [usize; 2],
        blueprint: &mut Blueprint,
    ) -> Self {
        let mut hidden = Vec::new();
        for (level, &filters) in (1..).zip(widths) {
            let config = BlockConfig { window: Window::Whole, filters, order: Order::NormThen(activation) };
            hidden.push(config.init(format!("head.dense{level}"), features, blueprint));
            features = [1, filters];
        }
        let arrays = vec![
            Array::new("kernel", &[features[1], 1], Role::FreeKernel),
            Array::new("bias", &[1], Role::Bias),
        ];
        let logit =
            Layer { name: "head.logit".into(), output: [1, 1], arrays, flops: 2 * features[1] as u64 };
        Self { hidden, logit: blueprint.add(logit) }
    }

    /// (samples, positions, channels) to (samples).
    pub fn forward(&self, x: impl Into<Signal>, pass: &mut Pass) -> Tensor<1> {
        let x = self.hidden[0].forward(x, pass);
        let x = self.hidden[1..].iter().fold(x, |x, block| block.forward(x, pass));
        let [kernel, bias] = pass.arrays(self.logit);
        let logit = dense(x, kernel) + bias.unsqueeze();
        pass.record_output(self.logit, &logit);
        logit.flatten(0, 2)
    }
}
