mod earlier;
mod names;
mod report;
mod request;
mod sweep;

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result, bail, ensure};
use ndlab_core::{
    model_file::{Card, EarlyEnd},
    notation::path_word,
    plan::Plan,
};
pub use report::{summary, test_fields};
pub use request::PlanArgs;
use request::{DataArgs, Request};
use serde_json::json;

use super::CheckFailed;
use crate::{
    STARTED,
    files::{
        self, Draft,
        resume::{self, Keeper, Saved},
    },
    interrupt, memory,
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
    /// The model file (named after the experiment and the seed unless given)
    #[arg(short, long, value_name = "MODEL.safetensors")]
    output: Option<PathBuf>,
    /// Draw the learning curve, the scores and the ROC curve
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Go on with the run that was stopped or killed: repeat its command, or give only -o. A finished run is left as it is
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

/// What a command found, for the terminal.
struct Outcome<'a> {
    card: &'a Card,
    path: &'a Path,
    rounds: &'a [(Card, PathBuf)],
    /// The command that goes on with it, if it was interrupted.
    again: Option<&'a str>,
}

impl Args {
    /// The run that was saved beside the model at `path`, if this command is to go on with one.
    fn saved_run(&self, path: &Path) -> Result<Option<Saved>> {
        let file = resume::path_for(path);
        ensure!(
            self.resume || self.force.force || !file.exists(),
            "{} holds an unfinished run: --resume goes on with it, and --force starts again",
            file.display()
        );
        if self.resume { resume::read(path) } else { Ok(None) }
    }

    /// Checks that a model's `draft` may take its place. A run may always replace its own models.
    fn allow(&self, draft: Draft, request: &Request) -> Result<Draft> {
        let force = self.force.force || self.resume && earlier::own_model(draft.path(), request).is_some();
        draft.replacing(Force { force })
    }

    fn plot_draft(&self, model: &Path, saved: Option<&Saved>) -> Result<Option<Draft>> {
        let Some(path) = &self.plot else { return Ok(None) };
        files::extension(path, &["svg"])?;
        ensure!(path != model, "the model and the plot need names of their own");
        let drawn = saved.and_then(|saved| saved.run.plot.as_ref());
        let is_own = drawn.is_some_and(|drawn| same_file::is_same_file(drawn, path).unwrap_or(false));
        Draft::new(path)?.replacing(Force { force: self.force.force || is_own }).map(Some)
    }

    fn print(&self, Outcome { card, path, rounds, again }: Outcome) -> Result<()> {
        let (mut object, mut text) = (summary(card, path), report::describe(card, path, again));
        object["seconds"] = STARTED.elapsed().as_secs_f64().into();
        if again.is_some() {
            object["early_end"] = json!(EarlyEnd::Interrupted);
        }
        if !rounds.is_empty() {
            object["rounds"] = rounds.iter().map(|(card, path)| summary(card, path)).collect();
            text = format!("{}\n\n{text}", report::describe_sweep(rounds));
        }
        terminal::result(self.json, &object, text)?;
        if again.is_some() { Ok(()) } else { check_outcome(rounds.last().map_or(card, |(card, _)| card)) }
    }

    fn print_finished(&self, card: &Card, path: &Path, rounds: &[(Card, PathBuf)]) -> Result<()> {
        terminal::note("This run had already finished, so nothing is changed.");
        self.print(Outcome { card, path, rounds, again: None })
    }
}

pub async fn run(mut args: Args) -> Result<()> {
    let plan = args.plan.plan()?;
    let is_bare_resume = args.resume && plan == Plan::default() && args.data.data.is_none();
    let default = || names::default(args.plan.preset.as_deref(), &plan, &args.data);
    let path = args.output.clone().map_or_else(default, Ok)?;
    files::check_apart(&path, &args.data.data)?;
    // From here on, no other run can have this model or its saved state.
    let draft = Draft::new(&path)?;
    let saved = args.saved_run(&path)?;
    if let Some(Saved { run, .. }) = &saved {
        args.machine.default_to_threads(run.threads);
        args.force.force |= run.force;
        args.plot = args.plot.or(run.plot.clone().filter(|_| is_bare_resume));
    }
    args.machine.start_threads()?;

    let reading = Instant::now();
    let request = match &saved {
        Some(saved) if is_bare_resume => Request::of_saved(saved)?,
        None if is_bare_resume => {
            let finished = files::read_model(&path).ok().filter(|model| !model.card.is_interrupted());
            let missing = || format!("there is no {} to go on from", resume::path_for(&path).display());
            return args.print_finished(&finished.with_context(missing)?.card, &path, &[]);
        }
        _ => Request::new(plan, args.data.clone(), saved.as_ref())?,
    };
    // The budget is for the run, however long its samples took to read.
    let origin = *STARTED + reading.elapsed();
    train(&args, &request, draft, saved, origin).await
}

async fn train(
    args: &Args,
    request: &Request,
    draft: Draft,
    saved: Option<Saved>,
    origin: Instant,
) -> Result<()> {
    let (Request { plan, jobs, .. }, path) = (request, &draft.path().to_owned());
    let round_paths: Vec<_> =
        jobs.iter().filter(|_| plan.is_sweep()).map(|job| names::of_round(path, job)).collect();
    for output in round_paths.iter().chain(&args.plot).chain([&resume::path_for(path)]) {
        files::check_apart(output, &request.source.data)?;
    }
    let mut done = if args.resume { earlier::whole_rounds(&round_paths, request) } else { Vec::new() };
    if saved.is_some() {
        // The last round goes on from its saved state even if it is whole, for the sake of its plot.
        done.truncate(jobs.len() - 1);
    } else if args.resume
        && let Some(card) = earlier::finished(path, request, &done)
    {
        return args.print_finished(&card, path, &done);
    }
    let (draft, plot_draft) = (args.allow(draft, request)?, args.plot_draft(path, saved.as_ref())?);
    let round_drafts = round_paths.iter().map(|path| args.allow(Draft::new(path)?, request));
    let round_drafts: Vec<_> = round_drafts.collect::<Result<_>>()?;

    let opening = Instant::now();
    let device = args.machine.device().await?;
    memory::check(jobs, &device)?;
    let mut keeper = Keeper::new(path, request.record(args.plot.clone(), args.force, &device))?;
    if saved.is_none() {
        keeper.discard()?;
    }
    interrupt::let_training_stop();
    let mut session = Session::new(&device, request.start.clone());
    (session.origin, session.verbose, session.keeper) = (origin + opening.elapsed(), true, Some(&mut keeper));
    match saved {
        Some(saved) => session.resume(saved),
        None if args.resume && done.is_empty() => {
            terminal::note("Nothing has been saved of this run, so it starts from the beginning.")
        }
        None => {}
    }
    let (Trained { model, scores }, rounds, has_ended) = if plan.is_sweep() {
        let sweep = sweep::run(&mut session, jobs, round_drafts, done.len()).await?;
        (sweep.deepest, sweep.rounds, sweep.has_ended)
    } else {
        (session.train_stages(jobs).await?, Vec::new(), false)
    };

    let (card, is_unfinished) = (&model.card, !has_ended && session.is_unfinished(jobs));
    let again = format!("ndlab train --resume -o {}", terminal::plain(&path_word(&path.to_string_lossy())));
    if is_unfinished {
        keeper.save();
    }
    // The model goes last, so that a finished one always has its plot.
    let svg = || plot::svg(&card.experiment, &card.test, &card.training.history, &scores);
    let plotted = plot_draft.map(|draft| draft.write(svg()?.as_bytes())).transpose();
    draft.write(&model.to_bytes()).map_err(|error| {
        keeper.save();
        match keeper.exists() {
            true => anyhow::anyhow!("{error:#}; once that is mended, `{again}` finishes the run"),
            false => error,
        }
    })?;
    if !is_unfinished {
        keeper.discard()?;
    }
    plotted?;
    args.print(Outcome { card, path, rounds: &rounds, again: is_unfinished.then_some(&again) })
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
