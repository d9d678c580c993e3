//! One optimisation step at a time, on either kind of device.

use std::sync::Arc;

use super::{Batch, Loss, Recipe};
use crate::{
    Error, Result,
    device::Device,
    distinguisher::{
        Architecture,
        blueprint::{Role, Weights},
        cpu,
    },
};

/// The least weight of a new batch in batch norm's running statistics.
const STATISTICS_RATE: f32 = 0.05;

/// One step of Adam, with Keras's constants.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Update {
    /// The learning rate, corrected for the moments' start at zero.
    pub rate: f32,
    /// The weight of this batch in the running statistics.
    pub statistics_rate: f32,
}

impl Update {
    pub const MEAN_RATE: f32 = 0.1;
    pub const SQUARE_RATE: f32 = 0.001;
    pub const EPSILON: f32 = 1e-7;

    /// For the step of this number, counted from 1.
    pub fn new(step: u64, rate: f64) -> Self {
        let filled = |rate: f32| 1.0 - (1.0 - f64::from(rate)).powf(step as f64);
        Self {
            rate: (rate * filled(Self::SQUARE_RATE).sqrt() / filled(Self::MEAN_RATE)) as f32,
            // The first steps count equally, so that a short run forgets the initial statistics.
            statistics_rate: STATISTICS_RATE.max(1.0 / step as f32),
        }
    }
}

/// All that the next step depends on.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Optimiser {
    pub weights: Weights,
    /// Adam's running means of the gradient and of its square.
    pub moments: [Vec<f32>; 2],
    pub steps: u64,
}

impl Optimiser {
    pub fn new(weights: Weights) -> Self {
        Self { moments: [(); 2].map(|()| vec![0.0; weights.trained.len()]), weights, steps: 0 }
    }
}

/// A network in training.
#[derive(Debug)]
pub struct Learner {
    architecture: Arc<Architecture>,
    loss: Loss,

    steps: u64,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    /// With the losses of the steps since they were last read.
    Cpu(Box<cpu::Learner>, Vec<f32>),
    #[cfg(feature = "wgpu")]
    Gpu(Box<crate::distinguisher::gpu::Learner>),
}

impl Learner {
    /// Starts from `weights`, which must fit the architecture's blueprint.
    pub fn new(
        architecture: &Arc<Architecture>,
        weights: &Weights,
        recipe: &Recipe,
        device: &Device,
    ) -> Self {
        Self::resume(architecture, Optimiser::new(weights.clone()), recipe, device)
    }

    pub(super) fn resume(
        architecture: &Arc<Architecture>,
        optimiser: Optimiser,
        recipe: &Recipe,
        device: &Device,
    ) -> Self {
        let mut decay = Weights::default();
        for (_, array) in architecture.blueprint().arrays() {
            let factor = if array.role == Role::Kernel { 2.0 * recipe.l2 as f32 } else { 0.0 };
            decay.push(array.role, vec![factor; array.size()]);
        }
        let (decay, precision, steps) = (decay.trained, device.precision(), optimiser.steps);
        let engine = match device.gpu() {
            #[cfg(feature = "wgpu")]
            Some(gpu) => Engine::Gpu(crate::distinguisher::gpu::Learner::new(optimiser, decay, gpu).into()),
            _ => Engine::Cpu(cpu::Learner::new(optimiser, decay, precision).into(), Vec::new()),
        };
        Self { architecture: architecture.clone(), loss: recipe.loss, steps, engine }
    }

    /// Learns from one batch. A GPU may still be at it on return.
    pub fn step(&mut self, batch: &Batch, rate: f64) {
        self.steps += 1;
        let (blueprint, update) = (self.architecture.blueprint(), Update::new(self.steps, rate));
        match &mut self.engine {
            Engine::Cpu(learner, losses) => losses.push(learner.step(blueprint, batch, self.loss, update)),
            #[cfg(feature = "wgpu")]
            Engine::Gpu(learner) => learner.step(blueprint, batch, self.loss, update),
        }
    }

    /// Waits for the device, and returns the loss of each step since the last call, without L2.
    pub async fn take_losses(&mut self) -> Result<Vec<f32>> {
        let losses = match &mut self.engine {
            Engine::Cpu(_, losses) => std::mem::take(losses),
            #[cfg(feature = "wgpu")]
            Engine::Gpu(learner) => learner.take_losses().await?,
        };
        if losses.iter().all(|loss| loss.is_finite()) { Ok(losses) } else { Err(Error::Overflow) }
    }

    pub(super) fn steps(&self) -> u64 {
        self.steps
    }

    pub(super) async fn optimiser(&self) -> Result<Optimiser> {
        let moments = match &self.engine {
            Engine::Cpu(learner, _) => learner.moments.clone(),
            #[cfg(feature = "wgpu")]
            Engine::Gpu(learner) => learner.moments().await?,
        };
        Ok(Optimiser { weights: self.weights().await?, moments, steps: self.steps })
    }

    /// The weights as they are now.
    pub async fn weights(&self) -> Result<Weights> {
        match &self.engine {
            Engine::Cpu(learner, _) => Ok(learner.weights.clone()),
            #[cfg(feature = "wgpu")]
            Engine::Gpu(learner) => learner.weights().await,
        }
    }
}
