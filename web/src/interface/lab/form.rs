//! The lab's settings, which are the flags of `ndlab train`.

use ndlab_core::{target, view};
use yew::prelude::*;

use crate::{
    interface::{
        address::{Address, use_address},
        jobs::use_job,
        widgets::{Field, Menu, options},
    },
    protocol::{Flags, Greet},
};

const NAMES: [&str; 23] = [
    "target",
    "rounds",
    "diff",
    "key-diff",
    "init-rounds",
    "pairs",
    "view",
    "net",
    "filters",
    "kernel",
    "depth",
    "attention",
    "samples",
    "epochs",
    "time",
    "until",
    "test-samples",
    "batch",
    "lr",
    "schedule",
    "cycles",
    "l2",
    "loss",
];

/// What a change of network makes void.
const OF_NETWORK: &[&str] = &["filters", "kernel", "depth", "attention", "batch", "lr"];

type Start = (&'static str, &'static [(&'static str, &'static str)]);
const STARTS: [Start; 4] = [
    ("Ascon-p, 3 rounds", &[("rounds", "3"), ("view", "triplet"), ("samples", "2e4")]),
    ("SHA3-256, 3 rounds", &[("target", "sha3-256"), ("rounds", "3"), ("samples", "3e5")]),
    (
        "Speck, 5 rounds",
        &[("target", "speck32-64"), ("rounds", "5"), ("net", "gohr-resnet"), ("samples", "1e6")],
    ),
    (
        "Simon, 9 rounds",
        &[("target", "simon32-64"), ("rounds", "9"), ("pairs", "8"), ("net", "pooled"), ("samples", "3e5")],
    ),
];

/// The address's flags. What it leaves out is the command's default, unless that is too much for a page.
pub fn flags(address: &Address) -> Flags {
    let is_cbam = address.get("net").is_none_or(|net| net == "cbam-resnet");
    let default = |name| match name {
        "target" => Some("ascon-p"),
        "rounds" => Some("4"),
        "net" => Some("cbam-resnet"),
        "filters" if is_cbam => Some("16"),
        "kernel" if is_cbam => Some("1"),
        "batch" if is_cbam => Some("100"),
        "samples" if address.get("time").is_none() => Some("1e5"),
        "test-samples" => Some("1e4"),
        _ => None,
    };
    let flag =
        |name: &'static str| Some((name.into(), address.get(name).or(default(name).map(String::from))?));
    NAMES.into_iter().chain(["seed"]).filter_map(flag).collect()
}

#[derive(Properties, PartialEq)]
pub struct Props {
    pub flags: Flags,
}

#[component]
pub fn Form(Props { flags }: &Props) -> Html {
    let (address, networks) = (use_address(), use_job(Some(Greet {})).update.unwrap_or_default());
    let value = |name: &str| flags.iter().find(|flag| flag.0 == name).map(|flag| flag.1.clone());
    let spec = target::find(&value("target").unwrap_or_default()).unwrap_or(target::TARGETS[0]).spec();
    let field = |label: &'static str, name: &'static str, unset: &str| {
        html!(
            <Field {label} {name} value={value(name).unwrap_or(unset.into())} />
        )
    };
    let menu = |label: &'static str,
                name: &'static str,
                unset: &str,
                options: Vec<_>,
                clears: &'static [&'static str]| {
        html!(<Menu {label} {name} value={value(name).unwrap_or(unset.into())} {options} {clears} />)
    };
    let targets = options(target::TARGETS.iter().map(|target| target.spec().name));
    let views = options(view::applicable(&spec).map(|view| view.name));
    let default_view = view::find(None, &spec).map_or("", |view| view.name);
    let net = value("net").unwrap_or_default();
    let attention = options(match net.as_str() {
        "cbam-resnet" => &["cbam", "none"][..],
        "se-resnet" => &["se", "none"],
        _ => &["none"],
    });
    html! {
        <div class="form">
            <nav class="starts" aria-label="Starting points">
                for (title, flags) in STARTS {
                    <a class="button" href={address.link("lab", flags)}>{ title }</a>
                }
            </nav>
            <fieldset>
                <legend>{ "Experiment" }</legend>
                { menu("Target", "target", "", targets, &["diff", "key-diff", "init-rounds", "view"]) }
                { menu("Rounds", "rounds", "", options(1..=spec.full_rounds), &[]) }
                { field("Difference", "diff", spec.default_diff) }
                if spec.is_keyed() { { field("Key difference", "key-diff", "none") } }
                if let Some(rounds) = spec.init_rounds {
                    { field("Rounds of the start", "init-rounds", &rounds.to_string()) }
                }
                { menu("View", "view", default_view, views, &[]) }
                { field("Pairs", "pairs", "1") }
            </fieldset>
            <fieldset>
                <legend>{ "Network" }</legend>
                { menu("Network", "net", "", options(networks.iter().map(|(name, _)| name)), OF_NETWORK) }
                { menu("Attention", "attention", &attention[0].0, attention.clone(), &[]) }
                <p class="note">
                    { networks.iter().find(|(name, _)| *name == net).map(|(_, summary)| summary.clone()) }
                </p>
                { field("Filters", "filters", "default") }
                { field("Kernel", "kernel", "default") }
                { field("Depth", "depth", "default") }
            </fieldset>
            <fieldset>
                <legend>{ "Training" }</legend>
                { field("Samples", "samples", "") }
                { field("Batch", "batch", "default") }
                { field("Learning rate", "lr", "default") }
                { field("Test samples", "test-samples", "") }
            </fieldset>
        </div>
    }
}
