use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::{
    files::{self, Output},
    options::{Force, Json},
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab export sha3.safetensors -o sha3.onnx";

/// Write a model as ONNX, with its view and its calibration, for use outside ndlab
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    model: PathBuf,
    /// The file to write (named after the model unless given)
    #[arg(short, long, value_name = "FILE.onnx")]
    output: Option<PathBuf>,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    force: Force,
}

pub fn run(args: Args) -> Result<()> {
    let (model, path) =
        (files::read_model(&args.model)?, args.output.unwrap_or(args.model.with_extension("onnx")));
    files::extension(&path, &["onnx"])?;
    files::check_apart(&path, [&args.model])?;
    Output::check(&path, args.force)?.write(&model.to_onnx())?;

    let experiment = &model.card.experiment;
    let (pairs, words, bits) =
        (experiment.pairs(), experiment.spec().output_words, experiment.spec().word_bits);
    let object = json!({ "output": path.to_string_lossy(), "pairs": pairs, "words": words, "bits": bits });
    let text = terminal::fields([
        (
            "inputs",
            format!("c0 and c1: float32 bits, shaped (samples, {pairs}, {words}, {bits}), bit 0 first"),
        ),
        ("outputs", "probability and log_odds, each shaped (samples,)".into()),
        ("saved", terminal::path(&path)),
    ]);
    terminal::result(args.json, &object, text)
}
