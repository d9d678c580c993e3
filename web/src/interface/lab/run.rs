//! A run in the lab: its switches, its curves, and its model.

use std::rc::Rc;

use ndlab_core::{
    model_file::Card,
    notation::{Count, grouped},
};
use yew::prelude::*;

use crate::{
    interface::{
        address::use_address,
        figures,
        jobs::{Remote, State, use_job},
        library::{Entry, use_library},
        widgets::problem,
    },
    protocol::{Flags, Train},
};

#[derive(Properties, PartialEq)]
pub struct Props {
    /// The settings that have been started.
    pub flags: Option<Flags>,
    /// Starts the form's settings, if they are valid.
    pub start: Option<Callback<MouseEvent>>,
    pub is_shown: bool,
}

/// A name that no other model of this visit has.
fn file_name(card: &Card, taken: &[Rc<Entry>]) -> String {
    let (target, rounds) = (card.experiment.spec().name, card.experiment.reduction().rounds);
    let mut names = (1..).map(|number| format!("{target}-{rounds}r-lab{number}.safetensors"));
    names.find(|name| taken.iter().all(|entry| entry.name != *name)).unwrap_or_default()
}

#[component]
pub fn Run(Props { flags, start, is_shown }: &Props) -> Html {
    let (address, library, redraw) = (use_address(), use_library(), use_force_update());
    let job = use_job(flags.clone().map(|flags| Train { flags }));
    let card = job.update.as_ref().and_then(|update| update.card.clone());
    let model = use_memo(card.clone(), |card| {
        card.as_ref().map(|card| {
            Entry::of_user(
                file_name(card, &library.entries),
                "Trained in the lab. Download it to keep it.",
                job.file.to_vec(),
            )
        })
    });
    use_effect_with((*model).clone(), move |model| {
        model.iter().for_each(|model| library.add.emit(model.clone()))
    });
    if !is_shown {
        return Html::default();
    }

    let steer = |order: fn(&Remote)| {
        let (remote, redraw) = (job.remote.clone(), redraw.clone());
        Callback::from(move |_| {
            order(&remote);
            redraw.force_update();
        })
    };
    let (state, is_paused) = (&job.status.state, job.remote.is_paused());
    // One button through the whole run, so that it keeps the keyboard's focus.
    let (label, onclick) = match state {
        State::Idle => ("Train", start.clone()),
        State::Running if is_paused => ("Go on", Some(steer(|remote| remote.pause(false)))),
        State::Running => ("Pause", Some(steer(|remote| remote.pause(true)))),
        _ => ("Train again", Some(job.status.restart.reform(drop))),
    };
    let planned =
        flags.iter().flatten().find(|flag| flag.0 == "samples").and_then(|flag| flag.1.parse().ok());
    let history = job.update.as_ref().map_or(&[][..], |update| &update.history);
    let progress = job.update.as_ref().map(|update| {
        let phase = match state {
            State::Running if is_paused => "paused",
            State::Stopped => "cancelled",
            _ => &update.phase,
        };
        format!(
            "{phase} · {:.1} s · {} samples a second on {}",
            update.seconds,
            grouped(update.samples_per_second as u64),
            job.remote.device()
        )
    });
    html! {
        <div class="run" aria-busy={(*state == State::Running && !is_paused).to_string()}>
            <div class="controls">
                <button id="train" class="primary" aria-disabled={onclick.is_none().to_string()} {onclick}>
                    { label }
                </button>
                if *state == State::Running {
                    <button id="finish" onclick={steer(Remote::finish)}>{ "Finish now" }</button>
                    <button id="restart" onclick={job.status.restart.reform(drop)}>{ "Restart" }</button>
                    <button id="cancel" onclick={job.status.stop.reform(drop)}>{ "Cancel" }</button>
                }
                if let Some(model) = (*model).clone() {
                    <a class="button" href={address.link("inside", &[("model", &model.name)])}>
                        { "Look inside" }
                    </a>
                    <button id="download" onclick={move |_| model.clone().download()}>
                        { "Download the model" }
                    </button>
                }
            </div>
            <div class="meter">
                <progress aria-label="Training" value={format!("{:.3}", job.status.fraction)} />
                <p class="note" id="progress">
                    { progress.unwrap_or("The same settings and seed train the same model again.".into()) }
                </p>
            </div>
            if let State::Failed(message) = state { { problem(message) } }
            <div role="status">
                if let Some(card) = &card {
                    <div class="pair">
                        { figures::accuracy("Test accuracy", &card.test) }
                        if let Some(table) = &card.training.baseline {
                            { figures::accuracy("A table of counts, on the same samples", table) }
                        }
                    </div>
                }
            </div>
            { figures::learning_curves(history, planned.map_or(0, |Count(samples)| samples)) }
            { job.update.as_ref().map(|update| figures::attention_by_class(&update.survey)) }
        </div>
    }
}
