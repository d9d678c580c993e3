//! The parts that every screen is made of.

mod command;
mod controls;
mod export;
mod figure;
mod frame;
mod outcome;

pub use command::Command;
pub use controls::{Chips, Field, FilePicker, Menu, ModelMenu, Stepper, options};
pub use figure::{Figure, Thumbnail};
pub use frame::{Footer, Masthead};
pub use outcome::Outcome;
use yew::prelude::*;

/// An error, in place.
pub fn problem(message: &str) -> Html {
    html!(<p class="problem" role="alert">{ message.to_owned() }</p>)
}

/// Prose, in which `backticks` mark code and *stars* mark emphasis.
pub fn prose(text: &str) -> Html {
    let emphasised = |text: &str| {
        let parts = text.split('*').zip([false, true].into_iter().cycle());
        html! {
            for (part, is_marked) in parts {
                if is_marked { <em>{ part.to_owned() }</em> } else { { part.to_owned() } }
            }
        }
    };
    let parts = text.split('`').zip([false, true].into_iter().cycle());
    html!(
        <p class="prose">
            for (part, is_code) in parts {
                if is_code { <code>{ part.to_owned() }</code> } else { { emphasised(part) } }
            }
        </p>
    )
}

/// A chapter's one thing to try.
pub fn exercise(text: &str) -> Html {
    html!(<div class="exercise"><h2>{ "Try this" }</h2>{ prose(text) }</div>)
}
