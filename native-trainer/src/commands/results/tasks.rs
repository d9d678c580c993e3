//! The rows of the results: every published cell, and the tasks that go beyond them.

use anyhow::Result;
use ndlab_core::{
    experiment::{Experiment, ExperimentSettings},
    notation::Count,
    plan::presets::{PRESETS, Published},
};

/// Differences from `ndlab search` or from the papers' own, at rounds or starts that they left out.
const BEYOND: [(&str, u32, &str, &[u64]); 8] = [
    ("sha3-256", 3, "0:0x1,5:0x1", &[1]),
    ("sha3-256", 4, "0:0x1,10:0x1", &[64, 1024]),
    ("keccak-p", 4, "8:0x1,23:0x1", &[1, 64, 1024]),
    ("ascon-p", 4, "0:0x1,3:0x1,4:0x1", &[1]),
    ("ascon-p", 5, "0:0x1,3:0x1,4:0x1", &[1, 64, 1024]),
    ("ascon-hash256", 3, "0x1", &[1]),
    ("ascon-hash256", 4, "0x1", &[1, 64]),
    ("ascon-hash256", 4, "0x2", &[1, 64]),
];

pub struct Task {
    /// With the target's default view.
    pub experiment: Experiment,
    /// The paper and its best accuracy on the task.
    pub published: Option<(&'static str, Published)>,
}

pub fn all() -> Result<Vec<Task>> {
    let mut tasks: Vec<Task> = Vec::new();
    for preset in PRESETS.iter() {
        let jobs = preset.plan.jobs(None)?;
        let experiment =
            jobs[jobs.len() - 1].architecture().experiment().with(|settings| settings.view = None)?;
        match tasks
            .iter_mut()
            .find(|task| task.experiment == experiment)
            .and_then(|task| task.published.as_mut())
        {
            Some((_, best)) if best.accuracy < preset.published.accuracy => *best = preset.published,
            Some(_) => {}
            None => tasks.push(Task { experiment, published: Some((&preset.source, preset.published)) }),
        }
    }
    for (target, rounds, diff, pairs) in BEYOND {
        for pairs in pairs {
            let (target, rounds, diff, pairs) =
                (Some(target.into()), Some(rounds.into()), Some(diff.into()), Some(Count(*pairs)));
            let experiment =
                Experiment::new(&ExperimentSettings { target, rounds, diff, pairs, ..Default::default() })?;
            tasks.push(Task { experiment, published: None });
        }
    }
    Ok(tasks)
}

impl Task {
    /// Such as `simon32-64-11r-rk`, for patterns to match.
    pub fn name(&self) -> String {
        let (experiment, beyond) = (&self.experiment, if self.published.is_none() { "-beyond" } else { "" });
        let related = if experiment.key_diff().is_some() { "-rk" } else { "" };
        format!("{}-{}r{related}{beyond}", experiment.spec().name, experiment.reduction().rounds)
    }

    /// What a model for the task is trained on. Without a key, one pair is as good as many.
    pub fn lesson(&self) -> Result<Experiment> {
        if self.experiment.spec().is_keyed() { Ok(self.experiment.clone()) } else { self.single() }
    }

    pub fn single(&self) -> Result<Experiment> {
        Ok(self.experiment.with(|settings| settings.pairs = None)?)
    }
}
