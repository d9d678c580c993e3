mod referee;
mod search;
mod space;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ndlab_core::plan::Plan;
use search::{Search, open_study, searched, text};
use serde_json::json;
use space::Space;

use super::train::PlanArgs;
use crate::{
    files::{self, Output},
    memory,
    options::{Force, Json, Machine},
    session::Session,
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab tune sha3-256 --rounds 3 --net cbam-resnet --trials 30 --time 20s -o best.toml
  ndlab tune ascon-p --rounds 3 --kernel 5 --samples 1e5 -o best.toml
  ndlab train --config best.toml --time 10m

--time or --samples is each trial's budget. Giving --l2, --lr or --kernel takes it out of the search.
Run the same command again to go on after a stop, or with more --trials.";

/// Search for the L2 penalty, the learning rates and the kernel size, by TPE
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Args {
    /// The experiment file to write, with the best settings
    #[arg(short, long, value_name = "BEST.toml")]
    output: PathBuf,
    /// Trials in all, those in the journal included
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    trials: u32,
    /// The record of the trials (beside the output, as .jsonl, unless given)
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    force: Force,
}

pub async fn run(args: Args) -> Result<()> {
    let (mut plan, start) = args.plan.load()?;
    let jobs = plan.jobs(start.as_ref())?;
    ensure!(jobs.len() == 1 && plan.stages.is_empty(), "tune takes one stage at one number of rounds");
    ensure!(jobs[0].architecture().learns(), "the table has nothing to tune: choose another --net");
    // The file that is written may lie in another folder.
    if let Some(from) = &mut plan.settings.training.from {
        *from = std::path::absolute(&from)?.display().to_string();
    }
    files::extension(&args.output, &["toml"])?;
    let journal = args.journal.unwrap_or(args.output.with_extension("jsonl"));
    let task = plan.to_toml();
    let study = open_study(&journal, jobs[0].seed(), &task)?;
    // A result that the journal can give again is not lost by replacing it.
    let existing = std::fs::read_to_string(&args.output).ok();
    let is_ours = study.trials().iter().any(|trial| existing.as_deref() == Some(text(trial, "config")));
    let output = Output::check(&args.output, Force { force: args.force.force || is_ours })?;

    let device = args.machine.open().await?;
    memory::check(&jobs, &device)?;
    let (done, architecture) = (study.trials().len(), jobs[0].architecture());
    terminal::note(terminal::fields([
        ("experiment", architecture.experiment().to_string()),
        (
            "search",
            format!(
                "{} trials of {}, {} each; {done} are in {}",
                args.trials,
                architecture.config().name,
                jobs[0].budget(),
                terminal::path(&journal)
            ),
        ),
        ("device", device.to_string()),
    ]));
    let search = Search { study, space: Space::new(), plan, flags: &args.plan.flags, start, task };
    for _ in done..args.trials as usize {
        search.run_trial(&device).await?;
    }

    let best = search.study.best_trial()?;
    let config = text(&best, "config");
    output.write(config.as_bytes())?;
    terminal::note("Training the best settings once more, for the test.");
    let job = search.job(&Plan::from_toml(config)?)?;
    let mut session = Session::new(&device, search.start.clone());
    let test = session.train(&job).await?.model.card.test;

    let trials: Vec<_> =
        search.study.trials().iter().map(|trial| search.summary(trial)).collect::<Result<_>>()?;
    let object = json!({ "best": search.summary(&best)?, "test": test, "trials": trials, "output": args.output.to_string_lossy(), "journal": journal.to_string_lossy(), "device": device.in_use().api() });
    let chosen = format!("{}, chosen on a validation accuracy of {:.2}%", searched(&job), 100.0 * best.value);
    terminal::result(
        args.json,
        &object,
        terminal::fields([
            ("best", chosen),
            ("test", test.to_string()),
            ("saved", terminal::path(&args.output)),
        ]),
    )
}
