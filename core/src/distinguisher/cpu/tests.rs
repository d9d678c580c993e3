//! The fused kernels against the same layers in burn's operations.

use std::sync::Arc;

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

use super::{Learner, Program};
use crate::{
    device::Precision,
    distinguisher::{
        Architecture, Recording, Trace,
        blueprint::{Role, Weights},
        gpu::plain,
    },
    plan::Plan,
    samples::{Generator, Stream},
    training::{Batch, Loss, Optimiser, Update},
};

/// Sizes that fill no vector, tile or shard evenly, and the published ones.
pub const CASES: [&str; 14] = [
    "target = 'sha3-256', net = 'cbam-resnet'",
    "target = 'ascon-p', net = 'cbam-resnet', pairs = 3, filters = 19, kernel = 5, depth = 2",
    "target = 'simon48-72', net = 'cbam-resnet', view = 'diff', filters = 5, kernel = 4, attention = 'none'",
    "target = 'simon32-64', net = 'se-resnet', pairs = 8, depth = 2",
    "target = 'simeck48-96', net = 'se-resnet', pairs = 2, filters = 35, kernel = 7, depth = 1",
    "target = 'speck96-96', net = 'se-resnet', filters = 13, depth = 1",
    "target = 'speck32-64', net = 'gohr-resnet', depth = 2",
    "target = 'speck32-64', net = 'dbitnet'",
    "target = 'speck48-72', net = 'dbitnet', view = 'diff', filters = 7",
    "target = 'simon32-64', net = 'pooled', pairs = 8",
    "target = 'simeck48-96', net = 'pooled', pairs = 3, filters = 9, depth = 3",
    "target = 'simon64-96', net = 'pooled', filters = 20",
    "target = 'keccak-p', net = 'pooled', filters = 12",
    "target = 'speck48-72', net = 'pooled', view = 'diff', filters = 12",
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

pub type Results = Vec<(String, Vec<f32>)>;

pub struct Case {
    pub architecture: Arc<Architecture>,
    pub weights: Weights,
    pub batch: Batch,
    pub loss: Loss,
}

impl Case {
    pub fn new(settings: &str, seed: u64) -> Self {
        let plan = Plan::from_toml(&format!("rounds = 3\n{}", settings.replace(", ", "\n"))).unwrap();
        let architecture = plan.jobs(None).unwrap()[0].architecture().clone();
        let samples = Generator::new(architecture.experiment(), 3, Stream::Test).samples(0..SAMPLES as u64);
        Self {
            weights: disturbed(&architecture, seed),
            batch: Batch::new(&architecture, samples),
            architecture,
            loss: Loss::Bce,
        }
    }

    pub fn learners(&self, precision: Precision) -> (Learner, plain::Learner) {
        let decay = vec![0.01; self.weights.trained.len()];
        let reference = plain::Learner::new(&self.weights, decay.clone());
        (Learner::new(Optimiser::new(self.weights.clone()), decay, precision), reference)
    }

    /// The logits and all that is recorded: ours, and the reference's.
    pub fn scores(&self, precision: Precision) -> [Results; 2] {
        let (blueprint, input) = (self.architecture.blueprint(), &self.batch.input);
        let mut ours = Trace::default();
        let logits =
            Program::new(blueprint, &self.weights, precision).score(input, Recording::Everything, &mut ours);
        [(logits, ours), plain::score(blueprint, &self.weights, input)].map(by_map)
    }

    pub fn by_array(&self, arrays: &Weights) -> Results {
        self.architecture.blueprint().split(arrays).map(|(name, _, values)| (name, values.to_vec())).collect()
    }

    /// The loss, and each array's gradient or batch statistics: ours, and the reference's.
    pub fn gradients(&self, precision: Precision, jobs: usize) -> [Results; 2] {
        let (blueprint, (mut learner, reference)) = (self.architecture.blueprint(), self.learners(precision));
        // The second time it works in memory that the first has left.
        learner.differentiate(blueprint, &self.batch, self.loss, 2);
        let (loss, mut seen) = learner.differentiate(blueprint, &self.batch, self.loss, jobs);
        // A table follows the batch's statistics, unchanged.
        seen.extend(&self.weights.statistics[seen.len()..]);
        let expected = reference
            .differentiate(blueprint, &self.batch, self.loss)
            .map(|tensor| tensor.try_into_vec_as().unwrap());
        [[vec![loss], seen, learner.gradient().to_vec()], expected].map(|[loss, statistics, trained]| {
            [self.by_array(&Weights { trained, statistics }), vec![("loss".into(), loss)]].concat()
        })
    }
}

pub fn by_map((logits, trace): (Vec<f32>, Trace)) -> Results {
    trace.maps.into_iter().map(|map| (map.name, map.values)).chain([("logits".into(), logits)]).collect()
}

/// The first result that is off by more than this share of its largest value, if any is.
pub fn disagreement([ours, expected]: &[Results; 2], share: f32) -> Option<String> {
    assert_eq!(ours.len(), expected.len());
    ours.iter().zip(expected).find_map(|((name, ours), (expected_name, expected))| {
        assert_eq!((name, ours.len()), (expected_name, expected.len()));
        let largest = expected.iter().fold(0.0, |largest: f32, value| largest.max(value.abs()));
        let worst = ours.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap();
        // A bias before batch norm has no gradient, and the reference gives rounding noise.
        let agrees = worst <= share * largest + 1e-5;
        (!agrees).then(|| format!("{name} is off by {worst} in {largest}"))
    })
}

#[test]
fn every_activation_matches_the_reference() {
    for settings in CASES {
        let case = Case::new(settings, 0);
        assert_eq!(disagreement(&case.scores(Precision::Full), 1e-4), None, "{settings}");
        assert_eq!(disagreement(&case.scores(Precision::Half), 0.1), None, "{settings}");
    }
}

/// Now and then the two round a value to opposite sides of a ReLU's corner, and its gradient then
/// differs. A fault would show in every draw of the weights.
#[test]
fn gradients_match_the_reference() {
    for settings in CASES {
        for (jobs, loss) in [(1, Loss::Bce), (2, Loss::Mse), (3, Loss::Bce), (64, Loss::Mse)] {
            let fault = |seed| {
                let case = Case { loss, ..Case::new(settings, seed) };
                disagreement(&case.gradients(Precision::Full, jobs), 1e-3)
            };
            let faults: Option<Vec<_>> = (0..4).map(fault).collect();
            assert_eq!(faults, None, "{settings}, {loss}, {jobs} jobs");
        }
    }
}

/// Rounding to bf16 crosses many corners, so this asks only that one draw agree in every kernel.
#[test]
fn half_precision_gradients_point_the_same_way() {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    for settings in CASES {
        let agrees = |seed| {
            let [ours, expected] = Case::new(settings, seed).gradients(Precision::Half, 2);
            let mut kernels = ours.iter().zip(&expected).filter(|((name, _), _)| name.ends_with(".kernel"));
            kernels.all(|((_, a), (_, b))| dot(a, b) > 0.9 * dot(a, a).max(dot(b, b)))
        };
        assert!((0..4).any(agrees), "{settings}");
    }
}

#[test]
fn both_optimisers_take_the_same_steps() {
    let case = Case::new(CASES[2], 0);
    let (blueprint, (mut ours, mut reference)) =
        (case.architecture.blueprint(), case.learners(Precision::Full));
    for step in 1..=3 {
        ours.step(blueprint, &case.batch, case.loss, Update::new(step, 0.01));
        reference.step(blueprint, &case.batch, case.loss, Update::new(step, 0.01));
        if step == 1 {
            // Adam's first step is as long as the rate, whatever the gradient.
            assert!(((ours.weights.trained[0] - case.weights.trained[0]).abs() - 0.01).abs() < 1e-5);
        }
    }
    let both = [ours.weights, reference.weights()].map(|weights| case.by_array(&weights));
    assert_eq!(disagreement(&both, 1e-2), None);
}
