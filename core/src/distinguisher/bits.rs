//! The published networks' input: the view's bits, arranged as positions by channels, and still packed.

use std::ops::Range;

use super::cpu::padded;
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
#[derive(Debug, Clone)]
pub struct Bits {
    /// Each position's channels, from bit 0 of a word of its own.
    pub words: Vec<u32>,
    /// Samples, positions, channels.
    pub shape: [usize; 3],
    /// The value of a clear bit. A set one is 1.
    pub clear: f32,
}

impl Bits {
    /// Every value, sample after sample.
    pub fn values(&self) -> Vec<f32> {
        let channels = self.shape[2];
        let value = |row: &[u32], channel: usize| {
            if row[channel / 32] >> (channel % 32) & 1 == 1 { 1.0 } else { self.clear }
        };
        self.words
            .chunks(padded(channels) / 32)
            .flat_map(|row| (0..channels).map(move |channel| value(row, channel)))
            .collect()
    }

    /// Flips one value of a sample, and returns whether it was set.
    pub fn flip(&mut self, sample: usize, [position, channel]: [usize; 2]) -> bool {
        let word =
            &mut self.words[((sample * self.shape[1] + position) * padded(self.shape[2]) + channel) / 32];
        *word ^= 1 << (channel % 32);
        *word >> (channel % 32) & 1 == 0
    }

    /// The words of the samples from `first` on.
    pub fn words_from(&self, first: usize) -> &[u32] {
        &self.words[first * self.shape[1] * padded(self.shape[2]) / 32..]
    }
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

    /// The position and channel of a `bit` of the first pair's `word`, where a word has so many `bits`.
    pub fn place(self, word: usize, bit: usize, bits: usize) -> [usize; 2] {
        match self {
            Self::BitSliced { high_first: false } => [bit, word],
            Self::BitSliced { high_first: true } => [bits - 1 - bit, word],
            Self::PairByPair => [0, (word + 1) * bits - 1 - bit],
            Self::Line => [(word + 1) * bits - 1 - bit, 0],
        }
    }

    /// Applies the view to the `samples` of `pairs`, and packs them, in `jobs` parallel parts.
    pub fn pack(self, experiment: &Experiment, pairs: &Pairs, samples: Range<usize>, jobs: usize) -> Bits {
        let [positions, channels] = self.shape(experiment).map(|size| size as usize);
        let (spec, view, each) = (experiment.spec(), experiment.view(), experiment.pairs());
        let stride = positions * padded(channels) / 32;
        let mut words = vec![0; samples.len() * stride];
        let share = samples.len().div_ceil(jobs).max(1);
        parallel::map(
            words.chunks_mut(share * stride).zip(samples.clone().step_by(share)),
            |(part, first)| {
                let mut viewed = Vec::new();
                for (packed, sample) in part.chunks_mut(stride).zip(first..) {
                    viewed.clear();
                    for (c0, c1) in pairs.iter(sample * each..(sample + 1) * each) {
                        view.apply(&spec, c0, c1, &mut viewed);
                    }
                    vectorised!(self.pack_sample(
                        &viewed,
                        spec.word_bits as usize,
                        stride / positions,
                        packed
                    ));
                }
            },
        );
        let clear = if self == Self::Line { -1.0 } else { 0.0 };
        Bits { words, shape: [samples.len(), positions, channels], clear }
    }

    /// `packed` has `row` words for each position.
    #[inline(always)]
    fn pack_sample(self, words: &[u64], bits: usize, row: usize, packed: &mut [u32]) {
        match self {
            Self::BitSliced { high_first } => {
                for (index, group) in words.chunks(32).enumerate() {
                    let slices = bit_slices(group, bits);
                    for (position, row) in packed.chunks_exact_mut(row).enumerate() {
                        row[index] = slices[(if high_first { bits - 1 - position } else { position }) % 64];
                    }
                }
            }
            Self::PairByPair => {
                let each = words.len() / (packed.len() / row);
                for (row, words) in packed.chunks_exact_mut(row).zip(words.chunks_exact(each)) {
                    for (index, word) in words.iter().enumerate() {
                        let reversed = word.reverse_bits() >> (64 - bits);
                        put(row, index * bits, reversed as u32);
                        if bits > 32 {
                            put(row, index * bits + 32, (reversed >> 32) as u32);
                        }
                    }
                }
            }
            Self::Line => {
                for (positions, word) in packed.chunks_exact_mut(bits).zip(words) {
                    positions
                        .iter_mut()
                        .rev()
                        .zip(0..)
                        .for_each(|(position, bit)| *position = (word >> bit & 1) as u32);
                }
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

/// Transposes up to 32 words of so many `bits`: result `i` holds bit `i` of every word.
#[inline(always)]
pub fn bit_slices(words: &[u64], bits: usize) -> [u32; 64] {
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

    let mut slices = [0; 64];
    if words.len() * bits <= 1024 {
        // A few words are quicker bit by bit, which the compiler vectorises.
        for (slices, half) in slices.as_chunks_mut::<32>().0.iter_mut().zip((0..bits).step_by(32)) {
            for (index, word) in words.iter().enumerate() {
                let word = (word >> half) as u32;
                (0..32).for_each(|bit| slices[bit] |= (word >> bit & 1) << index);
            }
        }
        return slices;
    }
    // Two 32 × 32 bit matrices side by side.
    let mut rows = [0; 32];
    rows[..words.len()].copy_from_slice(words);
    swap_blocks::<16>(&mut rows);
    swap_blocks::<8>(&mut rows);
    swap_blocks::<4>(&mut rows);
    swap_blocks::<2>(&mut rows);
    swap_blocks::<1>(&mut rows);
    (0..32).for_each(|bit| (slices[bit], slices[32 + bit]) = (rows[bit] as u32, (rows[bit] >> 32) as u32));
    slices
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
                assert_eq!(packed.values(), expected.collect::<Vec<_>>(), "{target} {layout:?}");
            }
        }
    }
}
