//! What closes a residual block: the plain sum, CBAM, or squeeze-and-excitation.
//!
//! The last two give `skip + f * (keep + channel * spatial)`: CBAM keeps `f` once more, and
//! squeeze-and-excitation keeps nothing and has a spatial weight of 1. A sample fits in the first
//! cache, so the backward pass computes the maps again instead of storing them.

use itertools::izip;

use super::{
    Kernel, Tile,
    buffer::{Buffer, Scratch},
    gate::Gate,
    padded,
    vector::{Lanes, Simd, with_simd},
};
use crate::distinguisher::{
    FeatureMap,
    layers::{AttentionShape, SPATIAL_KERNEL},
};
use crate::simd::vectorised;

const PADDING: usize = SPATIAL_KERNEL / 2;
/// The spatial kernel's weights. Its bias follows them.
const TAPS: usize = 2 * SPATIAL_KERNEL;

pub struct Sum;

impl Kernel for Sum {
    fn forward(&self, tile: &Tile, y: &mut [f32]) {
        vectorised!(izip!(y, tile.features(), skip(tile)).for_each(|(y, f, skip)| *y = f + skip));
    }

    fn backward(&self, _: &Tile, dy: &mut [f32], dx: Option<&mut [f32]>, _: &mut [f32]) {
        dx.into_iter().for_each(|dx| dx.copy_from_slice(dy));
    }
}

fn skip<'a>(tile: &Tile<'a>) -> &'a [f32] {
    tile.skip.expect("a residual block has a skip")
}

pub struct Attention {
    shape: AttentionShape,
    gate: Gate,
    /// CBAM's spatial kernel, then its bias.
    spatial: Vec<f32>,
    /// Zero on the channels and -∞ on the padding, which then is never a maximum.
    floor: Buffer,
}

/// One sample's attention and the steps to it, or the gradients of those.
struct Maps {
    /// Each channel's mean and maximum over the positions, and the hidden units for each.
    mean: Scratch,
    max: Scratch,
    hidden: [Vec<f32>; 2],
    channel: Scratch,
    /// Each position's mean and maximum over the weighted channels, with zeros around them.
    pooled: [Vec<f32>; 2],
    spatial: Vec<f32>,
}

impl Maps {
    fn new(shape: AttentionShape) -> Self {
        let [mean, max, channel] = [(); 3].map(|()| Scratch::new(padded(shape.channels)));
        let hidden = [(); 2].map(|()| vec![0.0; shape.hidden]);
        let pooled = [(); 2].map(|()| vec![0.0; padded(shape.positions) + 2 * PADDING]);
        Self { mean, max, hidden, channel, pooled, spatial: vec![1.0; padded(shape.positions)] }
    }
}

impl Attention {
    pub fn new(shape: AttentionShape, mut weights: &[f32]) -> Self {
        let (gate, mut floor) = (Gate::take(shape, &mut weights), Buffer::zeroed(padded(shape.channels)));
        floor[shape.channels..].fill(f32::NEG_INFINITY);
        Self { shape, gate, spatial: weights.to_vec(), floor }
    }

    #[inline(always)]
    fn width(&self) -> usize {
        padded(self.shape.channels)
    }

    #[inline(always)]
    fn sample_len(&self) -> usize {
        self.shape.positions * self.width()
    }

    #[inline(always)]
    fn compute(&self, simd: impl Simd, f: &[f32], maps: &mut Maps) {
        let (AttentionShape { is_cbam, positions, channels, .. }, width) = (self.shape, self.width());
        let (mean, max, channel) = (&mut *maps.mean, &mut *maps.max, &mut *maps.channel);
        for at in simd.starts(width) {
            let (mut sum, mut largest) = (simd.splat(0.0), simd.splat(f32::NEG_INFINITY));
            for row in f.chunks_exact(width) {
                (sum, largest) = (sum + simd.load(row, at), largest.max(simd.load(row, at)));
            }
            (sum * (1.0 / positions as f32)).store(mean, at);
            largest.store(max, at);
            simd.splat(0.0).store(channel, at);
        }
        self.gate.add_logits(simd, mean, &mut maps.hidden[0], channel);
        if is_cbam {
            self.gate.add_logits(simd, max, &mut maps.hidden[1], channel);
        }
        for at in simd.starts(width) {
            simd.load(channel, at).sigmoid().store(channel, at);
        }
        if !is_cbam {
            return;
        }

        let ([means, maxima], floor) = (&mut maps.pooled, &*self.floor);
        for (row, mean, max) in izip!(f.chunks_exact(width), &mut means[PADDING..], &mut maxima[PADDING..]) {
            let (mut sum, mut largest) = (simd.splat(0.0), simd.splat(f32::NEG_INFINITY));
            for at in simd.starts(width) {
                let weighted = simd.load(row, at) * simd.load(channel, at);
                (sum, largest) = (sum + weighted, largest.max(weighted + simd.load(floor, at)));
            }
            (*mean, *max) = (sum.sum() * (1.0 / channels as f32), largest.largest());
        }
        for at in simd.starts(padded(positions)) {
            let mut logit = simd.splat(self.spatial[TAPS]);
            for tap in 0..TAPS {
                logit = simd
                    .load(&maps.pooled[tap % 2], at + tap / 2)
                    .mul_add(simd.splat(self.spatial[tap]), logit);
            }
            logit.sigmoid().store(&mut maps.spatial, at);
        }
    }

    /// Writes the gradients of the spatial map's inputs to `d.pooled`, and adds to its kernel's `sums`.
    #[inline(always)]
    fn back_through_spatial(
        &self,
        simd: impl Simd,
        maps: &Maps,
        f: &[f32],
        dy: &[f32],
        d: &mut Maps,
        sums: &mut [f32],
    ) {
        let (width, channel) = (self.width(), &*maps.channel);
        d.spatial.fill(0.0);
        for (d_logit, spatial, f, dy) in
            izip!(&mut d.spatial, &maps.spatial, f.chunks_exact(width), dy.chunks_exact(width))
        {
            let mut sum = simd.splat(0.0);
            for at in simd.starts(width) {
                sum = (simd.load(f, at) * simd.load(channel, at)).mul_add(simd.load(dy, at), sum);
            }
            *d_logit = sum.sum() * spatial * (1.0 - spatial);
        }
        d.pooled.iter_mut().for_each(|pooled| pooled.fill(0.0));
        for (tap, sum) in sums[..TAPS].iter_mut().enumerate() {
            *sum += simd.dot(&d.spatial, &maps.pooled[tap % 2][tap / 2..]);
            simd.add_scaled(&mut d.pooled[tap % 2][tap / 2..], self.spatial[tap], &d.spatial);
        }
        sums[TAPS] += d.spatial.iter().sum::<f32>();
    }

    /// Writes `df` as if the channel map were constant, and the gradient of that map's logits to
    /// `d.channel`. Positions with the same input bits tie for a maximum: `ties` counts them.
    #[inline(always)]
    fn back_through_product(
        &self,
        simd: impl Simd,
        maps: &Maps,
        [f, dy]: [&[f32]; 2],
        d: &mut Maps,
        ties: &mut [f32],
        df: &mut [f32],
    ) {
        let (width, keep) = (self.width(), simd.splat(f32::from(self.shape.is_cbam)));
        let share = simd.splat(1.0 / self.shape.channels as f32);
        for at in simd.starts(width) {
            let (channel, max) = (simd.load(&maps.channel, at), simd.load(&maps.max, at));
            let [mut d_channel, mut tied] = [simd.splat(0.0); 2];
            let rows = izip!(df.chunks_exact_mut(width), f.chunks_exact(width), dy.chunks_exact(width));
            let pooled = izip!(
                &maps.spatial,
                &maps.pooled[1][PADDING..],
                &d.pooled[0][PADDING..],
                &d.pooled[1][PADDING..]
            );
            for ((df, f, dy), (spatial, largest, d_mean, d_largest)) in rows.zip(pooled) {
                let (f, dy) = (simd.load(f, at), simd.load(dy, at));
                let mut d_weighted = dy * *spatial;
                if self.shape.is_cbam {
                    d_weighted = simd.splat(*d_mean).mul_add(share, d_weighted);
                    d_weighted += simd.splat(*d_largest).where_equal(f * channel, simd.splat(*largest));
                    tied += simd.splat(1.0).where_equal(f, max);
                }
                d_channel = d_weighted.mul_add(f, d_channel);
                d_weighted.mul_add(channel, keep * dy).store(df, at);
            }
            (d_channel * channel * (simd.splat(1.0) - channel)).store(&mut d.channel, at);
            tied.store(ties, at);
        }
    }

    /// Adds to `df` what reaches it through the channel map.
    #[inline(always)]
    fn back_through_channel(
        &self,
        simd: impl Simd,
        maps: &Maps,
        [f, ties]: [&[f32]; 2],
        d: &mut Maps,
        sums: &mut [f32],
        df: &mut [f32],
    ) {
        let (width, is_cbam) = (self.width(), self.shape.is_cbam);
        self.gate.backward(simd, &maps.mean, &maps.hidden[0], &d.channel, sums, &mut d.mean);
        if is_cbam {
            self.gate.backward(simd, &maps.max, &maps.hidden[1], &d.channel, sums, &mut d.max);
        }
        for at in simd.starts(width) {
            let d_mean = simd.load(&d.mean, at) * (1.0 / self.shape.positions as f32);
            let d_max = if is_cbam { simd.load(&d.max, at) / simd.load(ties, at) } else { simd.splat(0.0) };
            let max = simd.load(&maps.max, at);
            for (df, f) in df.chunks_exact_mut(width).zip(f.chunks_exact(width)) {
                (simd.load(df, at) + d_mean + d_max.where_equal(simd.load(f, at), max)).store(df, at);
            }
        }
    }
}

impl Kernel for Attention {
    fn forward(&self, tile: &Tile, y: &mut [f32]) {
        let (mut maps, len, width) = (Maps::new(self.shape), self.sample_len(), self.width());
        let samples = izip!(y.chunks_mut(len), tile.features().chunks(len), skip(tile).chunks(len));
        with_simd!(simd => for (y, f, skip) in samples {
            self.compute(simd, f, &mut maps);
            for at in simd.starts(width) {
                let (channel, keep) = (simd.load(&maps.channel, at), simd.splat(f32::from(self.shape.is_cbam)));
                for (y, f, skip, spatial) in izip!(y.chunks_exact_mut(width), f.chunks_exact(width), skip.chunks_exact(width), &maps.spatial) {
                    let factor = channel.mul_add(simd.splat(*spatial), keep);
                    simd.load(f, at).mul_add(factor, simd.load(skip, at)).store(y, at);
                }
            }
        });
    }

    fn backward(&self, tile: &Tile, dy: &mut [f32], df: Option<&mut [f32]>, sums: &mut [f32]) {
        let (mut maps, mut d, len) = (Maps::new(self.shape), Maps::new(self.shape), self.sample_len());
        let ((gate_sums, spatial_sums), mut ties) =
            (sums.split_at_mut(self.gate.len()), Scratch::new(self.width()));
        let samples =
            izip!(df.unwrap_or_default().chunks_mut(len), tile.features().chunks(len), dy.chunks(len));
        with_simd!(simd => for (df, f, dy) in samples {
            self.compute(simd, f, &mut maps);
            if self.shape.is_cbam {
                self.back_through_spatial(simd, &maps, f, dy, &mut d, spatial_sums);
            }
            self.back_through_product(simd, &maps, [f, dy], &mut d, &mut ties, df);
            self.back_through_channel(simd, &maps, [f, &ties], &mut d, gate_sums, df);
        });
    }

    fn sums_len(&self) -> usize {
        self.gate.len() + padded(TAPS + 1)
    }

    fn gradient(&self, sums: &[f32], gradient: &mut [f32]) {
        let all = [&self.gate.gradient(sums), &sums[self.gate.len()..]].concat();
        gradient.copy_from_slice(&all[..gradient.len()]);
    }

    fn attention(&self, tile: &Tile) -> Vec<FeatureMap> {
        let AttentionShape { is_cbam, positions, channels, .. } = self.shape;
        let map = |name: &str, shape| FeatureMap { name: name.into(), shape, values: Vec::new() };
        let (mut channel, mut spatial) = (map(".channel", [1, channels]), map(".spatial", [positions, 1]));
        let mut maps = Maps::new(self.shape);
        for f in tile.features().chunks(self.sample_len()) {
            with_simd!(simd => self.compute(simd, f, &mut maps));
            channel.values.extend(&maps.channel[..channels]);
            spatial.values.extend(&maps.spatial[..positions]);
        }
        [channel].into_iter().chain(is_cbam.then_some(spatial)).collect()
    }
}
