//! A new model, as JSON and in words.

use std::path::{Path, PathBuf};

use ndlab_core::{model_file::Card, notation::grouped};
use serde_json::{Value, json};

use crate::terminal;

/// A new model as JSON.
pub fn summary(card: &Card, path: &Path) -> Value {
    json!({
        "model": path.to_string_lossy(),
        "experiment": card.experiment,
        "network": card.network,
        "test": card.test,
        "baseline": card.training.baseline,
        "train_samples": card.training.samples,
        "samples_per_second": card.training.samples_per_second,
        "seconds": card.training.seconds,
        "device": card.training.device,
        "early_end": card.training.early_end,
        "detectable": card.test.detectable(),
    })
}

/// The model's test, and beside it the table's.
pub fn test_fields(card: &Card) -> impl Iterator<Item = (&'static str, String)> {
    let table = card.training.baseline.as_ref().map(|table| {
        let comparison = if *table == card.test {
            "the model is these counts alone, with its network switched off".into()
        } else if card.test.interval[0] <= table.interval[1] && table.interval[0] <= card.test.interval[1] {
            "the intervals overlap, so the network is not shown to add anything".into()
        } else {
            format!("the network differs by {:+.2} points", 100.0 * (card.test.accuracy - table.accuracy))
        };
        ("table", format!("{}\n{comparison}", table.to_string().lines().next().unwrap_or_default()))
    });
    [("test", card.test.to_string())].into_iter().chain(table)
}

/// `again` is the command that goes on with a run that was interrupted.
pub fn describe(card: &Card, path: &Path, again: Option<&str>) -> String {
    let (samples, speed) = (grouped(card.training.samples), grouped(card.training.samples_per_second as u64));
    let time = terminal::duration(card.training.seconds);
    terminal::fields(
        test_fields(card)
            .chain([
                (
                    "trained",
                    format!(
                        "{samples} samples at {speed} a second, {time} in all, on {}",
                        card.training.device
                    ),
                ),
                ("saved", terminal::path(path)),
            ])
            .chain(again.map(|again| {
                (
                    "stopped",
                    format!("the run was interrupted before it had spent its budget\nto go on: {again}"),
                )
            })),
    )
}

pub fn describe_sweep(rounds: &[(Card, PathBuf)]) -> String {
    terminal::table(rounds.iter().map(|(card, path)| {
        let accuracy = card.test.to_string().lines().next().unwrap_or_default().to_owned();
        [format!("{} rounds", card.experiment.reduction().rounds), accuracy, terminal::path(path)]
    }))
}
