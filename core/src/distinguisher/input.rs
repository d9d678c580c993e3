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
        parallel::map(words.chunks_mut(share * stride).zip(samples.clone().step_by(share)), |(part, first)| {
            let mut viewed = Vec::new();
            for (packed, sample) in part.chunks_mut(stride).zip(first..) {
                viewed.clear();
                for (c0, c1) in pairs.iter(sample * each..(sample + 1) * each) {
                    (view.apply)(&spec, c0, c1, &mut viewed);
                }
                vectorised!(self.pack_sample(&viewed, spec.word_bits, packed));
            }
        });
        let clear = if self == Self::Line { -1.0 } else { 0.0 };
        Bits { words, shape: [samples.len(), positions, channels], clear }
    }

    #[inline(always)]
    fn pack_sample(self, words: &[u64], bits: u32, packed: &mut [u32]) {
        let mut writer = BitWriter { packed, len: 0 };
        let Self::BitSliced { high_first } = self else {
            for word in words {
                let reversed = word.reverse_bits() >> (64 - bits);
                writer.push(reversed as u32, bits.min(32));
                if bits > 32 {
                    writer.push((reversed >> 32) as u32, bits - 32);
                }
            }
            return;
        };
        for position in 0..bits {
            let bit = if high_first { bits - 1 - position } else { position };
            for group in words.chunks(32) {
                let mut slice = 0;
                for (channel, word) in group.iter().enumerate() {
                    slice |= (word >> bit & 1) << channel;
                }
                writer.push(slice as u32, group.len() as u32);
            }
        }
    }
}

struct BitWriter<'a> {
    packed: &'a mut [u32],
    len: usize,
}

impl BitWriter<'_> {
    #[inline(always)]
    fn push(&mut self, value: u32, bits: u32) {
        let (word, used) = (self.len / 32, self.len as u32 % 32);
        self.packed[word] |= value << used;
        if used + bits > 32 {
            self.packed[word + 1] = value >> (32 - used);
        }
        self.len += bits as usize;
    }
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
