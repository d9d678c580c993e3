//! The backward pass: the sweeps of the forward pass, in reverse.

use std::ops::Range;

use super::{
    Program, Tile,
    buffer::Scratch,
    forward::Shard,
    norm::{Affine, Sums},
    program::Sweep,
    vector::add,
};
use crate::distinguisher::input::Input;

impl Program {
    /// One sweep over a shard, whose `logits` hold their gradients by now.
    ///
    /// `through_moments` belongs to the batch norm that ends the sweep, and the sums that are
    /// returned to the one before it.
    pub(super) fn sweep_backward(
        &self,
        sweep: &Sweep,
        input: &Input,
        through_moments: Option<&Affine>,
        shard: &mut Shard,
    ) -> Sums {
        let before = sweep.layers.start.checked_sub(1);
        // What skips have brought to the layers' outputs so far.
        let known: Vec<bool> = shard.gradients.iter().map(Option::is_some).collect();
        for layer in sweep.layers.clone().filter_map(|layer| self.steps[layer].skip).chain(before) {
            let buffer = shard.gradients[layer].get_or_insert_with(|| shard.spare.pop().unwrap_or_default());
            buffer.reuse(self.lanes(layer, &(0..shard.samples.len())).end);
        }
        for layer in sweep.layers.clone() {
            shard.sums[layer].reuse(self.steps[layer].kernel.sums_len());
            shard.sums[layer].fill(0.0);
        }

        let mut sums = Sums::new(before.map_or(0, |before| self.steps[before].output[1]));
        for own in sweep.tiles(shard.samples.len()) {
            let mut dy = self.last_gradient(sweep, &own, through_moments, shard);
            for layer in sweep.layers.clone().rev() {
                let Some(mut dx) = self.back_through(layer, input, &own, &mut dy, shard) else { break };
                if known[layer - 1] {
                    add(&mut dx, &self.restore(layer - 1, &own, gradient(shard, layer - 1)).unpack());
                }
                dy = dx;
            }
            if let Some(before) = before {
                if let Some(norm) = &self.steps[before].norm {
                    norm.back_through_activation(
                        self.restore(before, &own, &shard.outputs[before]),
                        &mut dy,
                        &mut sums,
                    );
                }
                self.save(before, &own, &dy, gradient(shard, before));
            }
        }
        shard.spare.extend(shard.gradients[sweep.layers.clone()].iter_mut().filter_map(Option::take));
        sums
    }

    /// The gradient of what the sweep's last kernel wrote.
    fn last_gradient(
        &self,
        sweep: &Sweep,
        own: &Range<usize>,
        through_moments: Option<&Affine>,
        shard: &mut Shard,
    ) -> Scratch {
        let (last, step) = (sweep.layers.end - 1, &self.steps[sweep.layers.end - 1]);
        if last + 1 == self.steps.len() {
            let mut dy = Scratch::new(own.len() * step.len());
            dy.fill(0.0);
            dy.iter_mut()
                .step_by(step.len())
                .zip(&shard.logits[own.clone()])
                .for_each(|(dy, slope)| *dy = *slope);
            return dy;
        }
        let g = self.restore(last, own, shard.gradients[last].as_deref().unwrap_or_default());
        match step.norm.as_ref().zip(through_moments) {
            Some((norm, through_moments)) => {
                norm.back_through_norm(through_moments, self.restore(last, own, &shard.outputs[last]), g)
            }
            None => g.unpack(),
        }
    }

    /// Takes `dy` through one kernel, and returns the gradient of its input unless that is the network's.
    fn back_through(
        &self,
        layer: usize,
        input: &Input,
        own: &Range<usize>,
        dy: &mut [f32],
        shard: &mut Shard,
    ) -> Option<Scratch> {
        let step = &self.steps[layer];
        if let Some(skip) = step.skip {
            self.save(skip, own, dy, gradient(shard, skip));
        }
        let x = layer.checked_sub(1).map(|before| self.output(before, own, &shard.outputs));
        let mut dx = x.as_ref().map(|x| Scratch::new(x.len()));
        let samples = shard.samples.start + own.start..shard.samples.start + own.end;
        let tile = Tile { input, samples, x: x.as_deref(), skip: None };
        step.kernel.backward(&tile, dy, dx.as_deref_mut(), &mut shard.sums[layer]);
        dx
    }
}

fn gradient(shard: &mut Shard, layer: usize) -> &mut [f32] {
    shard.gradients[layer].as_deref_mut().expect("a sweep has room for the gradients that it touches")
}
