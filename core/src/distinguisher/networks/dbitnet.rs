//! DBitNet (Bellini, Gerault, Hambitzer and Rossi, 2023), which assumes nothing about the cipher.

use super::{Kind, Reading};
use crate::{
    distinguisher::{
        Attention, NetworkConfig,
        bits::Layout,
        blueprint::Blueprint,
        layers::{Activation, Block, Order, Window, add_head},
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
    reading: Reading::Bits(Layout::Line, build),
    filters: Some(32),
    kernel: None,
    depth: None,
    attention: Attention::None,
};

const MORE_FILTERS: usize = 16;

/// (bits, 1), about halved in length by each level, to one logit.
fn build(options: &NetworkConfig, blueprint: &mut Blueprint) {
    let halved = std::iter::successors(Some(blueprint.input[0]), |n| Some(n / 2));
    for (level, n) in (1..).zip(halved.take_while(|n| *n >= 8)) {
        let filters = options.filters + MORE_FILTERS * (level - 1);
        // A dilated block joins distant bits, and then a causal one joins neighbours.
        for (name, window, add_input) in
            [("dilated", Window::Dilated(n / 2 - 1), false), ("causal", Window::Causal, true)]
        {
            Block { window, filters, order: Order::ReluThenNorm { add_input } }
                .add(format!("block{level}.{name}"), blueprint);
        }
    }
    add_head(&[256, 256, 64], Activation::Relu, blueprint);
}
