//! A convolution and its two gradients, as products on one tile.
//!
//! A product's rows are the samples, at one position. Its sum runs over the taps that fall inside
//! the input there, so nothing is unfolded and no padding is multiplied.

use std::ops::Range;

use super::{
    PANEL,
    buffer::Buffer,
    packing::{Packed, Source, depth, pack_panel},
    padded,
    product::{Axis, Product, Target},
    transposed,
};
use crate::{
    device::Precision,
    distinguisher::layers::{ConvolutionShape, Taps},
};

/// Values that are packed at once, so that they are still in cache when they are read.
const BLOCK_VALUES: usize = 1 << 13;
/// The rows that a product keeps in registers.
pub const BLOCK_ROWS: usize = 8;

pub struct Convolution {
    shape: ConvolutionShape,
    precision: Precision,
    /// (panels, taps, depth, [`PANEL`])
    kernel: Buffer,
}

impl Convolution {
    /// `kernel` is (taps, channels, filters).
    pub fn new(shape: ConvolutionShape, kernel: &[f32], precision: Precision) -> Self {
        Self::of_taps(shape, kernel.chunks(kernel.len() / shape.taps.count), precision)
    }

    /// The convolution that takes the gradient of the output to that of the input.
    pub fn reversed(shape: ConvolutionShape, kernel: &[f32], precision: Precision) -> Self {
        let ConvolutionShape { input, output, taps } = shape;
        let matrices = kernel.chunks(kernel.len() / taps.count).rev().map(|tap| transposed(tap, output[1]));
        let taps = Taps { first: -taps.offset(taps.count - 1), ..taps };
        Self::of_taps(ConvolutionShape { input: output, output: input, taps }, matrices, precision)
    }

    fn of_taps(
        shape: ConvolutionShape,
        taps: impl Iterator<Item = impl AsRef<[f32]>>,
        precision: Precision,
    ) -> Self {
        let (filters, size) = (shape.output[1], depth(shape.input[1], precision) * PANEL);
        let mut kernel = Buffer::zeroed(filters.div_ceil(PANEL) * shape.taps.count * size);
        for (tap, matrix) in taps.enumerate() {
            for (panel, first) in kernel.chunks_mut(shape.taps.count * size).zip((0..).step_by(PANEL)) {
                pack_panel(matrix.as_ref(), filters, first, precision, &mut panel[tap * size..][..size]);
            }
        }
        Self { shape, precision, kernel }
    }

    /// Writes the convolution of `x` to `z`, or adds it there.
    pub fn apply(&self, x: Source, z: &mut [f32], add: bool) {
        let Self { precision, .. } = *self;
        let ConvolutionShape { input: [length, channels], output: [positions, filters], taps } =
            by_rows(self.shape);
        let (x_len, z_len) = (length * padded(channels), positions * padded(filters));
        let (depth, lanes) = (depth(channels, precision), padded(channels) / precision.per_lane());
        let block = (BLOCK_VALUES / x_len).max(1).next_multiple_of(BLOCK_ROWS);
        for (z, first) in z.chunks_mut(block * z_len).zip((0..).step_by(block)) {
            let rows = z.len() / z_len;
            let packed = Packed::along(x.from(first * x_len), rows, x_len, precision);
            for (panel, column) in self.kernel.chunks(taps.count * depth * PANEL).zip((0..).step_by(PANEL)) {
                for position in 0..positions {
                    let start = position as isize + taps.first;
                    let inside = within(start, taps.step, taps.count, length);
                    let read = start + (inside.start * taps.step) as isize;
                    let product = Product {
                        left: packed.lanes.get(read.max(0) as usize * lanes..).unwrap_or_default(),
                        rows,
                        row_stride: packed.stride,
                        right: &panel[inside.start * depth * PANEL..],
                        columns: filters - column,
                        axes: [
                            Axis { len: inside.len(), left: taps.step * lanes, right: depth * PANEL },
                            Axis { len: depth, left: 1, right: PANEL },
                        ],
                        precision,
                    };
                    let values = &mut z[position * padded(filters) + column..];
                    product.write(Target { values, stride: z_len, add });
                }
            }
        }
    }

    /// Adds the kernel's gradient to `sums`, which are (taps, channels, padded filters).
    pub fn add_gradient(&self, x: Source, dz: &[f32], sums: &mut [f32]) {
        let Self { precision, .. } = *self;
        let ConvolutionShape { input: [length, channels], output: [positions, filters], taps } =
            by_rows(self.shape);
        let (x_width, z_width) = (padded(channels), padded(filters));
        let rows = dz.len() / (positions * z_width);
        let x = Packed::across(x, rows, length * x_width, precision);
        let dz = Packed::across(Source::Floats(dz), rows, positions * z_width, precision);
        for (tap, sums) in sums.chunks_mut(channels * z_width).enumerate() {
            let inside = within(taps.offset(tap), 1, positions, length);
            for column in (0..filters).step_by(PANEL).filter(|_| !inside.is_empty()) {
                let product = Product {
                    left: &x.lanes[inside.start.strict_add_signed(taps.offset(tap)) * x_width..],
                    rows: channels,
                    row_stride: 1,
                    right: &dz.lanes[inside.start * z_width + column..],
                    columns: filters - column,
                    axes: [
                        Axis { len: rows.div_ceil(precision.per_lane()), left: x.stride, right: dz.stride },
                        Axis { len: inside.len(), left: x_width, right: z_width },
                    ],
                    precision,
                };
                product.write(Target { values: &mut sums[column..], stride: z_width, add: true });
            }
        }
    }
}

/// Where each position reads itself alone, every position can be a row of one product.
fn by_rows(shape: ConvolutionShape) -> ConvolutionShape {
    if shape.is_pointwise() {
        return ConvolutionShape { input: [1, shape.input[1]], output: [1, shape.output[1]], ..shape };
    }
    shape
}

/// The `i` below `count` for which `start + i · step` lies in `0..length`.
fn within(start: isize, step: usize, count: usize, length: usize) -> Range<usize> {
    let steps_to = |edge: isize| ((edge - start).max(0) as usize).div_ceil(step).min(count);
    steps_to(0)..steps_to(length as isize)
}
