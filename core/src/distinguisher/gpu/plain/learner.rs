//! One training step.

use burn::tensor::{
    Device, Tensor,
    activation::{log_sigmoid, sigmoid},
};

use super::{
    download,
    pass::{Parameters, Pass},
    upload,
};
use crate::{
    distinguisher::blueprint::{Blueprint, Weights},
    training::{Batch, Loss, Update},
};

pub struct Learner {
    /// The trained values and the statistics, each as one vector.
    weights: [Tensor<1>; 2],
    /// The L2 penalty's gradient, for each unit of each weight.
    decay: Tensor<1>,
    /// Adam's running means of the gradient and of its square.
    moments: [Tensor<1>; 2],
}

impl Learner {
    pub fn new(weights: &Weights, decay: Vec<f32>) -> Self {
        let decay = upload(decay, &Device::flex());
        let moments = [decay.zeros_like(), decay.zeros_like()];
        Self { weights: Parameters::upload(weights, &Device::flex()), decay, moments }
    }

    pub fn step(&mut self, blueprint: &Blueprint, batch: &Batch, loss: Loss, update: Update) {
        let [_, seen, gradient] = self.differentiate(blueprint, batch, loss);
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
    pub fn differentiate(&self, blueprint: &Blueprint, batch: &Batch, loss: Loss) -> [Tensor<1>; 3] {
        let mut parameters = Parameters::split(blueprint, &self.weights);
        for layer in &mut parameters {
            layer.trained = layer.trained.take().map(|values| values.autodiff().require_grad());
        }
        let mut pass = Pass::new(blueprint, &parameters);
        pass.batch_statistics = Some(Vec::new());
        let signs = batch.labels.iter().map(|real| if *real { 1.0 } else { -1.0 });
        let margins = pass.run(&batch.input, &Device::flex()) * upload(signs.collect(), &Device::flex());
        let loss = match loss {
            Loss::Bce => -log_sigmoid(margins).mean(),
            Loss::Mse => sigmoid(-margins).square().mean(),
        };
        let mut tape = loss.backward();
        let layers = parameters.iter().filter_map(|layer| layer.trained.as_ref());
        let gradients =
            layers.map(|values| values.grad_remove(&mut tape).expect("every layer reaches the loss"));
        let seen = Tensor::cat(pass.batch_statistics.unwrap_or_default(), 0).without_autodiff();
        [loss.inner(), seen, Tensor::cat(gradients.collect(), 0)]
    }

    pub fn weights(&self) -> Weights {
        let [trained, statistics] = self.weights.clone().map(download);
        Weights { trained, statistics }
    }
}
