//! Where a run's samples come from: the generator, or a part of a user's data.

use std::{ops::Range, sync::Arc};

use super::{Dataset, Generator, Samples, Stream};
use crate::experiment::Experiment;

/// One stream of an experiment's samples.
#[derive(Debug, Clone)]
pub enum Source {
    /// Endless fresh ones.
    Made(Generator),
    /// A stream's part of the data. The experiment's pairs divide the data's.
    Given(Arc<Dataset>, Stream, Experiment),
}

impl From<Generator> for Source {
    fn from(generator: Generator) -> Self {
        Self::Made(generator)
    }
}

impl Source {
    /// The experiment that the samples are of.
    pub fn experiment(&self) -> &Experiment {
        match self {
            Self::Made(generator) => generator.experiment(),
            Self::Given(_, _, experiment) => experiment,
        }
    }

    /// The number of samples, if they end.
    pub fn limit(&self) -> Option<u64> {
        let Self::Given(data, stream, experiment) = self else { return None };
        let part = data.part(*stream);
        Some((part.end - part.start) * (data.pairs() / experiment.pairs()) as u64)
    }

    /// The samples with these indices.
    pub fn samples(&self, indices: Range<u64>) -> Samples {
        let pairs = self.experiment().pairs() as u64;
        self.pairs(indices.start * pairs..indices.end * pairs)
    }

    /// As [`Generator::pairs`].
    pub fn pairs(&self, range: Range<u64>) -> Samples {
        match self {
            Self::Made(generator) => generator.pairs(range),
            Self::Given(data, stream, experiment) => {
                let each = experiment.pairs() as u64;
                assert!(
                    self.limit().is_some_and(|limit| range.end <= limit * each),
                    "one part must never reach into another"
                );
                let first = data.part(*stream).start * data.pairs() as u64;
                data.read(first + range.start..first + range.end, each)
            }
        }
    }
}
