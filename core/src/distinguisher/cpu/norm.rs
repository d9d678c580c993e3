//! Batch norm and the activation after it, on one tile.

use itertools::izip;

use super::{
    PANEL,
    buffer::{Buffer, Scratch},
    packing::Stored,
    padded,
    vector::{Lanes, Simd, Vector, with_simd},
};
use crate::distinguisher::layers::{Activation, EPSILON, Order};

/// The map `z * scale + shift` for each channel, which is zero on the padding.
pub struct Affine {
    scale: Buffer,
    shift: Buffer,
}

impl Affine {
    fn new(channels: usize, of_channel: impl Fn(usize) -> (f32, f32)) -> Self {
        let [mut scale, mut shift] = [(); 2].map(|()| Buffer::zeroed(padded(channels)));
        (0..channels).for_each(|channel| (scale[channel], shift[channel]) = of_channel(channel));
        Self { scale, shift }
    }

    #[inline(always)]
    fn at<S: Simd>(&self, simd: S, at: usize) -> (Vector<S>, Vector<S>) {
        (simd.load(&self.scale, at), simd.load(&self.shift, at))
    }
}

/// For each channel, the sum of some value, and of that value times `z`.
///
/// A tile is summed in f32 and the tiles in f64, so the error does not grow with the batch.
#[derive(Debug, Clone, Default)]
pub struct Sums(Vec<[f64; 2]>);

impl Sums {
    pub fn new(channels: usize) -> Self {
        Self(vec![[0.0; 2]; padded(channels)])
    }

    /// The sum of the shards' sums.
    pub fn total(shards: Vec<Self>) -> Self {
        let add = |mut total: Self, shard: Self| {
            total
                .0
                .as_flattened_mut()
                .iter_mut()
                .zip(shard.0.as_flattened())
                .for_each(|(total, part)| *total += part);
            total
        };
        shards.into_iter().reduce(add).unwrap_or_default()
    }

    /// Adds `z` and `z * z`.
    pub fn add_moments(&mut self, z: &[f32]) {
        let width = self.0.len();
        with_simd!(simd => for at in simd.starts(width) {
            let [mut plain, mut squares] = [simd.splat(0.0); 2];
            for row in z.chunks_exact(width) {
                let z = simd.load(row, at);
                (plain, squares) = (plain + z, z.mul_add(z, squares));
            }
            self.add(at, plain, squares);
        });
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, at: usize, plain: Vector<S>, times_z: Vector<S>) {
        let mut lanes = [[0.0; PANEL]; 2];
        plain.store(&mut lanes[0], 0);
        times_z.store(&mut lanes[1], 0);
        for (lane, sums) in self.0[at..at + S::F32_LANES].iter_mut().enumerate() {
            *sums = [sums[0] + f64::from(lanes[0][lane]), sums[1] + f64::from(lanes[1][lane])];
        }
    }
}

#[inline(always)]
fn curve<S: Simd>(activation: Option<Activation>, x: Vector<S>) -> Vector<S> {
    match activation {
        None => x,
        Some(Activation::Relu) => x.relu(),
        Some(Activation::Swish) => x * x.sigmoid(),
    }
}

pub struct Norm {
    activation: Option<Activation>,
    gamma: Vec<f32>,
    beta: Vec<f32>,
    /// The bias that the block left out of `z`.
    omitted: Vec<f32>,
    /// The mean of `z` and its variance.
    moments: Vec<[f32; 2]>,
    map: Affine,
}

impl Norm {
    /// `weights` end with the bias, gamma and beta. `running` is the means, then the variances.
    pub fn new(order: Order, weights: &[f32], running: &[f32]) -> Option<Self> {
        let activation = match order {
            Order::Linear => return None,
            Order::NormThen(activation) => Some(activation),
            Order::ReluThenNorm { .. } => None,
        };
        let filters = running.len() / 2;
        let [bias, gamma, beta] =
            [3, 2, 1].map(|back| weights[weights.len() - back * filters..][..filters].to_vec());
        let omitted = if activation.is_some() { bias } else { vec![0.0; filters] };
        let moments = (0..filters)
            .map(|filter| [running[filter] - omitted[filter], running[filters + filter]])
            .collect();
        let mut norm = Self {
            activation,
            gamma,
            beta,
            omitted,
            moments: Vec::new(),
            map: Affine::new(0, |_| (0.0, 0.0)),
        };
        norm.set(moments);
        Some(norm)
    }

    fn set(&mut self, moments: Vec<[f32; 2]>) {
        self.map = Affine::new(moments.len(), |filter| {
            let [mean, variance] = moments[filter];
            let scale = self.gamma[filter] / (variance + EPSILON).sqrt();
            (scale, self.beta[filter] - mean * scale)
        });
        self.moments = moments;
    }

    /// Takes up the moments of a batch of so many `rows`, and returns them as the `running` ones are laid out.
    pub fn adopt(&mut self, sums: &Sums, rows: usize) -> Vec<f32> {
        let moments = sums.0[..self.gamma.len()].iter().map(|sums| {
            let [mean, square] = sums.map(|sum| sum / rows as f64);
            [mean as f32, (square - mean * mean).abs() as f32]
        });
        self.set(moments.collect());
        let means = self.moments.iter().zip(&self.omitted).map(|([mean, _], bias)| mean + bias);
        means.chain(self.moments.iter().map(|[_, variance]| *variance)).collect()
    }

    /// Turns `z` into the block's output.
    pub fn activate(&self, z: &mut [f32]) {
        let (scale, shift) = (self.map.scale.as_chunks::<PANEL>().0, self.map.shift.as_chunks::<PANEL>().0);
        with_simd!(simd => {
            let activation = self.activation;
            for row in z.as_chunks_mut::<PANEL>().0.chunks_exact_mut(scale.len()) {
                for (z, scale, shift) in izip!(row, scale, shift) {
                    for at in simd.starts(PANEL) {
                        let normed = simd.load(z, at).mul_add(simd.load(scale, at), simd.load(shift, at));
                        curve(activation, normed).store(z, at);
                    }
                }
            }
        });
    }

    /// The same from `z` as it was stored.
    pub fn output(&self, z: Stored) -> Scratch {
        let (width, mut y) = (self.map.scale.len(), Scratch::new(z.len()));
        with_simd!(simd => for at in simd.starts(width) {
            let ((scale, shift), activation) = (self.map.at(simd, at), self.activation);
            let mut z = z.column(simd, width, at);
            for row in y.chunks_exact_mut(width) {
                let Some(z) = z.next() else { break };
                curve(activation, z.mul_add(scale, shift)).store(row, at);
            }
        });
        y
    }

    /// Takes `dy` back through the activation, and adds the result and its product with `z` to `sums`.
    pub fn back_through_activation(&self, z: Stored, dy: &mut [f32], sums: &mut Sums) {
        let width = self.map.scale.len();
        with_simd!(simd => for at in simd.starts(width) {
            let (scale, shift) = self.map.at(simd, at);
            let [mut plain, mut times_z] = [simd.splat(0.0); 2];
            let (activation, mut z) = (self.activation, z.column(simd, width, at));
            for row in dy.chunks_exact_mut(width) {
                let (Some(z), dy) = (z.next(), simd.load(row, at)) else { break };
                let normed = z.mul_add(scale, shift);
                let g = match activation {
                    None => dy,
                    Some(Activation::Relu) => dy.where_positive(normed),
                    Some(Activation::Swish) => {
                        let s = normed.sigmoid();
                        dy * (normed * s).mul_add(simd.splat(1.0) - s, s)
                    }
                };
                g.store(row, at);
                (plain, times_z) = (plain + g, g.mul_add(z, times_z));
            }
            sums.add(at, plain, times_z);
        });
    }

    /// From the whole batch's sums: the gradients of gamma and then beta, and the gradient that
    /// reaches `z` through the batch's moments, which is affine in `z`.
    pub fn gradients(&self, sums: &Sums, rows: usize) -> (Vec<f32>, Affine) {
        let filters = self.gamma.len();
        let mean = |filter: usize| f64::from(self.moments[filter][0]);
        let deviation = |filter: usize| f64::from(self.moments[filter][1] + EPSILON).sqrt();
        let d_beta = |filter: usize| sums.0[filter][0];
        let d_gamma = |filter: usize| (sums.0[filter][1] - mean(filter) * d_beta(filter)) / deviation(filter);
        let through_moments = Affine::new(filters, |filter| {
            let share = -f64::from(self.gamma[filter]) / deviation(filter) / rows as f64;
            let slope = share * d_gamma(filter) / deviation(filter);
            (slope as f32, (share * d_beta(filter) - slope * mean(filter)) as f32)
        });
        let gradients = (0..filters).map(d_gamma).chain((0..filters).map(d_beta));
        (gradients.map(|value| value as f32).collect(), through_moments)
    }

    /// The gradient of `z`, from the gradient `g` before the activation.
    pub fn back_through_norm(&self, through_moments: &Affine, z: Stored, g: Stored) -> Scratch {
        let (width, mut dz) = (self.map.scale.len(), Scratch::new(z.len()));
        with_simd!(simd => for at in simd.starts(width) {
            let ((scale, _), (slope, constant)) = (self.map.at(simd, at), through_moments.at(simd, at));
            let (mut z, mut g) = (z.column(simd, width, at), g.column(simd, width, at));
            for row in dz.chunks_exact_mut(width) {
                let (Some(z), Some(g)) = (z.next(), g.next()) else { break };
                g.mul_add(scale, z.mul_add(slope, constant)).store(row, at);
            }
        });
        dz
    }
}
