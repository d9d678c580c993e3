use std::rc::Rc;

use yew::prelude::*;

use crate::interface::state::Shown;

#[derive(Properties, PartialEq)]
pub struct Props {
    pub shown: Option<Rc<Shown>>,
    pub busy: bool,
    pub children: Html,
}

/// The name, the device in use, and the controls.
#[component]
pub fn Masthead(props: &Props) -> Html {
    let status = match &props.shown {
        _ if props.busy => html!({ "Scoring…" }),
        Some(shown) => {
            let device = if shown.scores.device == "cpu" { "CPU" } else { "WebGPU" };
            html!(<>{ "Scored on " }<b>{ device }</b>{ format!(" ({})", shown.reason) }</>)
        }
        None => html!(),
    };
    html! {
        <header>
            <span class="wordmark">{ "ndlab" }</span>
            <span id="device" role="status">{ status }</span>
            { props.children.clone() }
        </header>
    }
}
