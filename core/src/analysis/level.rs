//! How a search scores a difference from its counts.

use super::{BitCounts, Census, Change, bias::chances};
use crate::{Result, experiment::Experiment, samples::Stream};

/// A bit adds what its z² exceeds this by. For an unbiased bit that has this mean and deviation.
const THRESHOLD: f64 = 6.0;
const NOISE: (f64, f64) = (0.0258, 0.33);

/// One number of rounds, with its random pairs' counts.
pub struct Level {
    pub census: Census,
    chances: Vec<(f64, f64)>,
}

impl Level {
    const RANDOM_BLOCKS: u64 = 64;

    pub fn new(experiment: &Experiment, rounds: u32, seed: u64) -> Result<Self> {
        let census = Census::new(
            &experiment.with(|settings| settings.rounds = Some(rounds.into()))?,
            seed,
            Stream::Training(0),
        )?;
        let chances = chances(&census.count(&[Change::Random], 0..Self::RANDOM_BLOCKS)[0]).collect();
        Ok(Self { census, chances })
    }

    /// An estimate of the strength, or zero where the counts may be noise.
    pub fn score(&self, counts: &BitCounts) -> f64 {
        let (pairs, bits) = (counts.pairs as f64, counts.ones.len() as f64);
        let excess = counts.ones.iter().zip(&self.chances).map(|(ones, (chance, doubt))| {
            ((*ones as f64 / pairs - chance).powi(2) * 4.0 * pairs - THRESHOLD * (1.0 + 4.0 * pairs * doubt))
                .max(0.0)
        });
        let excess = excess.sum::<f64>() - NOISE.0 * bits;
        if excess > 4.0 * NOISE.1 * bits.sqrt() + THRESHOLD { excess / pairs } else { 0.0 }
    }
}
