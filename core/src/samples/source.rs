//! Where a run's samples come from: the generator, or a part of a user's data.

use std::{ops::Range, sync::Arc};

use super::{Dataset, Generator, Samples, Stream};
use crate::experiment::Experiment;

/// One stream of an experiment's samples.
#[derive(Debug, Clone)]
pub enum Source {
    /// Endless fresh ones.
    Made(Generator),
    /// A stream's part of the data. The experiment's pairs divide the data's. Where they are fewer,
    /// the source takes a piece of each sample in turn, so that any stretch has many keys and labels.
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
                let (part, whole) = (data.part(*stream), data.pairs() as u64);
                let starts = (range.start.next_multiple_of(each)..range.end).step_by(each as usize);
                let pairs = range.start as usize..range.end as usize;
                if each == whole {
                    let first = (part.start * whole) as usize;
                    let labels = starts.map(|pair| data.label((part.start + pair / each) as usize)).collect();
                    return Samples { pairs: data.read(pairs.map(|pair| first + pair)), labels };
                }
                let place = |pair: u64| {
                    let (piece, samples) = (pair / each, part.end - part.start);
                    ((part.start + piece % samples) * whole + piece / samples * each + pair % each) as usize
                };
                Samples {
                    pairs: data.read(pairs.map(|pair| place(pair as u64))),
                    labels: starts.map(|pair| data.label(place(pair) / data.pairs())).collect(),
                }
            }
        }
    }

    /// The number of a file's samples that these are pieces of, unless they are whole.
    pub fn originals(&self) -> Option<usize> {
        let Self::Given(data, stream, experiment) = self else { return None };
        (experiment.pairs() < data.pairs()).then(|| data.part(*stream).count())
    }

    /// The accuracy of always naming the commoner label.
    pub fn chance(&self) -> f64 {
        if let Self::Given(data, ..) = self { data.chance() } else { 0.5 }
    }
}
