//! Training and inference, with our data generation counted and the peers' not.

use std::collections::HashMap;

use ndlab_core::{model_file::Model, parallel};
use serde_json::{Value, json};

use crate::{header, peers, rounded, seconds, support::Sandbox};

/// A name and `train`'s flags. A variant, named `CASE/…`, tries only the peers' best settings for
/// that case.
pub const CASES: [(&str, &str); 8] = [
    ("sha3-3r", "sha3-256 --rounds 3 --net cbam-resnet --batch 1000"),
    ("ascon-4r", "ascon-p --rounds 4 --pairs 32 --net cbam-resnet --batch 1000"),
    ("simon-9r", "simon32-64 --rounds 9 --pairs 8 --net se-resnet --batch 5000"),
    ("speck-5r", "speck32-64 --rounds 5 --net gohr-resnet --batch 5000"),
    ("sha3-3r/keccak-p", "keccak-p --rounds 3 --net cbam-resnet --batch 1000"),
    ("ascon-4r/64-pairs", "ascon-p --rounds 4 --pairs 64 --net cbam-resnet --batch 1000"),
    ("sha3-3r/batch-100", "sha3-256 --rounds 3 --net cbam-resnet --batch 100"),
    ("sha3-3r/batch-10000", "sha3-256 --rounds 3 --net cbam-resnet --batch 10000"),
];
const TASKS: [&str; 2] = ["train", "infer"];
const TRAINING_TIME: &str = "6s";

pub fn run(wanted: impl Fn(&str) -> bool) {
    let cases: Vec<_> = CASES.into_iter().filter(|(name, _)| wanted(name)).collect();
    if cases.is_empty() {
        return;
    }
    let peak = gemm_peak();
    println!("`gemm` reaches {:.0} GFLOP/s on {} threads.", peak / 1e9, parallel::threads());
    header(&[
        "Case",
        "Task",
        "ndlab",
        "Keras",
        "PyTorch",
        "Ratio",
        "Faster peer's setting",
        "ndlab's share of `gemm`",
    ]);
    let mut winners: HashMap<&str, Vec<&str>> = HashMap::new();
    for (name, flags) in cases {
        let sandbox = Sandbox::new();
        let (model, ours) = time_ours(&sandbox, flags);
        let family = name.split('/').next().unwrap();
        let settings = peers::SETTINGS
            .into_iter()
            .filter(|setting| winners.get(family).is_none_or(|best| best.contains(setting)));
        let theirs: Vec<_> =
            settings.filter_map(|setting| Some((setting, time_peer(name, setting, &model)?))).collect();

        let layers = &model.architecture().blueprint().layers;
        let forward: u64 = layers.iter().map(|layer| layer.flops).sum();
        // The backward pass has two products for each forward one, but the first layer only one.
        let flops = [3 * forward - layers[0].flops, forward];
        for (index, task) in TASKS.iter().enumerate() {
            let [keras, torch] = ["keras", "torch"].map(|framework| {
                let speeds = theirs
                    .iter()
                    .filter(|(setting, _)| setting.starts_with(framework))
                    .map(|(setting, speeds)| (speeds[index], *setting));
                speeds.max_by(|a, b| a.0.total_cmp(&b.0)).expect("one setting of each peer works")
            });
            winners.entry(name).or_default().extend([keras.1, torch.1]);
            let ((best, setting), speed) = (if keras.0 > torch.0 { keras } else { torch }, ours[index]);
            let (speeds, share) = (
                [speed, keras.0, torch.0].map(rounded).join(" | "),
                100.0 * speed * flops[index] as f64 / peak,
            );
            println!("| {name} | {task} | {speeds} | {:.2} | {setting} | {share:.0}% |", speed / best);
        }
    }
}

/// Trains `m` in the sandbox, and returns it with the speeds of training and of a whole `eval`.
fn time_ours(sandbox: &Sandbox, flags: &str) -> (Model, [f64; 2]) {
    let trained = sandbox.json(&format!("train {flags} --time {TRAINING_TIME} --device cpu -o m"));
    let train = trained["samples_per_second"].as_f64().unwrap();
    let samples = (10.0 * train).round();
    let infer = samples / seconds(|| sandbox.text(&format!("eval m --samples {samples} --device cpu")));
    (Model::from_bytes(&sandbox.read("m")).unwrap(), [train, infer])
}

fn time_peer(case: &str, setting: &str, model: &Model) -> Option<[f64; 2]> {
    let result = peers::python("peer.py", &[setting, &describe(model).to_string()]);
    eprintln!(
        "{case} {setting}: {}",
        result.as_ref().map_or_else(|error| format!("failed: {error}"), Value::to_string)
    );
    let result = result.ok()?;
    assert_eq!(
        result["parameters"],
        model.architecture().blueprint().size(),
        "{setting} built another network"
    );
    Some(TASKS.map(|task| result[task].as_f64().unwrap()))
}

/// A model as the peers' `Case`.
pub fn describe(model: &Model) -> Value {
    let (architecture, recipe) = (model.architecture(), model.card.training.recipe.unwrap());
    let ([positions, channels], network, layers) =
        (architecture.input_shape(), architecture.config(), &architecture.blueprint().layers);
    json!({
        "positions": positions,
        "channels": channels,
        "filters": network.filters,
        "kernel": network.kernel,
        "depth": network.depth,
        "attention": network.attention,
        "stem_dense": layers.iter().filter(|layer| layer.name.starts_with("stem.dense")).count(),
        "head": layers[layers.len() - 2].output[1],
        "swish": network.name == "cbam-resnet",
        "loss": recipe.loss,
        "batch": recipe.batch,
    })
}

/// FLOPs a second, with every thread multiplying f32 matrices that stay in its cache.
fn gemm_peak() -> f64 {
    const SIZE: usize = 256;
    const REPEATS: usize = 1000;
    let work = |_| {
        let (factor, mut product) = (vec![0.5; SIZE * SIZE], vec![0.0; SIZE * SIZE]);
        let matrix = ndlab_core::distinguisher::Matrix::new(&factor, SIZE);
        (0..REPEATS).for_each(|_| matrix.multiply(matrix, &mut product, false));
    };
    let fastest =
        (0..5).map(|_| seconds(|| parallel::map(0..parallel::threads(), work))).fold(f64::INFINITY, f64::min);
    (2 * SIZE.pow(3) * REPEATS * parallel::threads()) as f64 / fastest
}
