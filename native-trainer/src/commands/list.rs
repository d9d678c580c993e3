use anyhow::Result;
use ndlab_core::{
    device::{Adapter, Device, DeviceChoice},
    distinguisher::networks::{self, NETWORKS},
    plan::presets::PRESETS,
    target::TARGETS,
    view::{self, VIEWS},
};
use serde_json::{Map, Value, json};

use crate::{options::Json, terminal};

const EXAMPLES: &str = "Examples:
  ndlab list
  ndlab list presets
  ndlab list --json";

/// Show the targets, views, networks, presets and devices
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Show only this list
    #[arg(value_parser = ["targets", "views", "networks", "presets", "devices"])]
    only: Option<String>,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args) -> Result<()> {
    let (mut object, mut text) = (Map::new(), Vec::new());
    for name in ["targets", "views", "networks", "presets", "devices"] {
        if args.only.as_ref().is_some_and(|only| only != name) {
            continue;
        }
        let entries = match name {
            "targets" => targets()?,
            "views" => {
                VIEWS.iter().map(|view| json!({ "name": view.name, "summary": view.summary })).collect()
            }
            "networks" => {
                NETWORKS.iter().map(|kind| json!({ "name": kind.name, "summary": kind.summary })).collect()
            }
            "presets" => presets(),
            _ => devices().await,
        };
        let rows = entries
            .iter()
            .map(|entry| ["name", "summary"].map(|key| entry[key].as_str().unwrap_or_default().to_owned()));
        text.push(format!("{name}\n{}", terminal::table(rows)));
        object.insert(name.into(), entries.into());
    }
    terminal::result(args.json, &object.into(), text.join("\n\n"))
}

fn targets() -> Result<Vec<Value>> {
    let entry = |spec: ndlab_core::target::Spec| {
        let key = if spec.is_keyed() { format!(", {} of key", spec.key_words) } else { String::new() };
        let summary = format!(
            "{} rounds; {}-bit words: {} in, {} out{key}",
            spec.full_rounds, spec.word_bits, spec.input_words, spec.output_words
        );
        Ok(json!({
            "name": spec.name,
            "summary": summary,
            "full_rounds": spec.full_rounds,
            "word_bits": spec.word_bits,
            "input_words": spec.input_words,
            "output_words": spec.output_words,
            "key_words": spec.key_words,
            "default_diff": spec.default_diff,
            "default_view": view::find(None, &spec)?.name,
            "default_network": networks::find(&Default::default(), &spec, 1)?.name,
            "views": view::applicable(&spec).map(|view| view.name).collect::<Vec<_>>(),
        }))
    };
    TARGETS.iter().map(|target| entry(target.spec())).collect()
}

fn presets() -> Vec<Value> {
    let entries = PRESETS.iter().map(|preset| {
        json!({
            "name": preset.name,
            "summary": format!("published at {:.2}%", 100.0 * preset.published.accuracy),
            "published": preset.published.accuracy,
            "source": preset.source,
            "config": preset.plan.to_toml(),
        })
    });
    entries.collect()
}

async fn devices() -> Vec<Value> {
    let auto = Adapter::chosen(DeviceChoice::Auto).await.map_or(DeviceChoice::Cpu, |adapter| adapter.api);
    let mut found = vec![(DeviceChoice::Cpu, Device::cpu().to_string())];
    for choice in [DeviceChoice::Wgpu, DeviceChoice::Cuda] {
        if let Some(Adapter { api, name, is_software }) = Adapter::chosen(choice).await {
            found.push((api, name + if is_software { ", a software adapter" } else { "" }));
        }
    }
    let entry = |(api, about): (DeviceChoice, String)| json!({ "name": api, "summary": about + if api == auto { if api == DeviceChoice::Cpu { "; auto takes it" } else { "; auto tries it on a long job" } } else { "" }, "auto": api == auto });
    found.into_iter().map(entry).collect()
}
