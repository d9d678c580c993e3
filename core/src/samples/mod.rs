//! Labelled pairs of outputs, made as they are needed or brought by a user.

mod copies;
mod dataset;
mod generator;
mod sketch;
mod source;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use dataset::{Dataset, Origin};
pub use generator::{Generator, Inputs, Stream};
pub use sketch::{Overlap, Sketch};
pub use source::Source;

/// Pairs of outputs, one after another. Each output is `words` words.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pairs {
    /// The first output of every pair.
    pub c0: Vec<u64>,
    /// The second output of every pair.
    pub c1: Vec<u64>,
    /// Words in an output.
    pub words: usize,
}

impl Pairs {
    /// The number of pairs.
    pub fn len(&self) -> usize {
        self.c0.len() / self.words
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.c0.is_empty()
    }

    /// The pairs of these `samples`, where a sample is `each` pairs.
    pub fn select(&self, samples: &[usize], each: usize) -> Self {
        let len = each * self.words;
        let gather =
            |all: &[u64]| samples.iter().flat_map(|sample| &all[sample * len..][..len]).copied().collect();
        Self { c0: gather(&self.c0), c1: gather(&self.c1), words: self.words }
    }

    /// The two outputs of each of the pairs in `range`.
    pub fn iter(&self, range: Range<usize>) -> impl Iterator<Item = (&[u64], &[u64])> {
        let words = range.start * self.words..range.end * self.words;
        let (c0, c1) = (&self.c0[words.clone()], &self.c1[words]);
        c0.chunks_exact(self.words).zip(c1.chunks_exact(self.words))
    }
}

/// Consecutive samples.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Samples {
    /// The pairs of the first sample, then those of the second, and so on.
    pub pairs: Pairs,
    /// For each sample, whether its inputs differed by the experiment's difference.
    pub labels: Vec<bool>,
}

impl Samples {
    /// Puts `more` after these.
    pub fn extend(&mut self, more: Self) {
        self.pairs.c0.extend(more.pairs.c0);
        self.pairs.c1.extend(more.pairs.c1);
        self.labels.extend(more.labels);
    }
}
