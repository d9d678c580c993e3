//! The measurements behind the results, one line of JSON each.

use std::path::Path;

use anyhow::{Context, Result};
use ndlab_core::{evaluation::Figures, experiment::Experiment};
use serde::{Deserialize, Serialize};

use crate::{files::Output, options::Force};

/// A model with the default network and view, tested on some number of pairs.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub trained: Experiment,
    /// `table` where the network was switched off.
    pub network: String,
    /// Its `--time`.
    pub seconds: f64,
    pub device: String,
    pub test: Figures,
}

pub struct Ledger {
    output: Output,
    entries: Vec<Entry>,
}

impl Ledger {
    pub fn open(path: &Path) -> Result<Self> {
        let text = if path.exists() { std::fs::read_to_string(path) } else { Ok(String::new()) };
        let damaged = || format!("{} is not a ledger of results", path.display());
        let entries: Result<_, _> =
            serde_json::Deserializer::from_str(&text.with_context(damaged)?).into_iter().collect();
        Ok(Self {
            entries: entries.with_context(damaged)?,
            output: Output::check(path, Force { force: true })?,
        })
    }

    /// The entry that trained longest, since to take the most accurate would be to choose on the test.
    pub fn find(&self, trained: &Experiment, pairs: usize) -> Option<&Entry> {
        let matching =
            self.entries.iter().filter(|entry| entry.trained == *trained && entry.test.pairs == pairs as u64);
        matching.max_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }

    /// Saves `entry` in place of any that trained no longer.
    pub fn add(&mut self, entry: Entry) -> Result<()> {
        self.entries.retain(|old| {
            old.trained != entry.trained || old.test.pairs != entry.test.pairs || old.seconds > entry.seconds
        });
        self.entries.push(entry);
        let lines: Result<String> =
            self.entries.iter().map(|entry| Ok(serde_json::to_string(entry)? + "\n")).collect();
        self.output.write(lines?.as_bytes())
    }
}
