//! The search for the differences that leave a view's bits most biased.
//!
//! Candidates race by successive halving: all get a few pairs, and the best quarter four times as
//! many. A signal may need millions of pairs, so until one shows, a candidate is ranked by its bias
//! at fewer rounds.

use serde::Serialize;

use super::{
    Bias, BitCounts, Census, Change,
    candidates::{Candidates, Words},
    level::Level,
};
use crate::{
    Result,
    error::require,
    experiment::{Difference, Experiment},
    samples::Stream,
};

/// The differences that are kept from race to race, and reported.
const FINALISTS: usize = 10;
const THINNING: usize = 4;
/// Where each part ends, as a share of the time. The rest is for the final count.
const COLUMNS_END: f64 = 0.3;
const LIGHT_END: f64 = 0.55;
const GENERATION_ENDS: [f64; 3] = [0.65, 0.75, 0.85];
const FINAL_END: f64 = 0.96;
const OFFSPRING: usize = 1000;
/// The share of a race that goes to ranking at fewer rounds.
const HINT_SHARE: f64 = 0.25;
const MAX_HINT_BLOCKS: u64 = 16;
/// A strength that one block is enough to measure.
const CLEAR: f64 = 0.25;
/// Drawing the inputs costs about as much as this many more runners.
const DRAWING: usize = 6;
/// More pairs than this tell nothing new of a strong difference, so a search may end early.
const MAX_BLOCKS: u64 = 1 << 20;
/// Many differences are equally strong. A heavier one ranks higher only by this many standard errors a bit.
const ERRORS_PER_BIT: f64 = 3.0;

/// A difference, measured on pairs that had no part in finding it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    /// The input difference, as `--diff` takes it.
    pub diff: String,
    /// The key difference, as `--key-diff` takes it.
    pub key_diff: Option<String>,
    /// [`Bias::strength`], which is zero where nothing beats noise.
    pub strength: f64,
    /// The number of biased bits, corrected for all bits of all the findings.
    pub biased_bits: usize,
    /// The bias that is furthest from zero, significant or not.
    pub largest_bias: f64,
    /// [`Bias::pairs_for_99`].
    pub pairs_for_99: Option<u64>,
    /// The pairs that were counted.
    pub pairs: u64,
}

#[derive(Clone)]
struct Runner {
    words: Words,
    score: f64,
    /// The most rounds, short of the task's, at which a few pairs show a bias, and its score there.
    hint: (usize, f64),
}

/// A search at an experiment's target, rounds and view. Its differences are not used.
pub struct Search<C> {
    experiment: Experiment,
    seed: u64,
    seconds: f64,
    clock: C,
    /// One for each number of rounds, the task's last.
    levels: Vec<Level>,
    candidates: Candidates,
    /// Blocks a second, over all candidates.
    speed: f64,
    next_block: u64,
    /// The differences that have been tried.
    pub tried: usize,
}

impl<C: FnMut() -> f64> Search<C> {
    /// A search that ends when `clock`, which it reads often, gives `seconds`.
    pub fn new(
        experiment: &Experiment,
        related_key: bool,
        seed: u64,
        seconds: f64,
        clock: C,
    ) -> Result<Self> {
        let spec = experiment.spec();
        require!(!related_key || spec.is_keyed(), "{} has no key, so it takes no --related-key", spec.name);
        let levels = (1..=experiment.reduction().rounds)
            .map(|rounds| Level::new(experiment, rounds, seed))
            .collect::<Result<_>>()?;
        let candidates = Candidates::new(spec, related_key, seed);
        Ok(Self {
            experiment: experiment.clone(),
            seed,
            seconds,
            clock,
            levels,
            candidates,
            speed: 1e4,
            next_block: 64,
            tried: 0,
        })
    }

    /// The best differences, the strongest first.
    pub fn run(&mut self) -> Result<Vec<Finding>> {
        let columns = self.candidates.columns();
        let mut best = self.race(Vec::new(), columns, COLUMNS_END);
        let light = self.candidates.light();
        best = self.race(best, light, LIGHT_END);
        for end in GENERATION_ENDS {
            let parents: Vec<Words> = best.iter().map(|runner| runner.words.clone()).collect();
            let offspring = self.candidates.offspring(&parents, OFFSPRING);
            best = self.race(best, offspring, end);
        }
        self.confirm(&best)
    }

    /// The best of the `newcomers` and the `holders`, who join them for the last rung.
    fn race(&mut self, holders: Vec<Runner>, newcomers: Vec<Words>, end: f64) -> Vec<Runner> {
        let (now, end) = ((self.clock)(), end * self.seconds);
        let mut field = self.with_hints(newcomers, now + HINT_SHARE * (end - now));
        while field.len() > FINALISTS {
            let (now, rungs) = ((self.clock)(), 2 + (field.len() / FINALISTS).ilog(THINNING));
            let blocks = self.speed * (end - now) / f64::from(rungs) / (field.len() + DRAWING) as f64;
            if blocks >= 1.0 {
                self.rung(&mut field, blocks as u64);
            }
            field.truncate((field.len() / THINNING).max(FINALISTS));
        }
        field.splice(0..0, holders);
        let blocks = self.speed * (end - (self.clock)()) / (field.len() + DRAWING) as f64;
        self.rung(&mut field, blocks as u64);
        field.truncate(FINALISTS);
        field
    }

    /// Runners for as many of the `differences` as there is time for, the most promising first.
    fn with_hints(&mut self, differences: Vec<Words>, deadline: f64) -> Vec<Runner> {
        const AT_ONCE: usize = 192;
        let (mut field, mut blocks) = (Vec::new(), 1);
        for (index, group) in differences.chunks(AT_ONCE).enumerate() {
            let began = (self.clock)();
            let mut runners: Vec<_> = group
                .iter()
                .map(|words| Runner { words: words.clone(), score: 0.0, hint: (0, 0.0) })
                .collect();
            // Each goes down in rounds until it shows a clear bias.
            let (mut counted, mut open): (usize, Vec<_>) = (0, runners.iter_mut().collect());
            for (rounds, level) in self.levels.iter().enumerate().rev().skip(1) {
                let changes: Vec<_> = open.iter().map(|runner| Change::Real(&runner.words)).collect();
                let counts = level.census.count(&changes, 0..blocks);
                counted += counts.len();
                open.iter_mut()
                    .zip(&counts)
                    .for_each(|(runner, counts)| runner.hint = (rounds, level.score(counts)));
                open.retain(|runner| runner.hint.1 < CLEAR);
            }
            field.extend(runners);
            let now = (self.clock)();
            if now >= deadline {
                break;
            }
            // These rounds are fewer than the task's, so the task's speed is put at half of theirs.
            let each_block = (now - began).max(1e-4) / blocks as f64;
            self.speed = self.speed.max(0.5 * counted as f64 / each_block);
            let groups_left = (differences.len().div_ceil(AT_ONCE) - index) as f64;
            let affordable = 0.8 * (deadline - now) / groups_left / each_block;
            blocks = (affordable as u64).clamp(blocks, MAX_HINT_BLOCKS);
        }
        self.tried += field.len();
        sort(&mut field);
        field
    }

    /// Scores the `field` on so many fresh `blocks`, and sorts it.
    fn rung(&mut self, field: &mut [Runner], blocks: u64) {
        // A strong leader's rivals are told apart long before the time is spent.
        let strongest = field.iter().map(|runner| runner.score).fold(0.0, f64::max);
        let blocks = blocks.min((400.0 / strongest + 256.0) as u64).clamp(1, MAX_BLOCKS);
        let (level, began) = (&self.levels[self.levels.len() - 1], (self.clock)());
        let range = self.next_block..self.next_block + blocks;
        for group in field.chunks_mut(960) {
            let counts = count(&level.census, group, range.clone(), &mut self.clock, f64::INFINITY);
            group.iter_mut().zip(&counts).for_each(|(runner, counts)| runner.score = level.score(counts));
        }
        self.next_block = range.end;
        self.speed = (field.len() + DRAWING) as f64 * blocks as f64 / ((self.clock)() - began).max(1e-4);
        sort(field);
    }

    /// Measures the `winners` again on the test stream, since the luckiest of many looks too good.
    fn confirm(&mut self, winners: &[Runner]) -> Result<Vec<Finding>> {
        let (census, spec) =
            (Census::new(&self.experiment, self.seed, Stream::Test)?, self.experiment.spec());
        let blocks = ((4000.0 / winners[0].score) as u64).clamp(4096, MAX_BLOCKS);
        let counts = count(&census, winners, 0..blocks, &mut self.clock, FINAL_END * self.seconds);
        let random = census.count(&[Change::Random], 0..(counts[0].pairs / Census::BLOCK_PAIRS).min(1024));
        let finding = |(runner, counts): (&Runner, &BitCounts)| {
            let bias = Bias::new(counts, &random[0], spec.word_bits, winners.len());
            let (diff, key_diff) = runner.words.split_at(spec.input_words);
            let largest = bias.bits.iter().map(|bit| bit.bias).max_by(|a, b| a.abs().total_cmp(&b.abs()));
            let finding = Finding {
                diff: Difference::of_words(diff.to_vec(), &spec).brief(),
                key_diff: (!key_diff.is_empty())
                    .then(|| Difference::of_words(key_diff.to_vec(), &spec).brief()),
                strength: bias.strength(),
                biased_bits: bias.significant().len(),
                largest_bias: largest.unwrap_or(0.0),
                pairs_for_99: bias.pairs_for_99(),
                pairs: bias.pairs,
            };
            let weight: u32 = runner.words.iter().map(|word| word.count_ones()).sum();
            let errors = (finding.strength * finding.pairs as f64).sqrt();
            (if errors > 0.0 { errors - ERRORS_PER_BIT * f64::from(weight) } else { f64::MIN }, finding)
        };
        let mut ranked: Vec<_> = winners.iter().zip(&counts).map(finding).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(ranked.into_iter().map(|(_, finding)| finding).collect())
    }
}

/// Counts in short steps, so that the clock is read often, and stops at the `deadline`.
fn count(
    census: &Census,
    runners: &[Runner],
    blocks: std::ops::Range<u64>,
    clock: &mut impl FnMut() -> f64,
    deadline: f64,
) -> Vec<BitCounts> {
    let changes: Vec<_> = runners.iter().map(|runner| Change::Real(&runner.words)).collect();
    let (mut totals, step) =
        (vec![BitCounts::default(); runners.len()], (1 << 14) / (runners.len() + DRAWING) as u64 + 8);
    for first in blocks.clone().step_by(step as usize) {
        totals
            .iter_mut()
            .zip(census.count(&changes, first..blocks.end.min(first + step)))
            .for_each(|(total, more)| total.add(&more));
        if clock() >= deadline {
            break;
        }
    }
    totals
}

fn sort(field: &mut [Runner]) {
    field.sort_by(|a, b| {
        b.score.total_cmp(&a.score).then(b.hint.0.cmp(&a.hint.0)).then(b.hint.1.total_cmp(&a.hint.1))
    });
}
