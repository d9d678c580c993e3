//! Batch norm's passes over a tile, each with its own constants for each channel.
//!
//! The constants are repeated over several rows. A tile is then a run of long strips, which fill
//! vector registers whatever the number of channels.

use itertools::izip;

use super::math::Curve;

fn strip_len(channels: usize) -> usize {
    channels * (256 / channels).next_power_of_two()
}

/// The map `z * scale + shift`, for each channel.
pub struct Affine {
    scale: Vec<f32>,
    shift: Vec<f32>,
}

impl Affine {
    pub fn new(channels: usize, of_channel: impl Fn(usize) -> (f32, f32)) -> Self {
        let (scale, shift): (Vec<_>, Vec<_>) = (0..channels).map(of_channel).unzip();
        let rows = strip_len(channels) / channels;
        Self { scale: scale.repeat(rows), shift: shift.repeat(rows) }
    }

    /// `y = curve(z * scale + shift)`
    #[inline(always)]
    pub fn activate<C: Curve>(&self, z: &[f32], y: &mut [f32]) {
        let strip = self.scale.len();
        for (y, z) in y.chunks_mut(strip).zip(z.chunks(strip)) {
            for (y, z, scale, shift) in izip!(y, z, &self.scale, &self.shift) {
                *y = C::value(z * scale + shift);
            }
        }
    }

    /// Adds to `sums` the gradient `g` before the curve, and `g * z`.
    #[inline(always)]
    pub fn sum_gradient<C: Curve>(&self, z: &[f32], dy: &[f32], sums: &mut Sums) {
        let strip = self.scale.len();
        for (z, dy) in z.chunks(strip).zip(dy.chunks(strip)) {
            for (z, dy, scale, shift, plain, times_z) in
                izip!(z, dy, &self.scale, &self.shift, &mut sums.plain, &mut sums.times_z)
            {
                let g = dy * C::slope(z * scale + shift);
                *plain += g;
                *times_z += g * z;
            }
        }
        sums.flush();
    }

    /// The gradient at `z`: directly, and through the batch's statistics, which is affine in `z`.
    #[inline(always)]
    pub fn backward<C: Curve>(&self, through_statistics: &Self, z: &[f32], dy: &[f32], dz: &mut [f32]) {
        let strip = self.scale.len();
        let Self { scale: slopes, shift: constants } = through_statistics;
        for (dz, z, dy) in izip!(dz.chunks_mut(strip), z.chunks(strip), dy.chunks(strip)) {
            for (dz, z, dy, scale, shift, slope, constant) in
                izip!(dz, z, dy, &self.scale, &self.shift, slopes, constants)
            {
                *dz = dy * C::slope(z * scale + shift) * scale + (z * slope + constant);
            }
        }
    }
}

/// For each channel, the sum of some value, and of that value times `z`.
///
/// A tile is summed in f32 and the tiles in f64, so the error does not grow with the batch.
pub struct Sums {
    plain: Vec<f32>,
    times_z: Vec<f32>,
    totals: Vec<f64>,
}

impl Sums {
    pub fn new(channels: usize) -> Self {
        let strip = vec![0.0; strip_len(channels)];
        Self { plain: strip.clone(), times_z: strip, totals: vec![0.0; 2 * channels] }
    }

    /// Adds `z` and `z * z`.
    #[inline(always)]
    pub fn add_moments(&mut self, z: &[f32]) {
        for z in z.chunks(self.plain.len()) {
            for (z, plain, times_z) in izip!(z, &mut self.plain, &mut self.times_z) {
                *plain += z;
                *times_z += z * z;
            }
        }
        self.flush();
    }

    /// The plain sums of all channels, then the others.
    pub fn totals(self) -> Vec<f64> {
        self.totals
    }

    #[inline(always)]
    fn flush(&mut self) {
        let channels = self.totals.len() / 2;
        for (totals, strip) in self.totals.chunks_mut(channels).zip([&mut self.plain, &mut self.times_z]) {
            for row in strip.chunks(channels) {
                totals.iter_mut().zip(row).for_each(|(total, part)| *total += f64::from(*part));
            }
            strip.fill(0.0);
        }
    }
}
