//! Which samples each step learns from.

use super::Limit;
use crate::{
    distinguisher::{Architecture, input::Input},
    parallel,
    samples::{Samples, Source},
};

/// Each epoch starts this much further round the set, so that no two have the same batches.
const EPOCH_TURN: f64 = 0.618_033_988_749_895;

/// Samples as a network reads them.
#[derive(Debug)]
pub struct Batch {
    pub(crate) input: Input,
    pub(crate) labels: Vec<bool>,
}

impl Batch {
    /// `samples` are of the architecture's group experiment.
    pub fn new(architecture: &Architecture, samples: Samples) -> Self {
        let input = architecture.encode(&samples.pairs, 0..samples.labels.len(), parallel::threads());
        Self { input, labels: samples.labels }
    }
}

/// The batches of a run. A fixed set is made again in each epoch, and never held.
#[derive(Debug)]
pub struct Batches {
    pub source: Source,
    pub limit: Limit,
    pub size: u64,
}

impl Batches {
    /// The number of steps, where the samples are fixed.
    pub fn steps(&self) -> Option<u64> {
        match self.limit {
            Limit::Time { .. } => None,
            Limit::Samples { samples, epochs } => Some(self.steps_in(samples) * epochs),
        }
    }

    /// The batch of this step.
    pub fn get(&self, step: u64) -> Samples {
        let set =
            if let Limit::Samples { samples, .. } = self.limit { Some(samples) } else { self.source.limit() };
        let Some(samples) = set else {
            return self.source.samples(step * self.size..(step + 1) * self.size);
        };
        // Nearly equal batches: a small last one would upset batch norm.
        let steps = self.steps_in(samples);
        let edge = |index: u64| (u128::from(index) * u128::from(samples) / u128::from(steps)) as u64;
        let (epoch, index) = (step / steps, step % steps);
        let turn = ((epoch as f64 * EPOCH_TURN).fract() * samples as f64) as u64;
        let start = (turn + edge(index)) % samples;
        let end = start + edge(index + 1) - edge(index);
        let mut batch = self.source.samples(start..end.min(samples));
        batch.extend(self.source.samples(0..end.saturating_sub(samples)));
        batch
    }

    fn steps_in(&self, samples: u64) -> u64 {
        samples.div_ceil(self.size).min(samples / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        experiment::{Experiment, ExperimentSettings},
        samples::{Generator, Stream},
    };

    #[test]
    fn every_epoch_is_the_same_set_in_other_batches() {
        let settings = ExperimentSettings {
            target: Some("sha3-256".into()),
            rounds: Some(2.into()),
            ..Default::default()
        };
        let generator = Generator::new(&Experiment::new(&settings).unwrap(), 1, Stream::Training(0));
        let mut expected = generator.samples(0..103).pairs.c0;
        expected.sort_unstable();

        let batches =
            Batches { source: generator.into(), limit: Limit::Samples { samples: 103, epochs: 3 }, size: 25 };
        assert_eq!(batches.steps(), Some(15));
        for epoch in 0..3 {
            let mut seen: Vec<u64> = (0..5).flat_map(|step| batches.get(5 * epoch + step).pairs.c0).collect();
            seen.sort_unstable();
            assert_eq!(seen, expected);
        }
        assert_ne!(batches.get(0), batches.get(5));
    }
}
