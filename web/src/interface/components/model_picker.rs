use web_sys::{HtmlInputElement, HtmlSelectElement};
use yew::prelude::*;

use crate::interface::{app::Source, state::Offer};

#[derive(Properties, PartialEq)]
pub struct Props {
    pub offers: Vec<Offer>,
    pub current: Option<String>,
    pub on_model: Callback<Source>,
}

/// The server's models, and a button for one on disk.
#[component]
pub fn ModelPicker(props: &Props) -> Html {
    let (offers, on_model) = (props.offers.clone(), props.on_model.clone());
    let on_choice = move |event: Event| {
        let index = event.target_unchecked_into::<HtmlSelectElement>().selected_index();
        if let Some(offer) = offers.get(index as usize) {
            on_model.emit(Source::Server(offer.clone()));
        }
    };
    let on_model = props.on_model.clone();
    let on_file = move |event: Event| {
        let input: HtmlInputElement = event.target_unchecked_into();
        if let Some(file) = input.files().and_then(|files| files.get(0)) {
            on_model.emit(Source::Disk(file));
        }
        // Otherwise a file that was trained again could not be chosen again.
        input.set_value("");
    };
    let from_disk = props.current.clone().filter(|name| props.offers.iter().all(|offer| offer.name != *name));
    html! {
        <div class="picker">
            if !props.offers.is_empty() {
                <select aria-label="Model" onchange={on_choice} key={props.current.clone().unwrap_or_default()}>
                    for name in props.offers.iter().map(|offer| offer.name.clone()).chain(from_disk) {
                        <option selected={props.current.as_ref() == Some(&name)}>{ name.clone() }</option>
                    }
                </select>
            }
            <label class="button">{ "Open a model…" }<input type="file" accept=".safetensors" onchange={on_file} /></label>
        </div>
    }
}
