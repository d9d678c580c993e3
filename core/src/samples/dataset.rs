//! Samples that a user brings, held packed, and split into a training, a validation and a test part.

use std::ops::Range;

use rand::{Rng, SeedableRng, rngs::ChaCha8Rng};

use super::{Pairs, Samples, Sketch, Stream, copies};
use crate::{
    Error, Result,
    error::require,
    notation::{counted, grouped},
    target::{HexOrder, Target, mask},
};

const MIN_SAMPLES: u64 = 100;
const MAX_BYTES: u128 = 16 << 30;
/// Validation and the test each get one sample in this many.
const HELD_OUT: usize = 10;
/// The labels are unbalanced where the rarer has less than this share.
const BALANCED: f64 = 0.45;

/// A file of samples, and how it is read.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// The file's name.
    pub name: String,
    /// The order of its hex, where the user gave one.
    pub hex: Option<HexOrder>,
    /// Whether a saved run has already trained on the training part with any copies in it. The
    /// split must then stay, so the copies leave the other parts instead.
    pub keeps_split: bool,
}

/// Labelled samples in memory, at the size of their words' bytes.
pub struct Dataset {
    origin: Origin,
    target: &'static dyn Target,
    pairs: usize,
    /// Each pair's first output, then its second.
    bytes: Vec<u8>,
    labels: Vec<bool>,
    /// Where the test part ends, and where the validation part does.
    ends: [usize; 2],
    /// The samples that were left out as copies.
    copies: usize,
    sketch: Sketch,
    checksum: u64,
}

impl Dataset {
    /// Takes about so many `samples` of so many `pairs` from `next`, until that gives `None`.
    ///
    /// Files are often sorted by label, so they are shuffled. No seed has a say in that: a second
    /// run on the same file must not train on the first one's test.
    pub fn collect<E: From<Error>>(
        origin: Origin,
        target: &'static dyn Target,
        [samples, pairs]: [u64; 2],
        mut next: impl FnMut() -> Result<Option<Samples>, E>,
    ) -> Result<Self, E> {
        let mut data = Self {
            origin,
            target,
            pairs: pairs as usize,
            bytes: Vec::new(),
            labels: Vec::new(),
            ends: [0; 2],
            copies: 0,
            sketch: Sketch::default(),
            checksum: 0,
        };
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
        data.checksum = data.sum_up();
        data.split()?;
        Ok(data)
    }

    /// Cuts the parts so that they share no sample, and sketches those that a model learns from.
    fn split(&mut self) -> Result<()> {
        let (all, tenths) =
            (self.samples(), |samples: usize| [1, 2].map(|parts| parts * (samples / HELD_OUT)));
        self.ends = tenths(all);
        let mut lowest = copies::lowest_hashes(self);
        if copies::are_present(self, &lowest) {
            if self.origin.keeps_split {
                let mut kept = copies::originals(self, (0..all).rev());
                kept[self.ends[1]..].fill(true);
                self.ends = self.ends.map(|end| kept[..end].iter().filter(|kept| **kept).count());
                self.retain(&kept);
            } else {
                self.retain(&copies::originals(self, 0..all));
                self.ends = tenths(self.samples());
            }
            self.copies = all - self.samples();
            let [test, held_out] = self.ends;
            require!(
                test >= 2 && held_out >= test + 2 && self.has_both_labels(),
                "{} of its {} samples are copies of others, which leaves too few for a test",
                grouped(self.copies as u64),
                grouped(all as u64)
            );
            lowest = copies::lowest_hashes(self);
        }
        let learnt = lowest.into_iter().filter(|(_, sample)| *sample >= self.ends[0]);
        self.sketch = Sketch::of(learnt.map(|(hash, _)| hash));
        Ok(())
    }

    fn retain(&mut self, kept: &[bool]) {
        let (size, mut count) = (self.pairs * self.pair_bytes(), 0);
        for sample in (0..kept.len()).filter(|sample| kept[*sample]) {
            self.bytes.copy_within(sample * size..(sample + 1) * size, count * size);
            self.labels[count] = self.labels[sample];
            count += 1;
        }
        self.labels.truncate(count);
        self.bytes.truncate(count * size);
        self.bytes.extend([0; 8]);
    }

    fn has_both_labels(&self) -> bool {
        self.labels.contains(&true) && self.labels.contains(&false)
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
        require!(self.has_both_labels(), "all its labels are equal, so there is nothing to tell apart");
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

    /// Its file.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// What a model keeps of the training and validation parts.
    pub fn sketch(&self) -> &Sketch {
        &self.sketch
    }

    pub(super) fn samples(&self) -> usize {
        self.labels.len()
    }

    pub(super) fn label(&self, sample: usize) -> bool {
        self.labels[sample]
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
        let [test, held_out] = self.ends.map(|end| end as u64);
        match stream {
            Stream::Test | Stream::Reserve => 0..test,
            Stream::Validation => test..held_out,
            Stream::Training(_) => held_out..self.samples() as u64,
        }
    }

    /// The pairs with these indices, counted through all samples.
    pub(super) fn read(&self, indices: impl ExactSizeIterator<Item = usize>) -> Pairs {
        let (spec, size, stride) = (self.target.spec(), self.word_bytes(), self.pair_bytes());
        let (words, mask) = (spec.output_words, mask(spec.word_bits));
        let word = |at: usize| {
            u64::from_le_bytes(*self.bytes[at..].first_chunk().expect("8 bytes follow the last word")) & mask
        };
        let [mut c0, mut c1] = [(); 2].map(|()| Vec::with_capacity(indices.len() * words));
        for start in indices.map(|pair| pair * stride) {
            c0.extend((0..words).map(|index| word(start + index * size)));
            c1.extend((words..2 * words).map(|index| word(start + index * size)));
        }
        Pairs { c0, c1, words }
    }

    /// The bits that its widest word needs.
    pub fn widest_word(&self) -> u32 {
        let (size, mut any) = (self.word_bytes(), [0; 8]);
        self.bytes
            .chunks_exact(size)
            .for_each(|word| any.iter_mut().zip(word).for_each(|(any, byte)| *any |= byte));
        u64::from_le_bytes(any).bit_width()
    }

    /// The share of the samples that are real.
    fn real_share(&self) -> f64 {
        self.labels.iter().filter(|real| **real).count() as f64 / self.samples() as f64
    }

    /// What always naming the commoner label scores.
    pub fn chance(&self) -> f64 {
        0.5 + (self.real_share() - 0.5).abs()
    }

    /// What a user should know of these samples.
    pub fn warnings(&self) -> Vec<String> {
        let copies = (self.copies > 0).then(|| {
            format!(
                "{} of the samples are duplicates of others, and are left out",
                grouped(self.copies as u64)
            )
        });
        // A small file may be that far off by chance.
        let (chance, luck) = (self.chance(), 1.5 / (self.samples() as f64).sqrt());
        let imbalance = (chance > 1.0 - BALANCED && chance > 0.5 + luck).then(|| {
            format!(
                "the labels are unbalanced: {:.1}% are 1, so always naming the commoner one scores {:.1}%",
                100.0 * self.real_share(),
                100.0 * chance
            )
        });
        copies.into_iter().chain(imbalance).collect()
    }

    /// Changes with any output or label, so that a run can tell whether it goes on with the same samples.
    pub fn checksum(&self) -> u64 {
        self.checksum
    }

    fn sum_up(&self) -> u64 {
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
        f.debug_struct("Dataset").field("origin", &self.origin).finish_non_exhaustive()
    }
}
