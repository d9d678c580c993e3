use std::path::PathBuf;

use anyhow::{Context, Result};
use ndlab_core::{
    experiment::{Experiment, ExperimentSettings},
    notation::{Count, counted},
    samples::{Generator, Stream},
};
use serde_json::json;

use crate::{
    files::{self, Output, npz, sheet},
    options::{Force, Json, Threads},
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab data sha3-256 --rounds 3 --samples 1e5 -o samples.npz
  ndlab data simon32-64 --rounds 11 --key-diff 0,0,0,0x40 --pairs 8 --samples 2^16 -o simon.npz";

/// Write labelled samples, with their inputs and keys, for use outside ndlab
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// How many, from the start of the seed's test stream
    #[arg(long, value_name = "N")]
    samples: Count,
    /// The .npz file to write, or a .csv file of the outputs and labels alone
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Decides the samples
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    experiment: ExperimentSettings,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    force: Force,
}

pub fn run(args: Args) -> Result<()> {
    let experiment = Experiment::new(&args.experiment)?;
    let write =
        if files::extension(&args.output, &["npz", "csv"])? == "npz" { npz::write } else { sheet::write };
    let output = Output::check(&args.output, args.force)?;
    args.threads.start()?;

    let (mut draft, Count(samples), path) = (output.begin()?, args.samples, args.output.display());
    let generator = Generator::new(&experiment, args.seed, Stream::Test);
    write(&mut draft.writer, &generator, samples).with_context(|| format!("cannot write {path}"))?;
    draft.commit()?;

    let object = json!({ "output": path.to_string(), "samples": samples, "pairs": experiment.pairs(), "seed": args.seed, "experiment": experiment });
    let text = terminal::fields([
        ("experiment", experiment.to_string()),
        (
            "saved",
            format!("{}: {}, seed {}", terminal::path(&args.output), counted(samples, "sample"), args.seed),
        ),
    ]);
    terminal::result(args.json, &object, text)
}
