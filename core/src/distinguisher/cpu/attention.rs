//! Fused CBAM and squeeze-and-excitation, with the residual sum.
//!
//! Both give `x + f * (keep + channel * spatial)`: CBAM keeps `f` once more, and
//! squeeze-and-excitation keeps nothing and has a spatial weight of 1. A sample fits in the first
//! cache, so the backward pass computes the maps again instead of storing them.

use burn::{backend::flex::FlexTensor, tensor::Tensor};
use itertools::izip;

use super::{
    buffer::{Buffer, values, vector},
    extension::{self, Gradients, Kernel, Operands, Outputs},
    gate::Gate,
    math::{add_scaled, dot, larger, largest_product, sigmoid},
    total,
};
use crate::{
    distinguisher::layers::{AttentionShape, SPATIAL_KERNEL},
    parallel,
    simd::vectorised,
};

const PADDING: usize = SPATIAL_KERNEL / 2;

/// Closes a residual block with input `x` and features `f`.
pub fn attention(
    shape: AttentionShape,
    x: Tensor<3>,
    f: Tensor<3>,
    weights: Tensor<1>,
    jobs: usize,
) -> Tensor<3> {
    let samples = f.dims()[0];
    let kernel = Fused { shape, samples, shard: samples.div_ceil(jobs) };
    extension::run(kernel, weights, Some(f), Some(x), None).0
}

#[derive(Debug)]
struct Fused {
    shape: AttentionShape,
    samples: usize,
    shard: usize,
}

impl Fused {
    fn sample_len(&self) -> usize {
        self.shape.positions * self.shape.channels
    }

    fn tensor(&self, values: Buffer) -> FlexTensor {
        values.into_tensor([self.samples, self.shape.positions, self.shape.channels])
    }
}

fn present(operand: &Option<FlexTensor>) -> &[f32] {
    values(operand.as_ref().expect("attention has features and a skip"))
}

impl Kernel for Fused {
    fn forward(&self, operands: &Operands) -> Outputs {
        let (f, x) = (present(&operands.input), present(&operands.skip));
        let gate = Gate::new(self.shape, values(&operands.weights));
        let (len, shard) = (self.sample_len(), self.shard * self.sample_len());
        let mut y = Buffer::new(f.len());
        parallel::map(izip!(y.chunks_mut(shard), f.chunks(shard), x.chunks(shard)), |(y, f, x)| {
            let mut maps = Maps::new(self.shape);
            for (y, f, x) in izip!(y.chunks_mut(len), f.chunks(len), x.chunks(len)) {
                vectorised!({
                    maps.compute(&gate, f);
                    maps.apply(f, x, y);
                });
            }
        });
        Outputs { output: self.tensor(y), batch_statistics: None, saved: Vec::new() }
    }

    fn backward(
        &self,
        operands: &Operands,
        _: &[FlexTensor],
        gradient: FlexTensor,
        so_far: Option<FlexTensor>,
    ) -> Gradients {
        assert!(so_far.is_none(), "only attention reads a block's features");
        let (f, dy, weights) = (present(&operands.input), values(&gradient), values(&operands.weights));
        let gate = Gate::new(self.shape, weights);
        let (len, shard) = (self.sample_len(), self.shard * self.sample_len());
        let mut df = Buffer::new(f.len());
        let sums =
            parallel::map(izip!(df.chunks_mut(shard), f.chunks(shard), dy.chunks(shard)), |(df, f, dy)| {
                let (mut maps, mut d_maps) = (Maps::new(self.shape), Maps::new(self.shape));
                let mut sums = Gate::new(self.shape, &vec![0.0; weights.len()]);
                for (df, f, dy) in izip!(df.chunks_mut(len), f.chunks(len), dy.chunks(len)) {
                    vectorised!({
                        maps.compute(&gate, f);
                        maps.back_through_spatial(&gate, f, dy, &mut d_maps, &mut sums, df);
                        maps.back_through_channel(&gate, f, &mut d_maps, &mut sums, df);
                    });
                }
                sums.flatten(weights.len())
            });
        Gradients { weights: vector(total(sums)), input: Some(self.tensor(df)) }
    }
}

/// One sample's attention and the steps to it, or the gradients of those.
struct Maps {
    shape: AttentionShape,
    /// Each channel's mean and maximum over the positions, and the hidden units for each.
    mean: Buffer,
    max: Buffer,
    mean_hidden: Vec<f32>,
    max_hidden: Vec<f32>,
    channel: Buffer,
    /// Each position's mean and maximum over the weighted channels, with zero padding.
    pooled: [Vec<f32>; 2],
    spatial: Vec<f32>,
    /// A row of scratch space.
    row: Buffer,
}

impl Maps {
    fn new(shape: AttentionShape) -> Self {
        let [mean, max, channel, row] = [(); 4].map(|()| Buffer::new(shape.channels));
        let [mean_hidden, max_hidden] = [(); 2].map(|()| vec![0.0; shape.hidden]);
        let pooled = [(); 2].map(|()| vec![0.0; shape.positions + 2 * PADDING]);
        Self {
            shape,
            mean,
            max,
            mean_hidden,
            max_hidden,
            channel,
            pooled,
            spatial: vec![1.0; shape.positions],
            row,
        }
    }

    #[inline(always)]
    fn keep(&self) -> f32 {
        f32::from(self.shape.is_cbam)
    }

    #[inline(always)]
    fn compute(&mut self, gate: &Gate, f: &[f32]) {
        let AttentionShape { is_cbam, positions, channels, .. } = self.shape;
        let (mean, max, channel) = (&mut *self.mean, &mut *self.max, &mut *self.channel);
        mean.fill(0.0);
        max.fill(f32::NEG_INFINITY);
        let share = 1.0 / positions as f32;
        for row in f.chunks_exact(channels) {
            for (mean, max, f) in izip!(&mut *mean, &mut *max, row) {
                *mean += f * share;
                *max = larger(*max, *f);
            }
        }
        channel.fill(0.0);
        gate.add_logits(mean, &mut self.mean_hidden, channel);
        if is_cbam {
            gate.add_logits(max, &mut self.max_hidden, channel);
        }
        channel.iter_mut().for_each(|logit| *logit = sigmoid(*logit));
        if !is_cbam {
            return;
        }

        let [means, maxima] = &mut self.pooled;
        for (row, mean, max) in izip!(f.chunks_exact(channels), &mut means[PADDING..], &mut maxima[PADDING..])
        {
            *mean = dot(row, channel) / channels as f32;
            *max = largest_product(row, channel);
        }
        self.spatial.fill(gate.spatial[2 * SPATIAL_KERNEL]);
        for index in 0..2 * SPATIAL_KERNEL {
            add_scaled(&mut self.spatial, gate.spatial[index], &self.pooled[index % 2][index / 2..]);
        }
        self.spatial.iter_mut().for_each(|logit| *logit = sigmoid(*logit));
    }

    #[inline(always)]
    fn apply(&self, f: &[f32], x: &[f32], y: &mut [f32]) {
        let (channels, keep, channel) = (self.shape.channels, self.keep(), &*self.channel);
        for (y, f, x, spatial) in izip!(
            y.chunks_exact_mut(channels),
            f.chunks_exact(channels),
            x.chunks_exact(channels),
            &self.spatial
        ) {
            for (y, f, x, channel) in izip!(y, f, x, channel) {
                *y = x + f * (keep + channel * spatial);
            }
        }
    }

    /// Writes `df` as if the channel map were constant, and that map's gradient to `d.channel`.
    #[inline(always)]
    fn back_through_spatial(
        &self,
        gate: &Gate,
        f: &[f32],
        dy: &[f32],
        d: &mut Self,
        sums: &mut Gate,
        df: &mut [f32],
    ) {
        let AttentionShape { is_cbam, positions, channels, .. } = self.shape;
        let (keep, channel) = (self.keep(), &*self.channel);
        if is_cbam {
            let weighted = &mut *d.row;
            for (d_logit, spatial, f, dy) in
                izip!(&mut d.spatial, &self.spatial, f.chunks_exact(channels), dy.chunks_exact(channels))
            {
                izip!(&mut *weighted, f, channel).for_each(|(weighted, f, channel)| *weighted = f * channel);
                *d_logit = dot(weighted, dy) * spatial * (1.0 - spatial);
            }
            d.pooled.iter_mut().for_each(|pooled| pooled.fill(0.0));
            for index in 0..2 * SPATIAL_KERNEL {
                let (which, window) = (index % 2, index / 2..index / 2 + positions);
                sums.spatial[index] += dot(&d.spatial, &self.pooled[which][window.clone()]);
                add_scaled(&mut d.pooled[which][window], gate.spatial[index], &d.spatial);
            }
            sums.spatial[2 * SPATIAL_KERNEL] += d.spatial.iter().sum::<f32>();
        }

        let d_channel = &mut *d.channel;
        d_channel.fill(0.0);
        for (position, (df, f, dy)) in
            izip!(df.chunks_exact_mut(channels), f.chunks_exact(channels), dy.chunks_exact(channels))
                .enumerate()
        {
            let (spatial, max) = (self.spatial[position], self.pooled[1][PADDING + position]);
            let d_mean = d.pooled[0][PADDING + position] / channels as f32;
            let d_max = d.pooled[1][PADDING + position];
            for (df, f, dy, channel, d_channel) in izip!(df, f, dy, channel, &mut *d_channel) {
                let d_weighted = dy * spatial + d_mean + if f * channel == max { d_max } else { 0.0 };
                *d_channel += d_weighted * f;
                *df = keep * dy + d_weighted * channel;
            }
        }
    }

    /// Adds to `df` what reaches it through the channel map.
    #[inline(always)]
    fn back_through_channel(&self, gate: &Gate, f: &[f32], d: &mut Self, sums: &mut Gate, df: &mut [f32]) {
        let AttentionShape { is_cbam, positions, channels, .. } = self.shape;
        let (d_logits, d_mean, d_max, ties) = (&mut *d.channel, &mut *d.mean, &mut *d.max, &mut *d.row);
        izip!(&mut *d_logits, &*self.channel)
            .for_each(|(d_logit, channel)| *d_logit *= channel * (1.0 - channel));
        gate.backward(&self.mean, &self.mean_hidden, d_logits, sums, d_mean);
        let (share, max) = (1.0 / positions as f32, &*self.max);
        if !is_cbam {
            df.chunks_exact_mut(channels).for_each(|df| add_scaled(df, share, d_mean));
            return;
        }

        // Positions with the same input bits tie for the maximum, and share its gradient.
        gate.backward(max, &self.max_hidden, d_logits, sums, d_max);
        ties.fill(0.0);
        for row in f.chunks_exact(channels) {
            izip!(&mut *ties, row, max).for_each(|(ties, f, max)| *ties += f32::from(f == max));
        }
        izip!(&mut *d_max, ties).for_each(|(d_max, ties)| *d_max /= *ties);
        for (df, f) in df.chunks_exact_mut(channels).zip(f.chunks_exact(channels)) {
            for (df, f, max, d_mean, d_max) in izip!(df, f, max, &*d_mean, &*d_max) {
                *df += d_mean * share + d_max * f32::from(f == max);
            }
        }
    }
}
