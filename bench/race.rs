//! Time to an accuracy. The task is the same, but not the method: we count, and Keras descends.

use crate::{header, peers, seconds, support::Sandbox};

const TASK: &str = "sha3-256 --rounds 3";
const GOAL: &str = "0.88";

pub fn run() {
    let sandbox = Sandbox::new();
    let mut trained = serde_json::Value::Null;
    let ours =
        seconds(|| trained = sandbox.json(&format!("train {TASK} --until {GOAL} --device cpu -o ours")));

    sandbox.text("train --preset cbam-sha3-256-3r --samples 2 --epochs 1 --device cpu -o recipe");
    let files = [("1e6", 1), ("1e5", 2)].map(|(samples, seed)| {
        sandbox.text(&format!("data {TASK} --samples {samples} --seed {seed} -o {seed}.npz"));
        sandbox.path(&format!("{seed}.npz")).display().to_string()
    });
    let keras = peers::python(
        "keras_race.py",
        &[&sandbox.json("inspect recipe").to_string(), GOAL, &files[0], &files[1]],
    )
    .unwrap();
    let (theirs, epochs) = (keras["seconds"].as_f64().unwrap(), keras["accuracies"].as_array().unwrap());
    let [our_accuracy, their_accuracy] = [&trained["test"]["accuracy"], &epochs[epochs.len() - 1]]
        .map(|accuracy| 100.0 * accuracy.as_f64().unwrap());

    header(&["To 88% on 3-round SHA3-256", "Method", "Time", "Accuracy", "Times as long"]);
    println!(
        "| ndlab | `{}` | {ours:.2} s | {our_accuracy:.2} | 1 |",
        trained["network"]["name"].as_str().unwrap()
    );
    println!(
        "| Keras | `cbam-resnet`, {} epochs of 1e6 | {theirs:.0} s | {their_accuracy:.2} | {:.0} |",
        epochs.len(),
        theirs / ours
    );
}
