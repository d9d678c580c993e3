mod layout;

use std::path::PathBuf;

use anyhow::{Context, Result};
use ndlab_core::{
    evaluation::Verdict,
    experiment::{Experiment, ExperimentSettings},
    model_file::Lineage,
    notation::{Count, grouped},
    training::{Job, Run, TrainingSettings},
};

use super::train;
use crate::{
    STARTED,
    files::{self, Output, keras},
    options::{Force, Json, Machine},
    progress::Watcher,
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab import ND_Simon32_9R.h5 --target simon32-64 --rounds 9 -o simon.safetensors
  ndlab import RKND_Simeck64_19R.h5 --target simeck64-128 --rounds 19 --key-diff 0,0,0,0x40 -o simeck.safetensors
  ndlab import net5_small.h5 --target speck32-64 --rounds 5 -o speck.safetensors";

/// Turn a Keras model of Lu et al. or of Gohr into a model file, and test it on fresh samples
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES,
    allow_negative_numbers = true,
    mut_arg("target", |target| target.long("target").required(true)),
    mut_arg("pairs", |pairs| pairs.help("Pairs in a sample (taken from the network unless given)")),
    mut_arg("view", |view| view.help("The words that the network sees (taken from the network unless given)")),
)]
pub struct Args {
    /// A whole saved model, or its weights alone
    #[arg(value_name = "FILE.h5")]
    file: PathBuf,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL.safetensors")]
    output: PathBuf,
    /// Samples in the test
    #[arg(long, visible_alias = "samples", value_name = "N", default_value = "1e6")]
    test_samples: Count,
    /// Decides the samples
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    experiment: ExperimentSettings,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    force: Force,
}

pub async fn run(args: Args) -> Result<()> {
    Experiment::new(&args.experiment)?;
    let recognised = layout::recognise(&keras::read(&args.file)?, &args.experiment);
    let (architecture, weights) = recognised.with_context(|| args.file.display().to_string())?;
    files::check_apart(&args.output, [&args.file])?;
    let output = Output::check(&args.output, args.force)?;
    // Nothing is trained: the sample budget only sizes the calibration.
    let samples = Some(Count(args.test_samples.0.max(2)));
    let job = Job::new(
        architecture,
        &TrainingSettings {
            samples,
            test_samples: Some(args.test_samples),
            seed: Some(args.seed),
            ..Default::default()
        },
    )?;

    let device = args.machine.open().await?;
    let lineage = Lineage {
        imported_from: args.file.file_name().map(|name| name.to_string_lossy().into()),
        ..Lineage::default()
    };
    let model =
        Run::from_weights(&job, &weights, lineage, &device).finish(&mut Watcher::new(&job, *STARTED)).await?;
    output.write(&model.to_bytes())?;

    let card = &model.card;
    if card.test.verdict == Verdict::Chance {
        terminal::note(
            "warning: the model does no better than chance: check the target, the rounds and both differences",
        );
    }
    let text = terminal::fields([
        ("experiment", card.experiment.to_string()),
        (
            "network",
            format!("{} ({} values)", card.network, grouped(job.architecture().blueprint().size() as u64)),
        ),
        ("device", device.to_string()),
        ("test", card.test.to_string()),
        ("saved", terminal::path(&args.output)),
    ]);
    terminal::result(args.json, &train::summary(card, &args.output), text)
}
