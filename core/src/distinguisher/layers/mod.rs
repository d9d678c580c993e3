//! The parts that networks are made of. Each adds layers to a blueprint, and holds no arithmetic:
//! `cpu` and `gpu` run them. Features are shaped (samples, positions, channels).

mod attention;
mod block;
mod pooling;
mod residual;

pub use attention::{AttentionShape, SPATIAL_KERNEL};
pub use block::{Activation, Block, ConvolutionShape, EPSILON, Order, Taps, Window, add_head};
pub use pooling::{EMBEDDING, add_embedding, add_key_guess, add_pooling, add_table};
pub use residual::add_residual;

/// What a layer computes from the output of the one before it.
#[derive(Debug, Clone, Copy)]
pub enum Operation {
    /// A convolution or a dense layer, and what follows it.
    Block(ConvolutionShape, Order),
    /// The input plus the skip.
    Sum,
    /// The input, reweighted, plus the skip.
    Attention(AttentionShape),
    /// See [`add_embedding`].
    Embed,
    /// See [`add_key_guess`].
    Guess,
    /// See [`add_pooling`].
    Pool,
    /// See [`add_table`].
    Table,
}
