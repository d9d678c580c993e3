//! What `table` and `pooled` read of a pair: the pattern of a few words' bits at each bit position.
//!
//! The last nonlinear step of every built-in family but Speck acts on such a column alone, so a
//! column's joint pattern holds what its single bits miss.

mod feistel;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use feistel::Link;
use feistel::{feistel_words, last_key_differences, link};

use super::bits::bit_slices;
use crate::{
    experiment::Experiment,
    parallel,
    samples::Pairs,
    simd::vectorised,
    target::{AndRotate, Family, Lane, Spec},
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

    /// The names of the words that its cells are cut from, in order.
    pub fn word_names(&self) -> Vec<String> {
        let names = self.view.word_names(&self.spec);
        match self.words {
            Words::Outputs => {
                let (c0, c1) = names.split_at(self.spec.output_words);
                let groups =
                    c0.chunks(self.pattern_bits / 2).zip(c1[..c0.len()].chunks(self.pattern_bits / 2));
                groups.flat_map(|(first, second)| [first, second].concat()).collect()
            }
            Words::Viewed => names,
            Words::Feistel(..) => ["U", "A", "B", "E", "T", "N", "K", "E⋘c"].map(String::from).into(),
        }
    }

    /// Flips a bit of one of those words in a sample's first pair, and returns whether it was set.
    pub fn flip(&self, cells: &mut Cells, sample: usize, word: usize, bit: usize) -> bool {
        let cell = word / self.pattern_bits * self.spec.word_bits as usize + bit;
        let pattern = &mut cells.patterns[sample * cells.shape[1] * cells.shape[2] + cell];
        *pattern ^= 1 << (word % self.pattern_bits);
        *pattern >> (word % self.pattern_bits) & 1 == 0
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
                let hiding = self.list_words(
                    |c0, c1, words| self.view.apply(&self.spec, c0, c1, words),
                    c0,
                    c1,
                    &mut words,
                );
                if let (Words::Feistel(round, _), Some(hiding), Some(links)) =
                    (self.words, hiding, links.next())
                {
                    link(round, hiding, links);
                }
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

    /// Appends a pair's words, given the `view` on this lane. For a Feistel cipher it returns what
    /// its [`Link`]s follow from.
    #[inline(always)]
    pub fn list_words<L: Lane>(
        &self,
        view: impl Fn(&[L], &[L], &mut Vec<L>),
        c0: &[L],
        c1: &[L],
        words: &mut Vec<L>,
    ) -> Option<[L; 3]> {
        match self.words {
            Words::Outputs => {
                let size = self.pattern_bits / 2;
                for (first, second) in c0.chunks(size).zip(c1.chunks(size)) {
                    words.extend(first.iter().copied());
                    words.extend(second.iter().copied());
                }
            }
            Words::Viewed => view(c0, c1, words),
            Words::Feistel(round, keys) => {
                let [last, second, third] = keys.map(L::splat);
                view(c0, &[c1[0] ^ last, c1[1]], words);
                let dv = words[7] ^ second;
                let derived = feistel_words(round, self.spec.word_bits, [words[6], dv, third]);
                words.copy_from_slice(&derived);
                return Some([derived[1], derived[2], dv]);
            }
        }
        None
    }
}
