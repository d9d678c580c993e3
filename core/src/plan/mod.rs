//! Experiment files: TOML with the flags' names, and optional stages. A preset is such a file.

pub mod presets;
mod rerun;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};
pub use settings::Settings;

use crate::{
    Error, Result,
    error::require,
    experiment::ExperimentSettings,
    model_file::{Card, Model, Stage},
    notation::{Seconds, Span},
    samples::Dataset,
    training::Job,
};

const MAX_STAGES: usize = 256;

/// What to train: settings, and stages that each change some of them and go on from the last.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Plan {
    /// What holds for every stage that does not say otherwise.
    #[serde(flatten)]
    pub settings: Settings,
    /// The stages. None is the same as one that changes nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<Settings>,
}

impl Plan {
    /// Reads an experiment file.
    pub fn from_toml(text: &str) -> Result<Self> {
        Self::from_table(toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            Error::Invalid(format!(
                "line {} is not valid TOML: {}",
                1 + before.matches('\n').count(),
                error.message()
            ))
        })?)
    }

    fn from_table(mut table: Map<String, Value>) -> Result<Self> {
        let stages = table.remove("stages").map_or(Ok(Vec::new()), serde_json::from_value::<Vec<Map<_, _>>>);
        let stages = stages.map_err(|_| Error::Invalid("start each stage with a line [[stages]]".into()))?;
        require!(stages.len() <= MAX_STAGES, "a file has at most {MAX_STAGES} stages");
        let stages = (1..)
            .zip(stages)
            .map(|(number, stage)| Settings::from_table(stage, &[]).map_err(|error| in_stage(number, error)));
        Ok(Self {
            settings: Settings::from_table(table, &["stages"])?,
            stages: stages.collect::<Result<_>>()?,
        })
    }

    /// The experiment file.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("settings are plain values")
    }

    /// The plan that trains the model of `card` again, through all its stages.
    pub fn of_card(card: &Card) -> Self {
        let of_stage = |stage: &Stage| Settings { network: Default::default(), ..stage.settings(card) };
        let network = Settings { network: (&card.network).into(), ..Settings::default() };
        match &card.lineage().earlier[..] {
            [] => Self {
                settings: Settings { experiment: card.experiment.settings(), ..network },
                stages: Vec::new(),
            },
            [only] => Self { settings: network.under(&of_stage(only)), stages: Vec::new() },
            all => Self { settings: network, stages: all.iter().map(of_stage).collect() },
        }
    }

    /// This plan with nothing left to a default or to a model that it starts from: it gives its
    /// `jobs` again, also in a version with other defaults.
    pub fn pinned(&self, jobs: &[Job]) -> Self {
        let (mut settings, stages) = if self.is_sweep() {
            let mut settings = Settings::of_job(&jobs[0]);
            settings.experiment.rounds = self.settings.experiment.rounds;
            // The plan's time is that of all the rounds.
            let all = settings.training.time.map(|Seconds(each)| Seconds(each * jobs.len() as f64));
            settings.training.time = self.settings.training.time.or(all);
            (settings, Vec::new())
        } else {
            (Settings::default(), jobs.iter().map(Settings::of_job).collect())
        };
        settings.experiment.target = self.settings.experiment.target.clone().or(settings.experiment.target);
        Self { settings, stages }
    }

    /// This plan with `flags` in force. Rounds and differences are the last stage's; the rest
    /// hold for all.
    pub fn under(&self, flags: &Settings) -> Self {
        let task = ExperimentSettings {
            rounds: None,
            diff: None,
            key_diff: None,
            init_rounds: None,
            ..flags.experiment.clone()
        };
        let general = Settings { experiment: task, ..flags.clone() };
        let Some((last, earlier)) = self.stages.split_last() else {
            return Self { settings: self.settings.under(flags), stages: Vec::new() };
        };
        let mut stages: Vec<_> = earlier.iter().map(|stage| stage.yielding_to(&general)).collect();
        stages.push(last.yielding_to(&general).under(&flags.yielding_to(&general)));
        Self { settings: self.settings.under(&general), stages }
    }

    /// Whether this is a sweep over rounds.
    pub fn is_sweep(&self) -> bool {
        self.settings.experiment.rounds.is_some_and(|rounds| rounds.low < rounds.high)
    }

    /// Checks every stage, or every round of a sweep, before any is run. What the plan leaves out
    /// of the experiment and the network is taken from the model to `start` from.
    pub fn jobs(&self, start: Option<&Model>) -> Result<Vec<Job>> {
        self.jobs_on(start, None)
    }

    /// The same, on `data` if there is any.
    pub fn jobs_on(&self, start: Option<&Model>, data: Option<&Arc<Dataset>>) -> Result<Vec<Job>> {
        let mut common = match start {
            Some(model) => Settings::inherited_from(&model.card, &self.settings).under(&self.settings),
            None => self.settings.clone(),
        };
        let stages = self.expanded_stages()?;
        // The plan's time is shared equally by the stages that have no budget of their own.
        let sharing = stages
            .iter()
            .filter(|stage| stage.training.time.is_none() && stage.training.samples.is_none())
            .count();
        common.training.time =
            common.training.time.map(|Seconds(total)| Seconds(total / sharing.max(1) as f64));

        let mut jobs: Vec<Job> = Vec::new();
        for (number, stage) in (1..).zip(&stages) {
            let previous = jobs.last().map(Job::architecture).or(start.map(Model::architecture));
            let settings = common.under(stage);
            let checked = data.map_or_else(|| settings.job(), |data| settings.job_on(data)).and_then(|job| {
                require!(
                    data.is_none()
                        || jobs.first().is_none_or(
                            |first| first.architecture().experiment() == job.architecture().experiment()
                        ),
                    "a file holds one experiment's samples, so the rounds and differences cannot change"
                );
                require!(
                    stage.training.from.is_none(),
                    "a stage starts from the one before: give `from` above the stages"
                );
                previous.map_or(Ok(()), |previous| previous.check_leads_to(job.architecture()))?;
                Ok(job)
            });
            jobs.push(
                checked
                    .map_err(|error| if self.stages.is_empty() { error } else { in_stage(number, error) })?,
            );
        }
        Ok(jobs)
    }

    fn expanded_stages(&self) -> Result<Vec<Settings>> {
        let Some(Span { low, high }) = self.settings.experiment.rounds.filter(|_| self.is_sweep()) else {
            return Ok(if self.stages.is_empty() { vec![Settings::default()] } else { self.stages.clone() });
        };
        require!(self.stages.is_empty(), "give stages or a sweep over rounds, not both");
        let round = |rounds: u32| {
            let experiment = ExperimentSettings { rounds: Some(rounds.into()), ..Default::default() };
            Settings { experiment, ..Settings::default() }
        };
        // No target has this many rounds, so checking the jobs refuses a longer sweep.
        Ok((low..=high).take(MAX_STAGES).map(round).collect())
    }
}

fn in_stage(number: usize, error: Error) -> Error {
    Error::Invalid(format!("stage {number}: {error}"))
}
