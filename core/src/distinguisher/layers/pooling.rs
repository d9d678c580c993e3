//! The layers that read cells: the embedding, the key guess, the pooling, and the table.

use super::{Block, Operation, Order, Window};
use crate::distinguisher::{
    blueprint::{Array, Blueprint, Layer, Role},
    cells::Grid,
};

/// Learnt values for each pattern of a cell.
pub const EMBEDDING: usize = 8;

fn add(blueprint: &mut Blueprint, name: &str, operation: Operation, output: [usize; 2], arrays: Vec<Array>) {
    let [pairs, cells] = blueprint.input;
    blueprint.layers.push(Layer {
        name: name.into(),
        output,
        arrays,
        flops: (pairs * cells) as u64,
        operation,
        skip: None,
    });
}

/// (pairs, cells) to (pairs, cells × [`EMBEDDING`]). All cells share it, as they share the round function.
pub fn add_embedding(grid: &Grid, blueprint: &mut Blueprint) {
    let ([pairs, cells], array) =
        (blueprint.input, Array::new("kernel", &[1 << grid.pattern_bits, EMBEDDING], Role::FreeKernel));
    add(blueprint, "embedding", Operation::Embed, [pairs, cells * EMBEDDING], vec![array]);
}

/// A linear layer, whose first channels say how likely each hidden bit of a pair's difference is to
/// be set. They are replaced by what the other pairs' votes on the key make of that bit.
pub fn add_key_guess(filters: usize, blueprint: &mut Blueprint) {
    let filters = filters.max(2 * blueprint.input[1]);
    Block { window: Window::Position, filters, order: Order::Linear }.add("key.votes", blueprint);
    add(blueprint, "key.guess", Operation::Guess, blueprint.output(), Vec::new());
}

/// Each pair's votes as above and its own score, then the sample's score: the sum of the pairs', and
/// the log-odds that their votes are on one key.
pub fn add_pooling(blueprint: &mut Blueprint) {
    Block { window: Window::Position, filters: blueprint.input[1] + 1, order: Order::Linear }
        .add("head.votes", blueprint);
    add(blueprint, "head.pool", Operation::Pool, [1, 1], Vec::new());
}

/// The sum of the cells' counted log-odds, and the score of the layers before if there are any, each
/// times its gain.
pub fn add_table(grid: &Grid, blueprint: &mut Blueprint) {
    let arrays = vec![
        Array::new("gains", &[if blueprint.layers.is_empty() { 1 } else { 2 }], Role::Scale),
        Array::new("log_odds", &[grid.cells(), 1 << grid.pattern_bits], Role::Table),
    ];
    add(blueprint, "table", Operation::Table, [1, 1], arrays);
}
