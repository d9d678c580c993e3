//! One optimisation step at a time.

use std::sync::Arc;

use burn::tensor::{
    Tensor,
    activation::{log_sigmoid, sigmoid},
};

use super::{Loss, Recipe, adam::Adam};
use crate::{
    Error, Result,
    device::Device,
    distinguisher::{
        Architecture, Calibration, Distinguisher,
        blueprint::{Role, Weights},
        cpu::release_idle_buffers,
        pass::{Parameters, Pass, download, upload},
    },
    samples::Samples,
};

/// The least weight of a new batch in batch norm's running statistics.
const STATISTICS_RATE: f64 = 0.05;

/// A network's values at one moment, on its device. Keeping one copies nothing.
#[derive(Debug, Clone)]
pub(super) struct Snapshot {
    trained: Tensor<1>,
    statistics: Tensor<1>,
}

impl Snapshot {
    pub async fn weights(self) -> Result<Weights> {
        Ok(Weights { trained: download(self.trained).await?, statistics: download(self.statistics).await? })
    }
}

/// A network in training.
#[derive(Debug)]
pub struct Learner {
    architecture: Arc<Architecture>,
    device: Device,
    loss: Loss,
    now: Snapshot,
    /// The L2 penalty's gradient, for each unit of each weight.
    decay: Tensor<1>,
    adam: Adam,
    steps: u64,
    /// The losses of the steps since they were last read.
    losses: Vec<Tensor<1>>,
}

impl Learner {
    /// Starts from `weights`, which must fit the architecture's blueprint.
    pub fn new(
        architecture: &Arc<Architecture>,
        weights: &Weights,
        recipe: &Recipe,
        device: &Device,
    ) -> Self {
        let mut decay = Weights::default();
        for (_, array) in architecture.blueprint().arrays() {
            let factor = if array.role == Role::Kernel { 2.0 * recipe.l2 as f32 } else { 0.0 };
            decay.push(array.role, vec![factor; array.size()]);
        }
        let [trained, statistics, decay] =
            [weights.trained.clone(), weights.statistics.clone(), decay.trained]
                .map(|values| upload(values, device.burn()));
        Self {
            architecture: architecture.clone(),
            device: device.clone(),
            loss: recipe.loss,
            now: Snapshot { trained, statistics },
            decay,
            adam: Adam::new(),
            steps: 0,
            losses: Vec::new(),
        }
    }

    /// Learns from one batch. It reads nothing back, so a GPU works on while the next is made.
    pub fn step(&mut self, batch: &Samples, rate: f64) {
        let mut parameters = self.parameters(&self.now);
        parameters.trained =
            parameters.trained.into_iter().map(|layer| layer.autodiff().require_grad()).collect();
        let mut pass = Pass {
            training: true,
            ..Pass::new(self.architecture.blueprint(), &parameters, self.device.body())
        };
        let logits = self.architecture.forward(&batch.pairs, 0..batch.labels.len(), &mut pass);

        let signs = batch.labels.iter().map(|real| if *real { 1.0 } else { -1.0 });
        let margins = logits * upload(signs.collect(), self.device.burn());
        let loss = match self.loss {
            Loss::Bce => -log_sigmoid(margins).mean(),
            Loss::Mse => sigmoid(-margins).square().mean(),
        };
        let mut tape = loss.backward();
        self.losses.push(loss.inner());

        let gradients = parameters
            .trained
            .iter()
            .map(|layer| layer.grad_remove(&mut tape).expect("every layer reaches the loss"));
        let Snapshot { trained, statistics } = self.now.clone();
        let gradient = Tensor::cat(gradients.collect(), 0) + trained.clone() * self.decay.clone();
        // The first steps count equally, so that a short run forgets the initial statistics.
        self.steps += 1;
        let weight = STATISTICS_RATE.max(1.0 / self.steps as f64);
        let seen = Tensor::cat(pass.batch_statistics, 0).without_autodiff();
        self.now = Snapshot {
            trained: trained - self.adam.change(gradient, rate),
            statistics: statistics * (1.0 - weight) + seen * weight,
        };
    }

    /// Waits for the device, and returns the loss of each step since the last call, without L2.
    pub async fn take_losses(&mut self) -> Result<Vec<f32>> {
        if self.losses.is_empty() {
            return Ok(Vec::new());
        }
        let losses = download(Tensor::cat(std::mem::take(&mut self.losses), 0)).await?;
        if losses.iter().all(|loss| loss.is_finite()) { Ok(losses) } else { Err(Error::Overflow) }
    }

    /// The network as it is now, uncalibrated.
    pub fn distinguisher(&self) -> Distinguisher {
        self.distinguisher_at(&self.now, Calibration::NONE)
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        self.now.clone()
    }

    pub(super) fn distinguisher_at(&self, snapshot: &Snapshot, calibration: Calibration) -> Distinguisher {
        let (architecture, device) = (self.architecture.clone(), self.device.clone());
        Distinguisher { architecture, parameters: self.parameters(snapshot), calibration, device }
    }

    fn parameters(&self, snapshot: &Snapshot) -> Parameters {
        Parameters::split(self.architecture.blueprint(), &snapshot.trained, &snapshot.statistics)
    }
}

impl Drop for Learner {
    fn drop(&mut self) {
        release_idle_buffers();
    }
}
