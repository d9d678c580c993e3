//! A network's input: the view's bits, arranged as positions by channels, and still packed.

use std::ops::Range;

use burn::tensor::{Device, Int, Tensor, TensorData};

use crate::{experiment::Experiment, parallel, samples::Pairs, simd::vectorised};

/// How a sample's words become positions and channels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// A position for each bit of a word, and a channel for each word of each pair.
    BitSliced {
        /// Whether position 0 is the most significant bit.
        high_first: bool,
    },
    /// A position for each pair, whose bits are the channels, most significant first.
    PairByPair,
    /// One channel with a position for each bit, most significant first, as -1 or +1.
    Line,
}

/// A batch of samples at one bit a value.
#[derive(Debug)]
pub struct Bits {
    /// Bit `position * channels + channel` of each sample, which starts at a whole word.
    words: Vec<u32>,
    /// Samples, positions, channels.
    pub shape: [usize; 3],
    /// The value of a clear bit. A set one is 1.
    clear: f32,
}

impl Layout {
    /// Positions and channels of one sample, as `u64` so that no experiment overflows them.
    pub fn shape(self, experiment: &Experiment) -> [u64; 2] {
        let spec = experiment.spec();
        let words = (experiment.view().words)(&spec).unwrap_or_default() as u64;
        let (bits, pairs) = (u64::from(spec.word_bits), experiment.pairs() as u64);
        match self {
            Self::BitSliced { .. } => [bits, pairs * words],
            Self::PairByPair => [pairs, words * bits],
            Self::Line => [pairs * words * bits, 1],
        }
    }

    /// Applies the view to the `samples` of `pairs`, and packs them, in `jobs` parallel parts.
    pub fn pack(self, experiment: &Experiment, pairs: &Pairs, samples: Range<usize>, jobs: usize) -> Bits {
        let [positions, channels] = self.shape(experiment).map(|size| size as usize);
        let (spec, view, each) = (experiment.spec(), experiment.view(), experiment.pairs());
        let stride = (positions * channels).div_ceil(32);
        let mut words = vec![0; samples.len() * stride];
        let share = samples.len().div_ceil(jobs);
        parallel::map(
            words.chunks_mut(share * stride).zip(samples.clone().step_by(share)),
            |(part, first)| {
                let mut viewed = Vec::new();
                for (packed, sample) in part.chunks_mut(stride).zip(first..) {
                    viewed.clear();
                    for (c0, c1) in pairs.iter(sample * each..(sample + 1) * each) {
                        (view.apply)(&spec, c0, c1, &mut viewed);
                    }
                    vectorised!(self.pack_sample(&viewed, spec.word_bits, packed));
                }
            },
        );
        let clear = if self == Self::Line { -1.0 } else { 0.0 };
        Bits { words, shape: [samples.len(), positions, channels], clear }
    }

    #[inline(always)]
    fn pack_sample(self, words: &[u64], bits: u32, packed: &mut [u32]) {
        let bits = bits as usize;
        let Self::BitSliced { high_first } = self else {
            for (index, word) in words.iter().enumerate() {
                let reversed = word.reverse_bits() >> (64 - bits);
                put(packed, index * bits, reversed as u32);
                put(packed, index * bits + 32, (reversed >> 32) as u32);
            }
            return;
        };
        for (group, first) in words.chunks(32).zip((0..).step_by(32)) {
            let slices = bit_slices(group);
            for bit in 0..bits {
                let position = if high_first { bits - 1 - bit } else { bit };
                put(packed, position * words.len() + first, (slices[bit % 32] >> (bit / 32 * 32)) as u32);
            }
        }
    }
}

/// Sets the bits of `value`, from bit `at` on. Its clear bits may lie past the end.
#[inline(always)]
fn put(packed: &mut [u32], at: usize, value: u32) {
    let shifted = u64::from(value) << (at % 32);
    for (word, part) in packed.iter_mut().skip(at / 32).zip([shifted as u32, (shifted >> 32) as u32]) {
        *word |= part;
    }
}

/// Transposes up to 32 words as two 32 × 32 bit matrices. The low half of result `i` holds bit `i`
/// of every word, and the high half bit `32 + i`.
#[inline(always)]
fn bit_slices(words: &[u64]) -> [u64; 32] {
    /// Swaps the off-diagonal `SIZE` × `SIZE` blocks of every block twice that size.
    #[inline(always)]
    fn swap_blocks<const SIZE: usize>(rows: &mut [u64; 32]) {
        let low_columns = u64::MAX / ((1 << SIZE) + 1);
        for row in (0..16).map(|pair| pair / SIZE * 2 * SIZE + pair % SIZE) {
            let differing = (rows[row] >> SIZE ^ rows[row + SIZE]) & low_columns;
            rows[row] ^= differing << SIZE;
            rows[row + SIZE] ^= differing;
        }
    }

    let mut rows = [0; 32];
    rows[..words.len()].copy_from_slice(words);
    swap_blocks::<16>(&mut rows);
    swap_blocks::<8>(&mut rows);
    swap_blocks::<4>(&mut rows);
    swap_blocks::<2>(&mut rows);
    swap_blocks::<1>(&mut rows);
    rows
}

impl Bits {
    /// Writes as many samples as `values` holds, from sample `first`, as floats.
    #[inline(always)]
    pub fn expand_into(&self, first: usize, values: &mut [f32]) {
        let len = self.shape[1] * self.shape[2];
        let stride = len.div_ceil(32);
        for (sample, words) in values.chunks_mut(len).zip(self.words[first * stride..].chunks(stride)) {
            let (whole, tail) = sample.as_chunks_mut::<32>();
            for (values, word) in whole.iter_mut().zip(words) {
                expand_word(*word, self.clear, values);
            }
            expand_word(words[stride - 1], self.clear, tail);
        }
    }

    /// Uploads the packed words, and expands them on the device.
    pub fn expand_on(&self, device: &Device) -> Tensor<3> {
        let [samples, positions, channels] = self.shape;
        let len = positions * channels;
        let words: Vec<i32> = self.words.iter().map(|word| word.cast_signed()).collect();
        let shape = [words.len(), 32];
        let words = Tensor::<2, Int>::from_data(TensorData::new(words, [shape[0], 1]), device);
        let shifts = Tensor::<1, Int>::arange(0..32, device).reshape([1, 32]);
        let bits = words.expand(shape).bitwise_right_shift(shifts.expand(shape)).bitwise_and_scalar(1);
        let values = bits.float().reshape([samples, len.next_multiple_of(32)]).narrow(1, 0, len);
        (values * (1.0 - self.clear) + self.clear).reshape(self.shape)
    }
}

#[inline(always)]
fn expand_word(word: u32, clear: f32, values: &mut [f32]) {
    const MASKS: [u32; 32] = {
        let (mut masks, mut bit) = ([0; 32], 0);
        while bit < 32 {
            masks[bit] = 1 << bit;
            bit += 1;
        }
        masks
    };
    for (value, mask) in values.iter_mut().zip(&MASKS) {
        *value = if word & mask == 0 { clear } else { 1.0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        experiment::ExperimentSettings,
        notation::Count,
        samples::{Generator, Stream},
    };

    #[test]
    fn every_layout_puts_each_bit_where_the_format_says() {
        for (target, pairs) in [("simon48-72", 3), ("speck96-96", 1), ("keccak-p", 2)] {
            let settings = ExperimentSettings {
                target: Some(target.into()),
                rounds: Some(3.into()),
                pairs: Some(Count(pairs)),
                view: Some("diff".into()),
                ..Default::default()
            };
            let experiment = Experiment::new(&settings).unwrap();
            let Pairs { c0, c1, words } = Generator::new(&experiment, 0, Stream::Test).samples(0..5).pairs;
            let (bits, each) = (experiment.spec().word_bits as usize, pairs as usize * words);
            let bit = |word: usize, bit: usize| ((c0[word] ^ c1[word]) >> bit & 1) as f32;
            for layout in [
                Layout::BitSliced { high_first: false },
                Layout::BitSliced { high_first: true },
                Layout::PairByPair,
                Layout::Line,
            ] {
                let expected = (each * bits..5 * each * bits).map(|index| {
                    let (first, at) = (index / (each * bits) * each, index % (each * bits));
                    match layout {
                        Layout::BitSliced { high_first: false } => bit(first + at % each, at / each),
                        Layout::BitSliced { high_first: true } => {
                            bit(first + at % each, bits - 1 - at / each)
                        }
                        Layout::PairByPair => bit(first + at / bits, bits - 1 - at % bits),
                        Layout::Line => 2.0 * bit(first + at / bits, bits - 1 - at % bits) - 1.0,
                    }
                });
                let packed =
                    layout.pack(&experiment, &Pairs { c0: c0.clone(), c1: c1.clone(), words }, 1..5, 3);
                let mut values = vec![9.0; 4 * each * bits];
                packed.expand_into(0, &mut values);
                assert_eq!(values, expected.collect::<Vec<_>>(), "{target} {layout:?}");
                assert_eq!(values, packed.expand_on(&Device::flex()).try_into_vec_as::<f32>().unwrap());
            }
        }
    }
}
