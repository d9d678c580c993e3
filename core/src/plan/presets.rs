//! Every published cell of the papers, as a plan beside its published accuracy.
//!
//! A file in `presets/` is one paper. A cell's settings are the paper's `common` ones, then its
//! series', then its own.

use std::{cmp::Ordering, sync::LazyLock};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Plan;
use crate::{
    Error, Result,
    evaluation::{Figures, Z},
    notation::Count,
};

const PAPERS: [&str; 3] = [
    include_str!("../../presets/cbam.toml"),
    include_str!("../../presets/lu.toml"),
    include_str!("../../presets/gohr.toml"),
];

/// Every preset, paper by paper.
pub static PRESETS: LazyLock<Vec<Preset>> = LazyLock::new(|| {
    let papers = PAPERS.map(|text| toml::from_str::<Paper>(text).expect("a test reads every preset"));
    papers.iter().flat_map(Paper::presets).collect()
});

/// One published cell.
#[derive(Debug, Clone)]
pub struct Preset {
    /// The paper, the target, the rounds, and what else tells it from its neighbours.
    pub name: String,
    /// The paper, by its title or authors.
    pub source: String,
    /// What the paper reports.
    pub published: Published,
    /// The paper's settings and budget.
    pub plan: Plan,
}

/// An accuracy from a paper, and how far it can be trusted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Published {
    /// The figure.
    pub accuracy: f64,
    /// The samples that it was measured on.
    pub samples: u64,
    /// Half of the last digit that the paper gives.
    pub rounding: f64,
    /// Whether the paper itself calls it no better than chance.
    pub is_chance: bool,
}

impl Published {
    /// Whether `ours` is above or below it, by a two-sample test at 95% that allows for its rounding.
    pub fn compare(&self, ours: &Figures) -> Ordering {
        let theirs = ours.accuracy.clamp(self.accuracy - self.rounding, self.accuracy + self.rounding);
        let (own, other) = (ours.independent_samples() as f64, self.samples as f64);
        let pooled = (ours.accuracy * own + theirs * other) / (own + other);
        let error = (pooled * (1.0 - pooled) * (1.0 / own + 1.0 / other)).sqrt();
        if (ours.accuracy - theirs).abs() > Z * error {
            ours.accuracy.total_cmp(&theirs)
        } else {
            Ordering::Equal
        }
    }
}

/// The preset of this name.
pub fn find(name: &str) -> Result<&'static Preset> {
    let found = PRESETS.iter().find(|preset| preset.name == name);
    found.ok_or_else(|| Error::unknown("preset", name, PRESETS.iter().map(|preset| preset.name.as_str())))
}

#[derive(Deserialize)]
struct Paper {
    prefix: String,
    source: String,
    /// The decimals of its accuracies, as fractions.
    decimals: i32,
    /// The samples behind an accuracy, unless its cell says otherwise.
    tested_on: Count,
    common: Map<String, Value>,
    /// What holds for each stage after the first.
    #[serde(default)]
    later_stages: Map<String, Value>,
    series: Vec<Series>,
}

#[derive(Deserialize)]
struct Series {
    #[serde(default)]
    suffix: String,
    cells: Vec<Cell>,
    #[serde(flatten)]
    settings: Map<String, Value>,
}

#[derive(Deserialize)]
struct Cell {
    published: f64,
    tested_on: Option<Count>,
    /// Whether the paper calls it chance.
    #[serde(default)]
    chance: bool,
    #[serde(default)]
    suffix: String,
    #[serde(flatten)]
    settings: Map<String, Value>,
}

impl Paper {
    fn presets(&self) -> impl Iterator<Item = Preset> {
        self.series
            .iter()
            .flat_map(move |series| series.cells.iter().map(move |cell| self.preset(series, cell)))
    }

    fn preset(&self, series: &Series, cell: &Cell) -> Preset {
        let mut table: Map<_, _> = [&self.common, &series.settings, &cell.settings]
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        let stages = table.get_mut("stages").and_then(Value::as_array_mut);
        for stage in stages.into_iter().flatten().skip(1).filter_map(Value::as_object_mut) {
            stage.extend(self.later_stages.clone());
        }
        let target = table["target"].as_str().unwrap_or_default();
        let pairs = cell.settings.get("pairs").map(|pairs| format!("-{pairs}p")).unwrap_or_default();
        let name =
            format!("{}-{target}-{}r{pairs}{}{}", self.prefix, table["rounds"], series.suffix, cell.suffix);
        let plan = Plan::from_table(table).expect("a test reads every preset");
        let published = Published {
            accuracy: cell.published,
            samples: cell.tested_on.unwrap_or(self.tested_on).0,
            rounding: 0.5 / 10f64.powi(self.decimals),
            is_chance: cell.chance,
        };
        Preset { name, source: self.source.clone(), published, plan }
    }
}
