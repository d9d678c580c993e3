//! One real pair's difference, through every step of a target.

use crate::{
    experiment::Experiment,
    samples::{Generator, Stream},
    target::Step,
};

/// The XOR of the two states after each step, for the first input and key of a seed's test stream.
pub fn propagation(experiment: &Experiment, seed: u64) -> Vec<Step> {
    let inputs = Generator::new(experiment, seed, Stream::Test).inputs(0..1);
    let (target, reduction) = (experiment.target(), experiment.reduction());
    let first = target.trace(reduction, &inputs.p0, &inputs.key0);
    let second = target.trace(reduction, &xor(&inputs.p0, experiment.diff().words()), &inputs.key1);
    first.into_iter().zip(second).map(|(a, b)| Step { state: xor(&a.state, &b.state), ..a }).collect()
}

fn xor(a: &[u64], b: &[u64]) -> Vec<u64> {
    a.iter().zip(b).map(|(a, b)| a ^ b).collect()
}
