//! Each bit's bias, its significance, and what it is worth.

use serde::Serialize;

use super::{BitCounts, Census, Change};
use crate::{Result, experiment::Experiment, samples::Stream};

/// A bit counts as biased where chance would give so large a bias, in any of the bits, this rarely.
const SIGNIFICANCE: f64 = 0.01;
/// The normal quantile of 99%.
const Z_99: f64 = 2.326_347_874;

/// One bit of a view.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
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

impl Bias {
    /// Counts at least so many real `pairs` of the test stream, and as many random ones.
    /// `progress` hears of the share that is done.
    pub fn measure(
        experiment: &Experiment,
        seed: u64,
        pairs: u64,
        mut progress: impl FnMut(f64),
    ) -> Result<Self> {
        const STEP_BLOCKS: u64 = 2048;
        let (census, blocks) =
            (Census::new(experiment, seed, Stream::Test)?, pairs.div_ceil(Census::BLOCK_PAIRS));
        let words =
            [experiment.diff().words(), experiment.key_diff().map_or(&[], |diff| diff.words())].concat();
        let [mut real, mut random] = [BitCounts::default(), BitCounts::default()];
        for first in (0..blocks).step_by(STEP_BLOCKS as usize) {
            let counts =
                census.count(&[Change::Real(&words), Change::Random], first..blocks.min(first + STEP_BLOCKS));
            real.add(&counts[0]);
            random.add(&counts[1]);
            progress(real.pairs as f64 / pairs as f64);
        }
        Ok(Self::new(&real, &random, experiment.spec().word_bits, 1))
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
