//! One forward pass through a blueprint.

use burn::tensor::{Device, Tensor};

use super::{pooling, upload};
use crate::distinguisher::{
    blueprint::{Blueprint, Layer, Weights},
    input::Input,
    layers::Operation,
};

/// One layer's values on the device, array after array. `None` where it has none of that kind.
#[derive(Debug, Clone)]
pub struct Parameters {
    pub trained: Option<Tensor<1>>,
    pub statistics: Option<Tensor<1>>,
}

impl Parameters {
    /// The two halves of `weights` on the device.
    pub fn upload(weights: &Weights, device: &Device) -> [Tensor<1>; 2] {
        [&weights.trained, &weights.statistics].map(|values| upload(values.clone(), device))
    }

    /// Cuts those halves into layers.
    pub fn split(blueprint: &Blueprint, [trained, statistics]: &[Tensor<1>; 2]) -> Vec<Self> {
        let mut starts = [0; 2];
        let mut next = |half: usize, all: &Tensor<1>, len: usize| {
            starts[half] += len;
            (len > 0).then(|| all.clone().narrow(0, starts[half] - len, len))
        };
        let of_layer = |layer: &Layer| Self {
            trained: next(0, trained, layer.trained_size()),
            statistics: next(1, statistics, layer.size() - layer.trained_size()),
        };
        blueprint.layers.iter().map(of_layer).collect()
    }
}

pub struct Pass<'a> {
    blueprint: &'a Blueprint,
    parameters: &'a [Parameters],
    /// In training, each block's mean and variance, which then replace the running ones.
    pub batch_statistics: Option<Vec<Tensor<1>>>,
    pub recorded: Vec<(String, Tensor<3>)>,
    layer: usize,
}

impl<'a> Pass<'a> {
    /// An inference pass.
    pub fn new(blueprint: &'a Blueprint, parameters: &'a [Parameters]) -> Self {
        Self { blueprint, parameters, batch_statistics: None, recorded: Vec::new(), layer: 0 }
    }

    /// The raw output for each sample of `input`.
    pub fn run(&mut self, input: &Input, device: &Device) -> Tensor<1> {
        let mut x = if let Input::Bits(bits) = input {
            Some(upload(bits.values(), device).reshape(bits.shape))
        } else {
            None
        };
        let mut skips = vec![None; self.blueprint.layers.len()];
        for (index, layer) in self.blueprint.layers.iter().enumerate() {
            self.layer = index;
            let y = match (layer.operation, x) {
                (Operation::Embed, _) => self.embed(input.cells()),
                (Operation::Table, x) => self.table(input.cells(), x),
                (_, None) => unreachable!("only the layers above read cells"),
                (Operation::Block(shape, order), Some(x)) => self.block(shape, order, x),
                (Operation::Sum, Some(x)) => x,
                (Operation::Attention(shape), Some(x)) if shape.is_cbam => x.clone() + self.cbam(x),
                (Operation::Attention(_), Some(x)) => self.squeeze_and_excite(x),
                (Operation::Guess, Some(x)) => pooling::guess(input.cells(), x),
                (Operation::Pool, Some(x)) => pooling::pool(input.cells(), x),
            };
            let y = layer.skip.and_then(|skip| skips[skip].take()).into_iter().fold(y, Tensor::add);
            self.record("", &y);
            skips[index] = Some(y.clone());
            x = Some(y);
        }
        x.expect("a network has a layer").flatten(0, 2)
    }

    /// The current layer's first `N` arrays, each shaped (rows, outputs).
    pub(super) fn arrays<const N: usize>(&self) -> [Tensor<2>; N] {
        let weights = self.parameters[self.layer].trained.as_ref().expect("the layer has arrays");
        let mut at = 0;
        std::array::from_fn(|index| {
            let array = &self.blueprint.layers[self.layer].arrays[index];
            let (size, outputs) = (array.size(), array.shape[array.shape.len() - 1]);
            at += size;
            weights.clone().narrow(0, at - size, size).reshape([size / outputs, outputs])
        })
    }

    /// The current layer's statistics: a block's running mean and variance, or a table's log-odds.
    pub(super) fn running_statistics(&self) -> Tensor<1> {
        self.parameters[self.layer].statistics.clone().expect("the layer has statistics")
    }

    /// Keeps `map` under the layer's name and `suffix`.
    pub(super) fn record(&mut self, suffix: &str, map: &Tensor<3>) {
        self.recorded.push((format!("{}{suffix}", self.blueprint.layers[self.layer].name), map.clone()));
    }
}
