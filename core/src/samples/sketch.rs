//! Recognises the samples that a model has learnt from, by a few of their hashes.

use std::hash::Hasher;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::Samples;
use crate::target::Spec;

/// The most hashes of one file, and of all a model's files together.
const FILE_HASHES: usize = 1 << 13;
const MODEL_HASHES: usize = 1 << 15;
/// A sketch keeps the highest bytes of each hash.
const HASH_BYTES: usize = 6;
/// Repeats are put down to chance unless chance gives as many less than once in e^11.5, or 1e5, times.
const SURPRISE: f64 = 11.5;

/// A pair's hash, whichever output comes first. Model files store these, so it must never change.
pub(super) fn hash((c0, c1): (&[u64], &[u64])) -> u64 {
    let mut hasher = SipHasher13::new();
    c0.min(c1).iter().chain(c0.max(c1)).for_each(|word| hasher.write_u64(*word));
    hasher.finish()
}

/// The most that two independent pairs are likely to be equal: random ones, then real ones. A real
/// pair's first output can all but decide its second, so those of a small block do repeat.
pub(super) fn chance_of_repeat(spec: &Spec) -> [f64; 2] {
    let one_output = (-f64::from(spec.word_bits) * spec.output_words as f64).exp2();
    [2.0 * one_output * one_output, 2.0 * one_output]
}

/// Whether so many `repeats` are beyond a Poisson count with the `expected` mean, by Chernoff's bound.
pub(super) fn is_beyond_chance(repeats: u64, expected: f64) -> bool {
    let repeats = repeats as f64;
    repeats > expected && repeats * (repeats / expected).ln() - repeats + expected > SURPRISE
}

/// The lowest hashes of a file's pairs: all of a small file's, and an even share of a large one's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Sketch(Vec<u64>);

impl Sketch {
    /// `hashes` are in rising order.
    pub(super) fn of(hashes: impl Iterator<Item = u64>) -> Self {
        let mut kept: Vec<_> = hashes.map(shortened).collect();
        kept.dedup();
        kept.truncate(FILE_HASHES);
        Self(kept)
    }

    /// Whether this is `whole`, or what [`Self::add_to`] has left of it.
    pub fn is_from(&self, whole: &Self) -> bool {
        whole.0.starts_with(&self.0)
    }

    /// Adds this to a model's `sketches` unless it is there, and returns its place among them.
    pub fn add_to(&self, sketches: &mut Vec<Self>) -> usize {
        sketches.iter().position(|known| known.is_from(self)).unwrap_or_else(|| {
            sketches.push(self.clone());
            let share = (MODEL_HASHES / sketches.len()).max(1);
            sketches.iter_mut().for_each(|sketch| sketch.0.truncate(share));
            sketches.len() - 1
        })
    }
}

fn shortened(hash: u64) -> u64 {
    hash >> (64 - 8 * HASH_BYTES)
}

impl From<Sketch> for String {
    fn from(Sketch(hashes): Sketch) -> Self {
        let bytes = hashes.iter().flat_map(|hash| hash.to_le_bytes().into_iter().take(HASH_BYTES));
        BASE64_STANDARD.encode(bytes.collect::<Vec<_>>())
    }
}

impl TryFrom<String> for Sketch {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes = BASE64_STANDARD.decode(text).unwrap_or_default();
        let (hashes, rest) = bytes.as_chunks::<HASH_BYTES>();
        let hashes: Vec<_> = hashes
            .iter()
            .map(|bytes| bytes.iter().rfold(0, |hash, byte| hash << 8 | u64::from(*byte)))
            .collect();
        (!hashes.is_empty() && rest.is_empty() && hashes.is_sorted())
            .ok_or("a sketch is no list of hashes")?;
        Ok(Self(hashes))
    }
}

/// Counts the pairs that some sketches know, among samples that are to be a test.
#[derive(Debug)]
pub struct Overlap {
    known: Vec<u64>,
    chance: [f64; 2],
    /// The pairs so far, and those that are known, by label.
    pairs: [u64; 2],
    hits: [u64; 2],
}

impl Overlap {
    /// For the outputs of a target of this `spec`.
    pub fn new<'a>(sketches: impl IntoIterator<Item = &'a Sketch>, spec: &Spec) -> Self {
        let mut known: Vec<_> = sketches.into_iter().flat_map(|sketch| &sketch.0).copied().collect();
        known.sort_unstable();
        let of_hashes = (-8.0 * HASH_BYTES as f64).exp2();
        let chance = chance_of_repeat(spec).map(|of_pairs| (of_pairs + of_hashes) * known.len() as f64);
        Self { known, chance, pairs: [0; 2], hits: [0; 2] }
    }

    /// Looks up the pairs of whole `samples`.
    pub fn add(&mut self, Samples { pairs, labels }: &Samples) {
        let (each, Some(highest)) = (pairs.len() / labels.len().max(1), self.known.last()) else { return };
        for (index, pair) in pairs.iter(0..pairs.len()).enumerate() {
            let (label, hash) = (usize::from(labels[index / each]), shortened(hash(pair)));
            self.pairs[label] += 1;
            self.hits[label] += u64::from(hash <= *highest && self.known.binary_search(&hash).is_ok());
        }
    }

    /// Whether more are known than a fresh draw could explain.
    pub fn is_found(&self) -> bool {
        (0..2).any(|label| is_beyond_chance(self.hits[label], self.chance[label] * self.pairs[label] as f64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_that_of_the_formats_page() {
        let bytes: Vec<u8> = [1u64, 9, 2, 3].iter().flat_map(|word| word.to_le_bytes()).collect();
        let expected = SipHasher13::new_with_key(&[0; 16]).hash(&bytes);
        assert_eq!([hash((&[1, 9], &[2, 3])), hash((&[2, 3], &[1, 9]))], [expected; 2]);
    }

    #[test]
    fn many_files_share_a_fixed_space_and_each_is_still_recognised() {
        let file = |number: u64| Sketch::of((0..20_000).map(|index| (100 * index + number) << 16));
        let mut sketches = Vec::new();
        let places = [0, 1, 2, 3, 4, 5, 1].map(|number| file(number).add_to(&mut sketches));
        assert_eq!(places, [0, 1, 2, 3, 4, 5, 1]);
        assert!(sketches.iter().map(|sketch| sketch.0.len()).sum::<usize>() <= MODEL_HASHES);
        assert_eq!(Sketch::try_from(String::from(file(7))), Ok(file(7)));
    }
}
