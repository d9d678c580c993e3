//! Scores a stream of samples in short steps and constant memory, however many pairs they have.

use std::{collections::VecDeque, ops::Range};

use super::Scored;
use crate::{
    Result,
    device::{self, Measurement},
    distinguisher::Distinguisher,
    error::require,
    notation::counted,
    parallel,
    samples::{Pairs, Source},
};

/// The work of one step on one thread, which keeps a step to some tens of milliseconds.
const STEP_FLOPS: u64 = 6_000_000_000;
/// The most output words held for one step.
const STEP_WORDS: u64 = 1 << 20;
/// Steps start at this many inputs and double, so that a slow device also takes short ones.
const FIRST_STEP: u64 = 256;
/// `auto` tries a GPU only for scoring that has gone on so long, and compares so many samples' scores.
const SECONDS_BEFORE_TRIAL: f64 = 3.0;
const COMPARED_SAMPLES: usize = 128;

/// The number of pairs that `distinguisher` is best given at once: a multiple of its own.
fn step_pairs(distinguisher: &Distinguisher) -> usize {
    let architecture = distinguisher.architecture();
    let experiment = architecture.experiment();
    let workers = if distinguisher.device().is_cpu() { parallel::threads() as u64 } else { 64 };
    let by_time = STEP_FLOPS / architecture.flops() * workers;
    let by_memory = STEP_WORDS / (experiment.pairs() * experiment.spec().output_words) as u64;
    by_time.min(by_memory).max(1) as usize * experiment.pairs()
}

async fn score(distinguisher: &Distinguisher, pairs: &Pairs, signs_suffice: bool) -> Result<Vec<f64>> {
    if signs_suffice { distinguisher.answers(pairs).await } else { distinguisher.log_odds(pairs).await }
}

/// Scores the first of these `pairs`, and times the scoring of copies of them. On a GPU this also compiles
/// the kernels. The timing is of [`Distinguisher::answers`] where `signs_suffice`.
pub async fn measure(
    distinguisher: &Distinguisher,
    pairs: &Pairs,
    signs_suffice: bool,
    clock: &dyn Fn() -> f64,
) -> Result<Measurement> {
    let each = distinguisher.architecture().experiment().pairs();
    let (given, step) = (pairs.len() / each, step_pairs(distinguisher) / each);
    let repeated =
        |samples: usize| pairs.select(&(0..samples).map(|at| at % given).collect::<Vec<_>>(), each);
    let unit = COMPARED_SAMPLES.min(step);
    let scores = distinguisher.log_odds(&repeated(given.min(COMPARED_SAMPLES))).await?;
    // The steps grow with the repeats, so that a slow device never gets a long one.
    let seconds = device::time(clock, async |repeats| {
        for samples in parallel::chunks(repeats as usize * unit, step) {
            score(distinguisher, &repeated(samples.len()), signs_suffice).await?;
        }
        Ok(())
    });
    Ok(Measurement { scores, gradient: Vec::new(), seconds: seconds.await? / unit as f64 })
}

/// Adds up log-odds over the pairs of samples that are larger than the model's.
#[derive(Debug)]
pub struct Evidence<'a> {
    distinguisher: &'a Distinguisher,
    /// The same on a GPU, once `auto` has moved there.
    moved: Option<Distinguisher>,
    /// The model's inputs in one sample, and how many of them are in `sum`.
    inputs: usize,
    seen: usize,
    sum: f64,
    /// Whether only the signs of the log-odds need be exact.
    signs_suffice: bool,
}

impl<'a> Evidence<'a> {
    /// For samples of `pairs` pairs, which must be a whole multiple of the model's.
    pub fn new(distinguisher: &'a Distinguisher, pairs: usize) -> Result<Self> {
        let own = distinguisher.architecture().experiment().pairs();
        require!(
            pairs > 0 && pairs.is_multiple_of(own),
            "this model takes {} at a time, so a sample needs a multiple of {own}, not {pairs}",
            counted(own as u64, "pair")
        );
        Ok(Self { distinguisher, moved: None, inputs: pairs / own, seen: 0, sum: 0.0, signs_suffice: false })
    }

    /// Lets a sample that needs no sum be scored by [`Distinguisher::answers`].
    pub fn for_accuracy(self) -> Self {
        Self { signs_suffice: self.inputs == 1, ..self }
    }

    /// The number of pairs that is best given to [`Self::add`] at once: a multiple of the model's.
    pub fn step_pairs(&self) -> usize {
        step_pairs(self.moved.as_ref().unwrap_or(self.distinguisher))
    }

    /// Scores on the device that `auto` has found best, or on the one that was named.
    async fn score(&mut self, pairs: &Pairs) -> Result<Vec<f64>> {
        let (own, signs_suffice) = (self.distinguisher, self.signs_suffice);
        if self.moved.is_none()
            && let Some(on) = own.mover()
        {
            let begin = |seconds: f64| {
                let pairs = (seconds >= SECONDS_BEFORE_TRIAL && !pairs.is_empty()).then(|| pairs.clone())?;
                Some(device::probe(async move |device, clock| {
                    measure(&on(device), &pairs, signs_suffice, clock).await
                }))
            };
            let gpu = own.device().faster(&own.architecture().work("scoring"), begin);
            self.moved = gpu.zip(own.mover()).map(|(gpu, on)| on(&gpu));
        }
        if let Some(moved) = &self.moved {
            match score(moved, pairs, signs_suffice).await {
                Err(error) if moved.device().fallback(&error).is_some() => self.moved = None,
                scores => return scores,
            }
        }
        score(own, pairs, signs_suffice).await
    }

    /// Scores the next pairs, and returns the log-odds of each sample that they complete.
    pub async fn add(&mut self, pairs: &Pairs) -> Result<Vec<f64>> {
        let scores = self.score(pairs).await?;
        if self.inputs == 1 {
            return Ok(scores);
        }
        let mut complete = Vec::new();
        for log_odds in scores {
            self.sum += log_odds;
            self.seen += 1;
            if self.seen == self.inputs {
                complete.push(std::mem::take(&mut self.sum));
                self.seen = 0;
            }
        }
        Ok(complete)
    }
}

/// Scores a range of a source's samples.
#[derive(Debug)]
pub struct Scorer<'a> {
    evidence: Evidence<'a>,
    source: Source,
    /// The pairs still to be scored, and how many the next step takes.
    pairs: Range<u64>,
    step: u64,
    labels: VecDeque<bool>,
}

impl<'a> Scorer<'a> {
    /// The source's experiment may differ from the model's in its rounds, differences and pairs.
    /// The `samples` end where the source does.
    pub fn new(
        distinguisher: &'a Distinguisher,
        source: impl Into<Source>,
        samples: Range<u64>,
    ) -> Result<Self> {
        let source = source.into();
        let end = source.limit().map_or_else(
            || source.experiment().check_runs().map(|()| samples.end),
            |limit| Ok(limit.min(samples.end)),
        )?;
        let each = source.experiment().pairs();
        let evidence = Evidence::new(distinguisher, each)?.for_accuracy();
        let step = FIRST_STEP * distinguisher.architecture().experiment().pairs() as u64;
        let pairs = samples.start.min(end) * each as u64..end * each as u64;
        Ok(Self { evidence, source, pairs, step, labels: VecDeque::new() })
    }

    /// Scores in full precision throughout, where an accuracy would need only the signs.
    pub fn keep_scores_exact(&mut self) {
        self.evidence.signs_suffice = false;
    }

    /// Keeps the next step to about so many `inputs` of the model, but no fewer than the first.
    pub fn limit_step(&mut self, inputs: u64) {
        let each = self.evidence.distinguisher.architecture().experiment().pairs() as u64;
        self.step = self.step.min(inputs.max(FIRST_STEP).saturating_mul(each));
    }

    /// The pairs that are still to be scored.
    pub fn pairs_left(&self) -> u64 {
        self.pairs.end - self.pairs.start
    }

    /// The samples that one more step completes, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Scored>> {
        if self.pairs.is_empty() {
            return Ok(None);
        }
        let count = self.step.min(self.evidence.step_pairs() as u64).min(self.pairs_left());
        let samples = self.source.pairs(self.pairs.start..self.pairs.start + count);
        (self.pairs.start, self.step) = (self.pairs.start + count, 2 * count);
        self.labels.extend(samples.labels);
        let log_odds = self.evidence.add(&samples.pairs).await?;
        Ok(Some(Scored { labels: self.labels.drain(..log_odds.len()).collect(), log_odds }))
    }
}
