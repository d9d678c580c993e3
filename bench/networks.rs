//! Training and inference, with our data generation counted and the peers' not.

use std::collections::HashMap;

use ndlab_core::{
    device::{Device, Precision},
    distinguisher::peak_probe,
    parallel,
};
use serde_json::Value;

use crate::{header, peers, rounded, seconds, support::Sandbox};

const TASKS: [&str; 2] = ["train", "infer"];
const TRAINING_TIME: &str = "6s";

/// Each case's name and `train`'s flags. A variant, named `CASE/…`, tries only the peers' best
/// settings for that case.
pub fn cases() -> Vec<(&'static str, &'static str)> {
    serde_json::from_str(include_str!("cases.json")).unwrap()
}

pub fn run(wanted: impl Fn(&str) -> bool) {
    let cases: Vec<_> = cases().into_iter().filter(|(name, _)| wanted(name)).collect();
    if cases.is_empty() {
        return;
    }
    let (precision, threads) = (Device::cpu().precision(), parallel::threads());
    let [full_peak, peak] = [Precision::Full, precision].map(product_peak);
    println!(
        "On {threads} threads a product reaches {:.0} GFLOP/s in fp32, and {:.0} in {precision} precision.",
        full_peak / 1e9,
        peak / 1e9
    );
    header(&[
        "Case",
        "Task",
        "ndlab",
        "Keras",
        "PyTorch",
        "Ratio",
        "Faster peer's setting",
        "Share of peak",
        "ndlab in fp32",
        "Ratio in fp32",
    ]);
    let mut winners: HashMap<&str, Vec<&str>> = HashMap::new();
    for (name, flags) in cases {
        let sandbox = Sandbox::new();
        let [full, ours] =
            [Precision::Full, precision].map(|precision| time_ours(&sandbox, flags, precision));
        let (model, family) = (sandbox.json("inspect m"), name.split('/').next().unwrap());
        let settings = peers::SETTINGS
            .into_iter()
            .filter(|setting| winners.get(family).is_none_or(|best| best.contains(setting)));
        let theirs: Vec<_> =
            settings.filter_map(|setting| Some((setting, time_peer(name, setting, &model)?))).collect();

        let [forward, first] =
            [&model["flops"], &model["layers"][0]["flops"]].map(|flops| flops.as_f64().unwrap());
        // The backward pass has two products for each forward one, but the first layer only one.
        let flops = [3.0 * forward - first, forward];
        for (index, task) in TASKS.iter().enumerate() {
            let [keras, torch, fp32] = ["keras", "torch", "fp32"].map(|kind| {
                let of_kind = theirs.iter().filter(|(setting, _)| setting.contains(kind));
                let speeds = of_kind.map(|(setting, speeds)| (speeds[index], *setting));
                speeds.max_by(|a, b| a.0.total_cmp(&b.0)).expect("one setting of each kind works")
            });
            winners.entry(name).or_default().extend([keras.1, torch.1, fp32.1]);
            let ((best, setting), speed) = (if keras.0 > torch.0 { keras } else { torch }, ours[index]);
            println!(
                "| {name} | {task} | {} | {:.2} | {setting} | {:.0}% | {} | {:.2} |",
                [speed, keras.0, torch.0].map(rounded).join(" | "),
                speed / best,
                100.0 * speed * flops[index] / peak,
                rounded(full[index]),
                full[index] / fp32.0
            );
        }
    }
}

/// Trains `m` in the sandbox, and returns the speeds of training and of a whole `eval`.
fn time_ours(sandbox: &Sandbox, flags: &str, precision: Precision) -> [f64; 2] {
    let machine = format!("--device cpu --precision {precision}");
    let trained =
        sandbox.json(&format!("train {flags} --time {TRAINING_TIME} {machine} --no-baseline --force -o m"));
    let train = trained["samples_per_second"].as_f64().unwrap();
    let samples = (10.0 * train).round();
    [train, samples / seconds(|| sandbox.text(&format!("eval m --samples {samples} {machine}")))]
}

fn time_peer(case: &str, setting: &str, model: &Value) -> Option<[f64; 2]> {
    let result = peers::python("peer.py", &[setting, &model.to_string()]);
    eprintln!(
        "{case} {setting}: {}",
        result.as_ref().map_or_else(|error| format!("failed: {error}"), Value::to_string)
    );
    let result = result.ok()?;
    assert_eq!(result["parameters"], model["parameters"], "{setting} built another network");
    Some(TASKS.map(|task| result[task].as_f64().unwrap()))
}

/// FLOPs a second, with every thread multiplying matrices that stay in its first cache.
fn product_peak(precision: Precision) -> f64 {
    let speed = |_| {
        let mut flops = 0;
        let taken = seconds(|| {
            flops = parallel::map(0..parallel::threads(), |_| peak_probe(precision, 100_000)).iter().sum()
        });
        flops as f64 / taken
    };
    (0..5).map(speed).fold(0.0, f64::max)
}
