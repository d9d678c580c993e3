//! A network as a list of layers, with the names and shapes of their arrays,
//! known before any of them is allocated.

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

use super::layers::Operation;

/// What an array is for. This decides how it starts and how it is trained.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A block's kernel, under the L2 penalty.
    Kernel,
    /// An attention or output kernel, with no penalty.
    FreeKernel,
    /// Added to a result.
    Bias,
    /// A factor, such as batch norm's.
    Scale,
    /// Batch norm's running mean.
    Mean,
    /// Batch norm's running variance.
    Variance,
    /// Counted log-odds.
    Table,
}

impl Role {
    /// Whether the optimiser changes it; the rest are statistics.
    pub fn is_trained(self) -> bool {
        !matches!(self, Self::Mean | Self::Variance | Self::Table)
    }
}

/// One array of a layer.
#[derive(Debug, Clone)]
pub struct Array {
    /// Its name within the layer.
    pub name: &'static str,
    /// Its shape. A kernel's ends with its inputs and its outputs.
    pub shape: Vec<usize>,
    /// What it is for.
    pub role: Role,
}

impl Array {
    pub(super) fn new(name: &'static str, shape: &[usize], role: Role) -> Self {
        Self { name, shape: shape.to_vec(), role }
    }

    /// The number of values.
    pub fn size(&self) -> usize {
        self.shape.iter().fold(1, |size, axis| size.saturating_mul(*axis))
    }
}

/// One layer and its arrays.
#[derive(Debug, Clone)]
pub struct Layer {
    /// Its name, which prefixes its arrays' names in a model file.
    pub name: String,
    /// Positions and channels of its output.
    pub output: [usize; 2],
    /// Its arrays, in the order in which [`Weights`] holds them.
    pub arrays: Vec<Array>,
    /// Floating-point operations in its products, for one sample.
    pub flops: u64,
    pub(super) operation: Operation,
    /// The earlier layer whose output it adds to its own.
    pub(super) skip: Option<usize>,
}

impl Layer {
    /// The number of its values, statistics included.
    pub fn size(&self) -> usize {
        self.arrays.iter().map(Array::size).fold(0, usize::saturating_add)
    }

    pub(super) fn trained_size(&self) -> usize {
        self.arrays.iter().filter(|array| array.role.is_trained()).map(Array::size).sum()
    }
}

/// Every layer of a network, each of which reads the one before.
#[derive(Debug, Clone)]
pub struct Blueprint {
    /// Positions and channels of one sample.
    pub input: [usize; 2],
    /// The layers.
    pub layers: Vec<Layer>,
}

/// A network's values on the host, array after array in the blueprint's order.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Weights {
    /// What the optimiser changes.
    pub trained: Vec<f32>,
    /// Batch norm's running statistics, and a table's log-odds.
    pub statistics: Vec<f32>,
}

impl Weights {
    /// Appends the values of the blueprint's next array.
    pub fn push(&mut self, role: Role, values: impl IntoIterator<Item = f32>) {
        if role.is_trained() { self.trained.extend(values) } else { self.statistics.extend(values) }
    }
}

impl Blueprint {
    /// Positions and channels after the last layer so far.
    pub(super) fn output(&self) -> [usize; 2] {
        self.layers.last().map_or(self.input, |layer| layer.output)
    }

    /// Each layer, with its trained values and its statistics.
    pub(super) fn by_layer<'a>(
        &'a self,
        weights: &'a Weights,
    ) -> impl Iterator<Item = (&'a Layer, [&'a [f32]; 2])> {
        let (mut trained, mut statistics) = (&weights.trained[..], &weights.statistics[..]);
        self.layers.iter().map(move |layer| {
            let own = [
                trained.split_off(..layer.trained_size()),
                statistics.split_off(..layer.size() - layer.trained_size()),
            ];
            (layer, own.map(|values| values.expect("the weights fit the blueprint")))
        })
    }

    /// The number of values, statistics included, as Keras counts parameters.
    pub fn size(&self) -> usize {
        self.layers.iter().map(Layer::size).fold(0, usize::saturating_add)
    }

    /// Floating-point operations in the products of one sample's forward pass.
    pub fn flops(&self) -> u64 {
        self.layers.iter().map(|layer| layer.flops).sum()
    }

    /// Every array, with its name in a model file.
    pub fn arrays(&self) -> impl Iterator<Item = (String, &Array)> {
        self.layers.iter().flat_map(|layer| {
            layer.arrays.iter().map(|array| (format!("{}.{}", layer.name, array.name), array))
        })
    }

    /// Every array, with its name and its part of `weights`.
    pub fn split<'a>(&'a self, weights: &'a Weights) -> impl Iterator<Item = (String, &'a Array, &'a [f32])> {
        let (mut trained, mut statistics) = (&weights.trained[..], &weights.statistics[..]);
        self.arrays().map(move |(name, array)| {
            let rest = if array.role.is_trained() { &mut trained } else { &mut statistics };
            let values = rest.split_off(..array.size()).expect("the weights fit the blueprint");
            (name, array, values)
        })
    }

    /// Untrained weights, as Keras draws them: Glorot-uniform kernels and zero biases.
    pub fn initial_weights(&self, seed: u64) -> Weights {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut weights = Weights::default();
        for (_, array) in self.arrays() {
            let size = array.size();
            match (array.role, &array.shape[..]) {
                (Role::Kernel | Role::FreeKernel, [.., inputs, outputs]) => {
                    let limit = (6.0 / (size / inputs + size / outputs) as f32).sqrt();
                    weights.push(array.role, (0..size).map(|_| rng.random_range(-limit..limit)));
                }
                (Role::Scale | Role::Variance, _) => weights.push(array.role, vec![1.0; size]),
                _ => weights.push(array.role, vec![0.0; size]),
            }
        }
        weights
    }
}
