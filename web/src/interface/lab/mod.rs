//! The lab: any experiment, trained in the browser.

mod form;
mod run;

use yew::prelude::*;

use super::{
    address::use_address,
    jobs::{State, use_job},
    widgets::{Command, problem, prose},
};
use crate::protocol::{Flags, Prepare};

#[derive(Properties, PartialEq)]
pub struct Props {
    /// The lab stays while another screen is shown, so that its run goes on.
    pub is_shown: bool,
}

#[component]
pub fn Lab(&Props { is_shown }: &Props) -> Html {
    let (address, started) = (use_address(), use_state_eq(|| None::<Flags>));
    let flags = is_shown.then(|| form::flags(&address));
    let prepared = use_job(flags.clone().map(|flags| Prepare { flags }));
    // A run belongs to its settings, and goes when they change.
    let running = (*started).clone().filter(|running| flags.as_ref().is_none_or(|flags| flags == running));
    started.set(running.clone());

    let start = flags.clone().filter(|_| prepared.status.state == State::Done && running.is_none());
    let start = start.map(|flags| Callback::from(move |_| started.set(Some(flags.clone()))));
    html! {
        <div class="lab" hidden={!is_shown}>
            <div>
                if let Some(flags) = flags {
                    <h1 tabindex="-1">{ "Lab" }</h1>
                    { prose("Choose an experiment, and train a distinguisher for it in this browser.") }
                    <form::Form {flags} />
                }
            </div>
            <div class="bench">
                <div class="plan" aria-busy={(prepared.status.state == State::Running).to_string()}>
                    if let State::Failed(message) = &prepared.status.state { { problem(message) } }
                    if let Some(prepared) = &prepared.update {
                        <p class="note">{ prepared.summary.clone() }</p>
                        <Command text={prepared.command.clone()} />
                    }
                </div>
                <run::Run flags={running} {start} {is_shown} />
            </div>
        </div>
    }
}
