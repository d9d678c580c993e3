//! The counting baseline: how often each cell shows each pattern, turned into log-odds.
//!
//! Raw frequencies would drown a weak signal in their noise. The signal lies in few of a cell's
//! Walsh coefficients, so those are shrunk first, as far as all the cells' coefficients together
//! suggest (empirical Bayes).

use itertools::izip;

use super::shrinkage::Prior;
use crate::{distinguisher::cells::Grid, parallel, samples::Source, simd::vectorised};

/// Pairs that a thread makes and counts at once, while they are in its cache.
const BLOCK_PAIRS: u64 = 512;
/// Cells whose counts a thread keeps in cache while it goes through a block.
const BLOCK_CELLS: usize = 64;

#[derive(Debug)]
pub struct Counts {
    grid: Grid,
    /// Each thread's counts since they were last added up: by label, cell and pattern.
    recent: Vec<Vec<u32>>,
    totals: Vec<u64>,
    /// The pairs that have been counted.
    pub pairs: u64,
}

/// The log-odds that counts give.
pub struct Table {
    /// By cell and pattern.
    pub log_odds: Vec<f32>,

    /// The signal that noise still hides, as a share of that found. It is infinite where none is found.
    pub hidden: f64,
}

impl Counts {
    pub fn new(grid: Grid) -> Self {
        Self::resume(grid, vec![0; 2 * (grid.cells() << grid.pattern_bits)], 0)
    }

    pub fn resume(grid: Grid, totals: Vec<u64>, pairs: u64) -> Self {
        Self { grid, recent: vec![vec![0; totals.len()]; parallel::threads()], totals, pairs }
    }

    pub fn totals(&mut self) -> &[u64] {
        self.add_up();
        &self.totals
    }

    /// Counts the source's next `pairs`, which must be whole samples, and fewer than 2^31.
    pub fn add(&mut self, source: &Source, pairs: u64) {
        let (grid, each) = (self.grid, source.experiment().pairs() as u64);
        let (start, end, block) = (self.pairs, self.pairs + pairs, BLOCK_PAIRS.next_multiple_of(each));
        let share = pairs.div_ceil(self.recent.len() as u64).next_multiple_of(each);
        parallel::map(self.recent.iter_mut().zip(0..), |(counts, job)| {
            let own = start + job * share..end.min(start + (job + 1) * share);
            for first in own.clone().step_by(block as usize) {
                let samples = source.pairs(first..own.end.min(first + block));
                let patterns = grid.read(&samples.pairs, 0..samples.pairs.len(), 1, 1).patterns;
                count(&grid, &patterns, &samples.labels, counts);
            }
        });
        self.pairs = end;
        if start >> 31 != end >> 31 {
            self.add_up();
        }
    }

    fn add_up(&mut self) {
        for recent in &mut self.recent {
            self.totals
                .iter_mut()
                .zip(recent)
                .for_each(|(total, count)| *total += u64::from(std::mem::take(count)));
        }
    }

    pub fn table(&mut self) -> Table {
        self.add_up();
        let patterns = 1 << self.grid.pattern_bits;
        let (random, real) = self.totals.split_at(self.totals.len() / 2);
        let [mut random, mut gap] = [random, real].map(|counts| Spectrum::of(counts, patterns));
        // Random pairs are not uniform after a hash's first rounds, nor in words derived from others.
        random.shrink(patterns);
        izip!(&mut gap.values, &mut gap.variances, &random.values, &random.variances).for_each(
            |(value, variance, chance, doubt)| {
                (*value, *variance) = (*value - chance, *variance + doubt);
            },
        );
        let hidden = gap.shrink(patterns);
        let found: f64 = gap.values.iter().map(|value| value * value).sum();

        let mut log_odds = Vec::new();
        let cells = izip!(
            random.values.chunks_mut(patterns),
            gap.values.chunks_mut(patterns),
            gap.variances.chunks(patterns)
        );
        for (chances, gaps, variances) in cells {
            chances[0] = 1.0;
            [&mut *chances, &mut *gaps].into_iter().for_each(walsh);
            // What lies below the noise may be rare and yet possible.
            let floor = (0.5 * (variances.iter().sum::<f64>() + 2.0 / self.pairs as f64).sqrt()).min(0.5);
            log_odds.extend(
                chances
                    .iter()
                    .zip(gaps)
                    .map(|(chance, gap)| ((chance + *gap).max(floor) / chance.max(floor)).ln() as f32),
            );
        }
        Table { log_odds, hidden: if found > 0.0 { hidden / found } else { f64::INFINITY } }
    }
}

fn count(grid: &Grid, patterns: &[u16], labels: &[bool], counts: &mut [u32]) {
    let (cells, bits) = (grid.cells(), grid.pattern_bits);
    for first in (0..cells).step_by(BLOCK_CELLS) {
        let own = first..cells.min(first + BLOCK_CELLS);
        for (sample, real) in patterns.chunks(patterns.len() / labels.len()).zip(labels) {
            let counts = &mut counts[(usize::from(*real) * cells + first) << bits..];
            for pair in sample.chunks_exact(cells) {
                for (cell, pattern) in pair[own.clone()].iter().enumerate() {
                    counts[cell << bits | usize::from(*pattern)] += 1;
                }
            }
        }
    }
}

/// Every cell's Walsh coefficients, and their variances. A cell's first is only its total, and left at zero.
struct Spectrum {
    values: Vec<f64>,
    variances: Vec<f64>,
}

impl Spectrum {
    fn of(counts: &[u64], patterns: usize) -> Self {
        let pairs = counts[..patterns].iter().sum::<u64>().max(1) as f64;
        let mut values: Vec<f64> = counts.iter().map(|count| *count as f64 / pairs).collect();
        for cell in values.chunks_mut(patterns) {
            walsh(cell);
            cell[0] = 0.0;
        }
        Self { variances: vec![1.0 / pairs; values.len()], values }
    }

    /// Keeps of each coefficient what is likely to be true, with that part of its noise. Returns the
    /// sum of the true values' remaining variances.
    fn shrink(&mut self, patterns: usize) -> f64 {
        let all = self.values.iter().zip(&self.variances).enumerate();
        let prior = Prior::fit(
            all.filter(|(index, _)| index % patterns > 0)
                .map(|(_, (value, variance))| value / variance.sqrt()),
        );
        let mut hidden = 0.0;
        for (value, variance) in self.values.iter_mut().zip(&mut self.variances) {
            let (share, remaining) = prior.posterior(*value / variance.sqrt());
            hidden += remaining * *variance;
            (*value, *variance) = (*value * share, *variance * share * share);
        }
        hidden
    }
}

/// The Walsh-Hadamard transform, in place and unscaled.
fn walsh(values: &mut [f64]) {
    vectorised!(for level in 0..values.len().ilog2() {
        for block in values.chunks_exact_mut(2 << level) {
            let (low, high) = block.split_at_mut(1 << level);
            low.iter_mut().zip(high).for_each(|(low, high)| (*low, *high) = (*low + *high, *low - *high));
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        experiment::{Experiment, ExperimentSettings},
        samples::{Generator, Stream},
    };

    fn table(rounds: u32, steps: &[u64]) -> Table {
        let settings = ExperimentSettings {
            target: Some("sha3-256".into()),
            rounds: Some(rounds.into()),
            ..Default::default()
        };
        let experiment = Experiment::new(&settings).unwrap();
        let (mut counts, generator) =
            (Counts::new(Grid::new(&experiment)), Generator::new(&experiment, 0, Stream::Training(0)).into());
        steps.iter().for_each(|pairs| counts.add(&generator, *pairs));
        counts.table()
    }

    #[test]
    fn the_steps_do_not_matter() {
        assert_eq!(table(3, &[5000]).log_odds, table(3, &[1, 3000, 1999]).log_odds);
    }

    #[test]
    fn noise_is_shrunk_away() {
        // Raw frequencies would scatter by 0.06.
        let Table { log_odds, hidden } = table(24, &[1 << 18]);
        assert!(log_odds.iter().all(|log_odds| log_odds.abs() < 0.01) && hidden > 1.0);
        assert!(table(3, &[1 << 18]).hidden < 0.01);
    }
}
