//! The differences that a search tries: first the light and structured ones, then their offspring.

use std::collections::HashSet;

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

use crate::target::{Family, Lane, Spec};

/// The input's words, and with related keys then the key's.
pub type Words = Vec<u64>;

/// Gives each difference once, and of its rotations only one where the target treats them alike.
pub struct Candidates {
    spec: Spec,
    words: usize,
    seen: HashSet<Words>,
    rng: ChaCha8Rng,
}

impl Candidates {
    pub fn new(spec: Spec, related_key: bool, seed: u64) -> Self {
        let words = spec.input_words + if related_key { spec.key_words } else { 0 };
        Self { spec, words, seen: HashSet::new(), rng: ChaCha8Rng::seed_from_u64(seed) }
    }

    /// Whether only its round constants tell one bit position from another. Ascon's hash starts
    /// from a fixed state, and an addition carries.
    fn is_symmetric(&self) -> bool {
        self.spec.family != Family::Other && self.spec.init_rounds.is_none()
    }

    /// The words that the first linear step or S-box mixes at one bit position, by their distance.
    fn column_step(&self) -> usize {
        if self.spec.family == Family::Keccak { 5 } else { 1 }
    }

    /// `words` in its standard rotation, unless it has been given before or is no candidate.
    fn admit(&mut self, words: Words) -> Option<Words> {
        let (bits, turns) = (self.spec.word_bits, if self.is_symmetric() { self.spec.word_bits } else { 1 });
        let rotations = (0..turns).map(|by| words.iter().map(|word| word.rotl(by, bits)).collect::<Words>());
        let standard =
            rotations.min_by_key(|words| (words.iter().fold(0, |all, word| all | word), words.clone()))?;
        let changed =
            if self.words > self.spec.input_words { &standard[self.spec.input_words..] } else { &standard };
        (changed.iter().any(|word| *word != 0) && self.seen.insert(standard.clone())).then_some(standard)
    }

    fn with_bits(&mut self, places: impl IntoIterator<Item = (usize, u32)>) -> Option<Words> {
        let mut words = vec![0; self.words];
        places.into_iter().for_each(|(word, bit)| words[word] ^= 1 << bit);
        self.admit(words)
    }

    /// The positions of a difference's first bit, since the others are rotations.
    fn first_bits(&self) -> std::ops::Range<u32> {
        0..if self.is_symmetric() { 1 } else { self.spec.word_bits }
    }

    /// Every difference within one column, single bits included.
    pub fn columns(&mut self) -> Vec<Words> {
        let mut found = Vec::new();
        for (first, bit) in (0..self.column_step())
            .flat_map(|first| self.first_bits().map(move |bit| (first, bit)))
            .collect::<Vec<_>>()
        {
            let column: Vec<usize> = (first..self.words).step_by(self.column_step()).take(8).collect();
            for subset in 1..1u32 << column.len() {
                let chosen = column.iter().enumerate().filter(|(index, _)| subset >> index & 1 == 1);
                found.extend(self.with_bits(chosen.map(|(_, word)| (*word, bit))));
            }
        }
        found
    }

    /// Every other difference of one or two bits.
    pub fn light(&mut self) -> Vec<Words> {
        let (mut found, bits) = (Vec::new(), self.spec.word_bits);
        for first in
            (0..self.words).flat_map(|word| self.first_bits().map(move |bit| (word, bit))).collect::<Vec<_>>()
        {
            found.extend(self.with_bits([first]));
            for second in (first.0..self.words).flat_map(|word| (0..bits).map(move |bit| (word, bit))) {
                found.extend(self.with_bits([first, second]));
            }
        }
        found
    }

    /// Up to `count` new differences, each a small change to one of the `parents`.
    pub fn offspring(&mut self, parents: &[Words], count: usize) -> Vec<Words> {
        let mut found = Vec::new();
        for _ in 0..8 * count {
            if found.len() < count {
                let child = self.mutant(parents);
                found.extend(self.admit(child));
            }
        }
        found
    }

    fn mutant(&mut self, parents: &[Words]) -> Words {
        let (bits, step) = (self.spec.word_bits, self.column_step());
        // The lesser of two draws favours the better parents.
        let [mut child, other] = [(); 2].map(|()| {
            let ranks = [(); 2].map(|()| self.rng.random_range(0..parents.len()));
            parents[ranks[0].min(ranks[1])].clone()
        });
        let [word, second] = [(); 2].map(|()| self.rng.random_range(0..self.words));
        let (bit, by) = (self.rng.random_range(0..bits), self.rng.random_range(0..bits));
        let active = child.iter().fold(0, |all, word| all | word);
        match self.rng.random_range(0..5) {
            0 => child[word] ^= 1 << bit,
            1 => child[word] ^= active,
            // Two bits of one column, which keep its parity.
            2 => [word, second / step * step + word % step]
                .into_iter()
                .for_each(|word| child[word.min(self.words - 1)] ^= 1 << bit),
            3 => child[word] = child[word].rotl(by, bits),
            _ => child.iter_mut().zip(other).for_each(|(word, other)| *word ^= other.rotl(by, bits)),
        }
        child
    }
}
