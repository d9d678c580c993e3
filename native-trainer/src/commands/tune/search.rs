//! The trials, and their journal.

use std::{path::Path, time::Instant};

use anyhow::{Context, Result, ensure};
use ndlab_core::{
    Error,
    device::Device,
    model_file::Model,
    plan::{Plan, Settings},
    training::{Job, Run},
};
use optimizer::{
    TrialState,
    prelude::{AttrValue, CompletedTrial, JournalStorage, Study, TpeSampler},
};
use serde_json::{Value, json};

use super::{
    referee::{Referee, pruner},
    space::Space,
};
use crate::{files::Output, options::Force, progress::Watcher, terminal};

/// Trials drawn at random before TPE takes over.
const RANDOM_TRIALS: usize = 5;

pub struct Search<'a> {
    pub study: Study<f64>,
    pub space: Space,
    pub plan: Plan,
    pub flags: &'a Settings,
    pub start: Option<Model>,
    /// All that the trials have in common, which a journal must match.
    pub task: String,
}

impl Search<'_> {
    pub fn job(&self, plan: &Plan) -> Result<Job> {
        Ok(plan.jobs(self.start.as_ref())?.remove(0))
    }

    pub async fn run_trial(&self, device: &Device) -> Result<()> {
        let mut trial = self.study.ask();
        let has_kernel =
            self.start.is_none() && self.job(&self.plan)?.architecture().config().kernel.is_some();
        let plan = self.plan.under(&self.space.suggest(&mut trial, self.flags, has_kernel)?);
        let job = self.job(&plan)?.without_baseline();
        let mut run = Run::new(&job, self.start.as_ref(), device)?;
        // Every trial is judged on the samples that the first was.
        *run.validation_samples() =
            self.study.trials().first().and_then(|first| text(first, "validation_samples").parse().ok());

        let mut referee = Referee::new(Watcher::new(&job, Instant::now()), &mut trial);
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

    pub fn summary(&self, trial: &CompletedTrial) -> Result<Value> {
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

pub fn text<'a>(trial: &'a CompletedTrial, key: &str) -> &'a str {
    if let Some(AttrValue::String(text)) = trial.user_attrs.get(key) { text } else { "" }
}

pub fn searched(job: &Job) -> String {
    let (recipe, kernel) = (job.recipe(), job.architecture().config().kernel);
    let kernel = kernel.map(|kernel| format!(", kernel {kernel}")).unwrap_or_default();
    format!("L2 {:.2e}, rate {:.2e}..{:.2e}{kernel}", recipe.l2, recipe.lr.low, recipe.lr.high)
}

pub fn open_study(journal: &Path, seed: u64, task: &str) -> Result<Study<f64>> {
    // The journal's library passes over a failed write, so the place is checked here.
    Output::check(journal, Force { force: true })?;
    let storage = JournalStorage::open(journal).with_context(|| {
        format!("{} is not a whole journal: remove it, or its last line", journal.display())
    })?;
    let sampler = TpeSampler::builder().seed(seed).n_startup_trials(RANDOM_TRIALS).build()?;

    let study = Study::builder().maximize().sampler(sampler).pruner(pruner()).storage(storage).build();
    let matches = study.trials().iter().all(|trial| text(trial, "task") == task);
    ensure!(
        matches,
        "{} records a search with other settings: repeat those, or name another --journal",
        journal.display()
    );
    Ok(study)
}
