//! What a `train` command asks for, whether in its flags or in the run that it goes on with.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, ensure};
use ndlab_core::{
    device::Device,
    model_file::{Card, Model, Stage},
    plan::{Plan, Settings, presets},
    samples::{Dataset, Origin},
    target::{self, HexOrder},
    training::Job,
};

use crate::{
    files::{
        self,
        resume::{self, Saved},
        samples::read_dataset,
    },
    options::{Force, Hex},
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
    #[command(flatten)]
    pub hex: Hex,
}

impl DataArgs {
    /// The samples, as those of the plan's target or else of the model to `start` from. A `saved` run
    /// goes on with them as it first read them.
    fn read(
        &self,
        plan: &Plan,
        start: Option<&Model>,
        saved: Option<&Saved>,
    ) -> Result<Option<Arc<Dataset>>> {
        let Some(path) = &self.data else { return Ok(None) };
        let named = plan.settings.experiment.target.as_deref().map(target::find).transpose()?;
        let target = named.or(start.map(|model| model.card.experiment.target()));
        let keeps_split = saved.is_some_and(|saved| !saved.run.checks_data);
        let was_bytes = keeps_split && target.is_some_and(|target| target.spec().is_sponge());
        let origin = Origin {
            name: path.file_name().unwrap_or_default().to_string_lossy().into(),
            hex: self.hex.hex.or(was_bytes.then_some(HexOrder::Bytes)),
            keeps_split,
        };
        read_dataset(path, target, self.word_bits, origin).map(Some)
    }
}

/// A plan with all that it reads, checked.
pub struct Request {
    pub plan: Plan,
    pub source: DataArgs,
    pub start: Option<Model>,
    /// The runs behind the model that the first job starts from.
    before: Vec<Stage>,
    pub jobs: Vec<Job>,
}

fn stages_of(model: Option<&Model>) -> Vec<Stage> {
    model.map(|model| model.card.lineage().earlier).unwrap_or_default()
}

impl Request {
    /// Checks that any `saved` run is of this request.
    pub fn new(plan: Plan, source: DataArgs, saved: Option<&Saved>) -> Result<Self> {
        let start = start_of(&plan)?;
        let data = source.read(&plan, start.as_ref(), saved)?;
        let (jobs, before) = (plan.jobs_on(start.as_ref(), data.as_ref())?, stages_of(start.as_ref()));
        let request = Self { jobs, plan, source, start, before };
        saved.map(|saved| request.check_is(saved)).transpose()?;
        Ok(request)
    }

    /// The request of a saved run, which holds all that it needs but a file of samples.
    pub fn of_saved(saved: &Saved) -> Result<Self> {
        let (run, start, mut before) = (&saved.run, saved.start.clone(), stages_of(saved.start.as_ref()));
        before.truncate(before.len().saturating_sub(saved.stage));
        let source = DataArgs { data: run.data.clone(), word_bits: run.word_bits, hex: Hex { hex: run.hex } };
        let plan = Plan::from_toml(&run.plan)?;
        let data = source.read(&plan, start.as_ref(), Some(saved))?;
        let request = Self { jobs: plan.jobs_on(None, data.as_ref())?, plan, source, start, before };
        request.check_fits(saved)?;
        Ok(request)
    }

    /// How many of its jobs made the model of `card`, if nothing else has since the start.
    pub fn jobs_behind(&self, card: &Card) -> Option<usize> {
        let lineage = card.lineage();
        let is_of = |(stage, job): (&Stage, &Job)| {
            let (architecture, sketch) =
                (job.architecture(), stage.sketch.and_then(|at| lineage.sketches.get(at)));
            (&stage.experiment, &card.network) == (architecture.experiment(), architecture.config())
                && (stage.seed, &stage.budget, &stage.recipe) == (job.seed(), job.budget(), job.recipe())
                && stage.data.as_ref() == job.data().map(|data| &data.origin().name)
                && sketch.zip(job.data()).is_none_or(|(sketch, data)| sketch.is_from(data.sketch()))
        };
        let own = lineage.earlier.strip_prefix(&self.before[..])?;
        ((1..=self.jobs.len()).contains(&own.len()) && own.iter().zip(&self.jobs).all(is_of))
            .then_some(own.len())
    }

    fn stages(&self) -> Vec<String> {
        self.jobs.iter().map(|job| Settings::of_job(job).command()).collect()
    }

    fn checksum(&self) -> Option<u64> {
        self.jobs[0].data().map(|data| data.checksum())
    }

    /// What a saved run records of it.
    pub fn record(&self, plot: Option<PathBuf>, Force { force }: Force, device: &Device) -> resume::Run {
        let DataArgs { data, word_bits, hex: Hex { hex } } = self.source.clone();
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
            hex,
            force,
            checks_data: self.jobs[0].data().is_none_or(|data| !data.origin().keeps_split),
        }
    }

    /// Checks that `saved` is a run of this request.
    fn check_is(&self, saved: &Saved) -> Result<()> {
        let theirs = saved.run.stages.last().map(|command| terminal::plain(command)).unwrap_or_default();
        ensure!(
            saved.run.stages == self.stages(),
            "the saved run has other settings: give --resume and -o alone to go on with `{theirs}`"
        );
        self.check_fits(saved)
    }

    fn check_fits(&self, saved: &Saved) -> Result<()> {
        ensure!(saved.stage < self.jobs.len(), "the saved run is damaged: it is past its last stage");
        ensure!(saved.run.checksum == self.checksum(), "the saved run trained on other samples");
        Ok(())
    }
}
