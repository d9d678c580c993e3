//! Everything that the page shows, and every way in which it changes.

use std::rc::Rc;

use ndlab_core::{
    evaluation::Tally,
    model_file::Card,
    samples::{Generator, Samples, Stream},
};
use serde::Deserialize;
use yew::Reducible;

use crate::protocol::Scores;

/// The page scores this many of a seed's first test samples.
pub const SAMPLES: u32 = 128;

/// A model that the server offers.
#[derive(Clone, PartialEq, Deserialize)]
pub struct Offer {
    pub name: String,
    pub url: String,
}

#[derive(PartialEq)]
pub struct ModelFile {
    pub name: String,
    pub bytes: Vec<u8>,
    pub card: Card,
}

/// A model, a seed, and what the one made of the other's samples. They change together.
#[derive(PartialEq)]
pub struct Shown {
    pub model: Rc<ModelFile>,
    pub seed: u64,
    pub samples: Samples,
    pub scores: Scores,
    /// Why the scores were computed on their device.
    pub reason: &'static str,
}

impl Shown {
    pub fn new(model: Rc<ModelFile>, seed: u64, scores: Scores, reason: &'static str) -> Self {
        let samples = Generator::new(&model.card.experiment, seed, Stream::Test).samples(0..SAMPLES.into());
        Self { model, seed, samples, scores, reason }
    }

    /// The indices of the real samples, or of the random ones.
    pub fn indices(&self, real: bool) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.samples.labels.len()).filter(move |index| self.samples.labels[*index] == real)
    }

    /// Whether the network takes this sample for a real one.
    pub fn says_real(&self, index: usize) -> bool {
        self.scores.scores[index] > 0.5
    }

    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        tally.add(
            &self.scores.scores.iter().map(|probability| probability - 0.5).collect::<Vec<_>>(),
            &self.samples.labels,
        );
        tally
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct State {
    /// `None` until the server has answered.
    pub offers: Option<Vec<Offer>>,
    pub shown: Option<Rc<Shown>>,
    /// The random sample and the real one that are open.
    pub open: [Option<usize>; 2],
    /// The latest request, while it is unanswered. The answer to any other is stale.
    pub pending: Option<u32>,
    pub error: Option<String>,
}

pub enum Action {
    Offer(Vec<Offer>),
    Ask(u32),
    Answer(u32, Result<Rc<Shown>, String>),
    Open(usize),
}

impl Reducible for State {
    type Action = Action;

    fn reduce(self: Rc<Self>, action: Action) -> Rc<Self> {
        let mut next = (*self).clone();
        match action {
            Action::Offer(offers) => next.offers = Some(offers),
            Action::Ask(request) => (next.pending, next.error) = (Some(request), None),
            Action::Answer(request, _) if self.pending != Some(request) => return self,
            // A bad file leaves the last good model on the page.
            Action::Answer(_, Err(error)) => (next.pending, next.error) = (None, Some(error)),
            Action::Answer(_, Ok(shown)) => {
                next.open = [false, true].map(|real| shown.indices(real).next());
                (next.pending, next.shown) = (None, Some(shown));
            }
            Action::Open(index) => {
                if let Some(real) = self.shown.as_ref().and_then(|shown| shown.samples.labels.get(index)) {
                    next.open[usize::from(*real)] = Some(index);
                }
            }
        }
        next.into()
    }
}
