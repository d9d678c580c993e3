//! Counts how often each bit of a view is set, for many differences on the same inputs.

use std::ops::Range;

use crate::{
    Result,
    experiment::Experiment,
    notation::Count,
    parallel,
    samples::{Generator, Stream},
    simd::vectorised,
    target::{Lane, Spec, Wide},
};

/// Wide lanes in a block. Their bits then add up within a byte.
const BLOCK: usize = 255 / Wide::INPUTS;
/// The changes that share one drawing of the inputs, and whose counts stay in cache.
const CHANGES_AT_ONCE: usize = 48;

/// How a pair's second input and key come from its first.
#[derive(Debug, Clone, Copy)]
pub enum Change<'a> {
    /// By a difference in every word of the input, and then in every word of the key if given.
    Real(&'a [u64]),
    /// The input is fresh, and the key differs as the experiment says.
    Random,
}

/// How often each bit was set.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BitCounts {
    /// Word after word, from bit 0.
    pub ones: Vec<u64>,
    /// The pairs that were counted.
    pub pairs: u64,
}

impl BitCounts {
    /// Adds the counts of other pairs.
    pub fn add(&mut self, more: &Self) {
        self.ones.resize(more.ones.len(), 0);
        self.ones.iter_mut().zip(&more.ones).for_each(|(ones, more)| *ones += more);
        self.pairs += more.pairs;
    }
}

/// An experiment's target, rounds and view, with a stream of inputs that each have their own key.
#[derive(Debug)]
pub struct Census {
    generator: Generator,
}

/// A block's words, lane after lane.
struct Block {
    words: Vec<Wide>,
    each: usize,
}

impl Block {
    fn zeroed(each: usize) -> Self {
        Self { words: vec![Wide::default(); BLOCK * each], each }
    }

    /// From `values`, pair after pair.
    fn fill(&mut self, values: &[u64]) {
        for (pair, words) in values.chunks(self.each.max(1)).enumerate() {
            let lanes = &mut self.words[pair / Wide::INPUTS * self.each..];
            lanes.iter_mut().zip(words).for_each(|(lane, word)| lane.0[pair % Wide::INPUTS] = *word);
        }
    }

    fn lane(&self, index: usize) -> &[Wide] {
        &self.words[index * self.each..][..self.each]
    }
}

impl Census {
    /// Pairs are counted in blocks of this many.
    pub const BLOCK_PAIRS: u64 = (BLOCK * Wide::INPUTS) as u64;

    /// For the inputs of this `seed` and `stream`.
    pub fn new(experiment: &Experiment, seed: u64, stream: Stream) -> Result<Self> {
        experiment.check_runs()?;
        let single = experiment.with(|settings| settings.pairs = Some(Count(1)))?;
        Ok(Self { generator: Generator::new(&single, seed, stream) })
    }

    /// The counts for each of the `changes`, on these `blocks` of the stream.
    pub fn count(&self, changes: &[Change], blocks: Range<u64>) -> Vec<BitCounts> {
        let groups = changes.len().div_ceil(CHANGES_AT_ONCE);
        let parts = (2 * parallel::threads()).div_ceil(groups.max(1)) as u64;
        let edge = |part: u64| blocks.start + (blocks.end - blocks.start) * part / parts;
        let jobs =
            changes.chunks(CHANGES_AT_ONCE).flat_map(|group| (0..parts).map(move |part| (group, part)));
        let counted =
            parallel::map(jobs, |(group, part)| self.count_group(group, edge(part)..edge(part + 1)));
        let add_up = |parts: &[Vec<BitCounts>]| {
            let mut totals = parts[0].clone();
            parts[1..]
                .iter()
                .flat_map(|part| part.iter().enumerate())
                .for_each(|(index, counts)| totals[index].add(counts));
            totals
        };
        counted.chunks(parts as usize).flat_map(add_up).collect()
    }

    fn count_group(&self, changes: &[Change], blocks: Range<u64>) -> Vec<BitCounts> {
        let experiment = self.generator.experiment();
        let (target, reduction, view) = (experiment.target(), experiment.reduction(), experiment.view());
        let spec @ Spec { input_words, key_words, output_words, word_bits, .. } = experiment.spec();
        let view_words = (view.words)(&spec).unwrap_or_default();
        let blank = BitCounts {
            ones: vec![0; view_words * word_bits as usize],
            pairs: (blocks.end - blocks.start) * Self::BLOCK_PAIRS,
        };
        let mut counts = vec![blank; changes.len()];
        let related = experiment.key_diff().map_or(&[][..], |diff| diff.words());

        let [mut p0, mut fresh, mut key0, mut c0] =
            [input_words, input_words, key_words, output_words].map(Block::zeroed);
        let [mut p1, mut key1, mut c1] =
            [input_words, key_words, output_words].map(|words| vec![Wide::default(); words]);
        let mut viewed = Vec::new();
        for block in blocks {
            let [first, second, keys] =
                self.generator.draws(block * Self::BLOCK_PAIRS..(block + 1) * Self::BLOCK_PAIRS);
            [(&mut p0, first), (&mut fresh, second), (&mut key0, keys)]
                .into_iter()
                .for_each(|(block, values)| block.fill(&values));
            for (lane, c0) in c0.words.chunks_mut(output_words).enumerate() {
                target.run_wide(reduction, p0.lane(lane), key0.lane(lane), c0);
            }
            for (change, counts) in changes.iter().zip(&mut counts) {
                let (inputs, (diff, key_diff)) = match change {
                    Change::Real(words) => (&p0, words.split_at(input_words)),
                    Change::Random => (&fresh, (&[][..], related)),
                };
                viewed.clear();
                for lane in 0..BLOCK {
                    vectorised!({
                        shift(inputs.lane(lane), diff, &mut p1);
                        shift(key0.lane(lane), key_diff, &mut key1);
                    });
                    target.run_wide(reduction, &p1, &key1, &mut c1);
                    view.apply_wide(&spec, c0.lane(lane), &c1, &mut viewed);
                }
                vectorised!(add_bits(&viewed, view_words, &mut counts.ones));
            }
        }
        counts
    }
}

/// `shifted = words ^ diff`, where a missing word of `diff` is zero.
#[inline(always)]
fn shift(words: &[Wide], diff: &[u64], shifted: &mut [Wide]) {
    for (index, (shifted, word)) in shifted.iter_mut().zip(words).enumerate() {
        *shifted = *word ^ Wide::splat(diff.get(index).copied().unwrap_or(0));
    }
}

/// Adds up a block's bits, eight to a word at a time: each in a byte of its own.
#[inline(always)]
fn add_bits(viewed: &[Wide], words: usize, ones: &mut [u64]) {
    const LOW_BITS: u64 = u64::MAX / 255;
    for (word, ones) in ones.chunks_mut(ones.len() / words).enumerate() {
        let mut sums = [Wide::default(); 8];
        for lane in viewed.chunks_exact(words) {
            // Opaque, or the compiler vectorises across the block instead, with gathers.
            let lane = *std::hint::black_box(&lane[word]);
            for (bit, sum) in sums.iter_mut().enumerate() {
                *sum = sum.zip(lane, |sum, word| sum + (word >> bit & LOW_BITS));
            }
        }
        let mut bytes = [[0; 8]; 8];
        bytes.iter_mut().zip(&sums).for_each(|(bytes, sum)| *bytes = sum.0.iter().sum::<u64>().to_le_bytes());
        ones.iter_mut()
            .take(64)
            .enumerate()
            .for_each(|(bit, ones)| *ones += u64::from(bytes[bit % 8][bit / 8]));
    }
}
