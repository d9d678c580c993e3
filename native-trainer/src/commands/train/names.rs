//! The names of a run's files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ndlab_core::{plan::Plan, training::Job};

use super::request::{DataArgs, Request};

/// The model file where none is given: after the samples, the preset or the experiment, and any seed but 0.
pub fn default(preset: Option<&str>, plan: &Plan, source: &DataArgs) -> Result<PathBuf> {
    let mut name = match (&source.data, preset) {
        (Some(data), _) => data.file_stem().unwrap_or_default().to_owned(),
        (_, Some(preset)) => preset.into(),
        _ => {
            let jobs = Request::new(plan.clone(), source.clone(), None)?.jobs;
            let experiment = jobs[jobs.len() - 1].architecture().experiment();
            let (target, rounds) = (experiment.spec().name, experiment.reduction().rounds);
            if plan.is_sweep() { target.into() } else { format!("{target}-{rounds}r").into() }
        }
    };
    let seed = plan.stages.last().and_then(|stage| stage.training.seed).or(plan.settings.training.seed);
    name.extend(seed.filter(|seed| *seed != 0).map(|seed| std::ffi::OsString::from(format!("-seed{seed}"))));
    name.push(".safetensors");
    Ok(name.into())
}

/// `speck.safetensors` becomes `speck-6r.safetensors`.
pub fn of_round(path: &Path, job: &Job) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{}r.safetensors", job.architecture().experiment().reduction().rounds));
    path.with_file_name(name)
}
