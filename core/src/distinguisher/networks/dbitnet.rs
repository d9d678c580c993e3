//! DBitNet (Bellini, Gerault, Hambitzer and Rossi, 2023), which assumes nothing about the cipher.

use burn::tensor::Tensor;

use super::{Kind, Network};
use crate::{
    distinguisher::{
        Attention, NetworkConfig,
        blueprint::Blueprint,
        input::Layout,
        layers::{Activation, Block, BlockConfig, Head, Order, Signal, Window},
        pass::Pass,
    },
    notation::Span,
    training::{Loss, Recipe, Schedule},
};

pub const KIND: Kind = Kind {
    name: "dbitnet",
    summary: "dilated convolutions over one line of bits, for any cipher (Bellini et al.)",
    recipe: Recipe {
        batch: 500,
        lr: Span { low: 1e-5, high: 2e-3 },
        schedule: Schedule::Sawtooth,
        cycles: 1,
        l2: 1e-5,
        loss: Loss::Mse,
    },
    layout: Layout::Line,
    init: DBitNet::init,
    filters: 32,
    kernel: None,
    depth: None,
    attention: Attention::None,
};

const MORE_FILTERS: usize = 16;

#[derive(Debug)]
struct DBitNet {
    /// A dilated block, which joins distant bits, then a causal one, which joins neighbours.
    blocks: Vec<Block>,
    head: Head,
}

impl DBitNet {
    fn init(
        options: &NetworkConfig,
        mut features: [usize; 2],
        blueprint: &mut Blueprint,
    ) -> Box<dyn Network> {
        let mut blocks = Vec::new();
        let halved = std::iter::successors(Some(features[0]), |n| Some(n / 2));
        for (level, n) in (1..).zip(halved.take_while(|n| *n >= 8)) {
            let filters = options.filters + MORE_FILTERS * (level - 1);
            for (name, window, add_input) in
                [("dilated", Window::Dilated(n / 2 - 1), false), ("causal", Window::Causal, true)]
            {
                let config = BlockConfig { window, filters, order: Order::ReluThenNorm { add_input } };
                let block = config.init(format!("block{level}.{name}"), features, blueprint);
                features = block.output();
                blocks.push(block);
            }
        }
        let head = Head::init(&[256, 256, 64], Activation::Relu, features, blueprint);
        Box::new(Self { blocks, head })
    }
}

impl Network for DBitNet {
    /// (samples, bits, 1), about halved in length by each level, to (samples).
    fn forward(&self, bits: Signal, pass: &mut Pass) -> Tensor<1> {
        let x = self.blocks.iter().fold(bits, |x, block| block.forward(x, pass).into());
        self.head.forward(x, pass)
    }
}
