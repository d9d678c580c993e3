//! What the layers of one forward pass share: their weights, the mode, and what they record.

use burn::tensor::{Device, Tensor, TensorData};

use super::blueprint::{Blueprint, LayerId};

/// A network's values on a device: one flat tensor of each kind for each layer.
#[derive(Debug, Clone)]
pub struct Parameters {
    pub trained: Vec<Tensor<1>>,
    pub statistics: Vec<Option<Tensor<1>>>,
}

impl Parameters {
    /// Cuts the two halves of [`super::blueprint::Weights`] into layers.
    pub fn split(blueprint: &Blueprint, trained: &Tensor<1>, statistics: &Tensor<1>) -> Self {
        let mut parameters = Self { trained: Vec::new(), statistics: Vec::new() };
        let (mut trained_at, mut statistics_at) = (0, 0);
        for layer in &blueprint.layers {
            let size = layer.trained_size();
            let rest = layer.size() - size;
            parameters.trained.push(trained.clone().narrow(0, trained_at, size));
            parameters.statistics.push((rest > 0).then(|| statistics.clone().narrow(0, statistics_at, rest)));
            trained_at += size;
            statistics_at += rest;
        }
        parameters
    }
}

/// Copies values to a device.
pub fn upload(values: Vec<f32>, device: &Device) -> Tensor<1> {
    let len = values.len();
    Tensor::from_data(TensorData::new(values, [len]), device)
}

/// Copies values from a device. It is async because a blocking read panics in a page.
pub async fn download<const D: usize>(tensor: Tensor<D>) -> crate::Result<Vec<f32>> {
    let failed = |error: &dyn std::fmt::Display| crate::Error::Device(format!("the device failed: {error}"));
    let data = tensor.into_data_async().await.map_err(|error| failed(&error))?;
    data.try_into_vec_as().map_err(|error| failed(&error))
}

/// What a pass keeps beside the scores.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Recording {
    /// Only the scores.
    Nothing,
    /// The attention maps.
    Attention,
    /// The attention maps, the input, and every layer's output.
    Everything,
}

/// Which body the layers run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Body {
    /// Stock tensor operations, on any device.
    Default,
    /// The CPU's fused kernels, each split into this many parallel jobs.
    Fused { jobs: usize },
}

/// One forward pass.
pub struct Pass<'a> {
    pub blueprint: &'a Blueprint,
    pub parameters: &'a Parameters,
    pub body: Body,
    pub recording: Recording,
    /// Whether batch norm uses the batch's own statistics.
    pub training: bool,
    /// In training, each block's mean and variance.
    pub batch_statistics: Vec<Tensor<1>>,
    pub recorded: Vec<(String, Tensor<3>)>,
}

impl<'a> Pass<'a> {
    /// An inference pass that records nothing.
    pub fn new(blueprint: &'a Blueprint, parameters: &'a Parameters, body: Body) -> Self {
        let (batch_statistics, recorded) = (Vec::new(), Vec::new());
        Self {
            blueprint,
            parameters,
            body,
            recording: Recording::Nothing,
            training: false,
            batch_statistics,
            recorded,
        }
    }

    /// All of a layer's trained values, end to end.
    pub(super) fn weights(&self, layer: LayerId) -> Tensor<1> {
        self.parameters.trained[layer.0].clone()
    }

    /// A layer's first `N` arrays, each shaped (rows, outputs).
    pub(super) fn arrays<const N: usize>(&self, layer: LayerId) -> [Tensor<2>; N] {
        let mut at = 0;
        std::array::from_fn(|index| {
            let array = &self.blueprint.layers[layer.0].arrays[index];
            let (size, outputs) = (array.size(), array.shape[array.shape.len() - 1]);
            at += size;
            self.weights(layer).narrow(0, at - size, size).reshape([size / outputs, outputs])
        })
    }

    /// A block's running mean and variance, or `None` where the batch's own apply.
    pub(super) fn running_statistics(&self, layer: LayerId) -> Option<Tensor<1>> {
        self.parameters.statistics[layer.0].clone().filter(|_| !self.training)
    }

    /// Keeps a layer's output, if everything is kept.
    pub(super) fn record_output(&mut self, layer: LayerId, output: &Tensor<3>) {
        self.record(Recording::Everything, layer, "", output);
    }

    /// Keeps `map` under the layer's name and `suffix`, if the pass records at that `level`.
    pub(super) fn record(&mut self, level: Recording, layer: LayerId, suffix: &str, map: &Tensor<3>) {
        if self.recording >= level {
            self.recorded.push((format!("{}{suffix}", self.blueprint.layers[layer.0].name), map.clone()));
        }
    }
}
