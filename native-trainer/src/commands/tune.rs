use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use ndlab_core::{
    Error,
    device::Device,
    model_file::Model,
    notation::Span,
    plan::{Plan, Settings},
    training::{Control, Host, Job, Progress, Run},
};
use optimizer::{
    TrialState,
    prelude::{
        AttrValue, CategoricalParam, CompletedTrial, Direction, FloatParam, JournalStorage, MedianPruner,
        Parameter, Study, TpeSampler, Trial,
    },
};
use serde_json::{Value, json};

use super::train::PlanArgs;
use crate::{
    files::{self, Output},
    options::{Force, Json, Machine},
    progress::Watcher,
    session::Session,
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab tune sha3-256 --rounds 3 --trials 30 --time 20s -o best.toml
  ndlab tune ascon-p --rounds 3 --kernel 5 --samples 1e5 -o best.toml
  ndlab train --config best.toml --time 10m

--time or --samples is each trial's budget. Giving --l2, --lr or --kernel takes it out of the search.
Run the same command again to go on after a stop, or with more --trials.";

/// Trials drawn at random before TPE takes over, and finished before any is stopped early.
const RANDOM_TRIALS: usize = 5;
/// A trial reports at each twentieth of its budget, and can be stopped from the eighth on.
const REPORTS: f64 = 20.0;
const SAFE_REPORTS: u64 = 8;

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

/// The ranges of "Improved Differential Neural Distinguishers for SHA-3-256 and Ascon-Hash256".
struct Space {
    l2: FloatParam,
    low: FloatParam,
    high: FloatParam,
    kernel: CategoricalParam<usize>,
}

impl Space {
    fn new() -> Self {
        let range = |name, low, high| FloatParam::new(low, high).log_scale().name(name);
        Self {
            l2: range("l2", 1e-6, 1e-3),
            low: range("lr-low", 1e-5, 5e-4),
            high: range("lr-high", 1e-3, 5e-3),
            kernel: CategoricalParam::new(vec![1, 3, 5, 7]).name("kernel"),
        }
    }

    /// A trial's values for what the flags leave open.
    fn suggest(&self, trial: &mut Trial, flags: &Settings, has_kernel: bool) -> Result<Settings> {
        let mut draw =
            |param: &FloatParam| anyhow::Ok(format!("{:.2e}", param.suggest(trial)?).parse::<f64>()?);
        let mut settings = Settings::default();
        if flags.training.l2.is_none() {
            settings.training.l2 = Some(draw(&self.l2)?);
        }
        if flags.training.lr.is_none() {
            settings.training.lr = Some(Span { low: draw(&self.low)?, high: draw(&self.high)? });
        }
        if flags.network.kernel.is_none() && has_kernel {
            settings.network.kernel = Some(self.kernel.suggest(trial)?);
        }
        Ok(settings)
    }
}

/// Reports a run's validation accuracy to its trial, and stops it if it is behind the median.
struct Referee<'a> {
    watcher: Watcher,
    trial: &'a mut Trial,
    checkpoints: usize,
    pruned: bool,
}

impl Host for Referee<'_> {
    fn seconds(&self) -> f64 {
        self.watcher.seconds()
    }

    async fn after_step(&mut self, progress: Progress<'_>) -> Control {
        if let Some(checkpoint) = progress.history.get(self.checkpoints) {
            self.checkpoints += 1;
            self.trial.report((progress.fraction * REPORTS) as u64, checkpoint.validation_accuracy);
            self.pruned |= progress.fraction < 1.0 && self.trial.should_prune();
        }
        self.watcher.after_step(progress).await;
        if self.pruned { Control::Stop } else { Control::Continue }
    }
}

struct Search<'a> {
    study: Study<f64>,
    space: Space,
    plan: Plan,
    flags: &'a Settings,
    start: Option<Model>,
    /// All that the trials have in common, which a journal must match.
    task: String,
}

impl Search<'_> {
    fn job(&self, plan: &Plan) -> Result<Job> {
        Ok(plan.jobs(self.start.as_ref())?.remove(0))
    }

    async fn run_trial(&self, device: &Device) -> Result<()> {
        let mut trial = self.study.ask();
        let has_kernel =
            self.start.is_none() && self.job(&self.plan)?.architecture().config().kernel.is_some();
        let plan = self.plan.under(&self.space.suggest(&mut trial, self.flags, has_kernel)?);
        let job = self.job(&plan)?;
        let mut run = Run::new(&job, self.start.as_ref(), device)?;
        // Every trial is judged on the samples that the first was.
        *run.validation_samples() =
            self.study.trials().first().and_then(|first| text(first, "validation_samples").parse().ok());

        let mut watcher = Watcher::new(&job, Instant::now());
        watcher.logs = false;
        let mut referee = Referee { watcher, trial: &mut trial, checkpoints: 0, pruned: false };
        let accuracy = match run.fit(&mut referee).await {
            Err(Error::Overflow) => 0.5,
            fitted => fitted?.validation_accuracy,
        };
        let pruned = referee.pruned;
        drop(referee);

        trial.set_user_attr("task", self.task.clone());
        trial.set_user_attr("config", plan.to_toml());
        trial.set_user_attr(
            "validation_samples",
            run.validation_samples().map(|samples| samples.to_string()).unwrap_or_default(),
        );
        let outcome = format!("{:.2}%{}", 100.0 * accuracy, if pruned { ", stopped early" } else { "" });
        terminal::note(format!(
            "trial {:>3}  {}: validation {outcome}",
            self.study.trials().len() + 1,
            searched(&job)
        ));
        if pruned {
            self.study.prune_trial(trial)
        } else {
            self.study.complete_trial(trial, accuracy)
        }
        Ok(())
    }

    fn summary(&self, trial: &CompletedTrial) -> Result<Value> {
        let job = self.job(&Plan::from_toml(text(trial, "config"))?)?;
        let complete = trial.state == TrialState::Complete;
        Ok(json!({
            "l2": job.recipe().l2,
            "lr": [job.recipe().lr.low, job.recipe().lr.high],
            "kernel": job.architecture().config().kernel,
            "pruned": !complete,
            "validation_accuracy": complete.then_some(trial.value),
        }))
    }
}

fn text<'a>(trial: &'a CompletedTrial, key: &str) -> &'a str {
    if let Some(AttrValue::String(text)) = trial.user_attrs.get(key) { text } else { "" }
}

fn searched(job: &Job) -> String {
    let (recipe, kernel) = (job.recipe(), job.architecture().config().kernel);
    let kernel = kernel.map(|kernel| format!(", kernel {kernel}")).unwrap_or_default();
    format!("L2 {:.2e}, rate {:.2e}..{:.2e}{kernel}", recipe.l2, recipe.lr.low, recipe.lr.high)
}

fn open_study(journal: &Path, seed: u64, task: &str) -> Result<Study<f64>> {
    // The journal's library passes over a failed write, so the place is checked here.
    Output::check(journal, Force { force: true })?;
    let storage = JournalStorage::open(journal).with_context(|| {
        format!("{} is not a whole journal: remove it, or its last line", journal.display())
    })?;
    let sampler = TpeSampler::builder().seed(seed).n_startup_trials(RANDOM_TRIALS).build()?;
    let pruner =
        MedianPruner::new(Direction::Maximize).n_warmup_steps(SAFE_REPORTS).n_min_trials(RANDOM_TRIALS - 2);
    let study = Study::builder().maximize().sampler(sampler).pruner(pruner).storage(storage).build();
    let matches = study.trials().iter().all(|trial| text(trial, "task") == task);
    ensure!(
        matches,
        "{} records a search with other settings: repeat those, or name another --journal",
        journal.display()
    );
    Ok(study)
}

pub async fn run(args: Args) -> Result<()> {
    let (mut plan, start) = args.plan.load()?;
    let jobs = plan.jobs(start.as_ref())?;
    ensure!(jobs.len() == 1 && plan.stages.is_empty(), "tune takes one stage at one number of rounds");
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
                journal.display()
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
    let mut session =
        Session { device: &device, origin: Instant::now(), model: search.start.clone(), verbose: false };
    let test = session.train(&job).await?.model.card.test;

    let trials: Vec<_> =
        search.study.trials().iter().map(|trial| search.summary(trial)).collect::<Result<_>>()?;
    let saved = args.output.display().to_string();
    let object = json!({ "best": search.summary(&best)?, "test": test, "trials": trials, "output": saved, "journal": journal.to_string_lossy(), "device": device.name() });
    let chosen = format!("{}, chosen on a validation accuracy of {:.2}%", searched(&job), 100.0 * best.value);
    terminal::result(
        args.json,
        &object,
        terminal::fields([("best", chosen), ("test", test.to_string()), ("saved", saved)]),
    )
}
