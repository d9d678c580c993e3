//! A sweep over rounds, with a model file for each.

use std::path::PathBuf;

use anyhow::Result;
use ndlab_core::{model_file::Card, notation::grouped, training::Job};

use crate::{
    files::{self, Draft},
    session::{Session, Trained},
    terminal,
};

pub struct Sweep {
    /// The last round that beat chance, or the first if none did.
    pub deepest: Trained,
    pub rounds: Vec<(Card, PathBuf)>,
    /// Whether a round at chance ended it.
    pub has_ended: bool,
}

/// Trains and saves round after round until one fails. So many of them are `done`, and only read.
pub async fn run(session: &mut Session<'_>, jobs: &[Job], drafts: Vec<Draft>, done: usize) -> Result<Sweep> {
    let (mut deepest, mut rounds, mut has_ended) = (None, Vec::new(), false);
    for (index, (job, draft)) in jobs.iter().zip(drafts).enumerate() {
        let path = draft.path().to_owned();
        let is_behind = index < session.stage;
        let trained = if is_behind {
            Trained { model: files::read_model(&path)?, scores: Default::default() }
        } else if index < done {
            session.skip(files::read_model(&path)?)
        } else {
            let trained = session.train(job).await?;
            draft.write(&trained.model.to_bytes())?;
            trained
        };
        let card = trained.model.card.clone();
        let at_chance = card.training.validation.filter(|validation| !validation.beats_chance());
        if let Some(validation) = at_chance.filter(|_| !card.is_interrupted()) {
            terminal::note(format!(
                "Validation is no better than chance at {} rounds, so the sweep stops. Its {} samples can miss \
                 an accuracy below {:.2}%,\nand a faint signal needs more training too: a larger budget may go deeper.",
                card.experiment.reduction().rounds,
                grouped(validation.samples),
                100.0 * validation.detectable()
            ));
            has_ended = true;
        }
        rounds.push((card, path));
        deepest = deepest.filter(|_| at_chance.is_some()).or(Some(trained));
        if at_chance.is_some() || !is_behind && session.must_stop() {
            break;
        }
    }
    Ok(Sweep { deepest: deepest.expect("a sweep has a round"), rounds, has_ended })
}
