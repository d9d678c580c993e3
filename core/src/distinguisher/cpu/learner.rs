//! One training step on the CPU: both passes, the loss and Adam.

use itertools::izip;

use super::{Program, buffer::Buffer, convolution::BLOCK_ROWS, forward::Shard, norm::Sums, vector::add};
use crate::{
    device::Precision,
    distinguisher::{
        blueprint::{Blueprint, Weights},
        probability,
    },
    parallel,
    simd::vectorised,
    training::{Batch, Loss, Optimiser, Update, cross_entropy},
};

/// Weights in one job of adding up gradients, or of the optimiser.
const JOB_WEIGHTS: usize = 1 << 15;

#[derive(Debug)]
pub struct Learner {
    pub weights: Weights,
    precision: Precision,
    /// The L2 penalty's gradient, for each unit of each weight.
    decay: Vec<f32>,
    gradient: Vec<f32>,
    /// Adam's running means of the gradient and of its square.
    pub moments: [Vec<f32>; 2],
    shards: Vec<Shard>,
}

impl Learner {
    pub fn new(Optimiser { weights, moments, .. }: Optimiser, decay: Vec<f32>, precision: Precision) -> Self {
        Self { weights, precision, gradient: vec![0.0; decay.len()], decay, moments, shards: Vec::new() }
    }

    /// Learns from `batch`, and returns its loss.
    pub fn step(&mut self, blueprint: &Blueprint, batch: &Batch, loss: Loss, update: Update) -> f32 {
        let (loss, seen) = self.differentiate(blueprint, batch, loss, parallel::threads());
        for (running, seen) in self.weights.statistics.iter_mut().zip(seen) {
            *running += update.statistics_rate * (seen - *running);
        }
        let [mean, square] = self.moments.each_mut().map(|moment| moment.chunks_mut(JOB_WEIGHTS));
        let given = self.gradient.chunks(JOB_WEIGHTS).zip(self.decay.chunks(JOB_WEIGHTS));
        let jobs = izip!(self.weights.trained.chunks_mut(JOB_WEIGHTS), mean, square, given);
        parallel::map(jobs, |(weights, mean, square, (gradient, decay))| {
            vectorised!(for (weight, mean, square, gradient, decay) in
                izip!(weights, mean, square, gradient, decay)
            {
                let gradient = gradient + *weight * decay;
                *mean += Update::MEAN_RATE * (gradient - *mean);
                *square += Update::SQUARE_RATE * (gradient * gradient - *square);
                *weight -= update.rate * *mean / (square.sqrt() + Update::EPSILON);
                // A dead unit's values would decay into subnormals, which are slow on some CPUs.
                for value in [mean, square, weight] {
                    *value = if value.abs() < 1e-30 { 0.0 } else { *value };
                }
            });
        });
        loss
    }

    /// Sets the gradient, on so many `jobs`. Returns the loss and the batch's statistics.
    pub(super) fn differentiate(
        &mut self,
        blueprint: &Blueprint,
        batch: &Batch,
        loss: Loss,
        jobs: usize,
    ) -> (f32, Vec<f32>) {
        let mut program = Program::compile(blueprint, &self.weights, self.precision, true);
        self.share_out(batch.labels.len(), jobs, program.steps.len());
        let mut seen = Vec::new();
        for sweep in program.sweeps.clone() {
            let moments =
                parallel::map(&mut self.shards, |shard| program.sweep_forward(&sweep, &batch.input, shard));
            let step = &mut program.steps[sweep.layers.end - 1];
            if let Some(norm) = &mut step.norm {
                seen.extend(norm.adopt(&Sums::total(moments), batch.labels.len() * step.output[0]));
            }
        }
        let losses = parallel::map(&mut self.shards, |shard| take_loss(shard, batch, loss));
        self.backward(blueprint, &program, batch);
        ((losses.iter().sum::<f64>() / batch.labels.len() as f64) as f32, seen)
    }

    #[cfg(all(test, feature = "native-gpu"))]
    pub(super) fn gradient(&self) -> &[f32] {
        &self.gradient
    }

    fn share_out(&mut self, samples: usize, jobs: usize, layers: usize) {
        let size = samples.div_ceil(jobs).next_multiple_of(BLOCK_ROWS);
        self.shards.resize_with(samples.div_ceil(size), Shard::default);
        for (shard, first) in self.shards.iter_mut().zip((0..).step_by(size)) {
            shard.samples = first..samples.min(first + size);
            shard.logits.clear();
            shard.outputs.resize_with(layers, Buffer::default);
            shard.sums.resize_with(layers, Buffer::default);
            shard.gradients.resize_with(layers, || None);
        }
    }

    fn backward(&mut self, blueprint: &Blueprint, program: &Program, batch: &Batch) {
        let mut rest = &mut self.gradient[..];
        let layers = blueprint.layers.iter().map(|layer| rest.split_off_mut(..layer.trained_size()));
        let mut gradients: Vec<&mut [f32]> = layers.flatten().collect();

        let mut through_moments = None;
        for sweep in program.sweeps.iter().rev() {
            let sums = parallel::map(&mut self.shards, |shard| {
                program.sweep_backward(sweep, &batch.input, through_moments.as_ref(), shard)
            });
            through_moments = sweep.layers.start.checked_sub(1).and_then(|before| {
                let (step, gradient) = (&program.steps[before], &mut *gradients[before]);
                let rows = batch.labels.len() * step.output[0];
                let (own, through_moments) = step.norm.as_ref()?.gradients(&Sums::total(sums), rows);
                let start = gradient.len() - own.len();
                gradient[start..].copy_from_slice(&own);
                Some(through_moments)
            });
        }

        let (first, others) = self.shards.split_first_mut().expect("a batch has a sample");
        let parts = first.sums.iter_mut().enumerate().flat_map(|(layer, sums)| {
            sums.chunks_mut(JOB_WEIGHTS).zip((0..).step_by(JOB_WEIGHTS)).map(move |part| (layer, part))
        });
        parallel::map(parts, |(layer, (sums, at))| {
            others.iter().for_each(|shard| add(sums, &shard.sums[layer][at..]))
        });
        parallel::map(izip!(&program.steps, &first.sums, gradients), |(step, sums, gradient)| {
            step.kernel.gradient(sums, gradient)
        });
    }
}

/// Replaces the shard's logits by their gradients, and returns the sum of its losses.
fn take_loss(shard: &mut Shard, batch: &Batch, loss: Loss) -> f64 {
    let mut total = 0.0;
    for (logit, real) in shard.logits.iter_mut().zip(&batch.labels[shard.samples.clone()]) {
        let (z, target) = (f64::from(*logit), f64::from(*real));
        let p = probability(z);
        let (value, slope) = match loss {
            Loss::Bce => (cross_entropy(z, target), p - target),
            Loss::Mse => ((p - target).powi(2), 2.0 * (p - target) * p * (1.0 - p)),
        };
        total += value;
        // A sample that is certain adds nothing but subnormals.
        *logit = if slope.abs() < 1e-12 { 0.0 } else { (slope / batch.labels.len() as f64) as f32 };
    }
    total
}
