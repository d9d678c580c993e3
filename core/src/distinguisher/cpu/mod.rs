//! The tuned CPU path, which runs a whole blueprint without burn.
//!
//! A batch is cut into one shard for each thread, and a shard into tiles that stay in cache. A tile
//! passes through a *sweep* of layers at once: in training, from one batch norm to the next. The
//! shards' sums are added in order, so a result depends on the thread count but not on timing.
//!
//! Rows of channels are padded to a multiple of [`PANEL`], so that no loop has a tail.

mod attention;
mod backward;
mod block;
mod buffer;
mod convolution;
mod forward;
mod gate;
mod learner;
mod lookup;
mod nibbles;
mod norm;
mod packing;
mod prefetch;
mod product;
mod program;
#[cfg(all(test, feature = "native-gpu"))]
pub(super) mod tests;
mod vector;
mod votes;

use std::ops::Range;

pub(crate) use learner::Learner;
pub use product::peak_probe;
pub(crate) use product::{half_products_are_faster, has_half_products};
pub(crate) use program::Program;

use super::{FeatureMap, input::Input};

/// The columns that one product writes: two of the widest vector registers.
const PANEL: usize = 32;

/// The length of a row of so many channels.
#[inline(always)]
pub(super) const fn padded(channels: usize) -> usize {
    channels.next_multiple_of(PANEL)
}

/// What a layer reads of some samples.
#[derive(Clone)]
struct Tile<'a> {
    input: &'a Input,
    samples: Range<usize>,
    /// The output of the layer before; the first layer reads `input` instead.
    x: Option<&'a [f32]>,
    /// The output of the earlier layer that this one adds. Only the forward pass has it.
    skip: Option<&'a [f32]>,
}

impl<'a> Tile<'a> {
    fn features(&self) -> &'a [f32] {
        self.x.expect("this layer is never the first")
    }

    fn patterns(&self) -> &'a [u16] {
        let cells = self.input.cells();
        let each = cells.shape[1] * cells.shape[2];
        &cells.patterns[self.samples.start * each..self.samples.end * each]
    }
}

/// A layer with its weights, up to its batch norm if it has one.
trait Kernel: Send + Sync {
    fn forward(&self, tile: &Tile, y: &mut [f32]);

    /// Adds to the weights' `sums`, and writes `dx` unless this is the first layer.
    fn backward(&self, tile: &Tile, dy: &mut [f32], dx: Option<&mut [f32]>, sums: &mut [f32]);

    /// The number of `sums`, a multiple of [`PANEL`].
    fn sums_len(&self) -> usize {
        0
    }

    /// Writes the gradients of the layer's first arrays, in the blueprint's order.
    fn gradient(&self, sums: &[f32], gradient: &mut [f32]) {
        gradient.copy_from_slice(&sums[..gradient.len()]);
    }

    /// The tile's attention, with `.channel` or `.spatial` for a name.
    fn attention(&self, _: &Tile) -> Vec<FeatureMap> {
        Vec::new()
    }
}

/// Copies rows of `channels` values into padded rows, whose padding stays as it is.
fn pad_rows(values: &[f32], channels: usize, rows: &mut [f32]) {
    for (row, values) in rows.chunks_mut(padded(channels)).zip(values.chunks(channels)) {
        row[..channels].copy_from_slice(values);
    }
}

/// The reverse of [`pad_rows`].
fn unpad_rows(rows: &[f32], channels: usize, values: &mut [f32]) {
    for (row, values) in rows.chunks(padded(channels)).zip(values.chunks_mut(channels)) {
        values.copy_from_slice(&row[..channels]);
    }
}

/// The transpose of `source`, whose rows are `columns` long.
fn transposed(source: &[f32], columns: usize) -> Vec<f32> {
    // Bands of one cache line, so that each line of the target is written once.
    const BAND: usize = 16;
    let (rows, mut target) = (source.len() / columns, vec![0.0; source.len()]);
    for (band, first) in source.chunks(BAND * columns).zip((0..).step_by(BAND)) {
        for column in 0..columns {
            for (value, row) in target[column * rows + first..].iter_mut().zip(band.chunks_exact(columns)) {
                *value = row[column];
            }
        }
    }
    target
}
