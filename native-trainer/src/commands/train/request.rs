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
    training::Job,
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

impl DataArgs {
    /// The samples, as those of the plan's target or else of the model to `start` from.
    fn read(&self, plan: &Plan, start: Option<&Model>) -> Result<Option<Arc<Dataset>>> {
        let Some(path) = &self.data else { return Ok(None) };
        let named = plan.settings.experiment.target.as_deref().map(target::find).transpose()?;
        read_dataset(path, named.or(start.map(|model| model.card.experiment.target())), self.word_bits)
            .map(Some)
    }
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
        let data = source.read(&plan, start.as_ref())?;
        Ok(Self { jobs: plan.jobs_on(start.as_ref(), data.as_ref())?, plan, source, start })
    }

    /// The request of a saved run, which holds all that it needs but a file of samples.
    pub fn of_saved(saved: &resume::Saved) -> Result<Self> {
        let (run, start) = (&saved.run, saved.start.clone());
        let (plan, source) =
            (Plan::from_toml(&run.plan)?, DataArgs { data: run.data.clone(), word_bits: run.word_bits });
        let data = source.read(&plan, start.as_ref())?;
        let request = Self { jobs: plan.jobs_on(None, data.as_ref())?, plan, source, start };
        request.check_fits(saved)?;
        Ok(request)
    }

    fn stages(&self) -> Vec<String> {
        self.jobs.iter().map(|job| Settings::of_job(job).command()).collect()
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
            plan: self.plan.pinned(&self.jobs).to_toml(),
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
            saved.run.stages == self.stages(),
            "the saved run has other settings: give --resume and -o alone to go on with `{theirs}`"
        );
        self.check_fits(saved)
    }

    fn check_fits(&self, saved: &resume::Saved) -> Result<()> {
        ensure!(saved.stage < self.jobs.len(), "the saved run is damaged: it is past its last stage");
        ensure!(saved.run.checksum == self.checksum(), "the saved run trained on other samples");
        Ok(())
    }
}
