//! A folder of results. Each run is one model file, so folders merge by copying.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use ndlab_core::{evaluation::wilson, experiment::Experiment, model_file::Card, plan::presets::Preset};
use serde::Serialize;

use crate::files;

pub struct Folder<'a>(pub &'a Path);

/// One preset at one budget, over all its seeds.
#[derive(Serialize)]
pub struct Row {
    pub preset: &'static str,
    pub experiment: Experiment,
    pub published: f64,
    /// The mean of the runs' test accuracies.
    pub accuracy: f64,
    /// The 95% interval of that mean from the test samples alone, not from the choice of seeds.
    pub interval: [f64; 2],
    /// The sample standard deviation over seeds, where there are several.
    pub spread: Option<f64>,
    pub accuracies: Vec<f64>,
    pub test_samples: u64,
    /// A run's training samples, over all stages, as a share of the paper's.
    pub budget_share: f64,
}

impl Folder<'_> {
    pub fn path(&self, preset: &Preset, budget: &str, seed: u64) -> PathBuf {
        self.0.join(format!("{}_{budget}_seed{seed}.safetensors", preset.name))
    }

    /// The rows of `presets`, from the files that are `wanted`.
    pub fn rows(&self, presets: &[&'static Preset], wanted: impl Fn(&Path) -> bool) -> Result<Vec<Row>> {
        let entries = std::fs::read_dir(self.0)
            .with_context(|| format!("cannot read the folder {}", self.0.display()))?;
        let mut paths: Vec<_> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
        paths.sort();
        let mut groups: BTreeMap<_, Vec<&Path>> = BTreeMap::new();
        for path in paths.iter().filter(|path| wanted(path)) {
            let stem = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".safetensors"));
            if let [name, budget, _seed] = stem.unwrap_or_default().split('_').collect::<Vec<_>>()[..]
                && let Some(index) = presets.iter().position(|preset| preset.name == name)
            {
                groups.entry((index, budget)).or_default().push(path);
            }
        }
        groups.into_iter().map(|((index, _), paths)| Row::read(presets[index], &paths)).collect()
    }
}

impl Row {
    fn read(preset: &'static Preset, paths: &[&Path]) -> Result<Self> {
        let jobs = preset.plan.jobs(None)?;
        let architecture = jobs[jobs.len() - 1].architecture();
        let read = |path: &&Path| {
            let card = files::read_model(path)?.card;
            let is_the_cell =
                card.experiment == *architecture.experiment() && card.network == *architecture.config();
            ensure!(is_the_cell, "{} is not a model of the preset {}", path.display(), preset.name);
            Ok(card)
        };
        let cards: Vec<Card> = paths.iter().map(read).collect::<Result<_>>()?;

        let runs = cards.len() as f64;
        let mean = |of: &dyn Fn(&Card) -> f64| cards.iter().map(of).sum::<f64>() / runs;
        let accuracy = mean(&|card| card.test.accuracy);
        let variance = mean(&|card| (card.test.accuracy - accuracy).powi(2)) * runs / (runs - 1.0);
        // Tests of unequal sizes give a mean as precise as their harmonic mean would.
        let effective_samples = runs / mean(&|card| 1.0 / card.test.samples as f64);
        let trained = mean(&|card| card.lineage().earlier.iter().map(|stage| stage.samples as f64).sum());
        Ok(Self {
            preset: &preset.name,
            experiment: architecture.experiment().clone(),
            published: preset.published.accuracy,
            accuracy,
            interval: wilson(accuracy, effective_samples),
            spread: (cards.len() > 1).then(|| variance.sqrt()),
            accuracies: cards.iter().map(|card| card.test.accuracy).collect(),
            test_samples: cards.iter().map(|card| card.test.samples).sum(),
            budget_share: trained
                / jobs.iter().filter_map(|job| job.budget().total_samples()).sum::<u64>() as f64,
        })
    }
}
