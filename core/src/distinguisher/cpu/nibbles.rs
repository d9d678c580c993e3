//! A first layer's product by look-up: four input bits choose one of 16 ready sums of kernel rows.
//!
//! That is one addition in place of four multiplications and four additions, which matters most in a
//! page, where they cannot be fused. The sums take too long to build for each step of training.

use super::{PANEL, buffer::Buffer, padded};
use crate::{distinguisher::layers::ConvolutionShape, simd::vectorised};

pub struct Nibbles {
    channels: usize,
    filters: usize,
    /// (panels, nibbles, 16, [`PANEL`])
    sums: Buffer,
}

impl Nibbles {
    /// For a pointwise layer on bits that are 0 or 1. `kernel` is (channels, filters).
    pub fn new(shape: ConvolutionShape, kernel: &[f32]) -> Self {
        let (channels, filters) = (shape.input[1], shape.output[1]);
        let nibbles = channels.div_ceil(4);
        let mut sums = Buffer::zeroed(nibbles * 16 * padded(filters));
        for (index, sum) in sums.chunks_mut(PANEL).enumerate() {
            let (panel, nibble, value) = (index / 16 / nibbles, index / 16 % nibbles, index % 16);
            let rows = kernel.chunks(filters).skip(4 * nibble).take(4).enumerate();
            for (_, row) in rows.filter(|(bit, _)| value >> bit & 1 == 1) {
                sum.iter_mut().zip(&row[panel * PANEL..]).for_each(|(sum, weight)| *sum += weight);
            }
        }
        Self { channels, filters, sums }
    }

    /// Writes a padded row of `z` for each row of packed `words`.
    pub fn apply(&self, words: &[u32], z: &mut [f32]) {
        let tables = self.sums.as_chunks::<PANEL>().0.as_chunks::<16>().0;
        vectorised!(for (panel, tables) in tables.chunks(self.channels.div_ceil(4)).enumerate() {
            for (z, words) in z.chunks_mut(padded(self.filters)).zip(words.chunks(padded(self.channels) / 32))
            {
                let mut total = [0.0; PANEL];
                for (tables, word) in tables.chunks(8).zip(words) {
                    for (nibble, table) in tables.iter().enumerate() {
                        let sum = &table[(word >> (4 * nibble) & 15) as usize];
                        (0..PANEL).for_each(|filter| total[filter] += sum[filter]);
                    }
                }
                z[panel * PANEL..][..PANEL].copy_from_slice(&total);
            }
        });
    }
}
