use std::path::PathBuf;

use anyhow::{Result, bail};
use ndlab_core::{
    notation::{Count, grouped},
    verification::{self, Conclusion},
};
use serde_json::json;

use super::CheckFailed;
use crate::{
    files,
    options::{Json, Machine},
    progress::Bar,
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab verify theirs.safetensors
  ndlab verify theirs.safetensors --samples 1e7

The verdict is consistent, refuted or inconclusive. Only consistent gives exit code 0.";

/// Test the accuracy that a model file claims, on a fresh seed and beside controls
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    model: PathBuf,
    /// Fresh samples (enough to decide unless given); each control takes half as many
    #[arg(long, value_name = "N")]
    samples: Option<Count>,
    /// Repeat an earlier verification (a new seed from the operating system unless given)
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    json: Json,
}

pub async fn run(args: Args) -> Result<()> {
    let model = files::read_model(&args.model)?;
    // 53 bits stay whole in any reader of JSON.
    let seed = args.seed.map_or_else(|| getrandom::u64().map(|bits| bits >> 11), Ok)?;
    let samples = args.samples.map_or_else(|| verification::samples_to_decide(&model), |count| count.0);
    let device = args.machine.open().await?;
    let bar = Bar::on(&device);
    let progress = async move |part, fraction| bar.show(fraction, format!("measuring {part}"));
    let report = verification::verify(&model, &device, seed, samples, progress).await?;
    let ((verdict, reason), device) = (report.conclusion(), device.in_use());

    let mut object = json!(report);
    (object["verdict"], object["reason"], object["margin"]) =
        (json!(verdict), json!(reason), json!(report.margin()));
    (object["seed"], object["experiment"], object["device"]) =
        (json!(seed), json!(model.card.experiment), json!(device.api()));
    let rows = report.rows().map(|(name, figures)| {
        let [accuracy, low, high] =
            [figures.accuracy, figures.interval[0], figures.interval[1]].map(|share| 100.0 * share);
        [name.into(), format!("{accuracy:.2}%"), format!("{low:.2} to {high:.2}"), grouped(figures.samples)]
    });
    let text = format!(
        "{}\n\n{}\n\n{}",
        terminal::fields([
            ("experiment", model.card.experiment.to_string()),
            ("seed", seed.to_string()),
            ("device", device.to_string())
        ]),
        terminal::table(
            [["", "accuracy", "95% interval", "samples"].map(String::from)].into_iter().chain(rows)
        ),
        terminal::fields([("verdict", format!("{verdict}: {reason}"))]),
    );
    terminal::result(args.json, &object, text)?;
    match verdict {
        Conclusion::Consistent => Ok(()),
        Conclusion::Refuted => bail!(CheckFailed("the claim is refuted".into())),
        Conclusion::Inconclusive => bail!(CheckFailed("the claim is not confirmed".into())),
    }
}
