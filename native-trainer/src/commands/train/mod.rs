mod report;
mod request;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ndlab_core::{
    model_file::{Card, EarlyEnd},
    notation::shell_word,
    plan::Plan,
    training::Job,
};
pub use report::{summary, test_fields};
pub use request::PlanArgs;
use request::{DataArgs, Request};

use super::CheckFailed;
use crate::{
    STARTED,
    files::{
        self, Output,
        resume::{self, Keeper, Saved},
    },
    interrupt,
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
  ndlab train --config experiment.toml
  ndlab train --data samples.csv --word-bits 16 -o mine.safetensors
  ndlab train --resume -o sha3.safetensors";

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
    /// Go on with the run that was stopped or killed: repeat its command, or give only -o
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    force: Force,
}

impl Args {
    /// What to train, where its model goes, and the saved run to go on with.
    fn request(&mut self) -> Result<(Request, PathBuf, Option<Saved>)> {
        let plan = self.plan.plan()?;
        if let (true, Some(path)) =
            (self.resume && plan == Plan::default() && self.data.data.is_none(), &self.output)
        {
            let saved = resume::read(path)?
                .with_context(|| format!("there is no {} to go on from", resume::path_for(path).display()))?;
            self.plot = self.plot.take().or(saved.run.plot.clone());
            return Ok((Request::of_saved(&saved)?, path.clone(), Some(saved)));
        }
        let request = Request::new(plan, self.data.clone())?;
        let path = self.output.clone().unwrap_or_else(|| default_name(self.plan.preset.clone(), &request));
        let saved = if self.resume { resume::read(&path)? } else { None };
        saved.as_ref().map(|saved| request.check_is(saved)).transpose()?;
        ensure!(
            self.resume || self.force.force || !resume::path_for(&path).exists(),
            "{} holds an unfinished run: --resume goes on with it, and --force starts again",
            resume::path_for(&path).display()
        );
        Ok((request, path, saved))
    }
}

pub async fn run(mut args: Args) -> Result<()> {
    let (request, path, saved) = args.request()?;
    let Request { plan, jobs, .. } = &request;
    if let Some(saved) = &saved {
        args.machine.default_to_threads(saved.run.threads);
    }
    // A saved run wrote the files that are there, or was allowed to replace them.
    let force = Force { force: args.force.force || saved.is_some() };
    let output = Output::check(&path, force)?;
    let [drawn, asked] = [saved.as_ref().and_then(|saved| saved.run.plot.as_ref()), args.plot.as_ref()]
        .map(|plot| plot.and_then(|plot| plot.canonicalize().ok()));
    let plot_force = if drawn == asked { force } else { args.force };
    let plot_output = Output::check_optional(args.plot.as_deref(), &["svg"], plot_force)?;
    let swept = jobs.iter().filter(|_| plan.is_sweep());
    let round_outputs: Vec<_> =
        swept.map(|job| Output::check(&round_name(&path, job), force)).collect::<Result<_>>()?;

    let device = args.machine.open().await?;
    let mut keeper = Keeper::new(&path, request.record(args.plot.clone(), &device))?;
    let mut session = Session::new(&device, request.start.clone());
    (session.origin, session.verbose, session.keeper) = (*STARTED, true, Some(&mut keeper));
    match saved {
        Some(saved) => session.resume(saved),
        None if args.resume => {
            terminal::note("Nothing has been saved of this run, so it starts from the beginning.")
        }
        None => {}
    }
    interrupt::listen()?;
    let mut rounds = Vec::new();
    let Trained { model, scores } = if plan.is_sweep() {
        sweep(&mut session, jobs, &round_outputs, &mut rounds).await?
    } else {
        session.train_stages(jobs).await?
    };

    let (card, is_unfinished) = (&model.card, session.is_unfinished(jobs));
    let again =
        keeper.exists().then(|| format!("ndlab train --resume -o {}", shell_word(&path.to_string_lossy())));
    output.write(&model.to_bytes()).map_err(|error| match &again {
        Some(again) => anyhow::anyhow!("{error:#}; once that is mended, `{again}` finishes the run"),
        None => error,
    })?;
    match again {
        Some(again) if is_unfinished => terminal::note(format!("The run stopped early. To go on: {again}")),
        _ => keeper.discard()?,
    }
    if let Some(plot_output) = plot_output {
        plot_output
            .write(plot::svg(&card.experiment, &card.test, &card.training.history, &scores)?.as_bytes())?;
    }

    let (mut object, mut text) = (summary(card, &path), report::describe(card, &path));
    object["seconds"] = STARTED.elapsed().as_secs_f64().into();
    if plan.is_sweep() {
        object["rounds"] =
            rounds.iter().zip(&round_outputs).map(|(card, output)| summary(card, output.path())).collect();
        text = format!("{}\n\n{text}", report::describe_sweep(&rounds, &round_outputs));
    }
    terminal::result(args.json, &object, text)?;
    check_outcome(rounds.last().unwrap_or(card))
}

fn check_outcome(card: &Card) -> Result<()> {
    if card.training.early_end == Some(EarlyEnd::Diverged) {
        bail!(CheckFailed(
            "the loss stopped being a number, so the last good checkpoint is saved: go on --from it with a \
             lower --lr, or with --precision full"
                .into()
        ));
    }
    // A run can stop on validation and still test a little lower, which is chance, not failure.
    match card.training.budget.and_then(|budget| budget.until) {
        Some(until) if card.test.interval[1] < until => {
            bail!(CheckFailed(format!("the model is saved, but it did not reach {:.2}%", 100.0 * until)))
        }
        _ => Ok(()),
    }
}

/// Trains and saves round after round until one fails, and returns the last that beat chance.
async fn sweep(
    session: &mut Session<'_>,
    jobs: &[Job],
    outputs: &[Output],
    cards: &mut Vec<Card>,
) -> Result<Trained> {
    let mut deepest = None;
    for output in &outputs[..session.stage] {
        let model = files::read_model(output.path())?;
        cards.push(model.card.clone());
        deepest = Some(Trained { model, scores: Default::default() });
    }
    for (job, output) in jobs.iter().zip(outputs).skip(session.stage) {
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
        if session.must_stop() {
            break;
        }
    }
    Ok(deepest.expect("a sweep has a round"))
}

fn default_name(preset: Option<String>, Request { plan, jobs, .. }: &Request) -> PathBuf {
    let last = &jobs[jobs.len() - 1];
    if let Some(data) = last.data() {
        return Path::new(data.name()).with_extension("safetensors");
    }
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
