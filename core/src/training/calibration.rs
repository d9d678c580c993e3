//! Fits the scale and offset that turn raw outputs into log-odds.
//!
//! It is a logistic regression in which both classes weigh the same. Otherwise the sample's chance
//! imbalance would enter the offset, and a sum over many pairs would multiply it.

use crate::{
    Result,
    device::Device,
    distinguisher::{Calibration, probability},
    evaluation::{Scored, Scorer},
    experiment::Experiment,
    model_file::Model,
    samples::{Generator, Stream},
};

/// The scores are binned first, so that Newton's method costs nothing for millions of them.
const BINS: usize = 4096;
/// The slope, per standard deviation, of a score that shows no signal. It must stay positive.
const MIN_SLOPE: f64 = 1e-5;

/// A calibration, and the cross-entropy that it leaves.
pub struct Fit {
    pub calibration: Calibration,
    pub loss: f64,
}

struct Point {
    score: f64,
    weight: f64,
    target: f64,
}

/// The calibration of `model` for another `experiment` than its own, fitted to so many `samples` of
/// the seed's validation stream. `progress` hears the share that is done.
pub async fn recalibrate(
    model: &Model,
    experiment: &Experiment,
    (seed, samples): (u64, u64),
    device: &Device,
    mut progress: impl FnMut(f64),
) -> Result<Calibration> {
    let (distinguisher, mut all) = (model.distinguisher(device), Scored::default());
    let mut scorer =
        Scorer::new(&distinguisher, Generator::new(experiment, seed, Stream::Validation), 0..samples)?;
    scorer.keep_scores_exact();
    while let Some(scored) = scorer.next().await? {
        all.keep(&scored, usize::MAX);
        progress(all.labels.len() as f64 / samples as f64);
    }
    // What marks a real pair at one round can mark a random one at the next, so the slope may fall.
    let rising = fit(&all);
    all.log_odds.iter_mut().for_each(|score| *score = -*score);
    let falling = fit(&all);
    let line = if falling.loss < rising.loss {
        Calibration { scale: -falling.calibration.scale, ..falling.calibration }
    } else {
        rising.calibration
    };
    // The line is fitted to a sample's sum, so each of the model's inputs gets its share of the offset.
    let own = model.card.calibration;
    let inputs = (experiment.pairs() / model.card.experiment.pairs()) as f64;
    Ok(Calibration { scale: line.scale * own.scale, offset: line.scale * own.offset + line.offset / inputs })
}

/// Fits the raw outputs in `scored`.
pub fn fit(scored: &Scored) -> Fit {
    let mut points = binned(scored);
    let total: f64 = points.iter().map(|point| point.weight).sum();
    let mean = points.iter().map(|point| point.weight * point.score).sum::<f64>() / total;
    let variance =
        points.iter().map(|point| point.weight * (point.score - mean).powi(2)).sum::<f64>() / total;
    let deviation = variance.sqrt().max(1e-6);
    points.iter_mut().for_each(|point| point.score = (point.score - mean) / deviation);

    let mut line = [0.0; 2];
    for _ in 0..60 {
        let Some(better) = improve(&points, line) else { break };
        line = better;
    }
    let [slope, intercept] = if line[0] > MIN_SLOPE { line } else { [MIN_SLOPE, 0.0] };
    let scale = slope / deviation;
    Fit {
        calibration: Calibration { scale, offset: intercept - scale * mean },
        loss: loss(&points, [slope, intercept]) / total,
    }
}

fn binned(scored: &Scored) -> Vec<Point> {
    let (low, high) = scored
        .log_odds
        .iter()
        .fold((f64::MAX, f64::MIN), |(low, high), score| (low.min(*score), high.max(*score)));
    let per_unit = (BINS - 1) as f64 / (high - low).max(1e-12);
    let mut classes = [vec![(0.0, 0.0); BINS], vec![(0.0, 0.0); BINS]];
    for (score, real) in scored.log_odds.iter().zip(&scored.labels) {
        let (count, sum) = &mut classes[usize::from(*real)][((score - low) * per_unit) as usize];
        *count += 1.0;
        *sum += score;
    }
    let mut points = Vec::new();
    for (label, bins) in classes.iter().enumerate() {
        let size: f64 = bins.iter().map(|(count, _)| count).sum();
        // Platt's softened targets keep the scale finite when the classes do not overlap.
        let target = (label as f64 * size + 1.0) / (size + 2.0);
        let filled = bins.iter().filter(|(count, _)| *count > 0.0);
        points.extend(filled.map(|(count, sum)| Point { score: sum / count, weight: count / size, target }));
    }
    points
}

/// The loss of the log-odds `z` where "real" has the probability `target`.
pub fn cross_entropy(z: f64, target: f64) -> f64 {
    z.max(0.0) + (-z.abs()).exp().ln_1p() - target * z
}

fn loss(points: &[Point], [slope, intercept]: [f64; 2]) -> f64 {
    points
        .iter()
        .map(|point| point.weight * cross_entropy(slope * point.score + intercept, point.target))
        .sum()
}

/// One Newton step, halved until it helps; `None` at the minimum.
fn improve(points: &[Point], line: [f64; 2]) -> Option<[f64; 2]> {
    let (mut gradient, [mut xx, mut x1, mut ones]) = ([0.0; 2], [1e-12, 0.0, 1e-12]);
    for &Point { score, weight, target } in points {
        let p = probability(line[0] * score + line[1]);
        let (error, curvature) = (weight * (p - target), weight * p * (1.0 - p));
        gradient = [gradient[0] + error * score, gradient[1] + error];
        [xx, x1, ones] = [xx + curvature * score * score, x1 + curvature * score, ones + curvature];
    }
    let determinant = xx * ones - x1 * x1;
    let step = [ones * gradient[0] - x1 * gradient[1], xx * gradient[1] - x1 * gradient[0]]
        .map(|part| part / determinant);
    let before = loss(points, line);
    let mut tries = (0..8).map(|halvings| [0, 1].map(|i| line[i] - step[i] / f64::from(1 << halvings)));
    tries.find(|line| loss(points, *line) < before - 1e-13)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

    use super::*;

    /// Unit normal scores around `centre`, with means `gap` apart: the true slope is `gap`.
    fn scores(gap: f64, centre: f64, real_share: f64) -> Scored {
        let mut rng = ChaCha8Rng::seed_from_u64(5);
        let labels: Vec<bool> = (0..400_000).map(|_| rng.random_bool(real_share)).collect();
        let mut normal = || {
            (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt()
                * (std::f64::consts::TAU * rng.random::<f64>()).cos()
        };
        let log_odds = labels.iter().map(|real| centre + gap * (f64::from(*real) - 0.5) + normal()).collect();
        Scored { log_odds, labels }
    }

    #[test]
    fn it_recovers_the_true_line() {
        let Calibration { scale, offset } = fit(&scores(2.0, 3.0, 0.5)).calibration;
        assert!((scale - 2.0).abs() < 0.03 && (offset + 6.0).abs() < 0.1, "{scale} {offset}");
    }

    #[test]
    fn a_weak_signal_stays_centred_despite_unequal_classes() {
        let calibration = fit(&scores(0.05, 1.0, 0.55)).calibration;
        // The classes' mean log-odds are ±0.00125, and the imbalance alone would add 0.2.
        assert!(calibration.log_odds(1.0).abs() < 3e-4, "{calibration:?}");
    }

    #[test]
    fn degenerate_scores_give_a_finite_positive_scale() {
        let constant = Scored { log_odds: vec![2.0; 4], labels: vec![true, false, true, false] };
        let one_class = Scored { log_odds: vec![1.0, 2.0], labels: vec![true, true] };
        for scored in [scores(100.0, 0.0, 0.5), scores(-1.0, 0.0, 0.5), constant, one_class] {
            let Fit { calibration: Calibration { scale, offset }, loss } = fit(&scored);
            assert!(scale > 0.0 && (scale + offset + loss).is_finite(), "{scale} {offset} {loss}");
        }
    }
}
