//! A block's linear part on one tile: a matrix product for each tap, on a shifted copy.

use super::{
    buffer::Buffer,
    matrix::{Matrix, transpose},
};
use crate::distinguisher::layers::BlockShape;

/// One job's convolutions, with their scratch space.
pub struct Convolution<'a> {
    shape: &'a BlockShape,
    shifted: Buffer,
}

impl<'a> Convolution<'a> {
    /// For tiles of up to `samples` samples.
    pub fn new(shape: &'a BlockShape, samples: usize) -> Self {
        let ([length, channels], [positions, filters]) = (shape.input, shape.output);
        let len = if shape.taps == [0] { 0 } else { (positions * channels).max(length * filters) };
        Self { shape, shifted: Buffer::new(samples * len) }
    }

    /// Writes the convolution of `x` to `z`. `kernel` is (taps, channels, filters).
    pub fn forward(&mut self, x: &[f32], kernel: &[f32], z: &mut [f32]) {
        let ([length, channels], [positions, filters]) = (self.shape.input, self.shape.output);
        for (index, (tap, kernel)) in
            self.shape.taps.iter().zip(kernel.chunks(channels * filters)).enumerate()
        {
            let rows = shift(x, channels, [length, positions], *tap, &mut self.shifted);
            rows.multiply(Matrix::new(kernel, filters), z, index > 0);
        }
    }

    /// Adds the tile's part to the kernel's gradient, and passes `dz` back to the input.
    pub fn backward(
        &mut self,
        x: &[f32],
        dz: &[f32],
        d_kernel: &mut [f32],
        mut input: Option<InputGradient>,
    ) {
        let ([length, channels], [positions, filters]) = (self.shape.input, self.shape.output);
        let size = channels * filters;
        for (index, (tap, d_kernel)) in self.shape.taps.iter().zip(d_kernel.chunks_mut(size)).enumerate() {
            // Lined up with the input's rows, one copy serves both products.
            let rows = shift(dz, filters, [positions, length], -tap, &mut self.shifted);
            Matrix::new(x, channels).transposed().multiply(rows, d_kernel, true);
            if let Some(InputGradient { transposed_kernel, dx, add }) = &mut input {
                let kernel = Matrix::new(&transposed_kernel[index * size..][..size], channels);
                rows.multiply(kernel, dx, *add || index > 0);
            }
        }
    }
}

/// Where a tile's input gradient goes.
pub struct InputGradient<'a> {
    /// From [`transpose_taps`].
    pub transposed_kernel: &'a [f32],
    pub dx: &'a mut [f32],
    /// Whether `dx` holds something to add to.
    pub add: bool,
}

/// The kernel as (taps, filters, channels), which `gemm` then reads without packing it.
pub fn transpose_taps(shape: &BlockShape, kernel: &[f32]) -> Buffer {
    let (size, filters) = (kernel.len() / shape.taps.len(), shape.output[1]);
    let mut transposed = Buffer::new(kernel.len());
    for (source, target) in kernel.chunks(size).zip(transposed.chunks_mut(size)) {
        transpose(source, filters, target);
    }
    transposed
}

/// Takes samples of `from` rows to `to` rows: row `r` is the source's row `r + by`, or zero.
fn shift<'a>(
    source: &'a [f32],
    width: usize,
    [from, to]: [usize; 2],
    by: isize,
    scratch: &'a mut [f32],
) -> Matrix<'a> {
    if by == 0 && from == to {
        return Matrix::new(source, width);
    }
    let start = (-by).clamp(0, to as isize) as usize;
    let end = (from as isize - by).clamp(start as isize, to as isize) as usize;
    let first = (start as isize + by).clamp(0, from as isize) as usize;
    let shifted = &mut scratch[..source.len() / from * to];
    for (target, sample) in shifted.chunks_mut(to * width).zip(source.chunks(from * width)) {
        target[..start * width].fill(0.0);
        target[start * width..end * width].copy_from_slice(&sample[first * width..][..(end - start) * width]);
        target[end * width..].fill(0.0);
    }
    Matrix::new(shifted, width)
}
