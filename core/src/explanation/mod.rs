//! What a network does with a sample: its layers, its attention, and what each input bit is worth.
//!
//! The results are plain data, which a page reads without the `networks` feature.

mod attention;
pub use attention::{Attended, Survey};

mod occlusion;
pub use occlusion::Occlusion;

#[cfg(all(test, feature = "networks"))]
mod tests;
