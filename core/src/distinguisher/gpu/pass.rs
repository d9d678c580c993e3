//! One forward pass through a blueprint.

use burn::{cubecl::client::Client, tensor::Tensor};

use super::{attention::attend, block::block, input::Packed, launch::primitive, lookup, votes};
use crate::distinguisher::{Recording, blueprint::Blueprint, layers::Operation};

/// All that a layer's kernels read, but for its input.
#[derive(Clone)]
pub struct Context {
    pub client: Client,
    pub input: Packed,
    /// The whole network's, as in [`Weights`](crate::distinguisher::blueprint::Weights).
    pub trained: Tensor<1>,
    /// In training each norm writes the batch's here, and otherwise it reads the running ones.
    pub statistics: Tensor<1>,
    /// In training, that of `trained`. Each layer's backward pass writes its own part, which spares
    /// the tape a tensor for each array and a launch to join them.
    pub gradient: Option<Tensor<1>>,
    /// Where the layer's values start in `trained` and in `statistics`.
    pub at: usize,
    pub statistics_at: usize,
    /// Whether the layer reads `input` alone.
    pub is_first: bool,
}

/// A map's name, its positions and channels, and its values.
pub type Recorded = (String, [usize; 2], Tensor<1>);

impl Context {
    /// That of the first layer.
    pub fn new(input: Packed, [trained, statistics]: [Tensor<1>; 2], gradient: Option<Tensor<1>>) -> Self {
        let client = primitive(&trained).client;
        Self { client, input, trained, statistics, gradient, at: 0, statistics_at: 0, is_first: true }
    }

    /// The same, from so many trained values further on.
    pub fn after(&self, values: usize) -> Self {
        Self { at: self.at + values, is_first: false, ..self.clone() }
    }

    pub fn empty(&self, len: usize) -> Tensor<1> {
        Tensor::empty([len], &self.trained.device())
    }

    pub fn gradient(&self) -> &Tensor<1> {
        self.gradient.as_ref().expect("only training has a backward pass")
    }

    /// The raw output for each sample, and what was recorded on the way.
    pub fn run(mut self, blueprint: &Blueprint, recording: Recording) -> (Tensor<1>, Vec<Recorded>) {
        // The first layer does not read `x`. In training the tape starts there.
        let mut x = self.trained.clone();
        if self.gradient.is_some() {
            x = x.autodiff().require_grad();
        }
        let (mut skips, mut recorded) = (vec![None; blueprint.layers.len()], Vec::new());
        for (index, layer) in blueprint.layers.iter().enumerate() {
            let mut record =
                |suffix: &str, shape, map| recorded.push((format!("{}{suffix}", layer.name), shape, map));
            let mut skip = || layer.skip.and_then(|skip| skips[skip].take()).expect("the layer has a skip");
            let (own, cells) = (self.clone(), blueprint.input);
            x = match layer.operation {
                Operation::Block(shape, order) => block(own, shape, order, x),
                Operation::Sum => x + skip(),
                Operation::Attention(shape) => attend(
                    own,
                    shape,
                    [x, skip()],
                    (recording >= Recording::Attention).then_some(&mut record),
                ),
                Operation::Embed => lookup::embed(own, cells, layer.trained_size(), x),
                Operation::Table => lookup::table(own, cells, layer.size() - layer.trained_size(), x),
                Operation::Guess => votes::guess(own, cells, x),
                Operation::Pool => votes::pool(own, cells, x),
            };
            if recording == Recording::Everything {
                record("", layer.output, x.clone());
            }
            if blueprint.layers.iter().any(|later| later.skip == Some(index)) {
                skips[index] = Some(x.clone());
            }
            self = self.after(layer.trained_size());
            self.statistics_at += layer.size() - layer.trained_size();
        }
        (x, recorded)
    }
}
