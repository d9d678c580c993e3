//! What stands above and below every screen.

use yew::prelude::*;

use super::{Field, FilePicker, Menu};
use crate::interface::{
    address::use_address,
    jobs::{DEVICES, DeviceStatus},
    learn::CHAPTERS,
};

#[derive(Properties, PartialEq)]
pub struct MastheadProps {
    pub screen: &'static str,
    pub lab_link: AttrValue,
    pub status: DeviceStatus,
}

#[component]
pub fn Masthead(MastheadProps { screen, lab_link, status }: &MastheadProps) -> Html {
    let address = use_address();
    let links = [
        ("Learn", address.link(CHAPTERS[0].page, &[])),
        ("Lab", lab_link.to_string()),
        ("Models", address.link("models", &[])),
    ];
    html! {
        <header>
            <span class="wordmark">{ "ndlab" }</span>
            <nav aria-label="Screens">
                for (name, href) in links {
                    <a {href} aria-current={(name == *screen).then_some("page")}>{ name }</a>
                }
            </nav>
            <span id="device" role="status">
                <span class="wide">{ "Running on " }</span>
                <b>{ status.device }</b>
                if !status.reason.is_empty() { <span class="wide">{ format!(" · {}", status.reason) }</span> }
            </span>
        </header>
    }
}

#[derive(Properties, PartialEq)]
pub struct FooterProps {
    pub device: &'static str,
}

#[component]
pub fn Footer(FooterProps { device }: &FooterProps) -> Html {
    let options: Vec<_> = DEVICES
        .into_iter()
        .zip(["Automatic", "CPU", "WebGPU"])
        .map(|(value, text)| (value.into(), text.into()))
        .collect();
    html! {
        <footer>
            <p class="note">
                { "Every figure is computed in this browser, and nothing leaves it. The address \
                               holds your settings and the seed, so the same link shows the same samples to \
                               anyone." }
            </p>
            <div class="controls">
                <Field label="Seed" name="seed" value="0" clears={&["guesses"][..]} />
                <Menu label="Device" name="device" value={*device} {options} />
                <FilePicker />
            </div>
        </footer>
    }
}
