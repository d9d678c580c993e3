//! A blueprint's layers with their weights packed, grouped into sweeps.

use std::ops::Range;

use super::{
    Kernel,
    attention::{Attention, Sum},
    block::{Block, Place},
    convolution::BLOCK_ROWS,
    lookup::{Embedding, Table},
    norm::Norm,
    padded,
    votes::{Guess, Pool},
};
use crate::{
    device::Precision,
    distinguisher::{
        blueprint::{Blueprint, Layer, Weights},
        layers::Operation,
    },
    parallel,
};

/// Values in a tile of a sweep's widest output.
const TILE_VALUES: usize = 1 << 15;
/// Fewer rows than this would spend a layer's time on its kernel and its kernel's gradient.
const MIN_TILE_ROWS: usize = 64;

/// A network, ready to run.
pub struct Program {
    pub(super) steps: Vec<Step>,
    pub(super) sweeps: Vec<Sweep>,
    pub(super) precision: Precision,
}

/// One layer.
pub(super) struct Step {
    pub name: String,
    /// Positions and channels of the output.
    pub output: [usize; 2],
    pub skip: Option<usize>,
    pub kernel: Box<dyn Kernel>,
    pub norm: Option<Norm>,
}

/// Layers that a tile of samples passes through at once.
#[derive(Debug, Clone)]
pub(super) struct Sweep {
    pub layers: Range<usize>,
    pub tile: usize,
}

impl Step {
    fn new(layer: &Layer, [weights, running]: [&[f32]; 2], precision: Precision, place: Place) -> Self {
        let (kernel, norm): (Box<dyn Kernel>, _) = match layer.operation {
            Operation::Block(shape, order) => (
                Box::new(Block::new(shape, order, weights, precision, place)),
                Norm::new(order, weights, running),
            ),
            Operation::Attention(shape) => (Box::new(Attention::new(shape, weights)), None),
            Operation::Sum => (Box::new(Sum), None),
            Operation::Embed => (Box::new(Embedding(weights.to_vec())), None),
            Operation::Guess => (Box::new(Guess), None),
            Operation::Pool => (Box::new(Pool), None),
            Operation::Table => {
                (Box::new(Table { gains: weights.to_vec(), log_odds: running.to_vec() }), None)
            }
        };
        Self { name: layer.name.clone(), output: layer.output, skip: layer.skip, kernel, norm }
    }

    /// Values in one sample's padded output.
    pub fn len(&self) -> usize {
        self.output[0] * padded(self.output[1])
    }
}

impl Sweep {
    /// The samples of each tile, counted from the start of a shard of so many `samples`.
    pub fn tiles(&self, samples: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        parallel::chunks(samples, self.tile)
    }
}

impl Program {
    /// Packs `weights` for scoring.
    pub fn new(blueprint: &Blueprint, weights: &Weights, precision: Precision) -> Self {
        Self::compile(blueprint, weights, precision, false)
    }

    /// Leaves out every layer but the last, for a table whose network is switched off.
    pub fn last_alone(mut self) -> Self {
        self.steps.drain(..self.steps.len() - 1);
        self.sweeps = vec![Sweep { layers: 0..1, tile: TILE_VALUES / self.steps[0].len() }];
        self
    }

    /// In `training` a sweep ends at each batch norm, which needs the whole batch's sums.
    pub(super) fn compile(
        blueprint: &Blueprint,
        weights: &Weights,
        precision: Precision,
        training: bool,
    ) -> Self {
        let steps = parallel::map(blueprint.by_layer(weights).enumerate(), |(index, (layer, values))| {
            Step::new(layer, values, precision, Place { is_first: index == 0, is_training: training })
        });
        // A dense layer over a whole sample may need more samples than the layers before it can hold.
        let layers = &blueprint.layers;
        let flattens = |index: usize| {
            is_windowed(&layers[index])
                && layers[index].output[0] == 1
                && steps[index - 1].len() * MIN_TILE_ROWS > TILE_VALUES
        };
        let ends = |index: usize| training && steps[index].norm.is_some();
        let mut starts: Vec<usize> =
            (0..steps.len()).filter(|index| *index == 0 || flattens(*index) || ends(index - 1)).collect();
        starts.push(steps.len());
        let sweep = |&[start, end]: &[usize; 2]| {
            let rows = if layers[start..end].iter().any(is_windowed) { BLOCK_ROWS } else { 1 };
            let read = &steps[start.saturating_sub(1)..end];
            let fitting = TILE_VALUES / read.iter().map(Step::len).max().unwrap_or(1);
            let least = MIN_TILE_ROWS.div_ceil(steps[start].output[0]);
            Sweep { layers: start..end, tile: fitting.max(least).next_multiple_of(rows) }
        };
        let sweeps = starts.array_windows().map(sweep).collect();
        Self { steps, sweeps, precision }
    }
}

/// Whether the layer's products have the tile's samples for their rows.
fn is_windowed(layer: &Layer) -> bool {
    matches!(layer.operation, Operation::Block(shape, _) if !shape.is_pointwise())
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Program").field("sweeps", &self.sweeps).finish_non_exhaustive()
    }
}
