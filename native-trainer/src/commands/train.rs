use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ndlab_core::{
    model_file::{Card, Model},
    notation::grouped,
    plan::{Plan, Settings, presets},
    training::Job,
};
use serde_json::{Value, json};

use super::CheckFailed;
use crate::{
    STARTED,
    files::{self, Output},
    options::{Force, Json, Machine},
    plot,
    session::{Session, Trained},
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab train sha3-256 --rounds 3 --time 60s -o sha3.safetensors
  ndlab train simon32-64 --rounds 11 --key-diff 0,0,0,0x40 --pairs 8 --time 10m
  ndlab train speck32-64 --rounds 5..8 --time 20m -o speck.safetensors
  ndlab train --from speck.safetensors --samples 1e7 --lr 1e-4 -o longer.safetensors
  ndlab train --preset cbam-sha3-256-3r --attention none --plot curve.svg
  ndlab train --config experiment.toml";

/// Train a distinguisher, test it on fresh samples, and save it as one file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// The model file (named after the experiment unless given)
    #[arg(short, long, value_name = "MODEL.safetensors")]
    output: Option<PathBuf>,
    /// Draw the learning curve, the scores and the ROC curve
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    force: Force,
}

/// What to train: a preset or a file, under the flags.
#[derive(clap::Args)]
pub struct PlanArgs {
    /// Take the settings of a published cell (see `ndlab list presets`); flags override them
    #[arg(long, value_name = "NAME", conflicts_with = "config")]
    preset: Option<String>,
    /// Take the settings from an experiment file; flags override them
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    #[command(flatten)]
    pub flags: Settings,
}

impl PlanArgs {
    /// The plan, and the model that it starts from.
    pub fn load(&self) -> Result<(Plan, Option<Model>)> {
        let plan = match (&self.preset, &self.config) {
            (Some(name), _) => presets::find(name)?.plan.under(&self.flags),
            (_, Some(path)) => files::read_plan(path)?.under(&self.flags),
            _ => Plan::default().under(&self.flags),
        };
        let start = plan.settings.training.from.as_ref().map(|path| files::read_model(Path::new(path)));
        Ok((plan, start.transpose()?))
    }
}

pub async fn run(args: Args) -> Result<()> {
    let (plan, start) = args.plan.load()?;
    let jobs = plan.jobs(start.as_ref())?;
    let path = args.output.unwrap_or_else(|| default_name(args.plan.preset, &plan, &jobs[jobs.len() - 1]));
    let output = Output::check(&path, args.force)?;
    let plot_output = Output::check_optional(args.plot.as_deref(), &["svg"], args.force)?;
    let swept = jobs.iter().filter(|_| plan.is_sweep());
    let round_outputs: Vec<_> =
        swept.map(|job| Output::check(&round_name(&path, job), args.force)).collect::<Result<_>>()?;

    let device = args.machine.open().await?;
    let mut session = Session { device: &device, origin: *STARTED, model: start, verbose: true };
    let mut rounds = Vec::new();
    let Trained { model, scores } = if plan.is_sweep() {
        sweep(&mut session, jobs.iter().zip(&round_outputs), &mut rounds).await?
    } else {
        session.train_stages(&jobs).await?
    };
    output.write(&model.to_bytes())?;
    let card = &model.card;
    if let Some(plot_output) = plot_output {
        plot_output
            .write(plot::svg(&card.experiment, &card.test, &card.training.history, &scores)?.as_bytes())?;
    }

    let (mut object, mut text) = (summary(card, &path), describe(card, &path));
    object["seconds"] = STARTED.elapsed().as_secs_f64().into();
    if plan.is_sweep() {
        object["rounds"] =
            rounds.iter().zip(&round_outputs).map(|(card, output)| summary(card, output.path())).collect();
        text = format!("{}\n\n{text}", describe_sweep(&rounds, &round_outputs));
    }
    terminal::result(args.json, &object, text)?;

    // A run can stop on validation and still test a little lower, which is chance, not failure.
    match card.training.budget.and_then(|budget| budget.until) {
        Some(until) if card.test.interval[1] < until => {
            bail!(CheckFailed(format!("the model is saved, but it did not reach {:.2}%", 100.0 * until)))
        }
        _ => Ok(()),
    }
}

/// Trains and saves round after round until one fails, and returns the last that beat chance.
async fn sweep<'a>(
    session: &mut Session<'_>,
    rounds: impl Iterator<Item = (&'a Job, &'a Output)>,
    cards: &mut Vec<Card>,
) -> Result<Trained> {
    let mut deepest = None;
    for (job, output) in rounds {
        let trained = session.train(job).await?;
        output.write(&trained.model.to_bytes())?;
        let card = &trained.model.card;
        cards.push(card.clone());
        if !card.training.validation.is_some_and(|validation| validation.beats_chance()) {
            terminal::note(format!(
                "Validation is no better than chance at {} rounds, so the sweep stops.",
                card.experiment.reduction().rounds
            ));
            return Ok(deepest.unwrap_or(trained));
        }
        deepest = Some(trained);
    }
    Ok(deepest.expect("a sweep has a round"))
}

fn default_name(preset: Option<String>, plan: &Plan, last: &Job) -> PathBuf {
    let experiment = last.architecture().experiment();
    let (target, rounds) = (experiment.spec().name, experiment.reduction().rounds);
    let stem = preset.unwrap_or(if plan.is_sweep() { target.into() } else { format!("{target}-{rounds}r") });
    PathBuf::from(stem + ".safetensors")
}

/// `speck.safetensors` becomes `speck-6r.safetensors`.
fn round_name(path: &Path, job: &Job) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{}r.safetensors", job.architecture().experiment().reduction().rounds));
    path.with_file_name(name)
}

/// A new model as JSON.
pub fn summary(card: &Card, path: &Path) -> Value {
    json!({
        "model": path.to_string_lossy(),
        "experiment": card.experiment,
        "network": card.network,
        "test": card.test,
    "baseline": card.training.baseline,
        "train_samples": card.training.samples,
        "samples_per_second": card.training.samples_per_second,
        "seconds": card.training.seconds,
        "device": card.training.device,
    })
}

/// The model's test, and beside it the table's.
pub fn test_fields(card: &Card) -> impl Iterator<Item = (&'static str, String)> {
    let table = card.training.baseline.as_ref().map(|table| {
        let comparison = if *table == card.test {
            "the model is these counts alone, with its network switched off".into()
        } else if card.test.interval[0] <= table.interval[1] && table.interval[0] <= card.test.interval[1] {
            "the intervals overlap, so the network is not shown to add anything".into()
        } else {
            format!("the network differs by {:+.2} points", 100.0 * (card.test.accuracy - table.accuracy))
        };
        ("table", format!("{}\n{comparison}", table.to_string().lines().next().unwrap_or_default()))
    });
    [("test", card.test.to_string())].into_iter().chain(table)
}

fn describe(card: &Card, path: &Path) -> String {
    let (samples, speed) = (grouped(card.training.samples), grouped(card.training.samples_per_second as u64));
    let time = terminal::duration(card.training.seconds);
    terminal::fields(test_fields(card).chain([
        (
            "trained",
            format!("{samples} samples at {speed} a second, {time} in all, on {}", card.training.device),
        ),
        ("saved", path.display().to_string()),
    ]))
}

fn describe_sweep(cards: &[Card], outputs: &[Output]) -> String {
    terminal::table(cards.iter().zip(outputs).map(|(card, output)| {
        let accuracy = card.test.to_string().lines().next().unwrap_or_default().to_owned();
        [
            format!("{} rounds", card.experiment.reduction().rounds),
            accuracy,
            output.path().display().to_string(),
        ]
    }))
}
