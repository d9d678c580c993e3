//! Runs a plan's jobs one after another, each from the last one's model.

use std::time::Instant;

use anyhow::Result;
use ndlab_core::{
    device::Device,
    evaluation::Scored,
    model_file::Model,
    notation::grouped,
    training::{self, Job},
};

use crate::{
    progress::{Watcher, next_origin},
    terminal,
};

pub struct Session<'a> {
    pub device: &'a Device,
    /// When the next job's budget begins.
    pub origin: Instant,
    /// The model that the next job starts from.
    pub model: Option<Model>,
    /// Whether to describe each job and its checkpoints.
    pub verbose: bool,
}

/// A job's model, and its first test scores.
pub struct Trained {
    pub model: Model,
    pub scores: Scored,
}

impl Session<'_> {
    pub async fn train(&mut self, job: &Job) -> Result<Trained> {
        if self.verbose {
            let architecture = job.architecture();
            let values = grouped(architecture.blueprint().size() as u64);
            let recipe = architecture.learns().then(|| format!("\n{}", job.recipe()));
            terminal::note(terminal::fields([
                ("experiment", architecture.experiment().to_string()),
                ("network", format!("{} ({values} values)", architecture.config())),
                ("training", format!("{}, seed {}{}", job.budget(), job.seed(), recipe.unwrap_or_default())),
                ("device", self.device.to_string()),
            ]));
        }
        let mut watcher = Watcher::new(job, self.origin);
        watcher.logs = self.verbose;
        let model = training::train(job, self.model.as_ref(), self.device, &mut watcher).await?;
        self.origin = next_origin(job, self.origin);
        self.model = Some(model.clone());
        Ok(Trained { model, scores: watcher.test_scores })
    }

    /// Trains every stage, and returns the last.
    pub async fn train_stages(&mut self, jobs: &[Job]) -> Result<Trained> {
        let mut last = None;
        for (number, job) in (1..).zip(jobs) {
            if self.verbose && jobs.len() > 1 {
                terminal::note(format!("Stage {number} of {}", jobs.len()));
            }
            last = Some(self.train(job).await?);
        }
        Ok(last.expect("a plan has a job"))
    }
}
