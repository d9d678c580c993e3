//! Samples as a pure function of the seed, the stream and the index.
//!
//! Sample `i` reads record `i` of a ChaCha8 key stream. A record is little-endian words: one for
//! the label, the key, then two inputs for each pair. `docs/formats.md` specifies it.

use std::ops::Range;

use rand::{Rng, SeedableRng, rngs::ChaCha8Rng};

use super::{Pairs, Samples};
use crate::{
    experiment::Experiment,
    parallel,
    target::{Lane, Spec, Wide, mask},
};

/// Pairs in one parallel job: their random bytes stay in cache.
const JOB_PAIRS: usize = 512;

/// Which of a seed's independent sequences of samples to draw from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Reported figures come from here, and nothing is chosen on it.
    Test,
    /// Takes the test stream's place for a model that has learnt from a file. `ndlab data` writes
    /// only the test stream, so no file holds these samples.
    Reserve,
    /// Chooses among models, and calibrates the chosen one.
    Validation,
    /// Trains a stage, counted from 0.
    Training(u32),
}

/// What went into the target for some samples.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Inputs {
    /// The first input of every pair.
    pub p0: Vec<u64>,
    /// The second input of every pair.
    pub p1: Vec<u64>,
    /// Each sample's key for its first inputs.
    pub key0: Vec<u64>,
    /// Each sample's key for its second inputs.
    pub key1: Vec<u64>,
    /// Each sample's label.
    pub labels: Vec<bool>,
}

/// Makes any of an experiment's samples, in any order.
#[derive(Debug, Clone)]
pub struct Generator {
    experiment: Experiment,
    spec: Spec,
    key_diff: Vec<u64>,
    seed: u64,
    stream: Stream,
    has_difference: bool,
}

impl Generator {
    /// The samples of `experiment` for one seed and stream. Making them panics unless
    /// [`Experiment::check_runs`] passes.
    pub fn new(experiment: &Experiment, seed: u64, stream: Stream) -> Self {
        let spec = experiment.spec();
        let key_diff = experiment.key_diff().map_or(vec![0; spec.key_words], |diff| diff.words().to_vec());
        Self { experiment: experiment.clone(), spec, key_diff, seed, stream, has_difference: true }
    }

    /// The same labels on samples that are all random, as a control.
    pub fn without_difference(self) -> Self {
        Self { has_difference: false, ..self }
    }

    /// The experiment that the samples are of.
    pub fn experiment(&self) -> &Experiment {
        &self.experiment
    }

    /// The samples with these indices.
    pub fn samples(&self, indices: Range<u64>) -> Samples {
        let pairs = self.experiment.pairs() as u64;
        self.pairs(indices.start * pairs..indices.end * pairs)
    }

    /// The pairs in `range`, counted through the whole stream, so that a sample too large to hold
    /// can be made in parts. The labels are those of the samples that start in the range.
    pub fn pairs(&self, range: Range<u64>) -> Samples {
        let words = self.spec.output_words;
        let len = (range.end - range.start) as usize * words;
        let (mut c0, mut c1) = (vec![0; len], vec![0; len]);
        let outputs = c0.chunks_mut(JOB_PAIRS * words).zip(c1.chunks_mut(JOB_PAIRS * words));
        let labels = parallel::map(outputs.zip(range.step_by(JOB_PAIRS)), |((c0, c1), first)| {
            self.fill(first, c0, c1)
        });
        Samples { pairs: Pairs { c0, c1, words }, labels: labels.concat() }
    }

    /// The inputs and keys behind [`Self::pairs`] for the same range.
    pub fn inputs(&self, range: Range<u64>) -> Inputs {
        let mut inputs = Inputs::default();
        self.draw(range, |pair| {
            if pair.starts_sample {
                inputs.labels.push(pair.real);
                inputs.key0.extend(pair.key);
                inputs.key1.extend(pair.key.iter().zip(&self.key_diff).map(|(k, d)| k ^ d));
            }
            inputs.p0.extend(pair.p0);
            inputs.p1.extend(pair.p1(self.experiment.diff().words()));
        });
        inputs
    }

    /// The random values behind the pairs in `range`, whatever their labels: the first inputs, the
    /// fresh ones that random pairs take, and each pair's first key.
    pub(crate) fn draws(&self, range: Range<u64>) -> [Vec<u64>; 3] {
        let mut all =
            [(); 3].map(|()| Vec::with_capacity((range.end - range.start) as usize * self.spec.input_words));
        self.draw(range, |pair| {
            all.iter_mut().zip([pair.p0, pair.fresh, pair.key]).for_each(|(all, words)| all.extend(words))
        });
        all
    }

    /// Runs the target on as many pairs as `c0` and `c1` hold, and returns the labels.
    fn fill(&self, first: u64, c0: &mut [u64], c1: &mut [u64]) -> Vec<bool> {
        let Spec { input_words, key_words, output_words, .. } = self.spec;
        let (target, reduction) = (self.experiment.target(), self.experiment.reduction());
        let count = c0.len() / output_words;
        let lanes = |words| vec![Wide::default(); words];
        let (mut p0, mut p1, mut key, mut output) =
            (lanes(input_words), lanes(input_words), lanes(key_words), lanes(output_words));
        let (mut labels, mut drawn) = (Vec::new(), 0);

        self.draw(first..first + count as u64, |pair| {
            let slot = drawn % Wide::INPUTS;
            drawn += 1;
            labels.extend(pair.starts_sample.then_some(pair.real));
            set(&mut key, slot, pair.key.iter().copied());
            set(&mut p0, slot, pair.p0.iter().copied());
            set(&mut p1, slot, pair.p1(self.experiment.diff().words()));
            if slot + 1 == Wide::INPUTS || drawn == count {
                let words = (drawn - slot - 1) * output_words..drawn * output_words;
                target.run_wide(reduction, &p0, &key, &mut output);
                spread(&output, &mut c0[words.clone()]);
                for (word, diff) in key.iter_mut().zip(&self.key_diff) {
                    *word = *word ^ Wide::splat(*diff);
                }
                target.run_wide(reduction, &p1, &key, &mut output);
                spread(&output, &mut c1[words]);
            }
        });
        labels
    }

    /// Visits the random values of each pair in `range`.
    #[inline(always)]
    fn draw(&self, range: Range<u64>, mut visit: impl FnMut(Drawn)) {
        if range.is_empty() {
            return;
        }
        let pairs = self.experiment.pairs();
        let (head_len, pair_len) = (1 + self.spec.key_words, 2 * self.spec.input_words);
        let record = |pair: u64| u128::from(pair / pairs as u64) * (head_len + pairs * pair_len) as u128;
        let place = |pair: u64| record(pair) + (head_len + (pair % pairs as u64) as usize * pair_len) as u128;

        let first_head = self.words(record(range.start), head_len);
        let len = (place(range.end - 1) - place(range.start)) as usize + pair_len;
        let words = self.words(place(range.start), len);
        let (mut head, mut rest) = (&first_head[..], &words[..]);
        let mut within = (range.start % pairs as u64) as usize;
        for _ in range {
            if within == pairs {
                (head, rest) = rest.split_at(head_len);
                within = 0;
            }
            let (p0, fresh) = rest[..pair_len].split_at(self.spec.input_words);
            let real = head[0] & 1 == 1;
            visit(Drawn {
                starts_sample: within == 0,
                real,
                differs: real & self.has_difference,
                key: &head[1..],
                p0,
                fresh,
            });
            rest = &rest[pair_len..];
            within += 1;
        }
    }

    /// `len` words of the key stream, from the word at `start`.
    fn words(&self, start: u128, len: usize) -> Vec<u64> {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&self.seed.to_le_bytes());
        let mut rng = ChaCha8Rng::from_seed(key);
        rng.set_stream(match self.stream {
            Stream::Test => 0,
            Stream::Reserve => u64::MAX,
            Stream::Validation => 1,
            Stream::Training(stage) => 2 + u64::from(stage),
        });

        // ChaCha seeks in steps of four bytes.
        let size = self.spec.word_bytes();
        let first_byte = start * size as u128;
        rng.set_word_pos(first_byte / 4);
        let skipped = (first_byte % 4) as usize;
        let mut bytes = vec![0; skipped + len * size];
        rng.fill_bytes(&mut bytes);

        let (bytes, mask) = (&bytes[skipped..], mask(self.spec.word_bits));
        match size {
            1 => widen::<1>(bytes, mask),
            2 => widen::<2>(bytes, mask),
            4 => widen::<4>(bytes, mask),
            _ => widen::<8>(bytes, mask),
        }
    }
}

struct Drawn<'a> {
    starts_sample: bool,
    real: bool,
    differs: bool,
    key: &'a [u64],
    p0: &'a [u64],
    fresh: &'a [u64],
}

impl Drawn<'_> {
    /// The second input. It selects by a mask, since a branch on a random label is mispredicted.
    #[inline(always)]
    fn p1(&self, diff: &[u64]) -> impl Iterator<Item = u64> {
        let real = u64::from(self.differs).wrapping_neg();
        let words = self.p0.iter().zip(diff).zip(self.fresh);
        words.map(move |((p0, diff), fresh)| (p0 ^ diff) & real | fresh & !real)
    }
}

fn widen<const SIZE: usize>(bytes: &[u8], mask: u64) -> Vec<u64> {
    let word = |bytes: &[u8; SIZE]| {
        let mut padded = [0; 8];
        padded[..SIZE].copy_from_slice(bytes);
        u64::from_le_bytes(padded) & mask
    };
    bytes.as_chunks().0.iter().map(word).collect()
}

#[inline(always)]
fn set(lanes: &mut [Wide], slot: usize, words: impl Iterator<Item = u64>) {
    for (lane, word) in lanes.iter_mut().zip(words) {
        lane.0[slot] = word;
    }
}

#[inline(always)]
fn spread(lanes: &[Wide], outputs: &mut [u64]) {
    for (output, slot) in outputs.chunks_mut(lanes.len()).zip(0..Wide::INPUTS) {
        for (word, lane) in output.iter_mut().zip(lanes) {
            *word = lane.0[slot];
        }
    }
}
