//! The models that earlier processes with the same request have left, which `--resume` builds on.

use std::path::{Path, PathBuf};

use ndlab_core::model_file::Card;

use super::request::Request;
use crate::files;

/// The card of the model at `path` and the number of jobs behind it, if `request` made it.
pub fn own_model(path: &Path, request: &Request) -> Option<(Card, usize)> {
    let card = path.is_file().then(|| files::read_model(path).ok())??.card;
    request.jobs_behind(&card).map(|jobs| (card, jobs))
}

/// The first rounds of a sweep, as far as their files are there and whole.
pub fn whole_rounds(paths: &[PathBuf], request: &Request) -> Vec<(Card, PathBuf)> {
    let whole = |(path, number): (&PathBuf, usize)| {
        let (card, jobs) = own_model(path, request)?;
        (jobs == number && !card.is_interrupted()).then(|| (card, path.clone()))
    };
    paths.iter().zip(1..).map_while(whole).collect()
}

/// The card of the model at `path`, if nothing is left of `request`. A sweep has these whole `rounds`.
pub fn finished(path: &Path, request: &Request, rounds: &[(Card, PathBuf)]) -> Option<Card> {
    let (card, jobs) = own_model(path, request).filter(|(card, _)| !card.is_interrupted())?;
    let is_at_chance =
        |card: &Card| card.training.validation.is_some_and(|validation| !validation.beats_chance());
    let ends_here = |(last, _): &(Card, PathBuf)| {
        is_at_chance(last) && jobs == (rounds.len() - 1).max(1) || last.training.early_end.is_some()
    };
    let is_over = jobs == request.jobs.len()
        || card.training.early_end.is_some()
        || rounds.last().is_some_and(ends_here);
    is_over.then_some(card)
}
