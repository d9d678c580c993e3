//! The task that a distinguisher is given.

mod difference;
#[cfg(test)]
mod tests;

use std::fmt;

pub use difference::Difference;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    error::require,
    notation::{Count, Span, counted},
    target::{self, Family, Reduction, Sizes, Spec, Target},
    view::{self, View},
};

/// The most pairs in a sample.
pub const MAX_PAIRS: usize = 1 << 20;

/// An experiment as a user states it. What is left out takes its default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "flags", derive(clap::Args), command(next_help_heading = "Experiment"))]
pub struct ExperimentSettings {
    /// The primitive, such as sha3-256 or simon32-64 (see `ndlab list`)
    pub target: Option<String>,
    /// Rounds to run; `train` also takes a sweep, such as 5..12
    #[cfg_attr(feature = "flags", arg(long, short, value_name = "R"))]
    pub rounds: Option<Span<u32>>,
    /// Input difference in hex: every word (0x0,0x40), or some by index (0:0x1,10:0x1)
    #[cfg_attr(feature = "flags", arg(long))]
    pub diff: Option<String>,
    /// Key difference, for related keys; its last word is the first round key's
    #[cfg_attr(feature = "flags", arg(long, value_name = "DIFF"))]
    pub key_diff: Option<String>,
    /// Rounds of ascon-hash256's initialisation (12 in the standard)
    #[cfg_attr(feature = "flags", arg(long, value_name = "R"))]
    pub init_rounds: Option<u32>,
    /// Pairs in a sample, under one label and one key (1 unless given)
    #[cfg_attr(feature = "flags", arg(long, value_name = "N"))]
    pub pairs: Option<Count>,
    /// The words that the distinguisher sees (the best known for the target unless given)
    #[cfg_attr(feature = "flags", arg(long))]
    pub view: Option<String>,
}

/// A target, its rounds, the differences, the pairs in a sample, and a view. One that exists is valid.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "Record", try_from = "Record")]
pub struct Experiment {
    target: &'static dyn Target,
    reduction: Reduction,
    diff: Difference,
    key_diff: Option<Difference>,
    pairs: usize,
    view: &'static View,
}

impl Experiment {
    /// Checks `settings`, whose target is a built-in one.
    pub fn new(settings: &ExperimentSettings) -> Result<Self> {
        let missing =
            || Error::Invalid("name a target, such as sha3-256: `ndlab list` shows them all".into());
        Self::on(target::find(settings.target.as_deref().ok_or_else(missing)?)?, settings)
    }

    /// Checks `settings` for any `target`, built in or not.
    pub fn on(target: &'static dyn Target, settings: &ExperimentSettings) -> Result<Self> {
        let spec = target.spec();
        if !is_built_in(&spec) {
            Sizes::of(&spec).check(spec.name)?;
            require!(
                spec.family == Family::Other && spec.init_rounds.is_none(),
                "a model file can record a target of your own only with Family::Other and no init_rounds"
            );
        }
        let (diff, reduction) = if spec.is_custom() {
            require!(
                settings.rounds.is_none() && settings.diff.is_none() && settings.init_rounds.is_none(),
                "samples of an unknown cipher have no rounds or difference: name their target, or leave those out"
            );
            (Difference::of_words(Vec::new(), &spec), Reduction { rounds: 0, init_rounds: None })
        } else {
            (
                Difference::of_input(settings.diff.as_deref().unwrap_or(spec.default_diff), &spec)?,
                reduction(&spec, settings)?,
            )
        };
        let key_diff = settings.key_diff.as_deref().map(|text| Difference::of_key(text, &spec));
        let key_diff = key_diff.transpose()?.filter(|difference| !difference.is_zero());
        require!(
            !diff.is_zero() || key_diff.is_some() || spec.is_custom(),
            "the difference is zero, so both outputs would be equal: set a bit{}",
            if spec.is_keyed() { ", or give a key difference" } else { "" }
        );
        let pairs = settings.pairs.map_or(1, |count| count.0);
        require!((1..=MAX_PAIRS as u64).contains(&pairs), "a sample holds 1 to 2^20 pairs, not {pairs}");
        let view = view::find(settings.view.as_deref(), &spec)?;
        Ok(Self { target, reduction, diff, key_diff, pairs: pairs as usize, view })
    }

    /// This experiment with some of its settings changed.
    pub fn with(&self, change: impl FnOnce(&mut ExperimentSettings)) -> Result<Self> {
        let mut settings = self.settings();
        change(&mut settings);
        Self::on(self.target, &settings)
    }

    /// The settings that give this experiment, with every default spelt out.
    pub fn settings(&self) -> ExperimentSettings {
        Record::from(self.clone()).into()
    }

    /// Checks that samples can be made, as a [`crate::samples::Generator`] needs.
    pub fn check_runs(&self) -> Result<()> {
        require!(
            self.target.can_run(),
            "ndlab does not have the cipher behind {:?}, so it can make no fresh samples: \
             `eval --data` and `train --data` take them from a file",
            self.spec().name
        );
        Ok(())
    }

    /// The primitive.
    pub fn target(&self) -> &'static dyn Target {
        self.target
    }

    /// The primitive's name and sizes.
    pub fn spec(&self) -> Spec {
        self.target.spec()
    }

    /// The rounds.
    pub fn reduction(&self) -> Reduction {
        self.reduction
    }

    /// The difference between the inputs of a real pair.
    pub fn diff(&self) -> &Difference {
        &self.diff
    }

    /// The difference between the two keys of every pair, real or random.
    pub fn key_diff(&self) -> Option<&Difference> {
        self.key_diff.as_ref()
    }

    /// Pairs in a sample.
    pub fn pairs(&self) -> usize {
        self.pairs
    }

    /// What the distinguisher sees of a pair.
    pub fn view(&self) -> &'static View {
        self.view
    }
}

fn is_built_in(spec: &Spec) -> bool {
    target::find(spec.name).is_ok_and(|known| known.spec() == *spec)
}

fn reduction(spec: &Spec, settings: &ExperimentSettings) -> Result<Reduction> {
    let (name, full) = (spec.name, spec.full_rounds);
    let Some(Span { low: rounds, high }) = settings.rounds else {
        return Err(Error::Invalid(format!("give the rounds: {name} takes --rounds 1 to {full}")));
    };
    require!(rounds == high, "give one number of rounds here, not the sweep {rounds}..{high}");
    require!((1..=full).contains(&rounds), "{name} takes 1 to {full} rounds, not {rounds}");
    if let Some(asked) = settings.init_rounds {
        let Some(standard) = spec.init_rounds else {
            return Err(Error::Invalid(format!("{name} has no initialisation for --init-rounds to reduce")));
        };
        require!(
            (1..=standard).contains(&asked),
            "{name} takes 1 to {standard} initialisation rounds, not {asked}"
        );
    }
    Ok(Reduction { rounds, init_rounds: settings.init_rounds.or(spec.init_rounds) })
}

impl PartialEq for Experiment {
    fn eq(&self, other: &Self) -> bool {
        self.settings() == other.settings() && Sizes::of(&self.spec()) == Sizes::of(&other.spec())
    }
}

impl fmt::Display for Experiment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spec = self.spec();
        if spec.is_custom() {
            write!(f, "{}, outputs of {} × {} bits", spec.name, spec.output_words, spec.word_bits)?;
        } else {
            write!(f, "{}, {} of {} rounds", spec.name, self.reduction.rounds, spec.full_rounds)?;
            if let Some(init) = self.reduction.init_rounds {
                write!(f, ", {init}-round start")?;
            }
            write!(f, ", difference {}", self.diff.brief())?;
        }
        if let Some(key_diff) = &self.key_diff {
            write!(f, ", key difference {key_diff}")?;
        }
        write!(f, ", {}, view {}", counted(self.pairs as u64, "pair"), self.view.name)
    }
}

/// An experiment in a model file and in JSON output.
#[derive(Serialize, Deserialize)]
struct Record {
    target: String,
    rounds: Option<u32>,
    diff: Option<String>,
    key_diff: Option<String>,
    init_rounds: Option<u32>,
    pairs: u64,
    view: String,
    /// Only for a target that is not built in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sizes: Option<Sizes>,
}

impl From<Experiment> for Record {
    fn from(experiment: Experiment) -> Self {
        let spec = experiment.spec();
        Self {
            target: spec.name.into(),
            sizes: (!is_built_in(&spec)).then(|| Sizes::of(&spec)),
            rounds: (!spec.is_custom()).then_some(experiment.reduction.rounds),
            diff: (!spec.is_custom()).then(|| experiment.diff.to_string()),
            key_diff: experiment.key_diff.as_ref().map(Difference::to_string),
            init_rounds: experiment.reduction.init_rounds,
            pairs: experiment.pairs as u64,
            view: experiment.view.name.into(),
        }
    }
}

impl From<Record> for ExperimentSettings {
    fn from(record: Record) -> Self {
        Self {
            target: Some(record.target),
            rounds: record.rounds.map(Into::into),
            diff: record.diff,
            key_diff: record.key_diff,
            init_rounds: record.init_rounds,
            pairs: Some(Count(record.pairs)),
            view: Some(record.view),
        }
    }
}

impl TryFrom<Record> for Experiment {
    type Error = Error;

    fn try_from(record: Record) -> Result<Self> {
        require!(
            record.diff.is_some() == record.rounds.is_some(),
            "an experiment needs both its rounds and its difference"
        );
        match record.sizes {
            Some(sizes) => Self::on(target::foreign(&record.target, sizes)?, &record.into()),
            None => Self::new(&record.into()),
        }
    }
}
