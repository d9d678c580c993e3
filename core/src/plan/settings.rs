//! Everything that a user can say about one run, and how one statement overrides another.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Error, Result,
    distinguisher::{Architecture, NetworkConfig, NetworkSettings},
    experiment::{Experiment, ExperimentSettings},
    model_file::Card,
    notation::{Count, shell_word},
    samples::Dataset,
    training::{Job, TrainingSettings},
};

/// The keys of an experiment file, which are also the flags of `ndlab train`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "flags", derive(clap::Args))]
pub struct Settings {
    /// The task.
    #[serde(flatten)]
    #[cfg_attr(feature = "flags", command(flatten))]
    pub experiment: ExperimentSettings,
    /// The network.
    #[serde(flatten)]
    #[cfg_attr(feature = "flags", command(flatten))]
    pub network: NetworkSettings,
    /// The budget and the recipe.
    #[serde(flatten)]
    #[cfg_attr(feature = "flags", command(flatten))]
    pub training: TrainingSettings,
}

impl Settings {
    /// Checks these settings as one run.
    pub fn job(&self) -> Result<Job> {
        let experiment = Experiment::new(&self.experiment)?;
        Job::new(Architecture::new(&experiment, &self.network)?, &self.training)
    }

    /// The same for a run on `data`, whose target it takes, and unless told otherwise its pairs.
    pub fn job_on(&self, data: &Arc<Dataset>) -> Result<Job> {
        let pairs = self.experiment.pairs.or(Some(Count(data.pairs() as u64)));
        let experiment =
            Experiment::on(data.target(), &ExperimentSettings { pairs, ..self.experiment.clone() })?;
        Job::on_data(Architecture::new(&experiment, &self.network)?, &self.training, data)
    }

    /// The settings that give exactly this run of this network.
    pub fn exactly(experiment: &Experiment, network: &NetworkConfig, training: TrainingSettings) -> Self {
        let mut task = experiment.settings();
        task.diff = task.diff.map(|_| experiment.diff().brief());
        task.target.take_if(|_| experiment.spec().is_custom());
        Self { experiment: task, network: network.into(), training }
    }

    /// The settings that give exactly this `job`.
    pub fn of_job(job: &Job) -> Self {
        let architecture = job.architecture();
        let training = TrainingSettings {
            no_baseline: Some(!job.has_baseline() && architecture.learns()),
            ..TrainingSettings::exactly(job.seed(), job.budget(), job.recipe())
        };
        Self::exactly(architecture.experiment(), architecture.config(), training)
    }

    /// Reads flags' names and their values, as text.
    pub fn from_flags<'a>(flags: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let typed = |(key, text): (&str, &str)| {
            let takes_text = Self::from_table(Map::from_iter([(key.into(), text.into())]), &[]).is_ok();
            let number = serde_json::from_str(text)
                .ok()
                .filter(|value: &Value| value.is_number() || value.is_boolean());
            (key.to_owned(), number.filter(|_| !takes_text).unwrap_or(text.into()))
        };
        Self::from_table(flags.into_iter().map(typed).collect(), &[])
    }

    /// The reverse of [`Self::from_flags`], with the task first.
    pub fn flags(&self) -> Vec<(String, String)> {
        let mut given = self.given();
        let task = ["target", "rounds", "diff", "key-diff", "init-rounds", "pairs", "view", "net"];
        let first: Vec<_> = task.iter().filter_map(|key| given.remove_entry(*key)).collect();
        let text = |value: Value| value.as_str().map_or(value.to_string(), str::to_owned);
        first.into_iter().chain(given).map(|(key, value)| (key, text(value))).collect()
    }

    /// The `ndlab train` command that gives these settings.
    pub fn command(&self) -> String {
        let words = self.flags().into_iter().map(|(key, value)| match (key.as_str(), value.as_str()) {
            ("target", _) => format!(" {}", shell_word(&value)),
            ("no-baseline", "true") => format!(" --{key}"),
            ("no-baseline", _) => String::new(),
            _ => format!(" --{key} {}", shell_word(&value)),
        });
        ["ndlab train".to_owned()].into_iter().chain(words).collect()
    }

    /// These settings, with those of `newer` in force where it has any.
    pub fn under(&self, newer: &Self) -> Self {
        let mut table = self.yielding_to(newer).given();
        table.extend(newer.given());
        Self::from_checked(table)
    }

    /// These settings without those that `newer` gives, and without a budget that it replaces.
    pub(super) fn yielding_to(&self, newer: &Self) -> Self {
        let (mut table, given) = (self.given(), newer.given());
        table.retain(|key, _| match key.as_str() {
            _ if given.contains_key(key) => false,
            // A paper's cycles belong to its number of epochs.
            "samples" | "epochs" => !given.contains_key("time"),
            "cycles" => {
                !(given.contains_key("time") && self.training.samples.is_some()
                    || given.contains_key("epochs"))
            }
            "time" => !given.contains_key("samples"),
            _ => true,
        });
        Self::from_checked(table)
    }

    /// What a warm start takes from a model. Differences do not carry over to another target.
    pub(super) fn inherited_from(card: &Card, asked: &Self) -> Self {
        let mut experiment = card.experiment.settings();
        if asked.experiment.target.is_some() && asked.experiment.target != experiment.target {
            experiment =
                ExperimentSettings { pairs: experiment.pairs, view: experiment.view, ..Default::default() };
        }
        Self { experiment, network: (&card.network).into(), ..Self::default() }
    }

    /// Reads one table of a file. `other_keys` are those that the caller has taken out.
    pub(super) fn from_table(table: Map<String, Value>, other_keys: &[&str]) -> Result<Self> {
        let known = Self::default().table();
        for (key, value) in &table {
            if !known.contains_key(key) {
                return Err(Error::unknown(
                    "key",
                    key,
                    known.keys().map(String::as_str).chain(other_keys.iter().copied()),
                ));
            }
            // One key at a time, so that an error can name it. TOML's nan and inf arrive as null.
            let alone = Map::from_iter([(key.clone(), value.clone())]);
            let fault = serde_json::from_value::<Self>(alone.into()).err().map(|error| {
                // serde names Rust's types.
                match error.to_string().rsplit_once("expected ") {
                    Some((_, "usize" | "u32" | "u64")) => format!("{value} is not a whole number from 0"),
                    Some((_, "f64")) => format!("{value} is not a number"),
                    _ => error.to_string(),
                }
            });
            if let Some(fault) = fault.or(value.is_null().then(|| "expected a finite number".into())) {
                return Err(Error::Invalid(format!("the value of {key:?}: {fault}")));
            }
        }
        Ok(Self::from_checked(table))
    }

    fn from_checked(table: Map<String, Value>) -> Self {
        serde_json::from_value(table.into()).expect("each value has been read before")
    }

    fn table(&self) -> Map<String, Value> {
        serde_json::to_value(self).and_then(serde_json::from_value).expect("settings are a table")
    }

    fn given(&self) -> Map<String, Value> {
        let mut table = self.table();
        table.retain(|_, value| !value.is_null());
        table
    }
}
