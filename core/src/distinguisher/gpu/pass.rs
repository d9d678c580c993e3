//! One forward pass through a blueprint.

use burn::tensor::{Device, FloatDType, Int, Tensor, TensorData};

use super::{pooling, upload};
use crate::distinguisher::{
    Recording,
    bits::Bits,
    blueprint::{Blueprint, Layer, Weights},
    cpu::padded,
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
    /// The type that the factors of a block's product are rounded to.
    pub products: FloatDType,
    pub recording: Recording,
    /// In training, each block's mean and variance, which then replace the running ones.
    pub batch_statistics: Option<Vec<Tensor<1>>>,
    pub recorded: Vec<(String, Tensor<3>)>,
    layer: usize,
}

impl<'a> Pass<'a> {
    /// An inference pass that records nothing.
    pub fn new(blueprint: &'a Blueprint, parameters: &'a [Parameters], products: FloatDType) -> Self {
        let (recording, recorded) = (Recording::Nothing, Vec::new());
        Self { blueprint, parameters, products, recording, batch_statistics: None, recorded, layer: 0 }
    }

    /// The raw output for each sample of `input`.
    pub fn run(&mut self, input: &Input, device: &Device) -> Tensor<1> {
        let mut x = if let Input::Bits(bits) = input { Some(expand(bits, device)) } else { None };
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
            self.record(Recording::Everything, "", &y);
            // Holding any other output would keep burn from fusing it away.
            if self.blueprint.layers.iter().any(|later| later.skip == Some(index)) {
                skips[index] = Some(y.clone());
            }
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

    /// Keeps `map` under the layer's name and `suffix`, if the pass records at that `level`.
    pub(super) fn record(&mut self, level: Recording, suffix: &str, map: &Tensor<3>) {
        if self.recording >= level {
            self.recorded.push((format!("{}{suffix}", self.blueprint.layers[self.layer].name), map.clone()));
        }
    }
}

/// Uploads the packed words, and expands them on the device.
fn expand(bits: &Bits, device: &Device) -> Tensor<3> {
    let [samples, positions, channels] = bits.shape;
    let words: Vec<i32> = bits.words_from(0).iter().map(|word| word.cast_signed()).collect();
    let shape = [words.len(), channels.min(32)];
    let words = Tensor::<2, Int>::from_data(TensorData::new(words, [shape[0], 1]), device);
    let shifts = Tensor::<1, Int>::arange(0..shape[1] as i64, device).reshape([1, shape[1]]);
    let set = words.expand(shape).bitwise_right_shift(shifts.expand(shape)).bitwise_and_scalar(1);
    let values = (set.float() * (1.0 - bits.clear) + bits.clear).reshape([
        samples,
        positions,
        padded(channels) / 32 * shape[1],
    ]);
    if channels > 32 && channels < padded(channels) { values.narrow(2, 0, channels) } else { values }
}
