//! What a `train` command asks for, whether in its flags or in the run that it goes on with.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, ensure};
use ndlab_core::{
    device::Device,
    model_file::Model,
    plan::{Plan, Settings, presets},
    samples::Dataset,
    target,
    training::{Job, TrainingSettings},
};

use crate::{
    files::{self, resume, samples::read_dataset},
    terminal,
};

/// What to train: a preset or a file, under the flags.
#[derive(clap::Args)]
pub struct PlanArgs {
    /// Take the settings of a published cell (see `ndlab list presets`); flags override them
    #[arg(long, value_name = "NAME", conflicts_with = "config")]
    pub preset: Option<String>,
    /// Take the settings from an experiment file; flags override them
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    #[command(flatten)]
    pub flags: Settings,
}

impl PlanArgs {
    pub fn plan(&self) -> Result<Plan> {
        Ok(match (&self.preset, &self.config) {
            (Some(name), _) => presets::find(name)?.plan.under(&self.flags),
            (_, Some(path)) => files::read_plan(path)?.under(&self.flags),
            _ => Plan::default().under(&self.flags),
        })
    }

    /// The plan, and the model that it starts from.
    pub fn load(&self) -> Result<(Plan, Option<Model>)> {
        let plan = self.plan()?;
        Ok((plan.clone(), start_of(&plan)?))
    }
}

fn start_of(plan: &Plan) -> Result<Option<Model>> {
    plan.settings.training.from.as_ref().map(|path| files::read_model(Path::new(path))).transpose()
}

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Your own samples")]
pub struct DataArgs {
    /// Train on the labelled samples of an .npz or CSV file; for a cipher that ndlab lacks, name no target
    #[arg(long, value_name = "FILE")]
    pub data: Option<PathBuf>,
    /// Bits in each of that cipher's words, where the file's type does not tell
    #[arg(long, value_name = "N", requires = "data", value_parser = clap::value_parser!(u32).range(1..=64))]
    pub word_bits: Option<u32>,
}

/// A plan with all that it reads, checked.
pub struct Request {
    pub plan: Plan,
    source: DataArgs,
    pub start: Option<Model>,
    pub jobs: Vec<Job>,
}

impl Request {
    pub fn new(plan: Plan, source: DataArgs) -> Result<Self> {
        let start = start_of(&plan)?;
        let data: Option<Arc<Dataset>> = match &source.data {
            Some(path) => {
                let named = plan.settings.experiment.target.as_deref().map(target::find).transpose()?;
                Some(read_dataset(
                    path,
                    named.or(start.as_ref().map(|model| model.card.experiment.target())),
                    source.word_bits,
                )?)
            }
            None => None,
        };
        Ok(Self { jobs: plan.jobs_on(start.as_ref(), data.as_ref())?, plan, source, start })
    }

    /// The request of a saved run.
    pub fn of_saved(run: &resume::Run) -> Result<Self> {
        Self::new(Plan::from_toml(&run.plan)?, DataArgs { data: run.data.clone(), word_bits: run.word_bits })
    }

    fn stages(&self) -> Vec<String> {
        let command = |job: &Job| {
            let (architecture, training) =
                (job.architecture(), TrainingSettings::exactly(job.seed(), job.budget(), job.recipe()));
            let training = TrainingSettings {
                no_baseline: Some(!job.has_baseline() && architecture.learns()),
                ..training
            };
            Settings::exactly(architecture.experiment(), architecture.config(), training).command()
        };
        self.jobs.iter().map(command).collect()
    }

    fn checksum(&self) -> Option<u64> {
        self.jobs[0].data().map(|data| data.checksum())
    }

    /// What a saved run records of it.
    pub fn record(&self, plot: Option<PathBuf>, device: &Device) -> resume::Run {
        let DataArgs { data, word_bits } = self.source.clone();
        let (threads, device) = (ndlab_core::parallel::threads() as u16, device.to_string());
        resume::Run {
            stages: self.stages(),
            checksum: self.checksum(),
            plan: self.plan.to_toml(),
            data,
            word_bits,
            plot,
            threads,
            device,
        }
    }

    /// Checks that `saved` is a run of this request.
    pub fn check_is(&self, saved: &resume::Saved) -> Result<()> {
        let theirs = saved.run.stages.last().map(|command| terminal::plain(command)).unwrap_or_default();
        ensure!(
            saved.run.stages == self.stages() && saved.stage < self.jobs.len(),
            "the saved run has other settings: give --resume and -o alone to go on with `{theirs}`"
        );
        ensure!(saved.run.checksum == self.checksum(), "the saved run trained on other samples");
        Ok(())
    }
}
