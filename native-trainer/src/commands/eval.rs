use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ndlab_core::{
    device::Device,
    distinguisher::{Calibration, Distinguisher},
    evaluation::{Evidence, Figures, Scored, Scorer, Tally},
    experiment::Experiment,
    model_file::Model,
    notation::Count,
    samples::Generator,
    training,
};
use serde_json::json;

use super::predict::FileScorer;
use crate::{
    files::{
        self, Output,
        samples::{SampleFile, in_parts},
    },
    options::{Force, Hex, Json, Machine},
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
/// A new calibration takes a quarter as many samples as the test, but at least and at most so many.
const CALIBRATION_SAMPLES: [u64; 2] = [200, 1 << 16];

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
    #[command(flatten)]
    hex: Hex,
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
        generator: Generator,
        samples: u64,
    ) -> Result<Figures> {
        let experiment = &generator.experiment().clone();
        let mut scorer = Scorer::new(distinguisher, generator, 0..samples)?;
        let (bar, total) = (Bar::on(distinguisher.device()), scorer.pairs_left() as f64);
        while let Some(scored) = scorer.next().await? {
            bar.show_steady(1.0 - scorer.pairs_left() as f64 / total, &self.add(&scored));
        }
        Ok(self.tally.figures(experiment))
    }

    async fn of_file(
        &mut self,
        distinguisher: &Distinguisher,
        experiment: &mut Experiment,
        file: &mut SampleFile,
    ) -> Result<Figures> {
        let reader = file.reader(experiment.spec(), true)?;
        *experiment = experiment.with(|settings| settings.pairs = Some(Count(reader.shape()[1])))?;
        let evidence = Evidence::new(distinguisher, experiment.pairs())?.for_accuracy();
        let (mut scorer, bar) = (FileScorer::new(reader, evidence), Bar::on(distinguisher.device()));
        while let Some(scored) = scorer.next().await? {
            bar.show_steady(scorer.fraction(), &self.add(&scored));
        }
        Ok(self.tally.figures_of_given_data(experiment))
    }
}

/// Refuses a file that holds samples which `model` has learnt from.
async fn screen(model: &Model, file: &mut SampleFile, path: &Path, device: &Device) -> Result<()> {
    let (lineage, spec) = (model.card.lineage(), model.card.experiment.spec());
    if !lineage.has_seen_files() {
        return Ok(());
    }
    let name = path.file_name().map(|name| name.to_string_lossy());
    ensure!(
        lineage
            .earlier
            .iter()
            .all(|stage| stage.sketch.is_some() || stage.data.as_deref() != name.as_deref()),
        "{}: the model has learnt from a file of this name, so these samples are no test of it",
        path.display()
    );
    let next = in_parts(file.reader(spec, true)?, spec.output_words, "looking for training samples");
    // A reader's own errors name the file.
    match training::screen(model, device, None, next).await {
        Err(error) if error.is::<ndlab_core::Error>() => Err(error).context(path.display().to_string()),
        screened => screened,
    }
}

/// The model's own calibration holds only for its own rounds and differences.
async fn calibration(
    model: &Model,
    experiment: &Experiment,
    seed: u64,
    tested: u64,
    device: &Device,
) -> Result<Calibration> {
    let own = &model.card.experiment;
    if experiment.with(|settings| settings.pairs = own.settings().pairs)? == *own {
        return Ok(model.card.calibration);
    }
    let (samples, bar) =
        ((tested / 4).clamp(CALIBRATION_SAMPLES[0], CALIBRATION_SAMPLES[1]), Bar::on(device));
    let progress = |fraction| bar.show_steady(fraction, "calibrating");
    Ok(training::recalibrate(model, experiment, (seed, samples), device, progress).await?)
}

pub async fn run(args: Args) -> Result<()> {
    let mut model = files::read_model(&args.model)?;
    let mut experiment = model.card.experiment.with(|settings| {
        settings.pairs = args.pairs.or(settings.pairs);
        settings.rounds = args.rounds.map(Into::into).or(settings.rounds);
        settings.diff = args.diff.or(settings.diff.take());
        settings.key_diff = args.key_diff.or(settings.key_diff.take());
        settings.init_rounds = args.init_rounds.or(settings.init_rounds);
    })?;
    args.plot.iter().try_for_each(|plot| files::check_apart(plot, args.data.iter().chain([&args.model])))?;
    let plot_output = Output::check_optional(args.plot.as_deref(), &["svg"], args.force)?;
    let device = args.machine.open().await?;

    let (mut measurement, own) = (Measurement::default(), model.card.calibration);
    let figures = if let Some(path) = &args.data {
        let mut file = SampleFile::open(path, args.hex.hex)?;
        screen(&model, &mut file, path, &device).await?;
        measurement.of_file(&model.distinguisher(&device), &mut experiment, &mut file).await?
    } else {
        let default = DEFAULT_INPUTS * model.card.experiment.pairs() as u64 / experiment.pairs() as u64;
        let samples = args.samples.map_or(default.max(MIN_DEFAULT_SAMPLES), |count| count.0);
        model.card.calibration = calibration(&model, &experiment, args.seed, samples, &device).await?;
        let generator = model.card.test_samples(&experiment, args.seed);
        measurement.of_stream(&model.distinguisher(&device), generator, samples).await?
    };
    if let Some(output) = plot_output {
        output.write(
            plot::svg(&experiment, &figures, &model.card.training.history, &measurement.first)?.as_bytes(),
        )?;
    }

    let mut object = json!(figures);
    object["experiment"] = json!(experiment);
    object["seed"] = json!(args.data.is_none().then_some(args.seed));
    object["device"] = json!(device.in_use().api());
    object["calibration"] = json!(model.card.calibration);
    let source = args.data.map_or(format!("{experiment}, seed {}", args.seed), |path| terminal::path(&path));
    let refitted = (model.card.calibration != own)
        .then(|| ("log-odds", "fitted again for this task, on validation samples".into()));
    let fields = [("samples", source), ("device", device.in_use().to_string())].into_iter().chain(refitted);
    terminal::result(args.json, &object, terminal::fields(fields.chain([("test", figures.to_string())])))
}
