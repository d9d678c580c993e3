use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use anyhow::Result;
use ndlab_core::{
    distinguisher::Distinguisher,
    evaluation::{Evidence, Figures, Scored, Scorer, Tally},
    experiment::Experiment,
    notation::Count,
    samples::{Generator, Stream},
};
use serde_json::json;

use super::predict::FileScorer;
use crate::{
    files::{self, Output, samples::SampleFile},
    options::{Force, Json, Machine},
    plot,
    progress::Bar,
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab eval sha3.safetensors --seed 7
  ndlab eval sha3.safetensors --pairs 16 --samples 1e5 --plot scores.svg
  ndlab eval sha3.safetensors --rounds 24
  ndlab eval sha3.safetensors --data samples.npz";

/// The default is this many of the model's own samples, however they are grouped.
const DEFAULT_INPUTS: u64 = 1_000_000;
const MIN_DEFAULT_SAMPLES: u64 = 200;

/// Measure a model's accuracy on fresh samples
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    model: PathBuf,
    /// Test samples (1e6 unless given, and fewer with --pairs)
    #[arg(long, value_name = "N")]
    samples: Option<Count>,
    /// Add up the log-odds of this many pairs: a multiple of the model's, up to 2^20
    #[arg(long, value_name = "M")]
    pairs: Option<Count>,
    /// Test at other rounds than the model's
    #[arg(long, short, value_name = "R")]
    rounds: Option<u32>,
    /// Test with another input difference
    #[arg(long)]
    diff: Option<String>,
    /// Test with another key difference
    #[arg(long, value_name = "DIFF")]
    key_diff: Option<String>,
    /// Test with another initialisation
    #[arg(long, value_name = "R")]
    init_rounds: Option<u32>,
    /// Decides the samples
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Test on the labelled samples of an .npz or CSV file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["samples", "pairs", "rounds", "diff", "key_diff", "init_rounds", "seed"])]
    data: Option<PathBuf>,
    /// Draw the learning curve, the scores and the ROC curve
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    force: Force,
}

/// The counts, and the first scores for a plot.
#[derive(Default)]
struct Measurement {
    tally: Tally,
    first: Scored,
}

impl Measurement {
    fn add(&mut self, scored: &Scored) -> String {
        self.tally.add(&scored.log_odds, &scored.labels);
        self.first.keep(scored, plot::SAMPLES);
        if self.tally.samples() == 0 {
            "scoring".into()
        } else {
            format!("accuracy {:.2}%", 100.0 * self.tally.accuracy())
        }
    }

    async fn of_stream(
        &mut self,
        distinguisher: &Distinguisher,
        experiment: &Experiment,
        seed: u64,
        samples: u64,
    ) -> Result<Figures> {
        let mut scorer =
            Scorer::new(distinguisher, Generator::new(experiment, seed, Stream::Test), 0..samples)?;
        let (bar, total) = (Bar::new(), scorer.pairs_left() as f64);
        while let Some(scored) = scorer.next().await? {
            bar.show_steady(1.0 - scorer.pairs_left() as f64 / total, &self.add(&scored));
        }
        Ok(self.tally.figures(experiment))
    }

    async fn of_file(
        &mut self,
        distinguisher: &Distinguisher,
        experiment: &mut Experiment,
        path: &Path,
    ) -> Result<Figures> {
        let mut file = SampleFile::open(path)?;
        let reader = file.reader(experiment.spec(), true)?;
        *experiment = experiment.with(|settings| settings.pairs = Some(Count(reader.shape()[1])))?;
        let evidence = Evidence::new(distinguisher, experiment.pairs())?.for_accuracy();
        let (mut scorer, bar) = (FileScorer::new(reader, evidence), Bar::new());
        while let Some(scored) = scorer.next().await? {
            bar.show_steady(scorer.fraction(), &self.add(&scored));
        }
        Ok(self.tally.figures_of_given_data(experiment))
    }
}

pub async fn run(args: Args) -> Result<()> {
    let model = files::read_model(&args.model)?;
    let mut experiment = model.card.experiment.with(|settings| {
        settings.pairs = args.pairs.or(settings.pairs);
        settings.rounds = args.rounds.map(Into::into).or(settings.rounds);
        settings.diff = args.diff.or(settings.diff.take());
        settings.key_diff = args.key_diff.or(settings.key_diff.take());
        settings.init_rounds = args.init_rounds.or(settings.init_rounds);
    })?;
    let plot_output = Output::check_optional(args.plot.as_deref(), &["svg"], args.force)?;
    let device = args.machine.open().await?;
    let distinguisher = model.distinguisher(&device);

    let mut measurement = Measurement::default();
    let figures = if let Some(path) = &args.data {
        if model
            .card
            .lineage()
            .earlier
            .iter()
            .any(|stage| stage.data.as_deref().map(OsStr::new) == path.file_name())
        {
            terminal::note(
                "warning: the model was trained on a file of this name, and its training samples are no test",
            );
        }
        measurement.of_file(&distinguisher, &mut experiment, path).await?
    } else {
        let default = DEFAULT_INPUTS * model.card.experiment.pairs() as u64 / experiment.pairs() as u64;
        let samples = args.samples.map_or(default.max(MIN_DEFAULT_SAMPLES), |count| count.0);
        measurement.of_stream(&distinguisher, &experiment, args.seed, samples).await?
    };
    if let Some(output) = plot_output {
        output.write(
            plot::svg(&experiment, &figures, &model.card.training.history, &measurement.first)?.as_bytes(),
        )?;
    }

    let mut object = json!(figures);
    object["experiment"] = json!(experiment);
    object["seed"] = json!(args.data.is_none().then_some(args.seed));
    object["device"] = json!(device.api());
    let source =
        args.data.map_or(format!("{experiment}, seed {}", args.seed), |path| path.display().to_string());
    let text = terminal::fields([
        ("samples", source),
        ("device", device.to_string()),
        ("test", figures.to_string()),
    ]);
    terminal::result(args.json, &object, text)
}
