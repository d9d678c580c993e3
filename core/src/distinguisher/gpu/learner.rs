//! One training step on a GPU. A step reads nothing back, so the device works on while the next
//! batch is made.

use burn::tensor::{
    Tensor,
    activation::{log_sigmoid, sigmoid},
};

use super::{
    download,
    pass::{Parameters, Pass},
    upload,
};
use crate::{
    Result,
    device::{Gpu, Precision},
    distinguisher::blueprint::{Blueprint, Weights},
    training::{Batch, Loss, Optimiser, Update},
};

/// Lifts small gradients clear of the least values of f16.
const LOSS_SCALE: f32 = 256.0;

#[derive(Debug)]
pub struct Learner {
    gpu: Gpu,
    precision: Precision,
    /// The trained values and the statistics, each as one vector, so that Adam is one kernel.
    weights: [Tensor<1>; 2],
    /// The L2 penalty's gradient, for each unit of each weight.
    decay: Tensor<1>,
    /// Adam's running means of the gradient and of its square.
    moments: [Tensor<1>; 2],
    /// The losses of the steps since they were last read.
    losses: Vec<Tensor<1>>,
}

impl Learner {
    pub fn new(optimiser: Optimiser, decay: Vec<f32>, gpu: &Gpu, precision: Precision) -> Self {
        let decay = upload(decay, &gpu.burn);
        let (weights, moments) = (
            Parameters::upload(&optimiser.weights, &gpu.burn),
            optimiser.moments.map(|moment| upload(moment, &gpu.burn)),
        );
        Self { gpu: gpu.clone(), precision, weights, decay, moments, losses: Vec::new() }
    }

    pub fn step(&mut self, blueprint: &Blueprint, batch: &Batch, loss: Loss, update: Update) {
        let [loss, seen, gradient] = self.differentiate(blueprint, batch, loss);
        self.losses.push(loss);
        let ([trained, statistics], [mean, square]) = (self.weights.clone(), self.moments.clone());
        let gradient = gradient + trained.clone() * self.decay.clone();
        let mean = mean * (1.0 - Update::MEAN_RATE) + gradient.clone() * Update::MEAN_RATE;
        let square = square * (1.0 - Update::SQUARE_RATE) + gradient.square() * Update::SQUARE_RATE;
        self.weights = [
            trained - mean.clone() * update.rate / (square.clone().sqrt() + Update::EPSILON),
            statistics * (1.0 - update.statistics_rate) + seen * update.statistics_rate,
        ];
        self.moments = [mean, square];
    }

    /// The loss, the batch's statistics, and the gradient.
    pub(crate) fn differentiate(&self, blueprint: &Blueprint, batch: &Batch, loss: Loss) -> [Tensor<1>; 3] {
        let mut parameters = Parameters::split(blueprint, &self.weights);
        for layer in &mut parameters {
            layer.trained = layer.trained.take().map(|values| values.autodiff().require_grad());
        }
        let mut pass = Pass::new(blueprint, &parameters, self.gpu.products(self.precision));
        pass.batch_statistics = Some(Vec::new());
        let signs = batch.labels.iter().map(|real| if *real { 1.0 } else { -1.0 });
        let margins = pass.run(&batch.input, &self.gpu.burn) * upload(signs.collect(), &self.gpu.burn);
        let loss = match loss {
            Loss::Bce => -log_sigmoid(margins).mean(),
            Loss::Mse => sigmoid(-margins).square().mean(),
        };
        let mut tape = (loss.clone() * LOSS_SCALE).backward();
        let layers = parameters.iter().filter_map(|layer| layer.trained.as_ref());
        let gradients =
            layers.map(|values| values.grad_remove(&mut tape).expect("every layer reaches the loss"));
        let seen = Tensor::cat(pass.batch_statistics.unwrap_or_default(), 0).without_autodiff();
        [loss.inner(), seen, Tensor::cat(gradients.collect(), 0) / LOSS_SCALE]
    }

    /// Waits for the device, and returns the loss of each step since the last call.
    pub async fn take_losses(&mut self) -> Result<Vec<f32>> {
        if self.losses.is_empty() {
            return Ok(Vec::new());
        }
        download(Tensor::cat(std::mem::take(&mut self.losses), 0)).await
    }

    pub async fn moments(&self) -> Result<[Vec<f32>; 2]> {
        let [mean, square] = self.moments.clone();
        Ok([download(mean).await?, download(square).await?])
    }

    pub async fn weights(&self) -> Result<Weights> {
        let [trained, statistics] = self.weights.clone();
        Ok(Weights { trained: download(trained).await?, statistics: download(statistics).await? })
    }
}
