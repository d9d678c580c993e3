//! What `table` and `pooled` read of a pair: the pattern of a few words' bits at each bit position.
//!
//! The last nonlinear step of every built-in family but Speck acts on such a column alone, so a
//! column's joint pattern holds what its single bits miss.

use std::ops::Range;

use super::bits::bit_slices;
use crate::{
    experiment::Experiment,
    parallel,
    samples::{Generator, Pairs, Stream},
    simd::vectorised,
    target::{AndRotate, Family, Lane, Spec, mask},
    view::{self, View},
};

/// The most words in a cell, whose patterns must each be seen many times.
const MAX_WORDS: usize = 10;

/// How an experiment's pairs become cells.
#[derive(Debug, Clone, Copy)]
pub struct Grid {
    spec: Spec,
    view: &'static View,
    words: Words,
    /// Groups of words, each of which gives a cell for each bit position.
    groups: usize,
    /// Words in a group.
    pub pattern_bits: usize,
}

#[derive(Debug, Clone, Copy)]
enum Words {
    /// Some words of the first output, and the same of the second.
    Outputs,
    /// The view's words in order.
    Viewed,
    /// What `feistel-8` tells of the last three rounds' differences.
    /// With related keys it knows the differences of the last three round keys, the last first.
    Feistel(AndRotate, [u64; 3]),
}

/// The cells of consecutive pairs.
#[derive(Debug, Clone)]
pub struct Cells {
    /// Samples, pairs in a sample, cells in a pair.
    pub shape: [usize; 3],
    /// Each cell's pattern. Bit `i` is that of word `i` of its group.
    pub patterns: Vec<u16>,
    /// For each pair of a Feistel cipher, each bit of its difference two rounds back.
    pub links: Vec<Link>,
}

/// How one bit of the difference two rounds back depends on the last round key.
#[derive(Debug, Clone, Copy, Default)]
pub struct Link {
    /// The key bit that flips it, or from the word size on, the sum of two key bits that does.
    pub unknown: u8,
    /// Its value under the zero key, as +1 for set and -1 for clear; 0 where no key bit flips it.
    pub sign: i8,
}

impl Grid {
    pub fn new(experiment: &Experiment) -> Self {
        let (spec, view) = (experiment.spec(), experiment.view());
        let (words, count, each) = match spec.family {
            Family::Feistel(round) if view == &view::FEISTEL_8 => {
                (Words::Feistel(round, last_key_differences(experiment, round)), 8, 1)
            }
            // The third of a triplet follows from the other two.
            _ if view.holds_both_outputs() => (Words::Outputs, spec.output_words, 2),
            _ => (Words::Viewed, (view.words)(&spec).unwrap_or_default(), 1),
        };
        // Groups of five are Keccak's rows.
        let size = if count * each <= MAX_WORDS { count } else { 5 };
        Self { spec, view, words, groups: count.div_ceil(size), pattern_bits: size * each }
    }

    /// Cells in a pair.
    pub fn cells(&self) -> usize {
        self.groups * self.spec.word_bits as usize
    }

    /// Whether the pairs of a sample have [`Link`]s to one key.
    pub fn has_links(&self) -> bool {
        matches!(self.words, Words::Feistel(..))
    }

    /// The cells of the `samples` of `pairs`, at `each` pairs a sample, made in parallel `jobs`.
    pub fn read(&self, pairs: &Pairs, samples: Range<usize>, each: usize, jobs: usize) -> Cells {
        let (count, cells, bits) = (samples.len() * each, self.cells(), self.spec.word_bits as usize);
        let (mut patterns, mut links) =
            (vec![0; count * cells], vec![Link::default(); usize::from(self.has_links()) * count * cells]);
        let share = count.div_ceil(jobs).max(1);
        let mut link_parts = links.chunks_mut(share * cells);
        let parts = patterns
            .chunks_mut(share * cells)
            .map(|patterns| (patterns, link_parts.next().unwrap_or_default()));
        parallel::map(parts.zip((samples.start * each..).step_by(share)), |((patterns, links), first)| {
            let (mut words, mut links) = (Vec::new(), links.chunks_mut(cells));
            let own = pairs.iter(first..first + patterns.len() / cells);
            vectorised!(for (patterns, (c0, c1)) in patterns.chunks_mut(cells).zip(own) {
                words.clear();
                self.list_words(c0, c1, &mut words, links.next().unwrap_or_default());
                for (patterns, group) in patterns.chunks_mut(bits).zip(words.chunks(self.pattern_bits)) {
                    patterns
                        .iter_mut()
                        .zip(&bit_slices(group, bits))
                        .for_each(|(pattern, slice)| *pattern = *slice as u16);
                }
            });
        });
        Cells { shape: [samples.len(), each, cells], patterns, links }
    }

    #[inline(always)]
    fn list_words(&self, c0: &[u64], c1: &[u64], words: &mut Vec<u64>, links: &mut [Link]) {
        match self.words {
            Words::Outputs => {
                let size = self.pattern_bits / 2;
                for (first, second) in c0.chunks(size).zip(c1.chunks(size)) {
                    words.extend(first.iter().copied());
                    words.extend(second.iter().copied());
                }
            }
            Words::Viewed => self.view.apply(&self.spec, c0, c1, words),
            Words::Feistel(round, [last, second, third]) => {
                self.view.apply(&self.spec, c0, &[c1[0] ^ last, c1[1]], words);
                let derived =
                    feistel_words(round, self.spec.word_bits, [words[6], words[7] ^ second, third], links);
                words.copy_from_slice(&derived);
            }
        }
    }
}

/// The bits in which the last three round keys nearly always differ. They follow from the public key
/// difference: exactly for Simon, whose key schedule is linear, and in part for Simeck.
fn last_key_differences(experiment: &Experiment, round: AndRotate) -> [u64; 3] {
    const KEYS: usize = 64;
    let (spec, Some(key_diff)) = (experiment.spec(), experiment.key_diff()) else { return [0; 3] };
    let round_keys = |key: &[u64]| {
        let states = experiment
            .target()
            .trace(experiment.reduction(), &[0, 0], key)
            .into_iter()
            .map(|step| step.state);
        let states: Vec<_> = [vec![0, 0]].into_iter().chain(states).collect();
        let keys = states
            .array_windows()
            .map(|[before, after]| after[0] ^ before[1] ^ round.f(before[0], spec.word_bits));
        keys.rev().chain([0; 2]).take(3).collect::<Vec<_>>()
    };
    let single = experiment.with(|settings| settings.pairs = None).expect("one pair is always valid");
    let [_, _, keys] = Generator::new(&single, 0, Stream::Validation).draws(0..KEYS as u64);
    let of_key = |key: &[u64]| {
        let related: Vec<u64> = key.iter().zip(key_diff.words()).map(|(word, diff)| word ^ diff).collect();
        round_keys(key).into_iter().zip(round_keys(&related)).map(|(a, b)| a ^ b).collect::<Vec<_>>()
    };
    let differences: Vec<_> = keys.chunks(spec.key_words).map(of_key).collect();
    let is_usual = |back: usize, bit: u32| {
        4 * differences.iter().filter(|keys| keys[back] >> bit & 1 == 1).count() >= 3 * KEYS
    };
    std::array::from_fn(|back| (0..spec.word_bits).map(|bit| u64::from(is_usual(back, bit)) << bit).sum())
}

/// From the right half's differences one and two rounds back, `u^u'` and `v^v'`, and the
/// difference of the round key before those.
///
/// Bit j of the second is exact unless the first sets an input of the AND at j. If it sets the one
/// at j - a, the bit flips with the other input, and so with the last round key's bit j - b.
#[inline(always)]
fn feistel_words(round: AndRotate, bits: u32, [du, dv, dk]: [u64; 3], links: &mut [Link]) -> [u64; 8] {
    let ([a, b, c], left) = (round.rotations(), |word: u64, by| word.rotl(by, bits));
    let (by_a, by_b) = (left(du, a), left(du, b));
    for (link, j) in links.iter_mut().zip(0..bits) {
        let (has_a, has_b) = (by_a >> j & 1 == 1, by_b >> j & 1 == 1);
        let back = j + bits - if has_a { b } else { a };
        let unknown = if has_a & has_b { bits + j } else { back.min(back.wrapping_sub(bits)) };
        *link =
            Link { unknown: unknown as u8, sign: i8::from(has_a | has_b) * (2 * (dv >> j & 1) as i8 - 1) };
    }

    let (hidden, exact) = (by_a | by_b, dv & !(by_a | by_b));
    // Two bits that flip with the same key bit have an exact sum.
    let partner = |word: u64| left(word, (a + bits - b) % bits);
    let tied = by_b & !by_a & partner(by_a & !by_b) & (dv ^ partner(dv));
    // One round further back, the difference is known where nothing can reach an AND.
    let unclear = left(hidden | exact, a) | left(hidden | exact, b) | left(hidden, c);
    [du, by_a, by_b, exact, tied, unclear, (du ^ dk ^ left(exact, c)) & !unclear & mask(bits), left(exact, c)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::ExperimentSettings;

    fn experiment(target: &str, rounds: u32) -> Experiment {
        Experiment::new(&ExperimentSettings {
            target: Some(target.into()),
            rounds: Some(rounds.into()),
            ..Default::default()
        })
        .unwrap()
    }

    #[test]
    fn a_keccak_cell_is_one_row_of_both_outputs() {
        let experiment = experiment("keccak-p", 3);
        let pairs = Generator::new(&experiment, 0, Stream::Test).samples(0..5).pairs;
        let cells = Grid::new(&experiment).read(&pairs, 2..5, 1, 2);
        assert_eq!(cells.shape, [3, 1, 320]);
        for (index, pattern) in cells.patterns.iter().enumerate() {
            let (pair, y, z) = (2 + index / 320, index % 320 / 64, index % 64);
            let row =
                |lanes: &[u64]| (0..5).map(|x| (lanes[25 * pair + 5 * y + x] >> z & 1) << x).sum::<u64>();
            assert_eq!(u64::from(*pattern), row(&pairs.c0) | row(&pairs.c1) << 5);
        }
    }

    #[test]
    fn the_links_and_the_true_key_give_the_difference_two_rounds_back() {
        let related = experiment("simon64-128", 9)
            .with(|settings| settings.key_diff = Some("1,0,8,40".into()))
            .unwrap();
        let single =
            ["simon32-64", "simon48-72", "simeck64-128", "simon128-128"].map(|target| experiment(target, 9));
        for experiment in single.into_iter().chain([related]) {
            let (spec, generator) = (experiment.spec(), Generator::new(&experiment, 0, Stream::Test));
            let Family::Feistel(round) = spec.family else { unreachable!() };
            let ([a, b, _], bits) = (round.rotations(), spec.word_bits);
            for sample in 0..20 {
                let (inputs, pairs) =
                    (generator.inputs(sample..sample + 1), generator.samples(sample..sample + 1).pairs);
                let [first, second] = [(&inputs.p0, &inputs.key0), (&inputs.p1, &inputs.key1)]
                    .map(|(input, key)| experiment.target().trace(experiment.reduction(), input, key));
                let key = first[8].state[0] ^ first[7].state[1] ^ round.f(first[7].state[0], bits);
                let (expected, parities) =
                    (first[6].state[1] ^ second[6].state[1], key.rotl(a, bits) ^ key.rotl(b, bits));

                let cells = Grid::new(&experiment).read(&pairs, 0..1, 1, 1);
                for (j, (link, pattern)) in cells.links.iter().zip(&cells.patterns).enumerate() {
                    let unknown = (u128::from(parities) << bits | u128::from(key)) >> link.unknown & 1 == 1;
                    let bit = if link.sign == 0 { pattern >> 3 & 1 == 1 } else { (link.sign > 0) != unknown };
                    assert_eq!(bit, expected >> j & 1 == 1, "{experiment}, bit {j}");
                }
            }
        }
    }
}
