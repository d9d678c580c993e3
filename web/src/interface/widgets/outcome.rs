//! A job's place on the page: its result, its progress, and its switch.

use web_sys::HtmlElement;
use yew::prelude::*;

use super::problem;
use crate::interface::jobs::{State, Status};

#[derive(Properties, PartialEq)]
pub struct Props {
    pub status: Status,
    pub content: Option<Html>,
}

#[component]
pub fn Outcome(Props { status, content }: &Props) -> Html {
    // Between two results the place keeps its height, so that the page does not jump.
    let (place, height) = (use_node_ref(), use_mut_ref(|| 0));
    let is_running = status.state == State::Running;
    let is_waiting = is_running && content.is_none();
    if let (true, Some(place)) = (is_waiting, place.cast::<HtmlElement>()) {
        height.replace(place.offset_height());
    }
    let style = is_waiting.then(|| format!("min-height:{}px", height.borrow()));
    let switch = match status.state {
        State::Running => Some(("Stop", &status.stop)),
        State::Stopped => Some(("Run again", &status.restart)),
        _ => None,
    };
    html! {
        <div class="outcome" aria-busy={is_running.to_string()}>
            <div ref={place} class="result" {style}>
                if let State::Failed(message) = &status.state {
                    { problem(message) }
                } else {
                    { content.clone() }
                }
            </div>
            if let Some((label, action)) = switch {
                <div class="progress">
                    <progress aria-label="Progress" value={format!("{:.3}", status.fraction)} />
                    <button onclick={action.reform(drop)}>{ label }</button>
                </div>
            }
        </div>
    }
}
