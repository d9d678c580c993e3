//! Our own network: the table of counts, plus one small network that every pair shares.
//!
//! A keyless target's pairs are independent, so their scores add up. The pairs of Simon and Simeck
//! share a key: each votes on the last round key's bits, is scored again under the others' votes,
//! and a sample gains where its pairs agree.

use super::{Kind, Reading};
use crate::{
    distinguisher::{
        Attention, NetworkConfig,
        blueprint::Blueprint,
        cells::Grid,
        layers::{Activation, Block, Order, Window, add_embedding, add_key_guess, add_pooling, add_table},
    },
    notation::Span,
    training::{Loss, Recipe, Schedule},
};

pub const KIND: Kind = Kind {
    name: "pooled",
    summary: "the table, plus a small network on each pair that also guesses the key (our own)",
    recipe: Recipe {
        batch: 3200,
        lr: Span { low: 1e-5, high: 8e-3 },
        schedule: Schedule::Sawtooth,
        cycles: 1,
        l2: 1e-7,
        loss: Loss::Bce,
    },
    reading: Reading::Cells(build),
    filters: Some(128),
    kernel: None,
    depth: Some(3),
    attention: Attention::None,
};

fn build(options: &NetworkConfig, grid: &Grid, blueprint: &mut Blueprint) {
    let dense = Block {
        window: Window::Position,
        filters: options.filters,
        order: Order::NormThen(Activation::Relu),
    };
    add_embedding(grid, blueprint);
    let depth = options.depth.unwrap_or(1);
    for level in 1..=depth {
        // A second guess gained nothing for its time, and one pair has no others to ask.
        if level == depth && level > 1 && blueprint.input[0] > 1 {
            add_key_guess(options.filters, blueprint);
        }
        dense.add(format!("block{level}.dense"), blueprint);
    }
    if grid.has_links() {
        add_pooling(blueprint);
    } else {
        Block { window: Window::Position, filters: 1, order: Order::Linear }.add("head.logit", blueprint);
    }
    add_table(grid, blueprint);
}
