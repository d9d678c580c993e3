//! The gallery, and any model's card, claim and scores.

mod card;
mod claim;
mod paste;

use std::rc::Rc;

use yew::prelude::*;

use super::{
    address::{use_address, use_setup},
    jobs::use_model_job,
    library::{Entry, Origin, use_library},
    widgets::{FilePicker, ModelMenu},
};
use crate::protocol::{Description, Inspect};

const SHELVES: [(Origin, &str); 3] =
    [(Origin::User, "Yours"), (Origin::Server, "On this server"), (Origin::Gallery, "Gallery")];

#[derive(Clone, Properties, PartialEq)]
pub struct Props {
    model: Rc<Entry>,
    description: Rc<Description>,
    seed: u64,
}

#[component]
pub fn Models() -> Html {
    let (address, library) = (use_address(), use_library());
    let ((model, seed), problem) = use_setup(|address| {
        let first = || library.entries.first().cloned().unwrap_or_else(|| library.gallery("sha3-256-3r"));
        Ok((library.chosen(address)?.unwrap_or_else(first), address.seed()?))
    });
    let inspection = use_model_job(Some(Inspect {}), Some(model.clone()));
    let shelf = |(origin, title): (Origin, &'static str)| {
        let entries: Vec<_> = library.entries.iter().filter(|entry| entry.origin == origin).collect();
        html! {
            if !entries.is_empty() {
                <p class="shelf">{ title }</p>
                for entry in entries {
                    <a
                        href={address.link("models", &[("model", &entry.name)])}
                        aria-current={(*entry == model).then_some("true")}
                    >
                        { entry.title().to_owned() }
                    </a>
                }
            }
        }
    };
    html! {
        <div class="models">
            <div class="catalogue">
                <div class="controls">
                    <div class="narrow"><ModelMenu model={model.clone()} clears={&["test-seed"][..]} /></div>
                    <FilePicker />
                </div>
                <p class="note">{ "Or drop a model file anywhere." }</p>
                <nav aria-label="Models">
                    { for SHELVES.map(shelf) }
                </nav>
            </div>
            <article>
                <h1 tabindex="-1">{ model.title().to_owned() }</h1>
                { problem }
                { inspection.show(|description| {
                    let props = Props { model: model.clone(), description: description.clone(), seed };
                    html! {
                        <>
                            <card::Card ..props.clone() />
                            if description.card.experiment.target().can_run() {
                                <claim::Claim ..props.clone() />
                            }
                            <paste::Paste ..props />
                        </>
                    }
                }) }
            </article>
        </div>
    }
}
