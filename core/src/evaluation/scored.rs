//! Scores beside the truth, and their histogram.

use serde::{Deserialize, Serialize};

use super::Tally;

/// Some samples' scores beside the truth.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Scored {
    /// Each sample's log-odds of being real.
    pub log_odds: Vec<f64>,
    /// Whether each one is.
    pub labels: Vec<bool>,
}

/// Log-odds in bins of equal width.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Histogram {
    /// Where the first bin starts.
    pub low: f64,
    /// The width of each.
    pub width: f64,
    /// The share of the random samples in each, and that of the real ones.
    pub shares: [Vec<f64>; 2],
}

impl Scored {
    /// The counts of right and wrong answers.
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        tally.add(&self.log_odds, &self.labels);
        tally
    }

    /// How each class spreads over so many `bins`. The outermost scores, one in 500 at each end,
    /// are counted in the end bins, so that they do not squeeze the rest.
    pub fn histogram(&self, bins: usize) -> Histogram {
        let mut sorted = self.log_odds.clone();
        sorted.sort_by(f64::total_cmp);
        let end = |score: Option<&f64>| score.copied().unwrap_or_default();
        let skipped = sorted.len() / 500;
        let (low, high) = (end(sorted.get(skipped)), end(sorted.iter().nth_back(skipped)));
        let (width, mut shares) = ((high - low).max(1e-9) / bins as f64, [vec![0.0; bins], vec![0.0; bins]]);
        for (score, real) in self.log_odds.iter().zip(&self.labels) {
            shares[usize::from(*real)][(((score - low) / width) as usize).min(bins - 1)] += 1.0;
        }
        for class in &mut shares {
            let total = class.iter().sum::<f64>().max(1.0);
            class.iter_mut().for_each(|count| *count /= total);
        }
        Histogram { low, width, shares }
    }

    /// Appends from `more`, up to a total of `limit` samples.
    pub fn keep(&mut self, more: &Self, limit: usize) {
        let count = more.labels.len().min(limit.saturating_sub(self.labels.len()));
        self.log_odds.extend(&more.log_odds[..count]);
        self.labels.extend(&more.labels[..count]);
    }
}
