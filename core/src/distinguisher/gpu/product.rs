//! A convolution and its two gradients, each as one tiled matrix product.
//!
//! The left factor is *unfolded*: it has a row for each output position of each sample, and a column
//! for each channel at each tap. It is never stored. A workgroup gathers its tile from the features,
//! or straight from the packed bits.

use burn::{
    cubecl::{self, prelude::*},
    tensor::Tensor,
};

use super::{
    activation::activate,
    launch::{arg, launch},
    norm::Norm,
    pass::Context,
};
use crate::distinguisher::{
    cpu::padded,
    layers::{Activation, ConvolutionShape},
};

/// Terms of the inner dimension in one tile.
const DEPTH: usize = 16;
/// With so many positions a batch has rows enough for tall tiles, which load less for each product.
const MANY_POSITIONS: usize = 16;
/// Enough workgroups to occupy a large card.
const GROUPS: usize = 512;
/// A sum of so many terms is not worth the second launch that cutting it costs.
const MAX_UNCUT: usize = 256;
/// The fewest terms in a part of a longer one.
const MIN_PART: usize = 64;

/// Four values a quarter of a tile apart, so that neighbouring threads touch neighbouring memory.
type Quad = Vector<f32, Const<4>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Goal {
    /// The unfolded input times the kernel, plus the bias.
    Output,
    /// That, through the stored batch norm and this activation.
    Activated(Activation),
    /// The output's unfolded gradient times the mirrored kernel.
    InputGradient,
    /// The unfolded input, transposed, times the output's gradient. A row of ones gives the bias's.
    KernelGradient { has_bias: bool },
}

/// All that is fixed when a product's kernel is compiled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Product {
    goal: Goal,
    /// Positions and channels of what is unfolded.
    length: usize,
    channels: usize,
    /// Where that is packed bits, the value of a clear one.
    clear: Option<i8>,
    taps: usize,
    step: usize,
    /// The padding before the first position.
    before: usize,
    /// Unfolded rows in a sample.
    positions: usize,
    /// Columns of the result.
    width: usize,
    tile_rows: usize,
}

impl Product {
    /// `clear` is given where the convolution reads packed bits.
    pub fn new(goal: Goal, shape: ConvolutionShape, clear: Option<i8>) -> Self {
        let ConvolutionShape { input: [length, channels], output: [positions, width], taps } = shape;
        let (before, step, taps) = (taps.first.unsigned_abs(), taps.step, taps.count);
        let mut product =
            Self { goal, length, channels, clear, taps, step, before, positions, width, tile_rows: 64 };
        if clear.is_none() && (positions, before, step, taps) == (1, 0, 1, length) {
            // Otherwise the input's gradient would multiply every tap at every position.
            product = Self { length: 1, channels: length * channels, taps: 1, ..product };
        }
        if goal == Goal::InputGradient {
            let Self { length, channels, taps, .. } = product;
            let before = (taps - 1) * step - before;
            product = Self {
                length: positions,
                channels: width,
                before,
                positions: length,
                width: channels,
                ..product
            };
        }
        if !product.is_transposed() && product.positions >= MANY_POSITIONS {
            product.tile_rows = 128;
        }
        product
    }

    fn is_transposed(self) -> bool {
        matches!(self.goal, Goal::KernelGradient { .. })
    }

    fn unfolded_columns(self) -> usize {
        self.taps * self.channels
    }

    /// Rows of a kernel's gradient.
    fn gradient_rows(self) -> usize {
        self.unfolded_columns() + usize::from(self.goal == Goal::KernelGradient { has_bias: true })
    }

    fn tile_columns(self) -> usize {
        if self.width > 32 { 64 } else { 32 }
    }

    /// Each sums 8 rows of 4 columns, or 4 rows in the smallest tile.
    fn threads(self) -> usize {
        (self.tile_rows * self.tile_columns() / 32).max(128)
    }

    /// Rows of the result, and terms in each of its sums.
    fn sizes(self, samples: usize) -> [usize; 2] {
        let rows = samples * self.positions;
        if self.is_transposed() { [self.gradient_rows(), rows] } else { [rows, self.unfolded_columns()] }
    }

    /// Values in the result.
    pub fn len(self, samples: usize) -> usize {
        self.sizes(samples)[0] * self.width
    }

    fn tiles(self, samples: usize) -> usize {
        self.sizes(samples)[0].div_ceil(self.tile_rows) * self.width.div_ceil(self.tile_columns())
    }

    /// Into how many parts the sums are cut, so that a small result still occupies a large card.
    pub fn parts(self, samples: usize) -> usize {
        let terms = self.sizes(samples)[1];
        if terms <= MAX_UNCUT { 1 } else { (GROUPS / self.tiles(samples)).clamp(1, terms / MIN_PART) }
    }

    /// The result in parts, which are still to be added up. `right` is the output's gradient where
    /// the goal is the kernel's, and otherwise the weights.
    pub fn run(self, layer: &Context, left: &Tensor<1>, right: &Tensor<1>) -> Tensor<1> {
        let (samples, [rows, terms]) = (layer.input.samples, self.sizes(layer.input.samples));
        let span = terms.div_ceil(self.parts(samples)).next_multiple_of(DEPTH);
        let parts = terms.div_ceil(span);
        let result = layer.empty(parts * self.len(samples));
        launch!(
            layer.client,
            multiply[parts * self.tiles(samples), self.threads()](
                arg(left),
                arg(right),
                matches!(self.goal, Goal::Activated(_)).then(|| arg(&layer.statistics)).into(),
                arg(&result),
                rows,
                terms,
                span,
                layer.at,
                layer.statistics_at,
                self,
            )
        );
        result
    }
}

/// A value of the unfolded `x`, or zero where it is not `wanted`.
#[cube]
fn unfolded(x: &[u32], row: usize, column: usize, wanted: bool, #[comptime] product: Product) -> f32 {
    let (source, channel, inside) = if comptime!(product.taps == 1) {
        (row, column, wanted)
    } else {
        let position = row % product.positions + column / product.channels * product.step;
        let inside = position >= product.before && position < comptime!(product.before + product.length);
        let source = row / product.positions * product.length + position - product.before;
        (source, column % product.channels, wanted && inside)
    };
    let mut value = 0.0f32;
    if inside {
        if comptime!(product.clear.is_some()) {
            let word = x[source * comptime!(padded(product.channels) / 32) + channel / 32] as usize;
            let clear = comptime!(f32::from(product.clear.unwrap_or(0)));
            value = select((word >> (channel % 32)) & 1 == 1, 1.0, clear);
        } else {
            value = f32::reinterpret(x[source * product.channels + channel]);
        }
    }
    value
}

#[cube]
fn left_value(left: &[u32], row: usize, term: usize, inside: bool, #[comptime] product: Product) -> f32 {
    if comptime!(product.goal == Goal::KernelGradient { has_bias: true }) {
        let is_bias = row == comptime!(product.unfolded_columns());
        select(inside && is_bias, 1.0, unfolded(left, term, row, inside && !is_bias, product))
    } else if comptime!(product.is_transposed()) {
        unfolded(left, term, row, inside, product)
    } else {
        unfolded(left, row, term, inside, product)
    }
}

#[cube]
fn right_place(term: usize, column: usize, at: usize, #[comptime] product: Product) -> usize {
    if comptime!(product.is_transposed()) {
        term * product.width + column
    } else if comptime!(product.goal == Goal::InputGradient) {
        let tap = comptime!(product.taps - 1) - term / product.channels;
        at + (tap * product.width + column) * product.channels + term % product.channels
    } else {
        at + term * product.width + column
    }
}

/// The quad and the term of a tile's load of this `index`. Consecutive loads go along the terms
/// where those are consecutive in memory.
#[cube]
fn load_place(index: usize, #[comptime] quads: usize, #[comptime] along_terms: bool) -> (usize, usize) {
    if along_terms { (index / DEPTH, index % DEPTH) } else { (index % quads, index / quads) }
}

#[cube(launch_unchecked)]
fn multiply(
    left: &[u32],
    right: &[f32],
    statistics: ComptimeOption<&[f32]>,
    result: &mut [f32],
    rows: usize,
    terms: usize,
    span: usize,
    at: usize,
    statistics_at: usize,
    #[comptime] product: Product,
) {
    let (width, threads) = (product.width, comptime!(product.threads()));
    let row_quads = comptime!(product.tile_rows / 4);
    let column_quads = comptime!(product.tile_columns() / 4);
    let left_loads = comptime!(DEPTH * row_quads / threads);
    let right_loads = comptime!(DEPTH * column_quads / threads);
    // A thread sums one quad of columns, for so many quads of rows, `lanes` apart.
    let lanes = comptime!(threads / column_quads);
    let own_quads = comptime!(row_quads / lanes);
    let left_along_terms = comptime!(!product.is_transposed());
    let right_along_terms = comptime!(product.goal == Goal::InputGradient);

    let (across, down) =
        (comptime!(width.div_ceil(product.tile_columns())), rows.div_ceil(product.tile_rows));
    let (first_row, first_column) =
        (CUBE_POS / across % down * product.tile_rows, CUBE_POS % across * 4 * column_quads);
    let part = min(CUBE_POS / across / down, (terms - 1) / span);
    let (start, end) = (part * span, min(part * span + span, terms));
    let unit = UNIT_POS as usize;

    // One spare quad in each term's line keeps stores along the terms in different banks.
    let mut left_tile = Shared::<[Quad]>::new_slice(comptime!(DEPTH * (row_quads + 1)));
    let mut right_tile = Shared::<[Quad]>::new_slice(comptime!(DEPTH * (column_quads + 1)));
    let mut sums = Array::<Quad>::new(comptime!(4 * own_quads));
    #[unroll]
    for index in 0..4 * own_quads {
        sums[index] = Quad::new(0.0);
    }

    // Each turn multiplies the tiles of the turn before, while its own loads are in flight.
    for first_term in range_stepped(start, end + DEPTH, DEPTH) {
        let mut next_left = Array::<Quad>::new(left_loads);
        #[unroll]
        for load in 0..left_loads {
            let (quad, term) = load_place(unit + load * threads, row_quads, left_along_terms);
            let mut values = Quad::new(0.0);
            #[unroll]
            for index in 0..4usize {
                let (row, term) = (first_row + quad + index * row_quads, first_term + term);
                values.insert(index, left_value(left, row, term, row < rows && term < end, product));
            }
            next_left[load] = values;
        }
        let mut next_right = Array::<Quad>::new(right_loads);
        #[unroll]
        for load in 0..right_loads {
            let (quad, term) = load_place(unit + load * threads, column_quads, right_along_terms);
            let mut values = Quad::new(0.0);
            #[unroll]
            for index in 0..4usize {
                let (column, term) = (first_column + quad + index * column_quads, first_term + term);
                let mut value = 0.0f32;
                if column < width && term < end {
                    value = right[right_place(term, column, at, product)];
                }
                values.insert(index, value);
            }
            next_right[load] = values;
        }

        if first_term > start {
            for term in 0..DEPTH {
                let factors = right_tile[term * (column_quads + 1) + unit % column_quads];
                #[unroll]
                for quad in 0..own_quads {
                    let values = left_tile[term * (row_quads + 1) + unit / column_quads + quad * lanes];
                    #[unroll]
                    for index in 0..4usize {
                        sums[4 * quad + index] =
                            fma(Quad::new(values.extract(index)), factors, sums[4 * quad + index]);
                    }
                }
            }
        }

        sync_cube();
        #[unroll]
        for load in 0..left_loads {
            let (quad, term) = load_place(unit + load * threads, row_quads, left_along_terms);
            left_tile[term * (row_quads + 1) + quad] = next_left[load];
        }
        #[unroll]
        for load in 0..right_loads {
            let (quad, term) = load_place(unit + load * threads, column_quads, right_along_terms);
            right_tile[term * (column_quads + 1) + quad] = next_right[load];
        }
        sync_cube();
    }

    #[unroll]
    for index in 0..4usize {
        let column = first_column + unit % column_quads + index * column_quads;
        if column < width {
            let bias_at = at + comptime!(product.unfolded_columns() * width) + column;
            let mut values = Array::<f32>::new(comptime!(4 * own_quads));
            #[unroll]
            for own in 0..4 * own_quads {
                values[own] = sums[own].extract(index);
            }
            if comptime!(matches!(product.goal, Goal::Output | Goal::Activated(_))) {
                let bias = select(part == 0, right[bias_at], 0.0);
                #[unroll]
                for own in 0..4 * own_quads {
                    values[own] += bias;
                }
            }
            #[comptime]
            if let ComptimeOption::Some(statistics) = statistics {
                let norm = Norm::stored(right, statistics, bias_at + width, statistics_at + column, width);
                let activation = comptime!(if let Goal::Activated(activation) = product.goal {
                    Some(activation)
                } else {
                    None
                });
                #[unroll]
                for own in 0..4 * own_quads {
                    values[own] = activate(norm.apply(values[own]), activation);
                }
            }
            #[unroll]
            for own in 0..4 * own_quads {
                let row = first_row + unit / column_quads + comptime!(own / 4 * lanes + own % 4 * row_quads);
                if row < rows {
                    result[(part * rows + row) * width + column] = values[own];
                }
            }
        }
    }
}
