//! The forward pass: scoring, and the first half of a training step.

use std::ops::Range;

use super::{
    Program, Tile,
    buffer::{Buffer, Scratch},
    norm::Sums,
    packing::{Source, Stored, pack},
    prefetch,
    program::Sweep,
    unpad_rows,
};
use crate::distinguisher::{FeatureMap, Recording, Trace, input::Input};

/// One thread's share of a batch, with all that it keeps between sweeps.
#[derive(Debug, Default)]
pub(super) struct Shard {
    pub samples: Range<usize>,
    /// Each layer's packed output, as it is before any batch norm.
    pub outputs: Vec<Buffer>,
    pub logits: Vec<f32>,
    /// The packed gradient of each layer's output, from when it is first found until it is used.
    pub gradients: Vec<Option<Buffer>>,
    pub spare: Vec<Buffer>,
    /// Each layer's [`super::Kernel::backward`] sums.
    pub sums: Vec<Buffer>,
}

impl Program {
    /// The lanes that hold the packed output of `layer` for these samples.
    pub(super) fn lanes(&self, layer: usize, samples: &Range<usize>) -> Range<usize> {
        let each = self.steps[layer].len() / self.precision.per_lane();
        samples.start * each..samples.end * each
    }

    pub(super) fn save(&self, layer: usize, samples: &Range<usize>, values: &[f32], lanes: &mut [f32]) {
        prefetch::wish_next(lanes, self.lanes(layer, samples));
        pack(Source::Floats(values), self.precision, &mut lanes[self.lanes(layer, samples)]);
    }

    pub(super) fn restore<'a>(&self, layer: usize, samples: &Range<usize>, lanes: &'a [f32]) -> Stored<'a> {
        prefetch::wish_next(lanes, self.lanes(layer, samples));
        Stored { lanes: &lanes[self.lanes(layer, samples)], precision: self.precision }
    }

    /// A layer's output in training. Activations are cheaper to compute again than to store.
    pub(super) fn output(&self, layer: usize, samples: &Range<usize>, outputs: &[Buffer]) -> Scratch {
        let stored = self.restore(layer, samples, &outputs[layer]);
        self.steps[layer].norm.as_ref().map_or_else(|| stored.unpack(), |norm| norm.output(stored))
    }

    fn run(&self, layer: usize, tile: &Tile) -> Scratch {
        let mut y = Scratch::new(tile.samples.len() * self.steps[layer].len());
        self.steps[layer].kernel.forward(tile, &mut y);
        y
    }

    /// The last layer has one channel, at the start of each padded row.
    fn logits<'a>(&self, y: &'a [f32]) -> impl Iterator<Item = f32> + use<'a> {
        y.iter().step_by(self.steps[self.steps.len() - 1].len()).copied()
    }

    /// One training sweep over a shard. Returns the moments of its last layer's output.
    pub(super) fn sweep_forward(&self, sweep: &Sweep, input: &Input, shard: &mut Shard) -> Sums {
        let (count, last) = (shard.samples.len(), sweep.layers.end - 1);
        sweep.layers.clone().for_each(|layer| shard.outputs[layer].reuse(self.lanes(layer, &(0..count)).end));
        let mut moments = Sums::new(self.steps[last].output[1]);
        for own in sweep.tiles(count) {
            let samples = shard.samples.start + own.start..shard.samples.start + own.end;
            let mut x =
                sweep.layers.start.checked_sub(1).map(|before| self.output(before, &own, &shard.outputs));
            for layer in sweep.layers.clone() {
                let skip = self.steps[layer].skip.map(|skip| self.output(skip, &own, &shard.outputs));
                let y = self.run(
                    layer,
                    &Tile { input, samples: samples.clone(), x: x.as_deref(), skip: skip.as_deref() },
                );
                self.save(layer, &own, &y, &mut shard.outputs[layer]);
                x = Some(y);
            }
            let y = x.expect("a sweep has a layer");
            if last + 1 == self.steps.len() {
                shard.logits.extend(self.logits(&y));
            } else if self.steps[last].norm.is_some() {
                moments.add_moments(&y);
            }
        }
        moments
    }

    /// The raw output for each sample, on this thread. What is recorded is appended to `trace`.
    pub fn score(&self, input: &Input, recording: Recording, trace: &mut Trace) -> Vec<f32> {
        let (count, mut logits, mut handed_on) = (input.samples(), Vec::new(), None::<Scratch>);
        for sweep in &self.sweeps {
            let last = sweep.layers.end - 1;
            let mut outputs =
                (last + 1 < self.steps.len()).then(|| Scratch::new(self.lanes(last, &(0..count)).end));
            for samples in sweep.tiles(count) {
                let x = handed_on
                    .as_ref()
                    .map(|lanes| self.restore(sweep.layers.start - 1, &samples, lanes).unpack());
                let y = self.score_tile(
                    sweep,
                    Tile { input, samples: samples.clone(), x: None, skip: None },
                    x,
                    recording,
                    trace,
                );
                match &mut outputs {
                    Some(lanes) => self.save(last, &samples, &y, lanes),
                    None => logits.extend(self.logits(&y)),
                }
            }
            handed_on = outputs;
        }
        logits
    }

    fn score_tile(
        &self,
        sweep: &Sweep,
        tile: Tile,
        mut x: Option<Scratch>,
        recording: Recording,
        trace: &mut Trace,
    ) -> Scratch {
        // Residual blocks do not nest, so one skip waits at a time.
        let mut skip: Option<Scratch> = None;
        for layer in sweep.layers.clone() {
            let step = &self.steps[layer];
            let tile = Tile { x: x.as_deref(), skip: skip.as_deref(), ..tile.clone() };
            let mut y = self.run(layer, &tile);
            step.norm.iter().for_each(|norm| norm.activate(&mut y));
            if recording >= Recording::Attention {
                for map in step.kernel.attention(&tile) {
                    trace.append(FeatureMap { name: format!("{}{}", step.name, map.name), ..map });
                }
            }
            if recording == Recording::Everything {
                let mut values = vec![0.0; tile.samples.len() * step.output[0] * step.output[1]];
                unpad_rows(&y, step.output[1], &mut values);
                trace.append(FeatureMap { name: step.name.clone(), shape: step.output, values });
            }
            let before = x.replace(y);
            if self.steps[layer..].iter().any(|later| later.skip.is_some_and(|skip| skip + 1 == layer)) {
                skip = before;
            }
        }
        x.expect("a sweep has a layer")
    }
}
