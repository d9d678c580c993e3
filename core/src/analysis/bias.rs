//! Each bit's bias, its significance, and what it is worth.

use serde::{Deserialize, Serialize};

use super::{BitCounts, Census, Change};
use crate::{
    Result,
    experiment::Experiment,
    notation::{counted, grouped},
    samples::Stream,
};

/// A bit counts as biased where chance would give so large a bias, in any of the bits, this rarely.
const SIGNIFICANCE: f64 = 0.01;
/// The normal quantile of 99%.
const Z_99: f64 = 2.326_347_874;

/// One bit of a view.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct BitBias {
    /// The view's word.
    pub word: usize,
    /// The bit within it, from the least significant.
    pub bit: usize,
    /// How much more often it is set in real pairs than in random ones.
    pub bias: f64,
    /// That in standard errors.
    pub z: f64,
    /// The chance of so large a `z` in any of the bits, were none biased (Bonferroni).
    pub p_value: f64,
    /// Whether that chance is under 1%.
    pub significant: bool,
    /// The pairs that this bit alone needs for 99% accuracy, by the normal approximation.
    #[serde(skip)]
    needs: f64,
}

impl BitBias {
    /// The pairs that this bit alone needs for 99% accuracy, if it is significant.
    pub fn pairs_for_99(&self) -> Option<u64> {
        self.significant.then_some(self.needs.ceil().max(1.0) as u64)
    }
}

/// Every bit of a view.
#[derive(Debug, Clone, PartialEq)]
pub struct Bias {
    /// Word after word, from bit 0.
    pub bits: Vec<BitBias>,
    /// The real pairs that were counted.
    pub pairs: u64,
}

fn p_value(z: f64, tests: usize) -> f64 {
    (libm::erfc(z.abs() / std::f64::consts::SQRT_2) * tests as f64).min(1.0)
}

/// Counts the real pairs of a seed's test stream, and as many random ones, a few at a time.
#[derive(Debug)]
pub struct BiasCount {
    census: Census,
    /// The input difference, then any key difference.
    change: Vec<u64>,
    word_bits: u32,
    real: BitCounts,
    random: BitCounts,
}

impl BiasCount {
    /// With nothing counted yet.
    pub fn new(experiment: &Experiment, seed: u64) -> Result<Self> {
        Ok(Self {
            census: Census::new(experiment, seed, Stream::Test)?,
            change: [experiment.diff().words(), experiment.key_diff().map_or(&[], |diff| diff.words())]
                .concat(),
            word_bits: experiment.spec().word_bits,
            real: BitCounts::default(),
            random: BitCounts::default(),
        })
    }

    /// The real pairs so far.
    pub fn pairs(&self) -> u64 {
        self.real.pairs
    }

    /// Goes on until it has counted at least so many `pairs` in all.
    pub fn reach(&mut self, pairs: u64) {
        let blocks =
            self.pairs() / Census::BLOCK_PAIRS..pairs.max(self.pairs()).div_ceil(Census::BLOCK_PAIRS);
        let counts = self.census.count(&[Change::Real(&self.change), Change::Random], blocks);
        self.real.add(&counts[0]);
        self.random.add(&counts[1]);
    }

    /// What the counts so far show.
    pub fn bias(&self) -> Bias {
        Bias::new(&self.real, &self.random, self.word_bits, 1)
    }
}

impl Bias {
    /// Counts at least so many real `pairs`. `progress` hears of the share that is done.
    pub fn measure(
        experiment: &Experiment,
        seed: u64,
        pairs: u64,
        mut progress: impl FnMut(f64),
    ) -> Result<Self> {
        const STEP_PAIRS: u64 = 2048 * Census::BLOCK_PAIRS;
        let mut count = BiasCount::new(experiment, seed)?;
        while count.pairs() < pairs {
            count.reach(pairs.min(count.pairs() + STEP_PAIRS));
            progress(count.pairs() as f64 / pairs as f64);
        }
        Ok(count.bias())
    }

    /// Compares the counts of words of `word_bits`, as one of so many `comparisons`.
    pub fn new(real: &BitCounts, random: &BitCounts, word_bits: u32, comparisons: usize) -> Self {
        let (count, width) = (real.ones.len(), word_bits as usize);
        let of_bit = |(index, (ones, (chance, doubt))): (usize, (&u64, (f64, f64)))| {
            let share = *ones as f64 / real.pairs as f64;
            let z = (share - chance) / (0.25 / real.pairs as f64 + doubt).sqrt();
            let spread = (share * (1.0 - share)).sqrt() + (chance * (1.0 - chance)).sqrt();
            let (p_value, needs) =
                (p_value(z, count * comparisons), (Z_99 * spread / (share - chance)).powi(2));
            let significant = p_value < SIGNIFICANCE;
            BitBias {
                word: index / width,
                bit: index % width,
                bias: share - chance,
                z,
                p_value,
                significant,
                needs,
            }
        };
        Self {
            bits: real.ones.iter().zip(chances(random)).enumerate().map(of_bit).collect(),
            pairs: real.pairs,
        }
    }

    /// The bits that are biased, the strongest first.
    pub fn significant(&self) -> Vec<&BitBias> {
        let mut bits: Vec<_> = self.bits.iter().filter(|bit| bit.significant).collect();
        bits.sort_by(|a, b| b.z.abs().total_cmp(&a.z.abs()));
        bits
    }

    /// The sum of the biased bits' squared correlations, (2 × bias)².
    pub fn strength(&self) -> f64 {
        self.significant().iter().fold(0.0, |sum, bit| sum + (2.0 * bit.bias).powi(2))
    }

    /// The result in one line.
    pub fn summary(&self) -> String {
        let (biased, bits) = (self.significant().len(), grouped(self.bits.len() as u64));
        match self.pairs_for_99() {
            Some(pairs) => {
                format!("{biased} of {bits} bits biased; about {} for 99% accuracy", counted(pairs, "pair"))
            }
            None => format!("none of the {bits} bits is biased beyond noise"),
        }
    }

    /// The pairs that the biased bits need for 99% accuracy, were they independent.
    pub fn pairs_for_99(&self) -> Option<u64> {
        let each: f64 = self.significant().iter().map(|bit| 1.0 / bit.needs).sum();
        (each > 0.0).then(|| (1.0 / each).ceil().max(1.0) as u64)
    }
}

/// How often each bit is set in a random pair, and the variance of that figure.
///
/// It is exactly a half, unless any bit shows otherwise, as after a hash's first round or two.
pub(super) fn chances(random: &BitCounts) -> impl Iterator<Item = (f64, f64)> {
    let (variance, share) = (0.25 / random.pairs as f64, |ones: &u64| *ones as f64 / random.pairs as f64);
    let worst = random.ones.iter().map(|ones| (share(ones) - 0.5).abs()).fold(0.0, f64::max);
    let is_uniform = p_value(worst / variance.sqrt(), random.ones.len()) > 1e-4;
    random.ones.iter().map(move |ones| if is_uniform { (0.5, 0.0) } else { (share(ones), variance) })
}
