use std::path::PathBuf;

use anyhow::Result;
use ndlab_core::{
    analysis::{Bias, BitBias},
    experiment::{Experiment, ExperimentSettings},
    notation::{Count, grouped},
};
use serde_json::json;

use crate::{
    files::Output,
    heat_map,
    options::{Force, Json, Threads},
    progress::Bar,
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab bias ascon-p --rounds 4 --plot bias.svg
  ndlab bias ascon-p --rounds 4 --view diff
  ndlab bias sha3-256 --rounds 4 --diff 0:0x1,10:0x1 --samples 2^27

Without --view it takes the target's own, or `diff` in place of `pair` and `triplet`.";

const LISTED_BITS: usize = 8;

/// Measure the bias of each bit of a view, and draw it as a heat map
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// Samples of each class, real and random
    #[arg(long, value_name = "N", default_value = "2^23")]
    samples: Count,
    /// Decides the samples
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Draw the heat map
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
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
    let asked = Experiment::new(&args.experiment)?;
    let view = if args.experiment.view.is_some() { asked.view() } else { asked.view().for_single_bits() };
    let experiment =
        asked.with(|settings| (settings.view, settings.pairs) = (Some(view.name.into()), None))?;
    let plot_output = Output::check_optional(args.plot.as_deref(), &["svg"], args.force)?;
    args.threads.start()?;

    let (bar, pairs) = (Bar::new(), args.samples.0 * asked.pairs() as u64);
    let bias =
        Bias::measure(&experiment, args.seed, pairs, move |fraction| bar.show_steady(fraction, "counting"))?;
    if let Some(output) = plot_output {
        output.write(heat_map::svg(&experiment, &bias, &bias.summary())?.as_bytes())?;
    }

    let with_needs = |bit: &BitBias| {
        let mut object = json!(bit);
        object["pairs_for_99"] = json!(bit.pairs_for_99());
        object
    };
    let object = json!({
        "experiment": experiment,
        "seed": args.seed,
        "pairs": bias.pairs,
        "biased_bits": bias.significant().len(),
        "strength": bias.strength(),
        "pairs_for_99": bias.pairs_for_99(),
        "bits": bias.bits.iter().map(with_needs).collect::<Vec<_>>(),
    });
    let head = terminal::fields([
        ("experiment", experiment.to_string()),
        (
            "counted",
            format!("{} real pairs and as many random ones, seed {}", grouped(bias.pairs), args.seed),
        ),
        ("result", bias.summary()),
    ]);
    terminal::result(args.json, &object, format!("{head}\n\n{}{}", heat_map::text(&bias), strongest(&bias)))
}

fn strongest(bias: &Bias) -> String {
    let row = |bit: &&BitBias| {
        let p = if bit.p_value < 1e-99 { "<1e-99".into() } else { format!("{:.0e}", bit.p_value) };
        let needs = grouped(bit.pairs_for_99().unwrap_or_default());
        [
            bit.word.to_string(),
            bit.bit.to_string(),
            format!("{:+.5}", bit.bias),
            format!("{:+.1}", bit.z),
            p,
            needs,
        ]
    };
    let rows: Vec<_> = bias.significant().iter().take(LISTED_BITS).map(row).collect();
    if rows.is_empty() {
        return String::new();
    }
    let header = ["word", "bit", "bias", "z", "corrected p", "pairs for 99%"].map(String::from);
    format!("\n\n{}", terminal::table([header].into_iter().chain(rows)))
}
