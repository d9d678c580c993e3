//! Counts of right and wrong answers.

use super::{Figures, Verdict, wilson};
use crate::{experiment::Experiment, samples::Source};

/// Counts of right and wrong answers.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// By label, then by whether the answer was right.
    counts: [[u64; 2]; 2],
    /// Where the samples are pieces of larger ones, taken in turn: the right answers for each of those.
    by_original: Vec<u32>,
}

impl Tally {
    /// For consecutive samples of `source`, which may depend on each other.
    pub fn for_source(source: &Source) -> Self {
        Self { by_original: vec![0; source.originals().unwrap_or(0)], ..Self::default() }
    }

    /// Counts answers: positive log-odds say "real".
    pub fn add(&mut self, log_odds: &[f64], labels: &[bool]) {
        for ((score, real), sample) in log_odds.iter().zip(labels).zip(self.samples()..) {
            let is_right = (*score > 0.0) == *real;
            self.counts[usize::from(*real)][usize::from(is_right)] += 1;
            if let Some(original) = sample.checked_rem(self.by_original.len() as u64) {
                self.by_original[original as usize] += u32::from(is_right);
            }
        }
    }

    /// The number of answers.
    pub fn samples(&self) -> u64 {
        self.counts.as_flattened().iter().sum()
    }

    /// The number of independent answers that would give as precise an accuracy. It follows from
    /// how much the original samples differ, and is never less than their number.
    pub fn independent_samples(&self) -> u64 {
        let (samples, originals, accuracy) = (self.samples(), self.by_original.len() as u64, self.accuracy());
        if originals == 0 || samples <= originals {
            return samples;
        }
        let pieces = |original: u64| (samples - original).div_ceil(originals) as f64;
        let gaps =
            self.by_original.iter().zip(0..).map(|(right, at)| f64::from(*right) - accuracy * pieces(at));
        // A few originals may agree by luck, so one is imagined whose pieces are all right or all wrong.
        let single = accuracy * (1.0 - accuracy);
        let squares = gaps.map(|gap| gap * gap).sum::<f64>() + single * pieces(0).powi(2);
        let variance = squares / (samples as f64).powi(2) * originals as f64 / (originals - 1) as f64;
        ((single / variance) as u64).clamp(originals, samples)
    }

    /// The share that were right.
    pub fn accuracy(&self) -> f64 {
        (self.counts[0][1] + self.counts[1][1]) as f64 / self.samples() as f64
    }

    /// The accuracy less `errors` of its standard errors.
    pub fn accuracy_less(&self, errors: f64) -> f64 {
        let accuracy = self.accuracy();
        accuracy - errors * (accuracy * (1.0 - accuracy) / self.independent_samples() as f64).sqrt()
    }

    /// The figures for at least one sample whose label was a fair coin.
    pub fn figures(&self, experiment: &Experiment) -> Figures {
        self.figures_against(0.5, experiment)
    }

    /// The figures for samples of unknown balance, where chance is the commoner label's share.
    pub fn figures_of_given_data(&self, experiment: &Experiment) -> Figures {
        let [random, real] = self.counts.map(|[wrong, right]| wrong + right);
        self.figures_against(random.max(real) as f64 / self.samples() as f64, experiment)
    }

    /// The figures where a guess reaches the accuracy `chance`.
    pub fn figures_against(&self, chance: f64, experiment: &Experiment) -> Figures {
        let [tnr, tpr] = self
            .counts
            .map(|[wrong, right]| (wrong + right > 0).then(|| right as f64 / (wrong + right) as f64));
        let (accuracy, samples, independent) = (self.accuracy(), self.samples(), self.independent_samples());
        let interval = wilson(accuracy, independent as f64);
        Figures {
            accuracy,
            tpr,
            tnr,
            interval,
            samples,
            effective_samples: (independent < samples).then_some(independent),
            pairs: experiment.pairs() as u64,
            view: experiment.view().name.into(),
            verdict: Verdict::of(accuracy, interval, chance),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    use super::*;
    use crate::experiment::ExperimentSettings;

    fn experiment() -> Experiment {
        let (target, rounds) = (Some("ascon-p".into()), Some(4.into()));
        Experiment::new(&ExperimentSettings { target, rounds, ..Default::default() }).unwrap()
    }

    fn figures(counts: [[u64; 2]; 2], of: fn(&Tally, &Experiment) -> Figures) -> Figures {
        of(&Tally { counts, ..Tally::default() }, &experiment())
    }

    #[test]
    fn rates_are_by_label() {
        let mut tally = Tally::default();
        tally.add(&[2.0, 1.0, -1.0, 3.0, -2.0], &[true, true, true, false, false]);
        let figures = tally.figures(&experiment());
        assert_eq!((figures.accuracy, figures.tpr, figures.tnr), (0.6, Some(2.0 / 3.0), Some(0.5)));
    }

    #[test]
    fn the_verdict_follows_the_interval() {
        assert_eq!(figures([[45, 55], [45, 55]], Tally::figures).verdict, Verdict::Chance);
        assert_eq!(figures([[4800, 5200], [4800, 5200]], Tally::figures).verdict, Verdict::Weak);
        assert_eq!(figures([[400, 600], [400, 600]], Tally::figures).verdict, Verdict::Practical);
    }

    #[test]
    fn always_naming_the_commoner_label_is_chance() {
        assert_eq!(figures([[100, 0], [0, 900]], Tally::figures_of_given_data).verdict, Verdict::Chance);
    }

    #[test]
    fn only_figures_that_were_changed_contradict_themselves() {
        let honest = figures([[48, 52], [49, 51]], Tally::figures);
        let contradicts = |change: fn(&mut Figures)| {
            let mut figures = honest.clone();
            change(&mut figures);
            figures.contradiction().unwrap_or_default()
        };
        assert_eq!(contradicts(|_| ()), "");
        assert_eq!(figures([[0, 0], [0, 7]], Tally::figures).contradiction(), None);
        assert!(contradicts(|figures| figures.samples = 400).contains("its interval"));
        assert!(contradicts(|figures| figures.effective_samples = Some(0)).contains("its interval"));
        assert!(contradicts(|figures| figures.tpr = Some(0.99)).contains("two rates"));
        assert!(contradicts(|figures| figures.verdict = Verdict::Weak).contains("its verdict"));
        let rounded =
            |figures: &mut Figures| (figures.accuracy, figures.interval) = (0.512, wilson(0.512, 200.0));
        assert!(contradicts(rounded).contains("no whole number"));
    }

    /// A piece is right as often as its original's label allows, as under a shared key.
    #[test]
    fn the_interval_of_dependent_answers_covers_the_truth_and_is_no_wider_than_it_must_be() {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        for (originals, pieces, rates, widest) in
            [(10, 200, [0.91, 0.73], 0.3), (10, 200, [0.99, 0.05], 0.6), (300, 8, [0.7, 0.7], 0.045)]
        {
            let mut draw = || {
                let labels: Vec<bool> = (0..originals).map(|_| rng.random()).collect();
                let mut tally = Tally { by_original: vec![0; originals], ..Tally::default() };
                for real in labels.repeat(pieces) {
                    let is_right = rng.random_bool(rates[usize::from(real)]);
                    tally.add(&[if is_right == real { 1.0 } else { -1.0 }], &[real]);
                }
                tally.figures(&experiment()).interval
            };
            let intervals: Vec<_> = (0..1000).map(|_| draw()).collect();
            let truth = (rates[0] + rates[1]) / 2.0;
            let covered = intervals.iter().filter(|[low, high]| (low..=high).contains(&&truth)).count();
            let width = intervals.iter().map(|[low, high]| high - low).sum::<f64>() / 1000.0;
            assert!(covered >= 935 && width < widest, "{rates:?}: {covered} covered, {width} wide");
        }
    }
}
