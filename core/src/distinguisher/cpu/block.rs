//! A convolution with what follows it, short of batch norm.

use super::{
    Kernel, Tile,
    buffer::{Buffer, Scratch},
    convolution::Convolution,
    nibbles::Nibbles,
    packing::Source,
    pad_rows, padded, unpad_rows,
    vector::{Lanes, add, with_simd},
};
use crate::{
    device::Precision,
    distinguisher::layers::{ConvolutionShape, Order},
};

/// Where a layer is used.
#[derive(Clone, Copy)]
pub struct Place {
    pub is_first: bool,
    pub is_training: bool,
}

pub struct Block {
    shape: ConvolutionShape,
    order: Order,
    convolution: Convolution,
    /// Only in training, and not for the first layer.
    reversed: Option<Convolution>,
    /// Only for scoring with a first layer, in full precision.
    nibbles: Option<Nibbles>,
    /// Empty directly before batch norm, where a bias only moves the mean.
    bias: Buffer,
}

impl Block {
    /// `weights` start with the kernel and the bias.
    pub fn new(
        shape: ConvolutionShape,
        order: Order,
        weights: &[f32],
        precision: Precision,
        Place { is_first, is_training }: Place,
    ) -> Self {
        let filters = shape.output[1];
        let (kernel, rest) = weights.split_at(shape.kernel_rows() * filters);
        let mut bias = Buffer::zeroed(if matches!(order, Order::NormThen(_)) { 0 } else { padded(filters) });
        pad_rows(&rest[..filters], filters, &mut bias);
        Self {
            shape,
            order,
            convolution: Convolution::new(shape, kernel, precision),
            nibbles: (is_first && !is_training && shape.is_pointwise() && precision == Precision::Full)
                .then(|| Nibbles::new(shape, kernel)),
            reversed: (is_training && !is_first).then(|| Convolution::reversed(shape, kernel, precision)),
            bias,
        }
    }

    fn has_relu(&self) -> bool {
        matches!(self.order, Order::ReluThenNorm { .. })
    }

    fn adds_input(&self) -> bool {
        self.order == Order::ReluThenNorm { add_input: true }
    }

    /// The convolution, its bias, and the ReLU where that precedes batch norm.
    fn rectified(&self, tile: &Tile, z: &mut [f32]) {
        match (&self.nibbles, source(tile)) {
            (Some(nibbles), Source::Bits(words, 0.0)) => nibbles.apply(words, z),
            (_, source) => self.convolution.apply(source, z, false),
        }
        let (bias, has_relu) = (&*self.bias, self.has_relu());
        if !bias.is_empty() {
            with_simd!(simd => for row in z.chunks_exact_mut(bias.len()) {
                for at in simd.starts(bias.len()) {
                    let sum = simd.load(row, at) + simd.load(bias, at);
                    if has_relu { sum.relu() } else { sum }.store(row, at);
                }
            });
        }
    }
}

fn source<'a>(tile: &Tile<'a>) -> Source<'a> {
    tile.x.map_or_else(
        || {
            let bits = tile.input.bits();
            Source::Bits(bits.words_from(tile.samples.start), bits.clear)
        },
        Source::Floats,
    )
}

impl Kernel for Block {
    fn forward(&self, tile: &Tile, z: &mut [f32]) {
        self.rectified(tile, z);
        if self.adds_input() {
            add(z, tile.features());
        }
    }

    fn backward(&self, tile: &Tile, dz: &mut [f32], mut dx: Option<&mut [f32]>, sums: &mut [f32]) {
        if let Some(dx) = dx.as_mut().filter(|_| self.adds_input()) {
            dx.copy_from_slice(dz);
        }
        if self.has_relu() {
            // What the ReLU gave is not kept, and a rounded `z - x` would not tell its zeros.
            let mut rectified = Scratch::new(dz.len());
            self.rectified(tile, &mut rectified);
            with_simd!(simd => for at in simd.starts(dz.len()) {
                simd.load(dz, at).where_positive(simd.load(&rectified, at)).store(dz, at);
            });
        }
        let (d_kernel, d_bias) = sums.split_at_mut(sums.len() - padded(self.shape.output[1]));
        if !self.bias.is_empty() {
            with_simd!(simd => for row in dz.chunks_exact(d_bias.len()) {
                simd.add_scaled(d_bias, 1.0, row);
            });
        }
        self.convolution.add_gradient(source(tile), dz, d_kernel);
        if let Some((reversed, dx)) = self.reversed.as_ref().zip(dx) {
            reversed.apply(Source::Floats(dz), dx, self.adds_input());
        }
    }

    fn sums_len(&self) -> usize {
        (self.shape.kernel_rows() + 1) * padded(self.shape.output[1])
    }

    fn gradient(&self, sums: &[f32], gradient: &mut [f32]) {
        unpad_rows(sums, self.shape.output[1], gradient);
    }
}
