//! Our kernels against the same layers in burn's operations.

use burn::tensor::Tensor;
use pollster::block_on;

use super::{
    Learner, Network, plain,
    sum::{sum_parts, sum_parts_into},
    upload,
};
use crate::{
    Error,
    device::{Device, Gpu, Precision},
    distinguisher::{
        Recording, Trace,
        cpu::tests::{CASES, Case, by_map, disagreement},
    },
    samples::{Generator, Stream},
    training::{Batch, Loss, Optimiser, Update},
};

/// Beside the CPU's cases: more channels than a workgroup has threads, and the most votes.
const MORE_CASES: [&str; 2] = [
    "target = 'speck32-64', net = 'cbam-resnet', filters = 70, kernel = 1",
    "target = 'simon128-128', net = 'pooled', pairs = 16, filters = 8",
];

fn cases() -> impl Iterator<Item = &'static str> {
    CASES.into_iter().chain(MORE_CASES)
}

fn gpu() -> &'static Gpu {
    Device::for_tests().gpu().unwrap()
}

fn learner(case: &Case, decay: f32) -> Learner {
    let decay = vec![decay; case.weights.trained.len()];
    Learner::new(Optimiser::new(case.weights.clone()), decay, gpu())
}

#[test]
#[ignore = "needs a wgpu adapter"]
fn every_activation_matches_the_reference() {
    for settings in cases() {
        let case = Case::new(settings, 0);
        let (blueprint, input, mut trace) =
            (case.architecture.blueprint(), &case.batch.input, Trace::default());
        let network = Network::new(&case.weights, gpu());
        let logits = network.score(blueprint, input.clone(), Recording::Everything, &mut trace);
        let both = [(block_on(logits).unwrap(), trace), plain::score(blueprint, &case.weights, input)];
        assert_eq!(disagreement(&both.map(by_map), 1e-4), None, "{settings}");
    }
}

/// As on the CPU, a draw may cross a ReLU's corner, while a fault would show in every draw.
#[test]
#[ignore = "needs a wgpu adapter"]
fn gradients_match_the_reference() {
    for (settings, loss) in cases().zip([Loss::Bce, Loss::Mse].into_iter().cycle()) {
        let fault = |seed| {
            let case = Case { loss, ..Case::new(settings, seed) };
            let mut learner = learner(&case, 0.0);
            learner.step(case.architecture.blueprint(), &case.batch, case.loss, Update::new(1, 0.0));
            let mut ours = case.by_array(&block_on(learner.seen()).unwrap());
            ours.push(("loss".into(), block_on(learner.take_losses()).unwrap()));
            let [_, expected] = case.gradients(Precision::Full, 1);
            disagreement(&[ours, expected], 1e-3)
        };
        let faults: Option<Vec<_>> = (0..4).map(fault).collect();
        assert_eq!(faults, None, "{settings}, {loss}");
    }
}

/// The first two sizes are replayed, each on new samples, and the third is launched afresh.
#[test]
#[ignore = "needs a wgpu adapter"]
fn replayed_steps_match_the_reference() {
    for settings in [CASES[1], CASES[10]] {
        let case = Case::new(settings, 0);
        let (blueprint, mut ours) = (case.architecture.blueprint(), learner(&case, 0.01));
        let (_, mut reference) = case.learners(Precision::Full);
        let generator = Generator::new(case.architecture.experiment(), 5, Stream::Test);
        for (step, samples) in (1..).zip([20, 21, 20, 9, 21, 20]) {
            let batch = Batch::new(&case.architecture, generator.samples(100 * step..100 * step + samples));
            ours.step(blueprint, &batch, case.loss, Update::new(step, 0.01));
            reference.step(blueprint, &batch, case.loss, Update::new(step, 0.01));
        }
        assert_eq!(block_on(ours.take_losses()).unwrap().len(), 6);
        let both = [block_on(ours.weights()).unwrap(), reference.weights()];
        assert_eq!(disagreement(&both.map(|weights| case.by_array(&weights)), 1e-2), None, "{settings}");
    }
}

/// One dimension of a launch holds 65,535 workgroups, and each of these sums 256 columns.
#[test]
#[ignore = "needs a wgpu adapter"]
fn a_launch_may_have_more_workgroups_than_one_dimension_holds() {
    let len = 65_536 * 256 + 3;
    let (values, sums) =
        ((0..len).map(|index| index as f32).collect::<Vec<_>>(), Tensor::empty([len], &gpu().burn));
    sum_parts_into(&upload(values.clone(), &gpu().burn), len, &sums, 0);
    assert!(block_on(gpu().download(sums)).unwrap() == values);
}

#[test]
#[ignore = "needs a wgpu adapter"]
fn a_tensor_that_is_too_large_is_out_of_memory_and_spoils_no_other() {
    let sum = |parts| block_on(gpu().download(sum_parts(&parts, 1)));
    assert_eq!(sum(Tensor::empty([u32::MAX as usize], &gpu().burn)), Err(Error::OutOfMemory));
    assert_eq!(sum(upload(vec![1.0, 2.0], &gpu().burn)), Ok(vec![3.0]));
}
