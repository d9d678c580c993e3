//! Samples that a user brings, held packed, and split into a training, a validation and a test part.

use std::{
    hash::{DefaultHasher, Hasher},
    ops::Range,
};

use rand::{Rng, SeedableRng, rngs::ChaCha8Rng};

use super::{Pairs, Samples, Stream};
use crate::{
    Error, Result,
    error::require,
    notation::{counted, grouped},
    target::{Target, mask},
};

const MIN_SAMPLES: u64 = 100;
const MAX_BYTES: u128 = 16 << 30;
/// Validation and the test each get one sample in this many.
const HELD_OUT: u64 = 10;
/// The labels are unbalanced where the rarer has less than this share.
const BALANCED: f64 = 0.45;

/// Labelled samples in memory, at the size of their words' bytes.
pub struct Dataset {
    name: String,
    target: &'static dyn Target,
    pairs: usize,
    /// Each pair's first output, then its second.
    bytes: Vec<u8>,
    labels: Vec<bool>,
}

impl Dataset {
    /// Takes about so many `samples` of so many `pairs` from `next`, until that gives `None`.
    ///
    /// Files are often sorted by label, so they are shuffled. No seed has a say in that: a second
    /// run on the same file must not train on the first one's test.
    pub fn collect<E: From<Error>>(
        name: &str,
        target: &'static dyn Target,
        [samples, pairs]: [u64; 2],
        mut next: impl FnMut() -> Result<Option<Samples>, E>,
    ) -> Result<Self, E> {
        let mut data =
            Self { name: name.into(), target, pairs: pairs as usize, bytes: Vec::new(), labels: Vec::new() };
        data.reserve(samples)?;
        let size = data.word_bytes();
        while let Some(Samples { pairs, labels }) = next()? {
            for word in pairs.iter(0..pairs.len()).flat_map(|(c0, c1)| c0.iter().chain(c1)) {
                data.bytes.extend(word.to_le_bytes());
                data.bytes.truncate(data.bytes.len() - (8 - size));
            }
            data.labels.extend(labels);
        }
        data.check()?;
        data.shuffle();
        // Every word can then be read as 8 bytes.
        data.bytes.extend([0; 8]);
        Ok(data)
    }

    fn reserve(&mut self, samples: u64) -> Result<()> {
        let bytes = u128::from(samples) * self.pairs as u128 * self.pair_bytes() as u128;
        require!(bytes <= MAX_BYTES, "its samples are past training's limit of 16 GiB");
        require!(
            samples >= MIN_SAMPLES,
            "it holds {}, and training needs {MIN_SAMPLES} or more",
            counted(samples, "sample")
        );
        let has_room =
            usize::try_from(bytes + 8).is_ok_and(|bytes| self.bytes.try_reserve_exact(bytes).is_ok());
        require!(has_room, "its {} MiB of samples do not fit in memory", bytes >> 20);
        Ok(())
    }

    fn check(&self) -> Result<()> {
        require!(
            self.bytes.len() == self.labels.len() * self.pairs * self.pair_bytes(),
            "its outputs and labels do not match"
        );
        require!(
            self.labels.contains(&true) && self.labels.contains(&false),
            "all its labels are equal, so there is nothing to tell apart"
        );
        Ok(())
    }

    fn shuffle(&mut self) {
        let (mut rng, size) = (ChaCha8Rng::from_seed([0; 32]), self.pairs * self.pair_bytes());
        for last in (1..self.labels.len()).rev() {
            let other = ((u128::from(rng.next_u64()) * (last as u128 + 1)) >> 64) as usize;
            self.labels.swap(other, last);
            if let Ok([a, b]) =
                self.bytes.get_disjoint_mut([other, last].map(|at| at * size..(at + 1) * size))
            {
                a.swap_with_slice(b);
            }
        }
    }

    fn word_bytes(&self) -> usize {
        self.target.spec().word_bits.div_ceil(8) as usize
    }

    fn pair_bytes(&self) -> usize {
        2 * self.target.spec().output_words * self.word_bytes()
    }

    /// The name of its file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What made its outputs.
    pub fn target(&self) -> &'static dyn Target {
        self.target
    }

    /// Pairs in a sample.
    pub fn pairs(&self) -> usize {
        self.pairs
    }

    /// The samples of a stream's part: a tenth each for the test and validation, and the rest for training.
    pub fn part(&self, stream: Stream) -> Range<u64> {
        let (all, tenth) = (self.labels.len() as u64, self.labels.len() as u64 / HELD_OUT);
        match stream {
            Stream::Test => 0..tenth,
            Stream::Validation => tenth..2 * tenth,
            Stream::Training(_) => 2 * tenth..all,
        }
    }

    /// The pairs in `range`, counted through all samples, with a label for each run of `each` that starts there.
    pub(super) fn read(&self, range: Range<u64>, each: u64) -> Samples {
        let (spec, size, stride) = (self.target.spec(), self.word_bytes(), self.pair_bytes());
        let (words, mask) = (spec.output_words, mask(spec.word_bits));
        let word = |at: usize| {
            u64::from_le_bytes(*self.bytes[at..].first_chunk().expect("8 bytes follow the last word")) & mask
        };
        let [c0, c1] = [0, stride / 2].map(|side| {
            let mut outputs = Vec::with_capacity((range.end - range.start) as usize * words);
            for start in range.clone().map(|pair| pair as usize * stride + side) {
                outputs.extend((0..words).map(|index| word(start + index * size)));
            }
            outputs
        });
        let starts = (range.start.next_multiple_of(each)..range.end).step_by(each as usize);
        Samples {
            pairs: Pairs { c0, c1, words },
            labels: starts.map(|pair| self.labels[pair as usize / self.pairs]).collect(),
        }
    }

    fn hashes(&self, samples: Range<u64>) -> impl Iterator<Item = u64> {
        let size = self.pairs * self.pair_bytes();
        self.bytes[samples.start as usize * size..samples.end as usize * size].chunks(size).map(|sample| {
            let mut hasher = DefaultHasher::new();
            hasher.write(sample);
            hasher.finish()
        })
    }

    /// The bits that its widest word needs.
    pub fn widest_word(&self) -> u32 {
        let (size, mut any) = (self.word_bytes(), [0; 8]);
        self.bytes
            .chunks_exact(size)
            .for_each(|word| any.iter_mut().zip(word).for_each(|(any, byte)| *any |= byte));
        64 - u64::from_le_bytes(any).leading_zeros()
    }

    /// The test samples that also occur in another part, and the validation samples that occur in training.
    fn repeated(&self) -> [usize; 2] {
        let [test, validation, training] =
            [Stream::Test, Stream::Validation, Stream::Training(0)].map(|stream| self.part(stream));
        [(test, validation.start), (validation, training.start)].map(|(own, others)| {
            let mut own: Vec<u64> = self.hashes(own).collect();
            own.sort_unstable();
            let mut is_repeated = vec![false; own.len()];
            for hash in self.hashes(others..training.end) {
                let first = own.partition_point(|own| *own < hash);
                if own.get(first) == Some(&hash) && !is_repeated[first] {
                    is_repeated[first..own.partition_point(|own| *own <= hash)].fill(true);
                }
            }
            is_repeated.into_iter().filter(|is_repeated| *is_repeated).count()
        })
    }

    /// What would make an accuracy on these samples mislead.
    pub fn warnings(&self) -> Vec<String> {
        let ([test, validation], tenth) =
            (self.repeated().map(|count| grouped(count as u64)), grouped(self.part(Stream::Test).end));
        let repeats = (test != "0" || validation != "0").then(|| {
            format!(
                "{test} of the {tenth} test samples and {validation} of the validation samples are \
                     duplicates of samples in another part, so the accuracy may be too high"
            )
        });
        let (all, real) = (self.labels.len() as f64, self.labels.iter().filter(|real| **real).count() as f64);
        // A small file may be that far off by chance.
        let is_unbalanced =
            real.min(all - real) < BALANCED * all && (real - all / 2.0).abs() > 1.5 * all.sqrt();
        let imbalance = is_unbalanced.then(|| {
            let [real, commoner] = [real, real.max(all - real)].map(|count| 100.0 * count / all);
            format!(
                "the labels are unbalanced: {real:.1}% are 1, so always naming the commoner one scores \
                     {commoner:.1}%"
            )
        });
        repeats.into_iter().chain(imbalance).collect()
    }

    /// Changes with any output or label, so that a run can tell whether it goes on with the same samples.
    pub fn checksum(&self) -> u64 {
        // FNV-1a, on 8 bytes at a time.
        let words = self.bytes.as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes));
        let values = words.chain(self.labels.iter().map(|real| u64::from(*real)));
        values.fold(0xcbf2_9ce4_8422_2325, |sum: u64, value| {
            (sum ^ value).wrapping_mul(0x100_0000_01b3).rotate_left(29)
        })
    }
}

impl std::fmt::Debug for Dataset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Dataset").field("name", &self.name).finish_non_exhaustive()
    }
}
