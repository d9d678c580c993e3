//! The fused kernels against the layers' default bodies.

use burn::tensor::{Device, Tensor};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

use super::math::sigmoid;
use crate::{
    distinguisher::{
        Architecture, Recording,
        blueprint::{Role, Weights},
        pass::{Body, Parameters, Pass, upload},
    },
    plan::Plan,
    samples::{Generator, Stream},
};

/// Sizes that fill no vector, tile or shard evenly, and the published ones.
const CASES: [&str; 9] = [
    "target = 'sha3-256', net = 'cbam-resnet'",
    "target = 'ascon-p', net = 'cbam-resnet', pairs = 3, filters = 19, kernel = 5, depth = 2",
    "target = 'simon48-72', net = 'cbam-resnet', view = 'diff', filters = 5, kernel = 4, attention = 'none'",
    "target = 'simon32-64', net = 'se-resnet', pairs = 8, depth = 2",
    "target = 'simeck48-96', net = 'se-resnet', pairs = 2, filters = 35, kernel = 7, depth = 1",
    "target = 'speck96-96', net = 'se-resnet', filters = 3, depth = 1",
    "target = 'speck32-64', net = 'gohr-resnet', depth = 2",
    "target = 'speck32-64', net = 'dbitnet'",
    "target = 'speck48-72', net = 'dbitnet', view = 'diff', filters = 7",
];
const SAMPLES: usize = 37;

/// Weights that are far from their first values, so that no term drops out.
fn disturbed(architecture: &Architecture, seed: u64) -> Weights {
    let (blueprint, mut rng) = (architecture.blueprint(), ChaCha8Rng::seed_from_u64(seed));
    let mut weights = Weights::default();
    for (_, array, values) in blueprint.split(&blueprint.initial_weights(1)) {
        let spread = if matches!(array.role, Role::Kernel | Role::FreeKernel) { 0.01 } else { 0.4 };
        weights.push(array.role, values.iter().map(|value| value + rng.random_range(-spread..spread)));
    }
    weights
}

/// The logits, and in training each block's statistics and each array's gradient.
fn results(
    case: &str,
    seed: u64,
    body: Body,
    training: bool,
    recording: Recording,
) -> Vec<(String, Vec<f32>)> {
    let plan = Plan::from_toml(&format!("rounds = 3\n{}", case.replace(", ", "\n"))).unwrap();
    let architecture = plan.jobs(None).unwrap()[0].architecture().clone();
    let (blueprint, weights, device) =
        (architecture.blueprint(), disturbed(&architecture, seed), Device::flex());
    let mut parameters = Parameters::split(
        blueprint,
        &upload(weights.trained, &device),
        &upload(weights.statistics.clone(), &device),
    );
    if training {
        parameters.trained =
            parameters.trained.into_iter().map(|layer| layer.autodiff().require_grad()).collect();
    }
    let samples = Generator::new(architecture.experiment(), 3, Stream::Test).samples(0..SAMPLES as u64);
    let mut pass = Pass { training, recording, ..Pass::new(blueprint, &parameters, body) };
    let logits = architecture.forward(&samples.pairs, 0..SAMPLES, &mut pass);

    let values = |tensor: Tensor<1>| tensor.try_into_vec_as::<f32>().unwrap();
    let mut results = vec![("logits".to_owned(), values(logits.clone()))];
    if training {
        results.extend(
            pass.batch_statistics.into_iter().map(|statistics| ("statistics".into(), values(statistics))),
        );
        let tape =
            (logits * upload((0..SAMPLES).map(|i| (i as f32).cos()).collect(), &device)).sum().backward();
        let trained =
            parameters.trained.iter().flat_map(|layer| values(layer.grad(&tape).unwrap())).collect();
        let gradients = Weights { trained, ..weights };
        results.extend(blueprint.split(&gradients).map(|(name, _, values)| (name, values.to_vec())));
    }
    results
}

/// The first result that differs between the bodies, if any does.
fn disagreement(case: &str, seed: u64, jobs: usize, training: bool, recording: Recording) -> Option<String> {
    let expected = results(case, seed, Body::Default, training, Recording::Nothing);
    let fused = results(case, seed, Body::Fused { jobs }, training, recording);
    assert_eq!(fused.len(), expected.len());
    fused.iter().zip(&expected).find_map(|((name, fused), (_, expected))| {
        assert_eq!(fused.len(), expected.len());
        let largest = expected.iter().fold(0.0, |largest: f32, value| largest.max(value.abs()));
        let worst = fused.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap();
        // A bias before batch norm has no gradient, and the default body gives rounding noise.
        let agrees = worst <= 1e-3 * largest + 1e-4;
        (!agrees).then(|| format!("{name} is off by {worst} in {largest}"))
    })
}

/// Now and then the bodies round a value to opposite sides of a ReLU's corner, and its gradient
/// then differs. A fault would show in every draw of the weights.
fn assert_agree(training: bool, recording: Recording, job_counts: &[usize]) {
    for (case, &jobs) in CASES.iter().flat_map(|case| job_counts.iter().map(move |jobs| (case, jobs))) {
        let faults: Vec<_> =
            (0..5).filter_map(|seed| disagreement(case, seed, jobs, training, recording)).collect();
        assert!(faults.len() <= if training { 2 } else { 0 }, "{case}, {jobs} jobs: {faults:?}");
    }
}

#[test]
fn inference_matches_the_default_body() {
    assert_agree(false, Recording::Nothing, &[1, 3]);
}

#[test]
fn recording_leaves_the_scores_alone() {
    assert_agree(false, Recording::Everything, &[2]);
}

#[test]
fn training_values_and_gradients_match_the_default_body() {
    assert_agree(true, Recording::Nothing, &[1, 3, 64]);
}

#[test]
fn the_fast_sigmoid_is_accurate_everywhere() {
    for x in (-10_000..=10_000).map(|i| i as f32 / 100.0).chain([f32::MIN, f32::MAX]) {
        let exact = 1.0 / (1.0 + (-f64::from(x)).exp());
        assert!((f64::from(sigmoid(x)) - exact).abs() < 2e-7, "{x}");
    }
    assert!(sigmoid(f32::NAN).is_nan());
}
