//! Classical statistics of a view's single bits: their bias, and the differences that give the most.

mod bias;
mod candidates;
mod census;
mod level;
mod propagation;
mod search;
#[cfg(test)]
mod tests;

pub use bias::{Bias, BiasCount, BitBias};
pub use census::{BitCounts, Census, Change};
pub use propagation::propagation;
pub use search::{Finding, Search};
