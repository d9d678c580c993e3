//! How the fused block cuts a batch up, and the steps on a tile that no activation changes.

use std::{ops::Range, sync::Arc};

use itertools::izip;

use super::{
    buffer::{Buffer, values},
    channels::Affine,
    convolution::{Convolution, InputGradient},
    extension::Operands,
    math::{Curve, Relu, add_scaled},
};
use crate::{
    distinguisher::{
        input::Bits,
        layers::{BlockShape, EPSILON, Order},
    },
    simd::vectorised,
};

/// Values in a tile of a block's input or output.
const TILE_VALUES: usize = 1 << 14;
/// Fewer rows than this would spend a dense layer's time on reading its kernel.
const MIN_TILE_ROWS: usize = 96;

/// One batch's way through a block, cut into shards and tiles.
#[derive(Debug)]
pub struct Batch {
    pub shape: BlockShape,
    bits: Option<Arc<Bits>>,
    pub samples: usize,
    /// Samples in a shard and in a tile.
    pub shard: usize,
    pub tile: usize,
    /// Values in one sample.
    pub input_len: usize,
    pub output_len: usize,
}

pub struct Weights<'a> {
    pub kernel: &'a [f32],
    bias: &'a [f32],
    pub gamma: &'a [f32],
    beta: &'a [f32],
}

/// The part of a batch's `values` that belongs to `samples`, at `len` values each.
#[inline(always)]
pub fn part(samples: &Range<usize>, len: usize) -> Range<usize> {
    samples.start * len..samples.end * len
}

impl Batch {
    pub fn new(shape: BlockShape, bits: Option<Arc<Bits>>, samples: usize, jobs: usize) -> Self {
        let (input_len, output_len) = (shape.input[0] * shape.input[1], shape.output[0] * shape.output[1]);
        let shard = samples.div_ceil(jobs);
        let tile = (TILE_VALUES / input_len.max(output_len)).max(MIN_TILE_ROWS.div_ceil(shape.output[0]));
        let tile = shard.div_ceil(shard.div_ceil(tile));
        Self { shape, bits, samples, shard, tile, input_len, output_len }
    }

    pub fn filters(&self) -> usize {
        self.shape.output[1]
    }

    pub fn weights<'a>(&self, operands: &'a Operands) -> Weights<'a> {
        let (all, filters) = (values(&operands.weights), self.filters());
        let (kernel, vectors) = all.split_at(all.len() - 3 * filters);
        let [bias, gamma, beta] = [0, 1, 2].map(|index| &vectors[index * filters..][..filters]);
        Weights { kernel, bias, gamma, beta }
    }

    /// For each shard, the samples of each of its tiles.
    pub fn shards(&self) -> impl Iterator<Item = impl Iterator<Item = Range<usize>> + Send + use<>> + use<> {
        let Self { samples, shard, tile, .. } = *self;
        (0..samples).step_by(shard).map(move |start| {
            let end = samples.min(start + shard);
            (start..end).step_by(tile).map(move |first| first..end.min(first + tile))
        })
    }

    pub fn input_scratch(&self) -> Buffer {
        Buffer::new(if self.bits.is_some() { self.tile * self.input_len } else { 0 })
    }

    /// A tile of the input. Packed bits become floats here, and no sooner.
    pub fn input<'a>(
        &self,
        operands: &'a Operands,
        tile: &Range<usize>,
        scratch: &'a mut [f32],
    ) -> &'a [f32] {
        if let Some(input) = &operands.input {
            return &values(input)[part(tile, self.input_len)];
        }
        let bits = self.bits.as_ref().expect("a block has features or bits");
        let x = &mut scratch[..tile.len() * self.input_len];
        vectorised!(bits.expand_into(tile.start, x));
        x
    }

    /// Writes a tile of `z`. A bias directly before batch norm is left out: it only moves the mean.
    pub fn before_norm(&self, convolution: &mut Convolution, weights: &Weights, x: &[f32], z: &mut [f32]) {
        convolution.forward(x, weights.kernel, z);
        if let Order::ReluThenNorm { add_input } = self.shape.order {
            vectorised!({
                for row in z.chunks_mut(self.filters()) {
                    row.iter_mut().zip(weights.bias).for_each(|(z, bias)| *z = Relu::value(*z + bias));
                }
                if add_input {
                    add_scaled(z, 1.0, x);
                }
            });
        }
    }

    /// The part of the bias that [`Self::before_norm`] left out.
    pub fn omitted_bias(&self, weights: &Weights, filter: usize) -> f32 {
        if matches!(self.shape.order, Order::NormThen(_)) { weights.bias[filter] } else { 0.0 }
    }

    /// Batch norm as an affine map of `z`, for the means and then variances in `statistics`.
    pub fn norm(&self, weights: &Weights, statistics: &[f32]) -> Affine {
        let (mean, variance) = statistics.split_at(self.filters());
        Affine::new(self.filters(), |filter| {
            let scale = weights.gamma[filter] / (variance[filter] + EPSILON).sqrt();
            (scale, weights.beta[filter] - mean[filter] * scale)
        })
    }

    /// Takes `dz` back through the ReLU and the sum that precede batch norm.
    pub fn back_through_relu(
        &self,
        x: &[f32],
        z: &[f32],
        dz: &mut [f32],
        d_bias: &mut [f32],
        input: &mut Option<InputGradient>,
    ) {
        let Order::ReluThenNorm { add_input } = self.shape.order else { return };
        vectorised!({
            if add_input {
                if let Some(InputGradient { dx, add, .. }) = input {
                    if *add {
                        add_scaled(dx, 1.0, dz)
                    } else {
                        dx.copy_from_slice(dz)
                    }
                    *add = true;
                }
                izip!(&mut *dz, z, x).for_each(|(dz, z, x)| *dz *= Relu::slope(z - x));
            } else {
                izip!(&mut *dz, z).for_each(|(dz, z)| *dz *= Relu::slope(*z));
            }
            dz.chunks(self.filters()).for_each(|row| add_scaled(d_bias, 1.0, row));
        });
    }
}
