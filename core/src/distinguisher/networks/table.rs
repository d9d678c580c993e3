//! The counting baseline: the sum of each cell's log-odds, as counted.

use super::{Kind, Reading, pooled};
use crate::distinguisher::{Attention, layers::add_table};

pub const KIND: Kind = Kind {
    name: "table",
    summary: "counts of the bit patterns at each position: the baseline, with nothing learnt",
    // It takes no step, so this is never used.
    recipe: pooled::KIND.recipe,
    reading: Reading::Cells(|_, grid, blueprint| add_table(grid, blueprint)),
    filters: None,
    kernel: None,
    depth: None,
    attention: Attention::None,
};
