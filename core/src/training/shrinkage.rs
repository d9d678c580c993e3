//! Empirical Bayes for many noisy measurements, most of which may be of nothing.
//!
//! Each is its true value plus unit normal noise. The true values are taken to come from a mixture
//! of zero and of centred normals, whose shares are fitted to all the measurements at once.

/// The normals' variances rise from 1 by factors of 4.
const COMPONENTS: usize = 9;
/// A measurement further out than this is taken as it is.
const REACH: f64 = 32.0;
const BINS: usize = 1024;
const ROUNDS: usize = 300;
/// Imagined measurements of nothing, so that pure noise does not pass for many faint signals.
const NULL_WEIGHT: f64 = 10.0;

pub struct Prior {
    /// By the measurement's size: the share of it that is true, and the variance that remains.
    posteriors: Vec<(f64, f64)>,
}

fn variance(component: usize) -> f64 {
    if component == 0 { 0.0 } else { 4f64.powi(component as i32 - 1) }
}

fn bin(measured: f64) -> usize {
    ((measured.abs() * (BINS as f64 / REACH)) as usize).min(BINS - 1)
}

impl Prior {
    pub fn fit(measurements: impl Iterator<Item = f64>) -> Self {
        let mut counts = vec![0.0; BINS];
        measurements.for_each(|measured| counts[bin(measured)] += 1.0);
        let square = |bin: usize| ((bin as f64 + 0.5) * REACH / BINS as f64).powi(2);
        let density = |bin, component| {
            (-square(bin) / (2.0 + 2.0 * variance(component))).exp() / (1.0 + variance(component)).sqrt()
        };
        let densities: Vec<[f64; COMPONENTS]> =
            (0..BINS).map(|bin| std::array::from_fn(|component| density(bin, component))).collect();
        let origins = |shares: &[f64; COMPONENTS], bin: usize| -> [f64; COMPONENTS] {
            let total: f64 = shares.iter().zip(&densities[bin]).map(|(share, density)| share * density).sum();
            std::array::from_fn(|component| shares[component] * densities[bin][component] / total)
        };

        // Expectation-maximisation, from a start that expects almost nothing.
        let mut shares = std::array::from_fn(|component| if component == 0 { 1.0 } else { 1e-5 });
        for _ in 0..ROUNDS {
            let mut next = std::array::from_fn(|component| if component == 0 { NULL_WEIGHT } else { 1e-9 });
            for (bin, count) in counts.iter().enumerate().filter(|(_, count)| **count > 0.0) {
                next.iter_mut().zip(origins(&shares, bin)).for_each(|(next, origin)| *next += count * origin);
            }
            shares = next;
        }

        let posterior = |bin: usize| {
            let moment = |power: i32| -> f64 {
                let kept = (0..COMPONENTS).map(|component| variance(component) / (1.0 + variance(component)));
                kept.zip(origins(&shares, bin)).map(|(kept, origin)| origin * kept.powi(power)).sum()
            };
            if bin == BINS - 1 {
                (1.0, 1.0)
            } else {
                (moment(1), moment(1) + square(bin) * (moment(2) - moment(1).powi(2)))
            }
        };
        Self { posteriors: (0..BINS).map(posterior).collect() }
    }

    /// The share of `measured` that is expected to be true, and the true value's variance.
    pub fn posterior(&self, measured: f64) -> (f64, f64) {
        self.posteriors[bin(measured)]
    }
}
