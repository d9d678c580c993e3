mod ledger;
mod page;
mod tasks;

use std::{path::PathBuf, time::Instant};

use anyhow::{Result, ensure};
use ledger::{Entry, Ledger};
use ndlab_core::{
    device::Device,
    distinguisher::networks::BASELINE,
    evaluation::{Figures, Scorer, Tally},
    experiment::Experiment,
    model_file::Model,
    notation::{Count, Seconds},
    plan::Settings,
    samples::{Generator, Stream},
    training::TrainingSettings,
};
use serde_json::json;
use tasks::Task;
use wildmatch::WildMatch;

use crate::{
    files::{self, Output},
    options::{Force, Json, Machine},
    session::Session,
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab results -o results.md
  ndlab results 'ascon-*' --time 1m -o results.md
  ndlab results '*-rk' --time 5m --models models -o results.md

A task is named like sha3-256-3r, simon32-64-11r-rk or ascon-p-5r-beyond. The measurements are kept
beside the page, as .jsonl, and a task that has had as much time before is not run again.";

/// The time for a single-pair model beside one of many pairs, which it needs far less of, and for
/// each test on more pairs, as shares of `--time`.
const SINGLE_SHARE: f64 = 0.1;
const SUM_SHARE: f64 = 0.05;
const MAX_TEST: u64 = 1_000_000;

/// Run the published tasks with our own best network and view, and write the results as a page
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The tasks to run, with * and ? (none unless given)
    patterns: Vec<String>,
    /// The page to write
    #[arg(short, long, value_name = "PAGE.md")]
    output: PathBuf,
    /// Time for each model
    #[arg(long, value_name = "T", default_value = "3m")]
    time: Seconds,
    /// Keep the models in this folder
    #[arg(long, value_name = "FOLDER")]
    models: Option<PathBuf>,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    force: Force,
}

/// One model to train, and the numbers of pairs to test it on.
struct Errand {
    name: String,
    lesson: Experiment,
    seconds: f64,
    pairs: Vec<usize>,
}

pub async fn run(args: Args) -> Result<()> {
    files::extension(&args.output, &["md"])?;
    // A page that the ledger can give again is not lost by replacing it.
    let is_ours = std::fs::read_to_string(&args.output).is_ok_and(|text| text.starts_with(page::TITLE));
    let output = Output::check(&args.output, Force { force: args.force.force || is_ours })?;
    let (tasks, mut ledger) = (tasks::all()?, Ledger::open(&args.output.with_extension("jsonl"))?);
    let errands = errands(&args, &tasks, &ledger)?;
    let model_path = |errand: &Errand| {
        args.models.as_ref().map(|folder| folder.join(format!("{}.safetensors", errand.name)))
    };
    let kept: Vec<_> = errands
        .iter()
        .map(|errand| Output::check_optional(model_path(errand).as_deref(), &["safetensors"], args.force))
        .collect::<Result<_>>()?;

    let device = args.machine.open().await?;
    for (index, (errand, kept)) in errands.iter().zip(kept).enumerate() {
        terminal::note(format!(
            "[{}/{}] {}, {}",
            index + 1,
            errands.len(),
            errand.lesson,
            terminal::duration(errand.seconds)
        ));
        let training = TrainingSettings { time: Some(Seconds(errand.seconds)), ..Default::default() };
        let job = Settings { experiment: errand.lesson.settings(), training, ..Default::default() }.job()?;
        let model = Session::new(&device, None).train(&job).await?.model;
        kept.map(|kept| kept.write(&model.to_bytes())).transpose()?;
        for pairs in &errand.pairs {
            let test = test(&model, *pairs, SUM_SHARE * args.time.0, &device).await?;
            let is_table = model.architecture().is_table_alone(model.weights());
            let network = if is_table { BASELINE.into() } else { model.card.network.name.clone() };
            ledger.add(Entry {
                trained: errand.lesson.clone(),
                network,
                seconds: errand.seconds,
                device: device.in_use().to_string(),
                test,
            })?;
        }
    }
    output.write(page::render(&tasks, &ledger)?.as_bytes())?;

    let row = |task: &Task| {
        let ours = page::ours(task, &ledger).map(|entry| &entry.test);
        json!({ "name": task.name(), "experiment": task.experiment, "published": task.published.map(|(_, theirs)| theirs.accuracy), "test": ours, "outcome": page::outcome(task, &ledger).map(|outcome| outcome.name()) })
    };
    let object =
        json!({ "page": args.output.to_string_lossy(), "rows": tasks.iter().map(row).collect::<Vec<_>>() });
    terminal::result(args.json, &object, terminal::fields([("saved", terminal::path(&args.output))]))
}

fn errands(args: &Args, tasks: &[Task], ledger: &Ledger) -> Result<Vec<Errand>> {
    let mut errands: Vec<Errand> = Vec::new();
    for pattern in &args.patterns {
        let matching: Vec<_> =
            tasks.iter().filter(|task| WildMatch::new(pattern).matches(&task.name())).collect();
        ensure!(!matching.is_empty(), "no task matches {pattern:?}: they are named like sha3-256-3r");
        for task in matching {
            let (lesson, pairs, time) = (task.lesson()?, task.experiment.pairs(), args.time.0);
            let single =
                (lesson.pairs() > 1).then_some((task.single()?, (time * SINGLE_SHARE * 10.0).ceil() / 10.0));
            for (lesson, seconds) in [(lesson, time)].into_iter().chain(single) {
                if ledger.find(&lesson, pairs).is_some_and(|entry| entry.seconds >= seconds)
                    && !args.force.force
                {
                    continue;
                }
                match errands.iter_mut().find(|errand| errand.lesson == lesson) {
                    Some(errand) => errand.pairs.extend((!errand.pairs.contains(&pairs)).then_some(pairs)),
                    None => {
                        let diff = lesson.diff().brief().replace(|c: char| !c.is_alphanumeric(), "-");
                        let name = format!("{}_{diff}_{}p", task.name(), lesson.pairs());
                        errands.push(Errand { name, lesson, seconds, pairs: vec![pairs] });
                    }
                }
            }
        }
    }
    Ok(errands)
}

/// The model's own test, or one on more `pairs` that takes at most so many `seconds`.
async fn test(model: &Model, pairs: usize, seconds: f64, device: &Device) -> Result<Figures> {
    if pairs == model.card.experiment.pairs() {
        return Ok(model.card.test.clone());
    }
    let experiment = model.card.experiment.with(|settings| settings.pairs = Some(Count(pairs as u64)))?;
    let (distinguisher, began, mut tally) = (model.distinguisher(device), Instant::now(), Tally::default());
    let mut scorer = Scorer::new(&distinguisher, Generator::new(&experiment, 0, Stream::Test), 0..MAX_TEST)?;
    while (tally.samples() == 0 || began.elapsed().as_secs_f64() < seconds)
        && let Some(scored) = scorer.next().await?
    {
        tally.add(&scored.log_odds, &scored.labels);
    }
    Ok(tally.figures(&experiment))
}
