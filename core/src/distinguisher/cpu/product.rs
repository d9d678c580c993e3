//! The one matrix product behind every convolution, dense layer and gradient.
//!
//! General libraries have no bf16 product, and would copy the overlapping rows that make a
//! convolution a product. This is the crate's only `unsafe` code: a product checks its extent once,
//! and then reads without checks.

use super::{
    PANEL, prefetch,
    vector::{Lanes, Simd, Vector, with_simd},
};
use crate::device::Precision;

/// A loop of a product's sum: its length, and the step that it takes in each factor.
#[derive(Debug, Clone, Copy)]
pub struct Axis {
    pub len: usize,
    pub left: usize,
    pub right: usize,
}

/// `out[row][column] = Σ left[row · row_stride + l] · right[r + column]`, for one [`PANEL`] of
/// columns, where `l` and `r` are the steps along both axes.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub left: &'a [f32],
    pub rows: usize,
    pub row_stride: usize,
    pub right: &'a [f32],
    /// The columns that may be other than zero.
    pub columns: usize,
    pub axes: [Axis; 2],
    pub precision: Precision,
}

/// Where a product goes: rows that lie `stride` apart.
pub struct Target<'a> {
    pub values: &'a mut [f32],
    pub stride: usize,
    /// Whether to add to what is there.
    pub add: bool,
}

impl Product<'_> {
    pub fn write(mut self, target: Target) {
        // The longer loop goes inside.
        if self.axes[0].len > self.axes[1].len {
            self.axes.reverse();
        }
        match self.precision {
            Precision::Full => with_simd!(simd => self.run(simd, target, Vector::mul_add)),
            #[cfg(target_arch = "x86_64")]
            Precision::Half if let Some(simd) = pulp::x86::V4::try_new().filter(|_| has_half_products()) => {
                #[expect(unsafe_code)]
                // SAFETY: the guard found every instruction set that the function enables.
                unsafe {
                    self.run_half(simd, target);
                }
            }
            Precision::Half => self.run_half_plainly(target),
        }
    }

    /// What the bf16 instruction computes, on any CPU. It is slow, and only tests come here.
    fn run_half_plainly(self, target: Target) {
        let halves = |lane: f32| [lane.to_bits() << 16, lane.to_bits() & 0xffff_0000].map(f32::from_bits);
        self.run(pulp::Scalar, target, |a, b, sum| {
            let ([a0, a1], [b0, b1]) = (halves(a.0), halves(b.0));
            Vector(sum.0 + a1 * b1 + a0 * b0, pulp::Scalar)
        });
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512bf16")]
    fn run_half(self, simd: pulp::x86::V4, target: Target) {
        use std::{
            arch::x86_64::{__m512bh, _mm512_dpbf16_ps},
            mem::transmute,
        };

        use pulp::{cast, f32x16};

        self.run(simd, target, |a, b, sum| {
            #[expect(unsafe_code)]
            // SAFETY: both types are 64 bytes in which every pattern is a value.
            let (a, b) = unsafe { (transmute::<f32x16, __m512bh>(a.0), transmute::<f32x16, __m512bh>(b.0)) };
            Vector(cast(_mm512_dpbf16_ps(cast(sum.0), a, b)), simd)
        });
    }

    #[inline(always)]
    fn run<S: Simd>(
        self,
        simd: S,
        target: Target,
        step: impl Fn(Vector<S>, Vector<S>, Vector<S>) -> Vector<S>,
    ) {
        // WebAssembly does not say how many registers there are.
        if S::REGISTER_COUNT >= 32 && !cfg!(target_arch = "wasm32") {
            self.run_in_blocks::<S, 8>(simd, target, step);
        } else {
            self.run_in_blocks::<S, 4>(simd, target, step);
        }
    }

    /// Keeps `ROWS` rows of two vectors in registers through the whole sum.
    #[inline(always)]
    fn run_in_blocks<S: Simd, const ROWS: usize>(
        self,
        simd: S,
        target: Target,
        step: impl Fn(Vector<S>, Vector<S>, Vector<S>) -> Vector<S>,
    ) {
        let [outer, inner] = self.axes;
        let is_empty = self.rows == 0 || outer.len == 0 || inner.len == 0;
        if !is_empty {
            let last = |len: usize, stride: usize| (len as u128 - 1) * stride as u128;
            let left =
                last(self.rows, self.row_stride) + last(outer.len, outer.left) + last(inner.len, inner.left);
            let right = last(outer.len, outer.right) + last(inner.len, inner.right) + PANEL as u128;
            assert!(left < self.left.len() as u128 && right <= self.right.len() as u128);
        }

        for first in (0..self.rows).step_by(ROWS) {
            prefetch::fetch();
            // Past the end, the last row is computed again and dropped.
            let mut rows = [self.left.as_ptr(); ROWS];
            for (row, start) in rows.iter_mut().enumerate() {
                *start = start.wrapping_add((first + row).min(self.rows - 1) * self.row_stride);
            }
            for column in (0..PANEL).step_by(2 * S::F32_LANES) {
                let mut sums = [[simd.splat(0.0); 2]; ROWS];
                for run in 0..if column < self.columns { outer.len } else { 0 } {
                    let (mut left, mut right) = (run * outer.left, run * outer.right + column);
                    for _ in 0..inner.len {
                        #[expect(unsafe_code)]
                        // SAFETY: the assertion bounds the last row and step of `left`, and the last
                        // step of `right` with a whole panel, within which these two vectors lie.
                        unsafe {
                            let [b0, b1] =
                                self.right.as_ptr().add(right).cast::<[S::f32s; 2]>().read_unaligned();
                            for row in 0..ROWS {
                                let a = simd.splat(rows[row].add(left).read());
                                sums[row][0] = step(a, Vector(b0, simd), sums[row][0]);
                                sums[row][1] = step(a, Vector(b1, simd), sums[row][1]);
                            }
                        }
                        (left, right) = (left + inner.left, right + inner.right);
                    }
                }
                for (row, [low, high]) in (first..).zip(sums) {
                    if row < self.rows {
                        let out = &mut target.values[row * target.stride + column..][..2 * S::F32_LANES];
                        for (at, sum) in [(0, low), (S::F32_LANES, high)] {
                            if target.add { sum + simd.load(out, at) } else { sum }.store(out, at);
                        }
                    }
                }
            }
        }
    }
}

/// Whether this CPU multiplies bf16 values.
pub fn has_half_products() -> bool {
    cfg_select! {
        target_arch = "x86_64" => pulp::x86::V4::is_available() && is_x86_feature_detected!("avx512bf16"),
        _ => false,
    }
}

/// Whether they are known to beat fp32, which we have measured on AMD's cores alone.
pub fn half_products_are_faster() -> bool {
    cfg_select! {
        target_arch = "x86_64" => has_half_products() && is_x86_feature_detected!("sse4a"),
        _ => false,
    }
}

/// Multiplies matrices that stay in the first cache, and returns the floating-point operations done.
pub fn peak_probe(precision: Precision, repeats: usize) -> usize {
    const DEPTH: usize = 128;
    let (factor, mut out) = (super::buffer::Buffer::zeroed(PANEL * DEPTH), [0.0; PANEL * PANEL]);
    let axes = [Axis { len: 1, left: 0, right: 0 }, Axis { len: DEPTH, left: 1, right: PANEL }];
    let product = Product {
        left: &factor,
        rows: PANEL,
        row_stride: DEPTH,
        right: &factor,
        columns: PANEL,
        axes,
        precision,
    };
    for _ in 0..repeats {
        std::hint::black_box(product).write(Target {
            values: std::hint::black_box(&mut out),
            stride: PANEL,
            add: false,
        });
    }
    2 * PANEL * PANEL * DEPTH * precision.per_lane() * repeats
}

#[cfg(test)]
mod tests {
    use super::*;

    const AXES: [Axis; 2] = [Axis { len: 3, left: 7, right: 200 }, Axis { len: 5, left: 2, right: 33 }];
    /// The least lengths for 11 rows that lie 3 apart.
    const LENGTHS: [usize; 2] = [10 * 3 + 2 * 7 + 4 * 2 + 1, 2 * 200 + 4 * 33 + PANEL];

    /// Small whole numbers, whose sums are exact, and which are bf16 values with zero beside them.
    fn factors(lengths: [usize; 2]) -> [Vec<f32>; 2] {
        lengths.map(|len| (0..len).map(|i| (i * i % 23) as f32 - 9.0).collect())
    }

    fn multiplied([left, right]: &[Vec<f32>; 2], write: impl FnOnce(Product, Target)) -> Vec<f32> {
        let mut out = vec![1.0; 11 * 40];
        let precision = Precision::Full;
        let product = Product { left, rows: 11, row_stride: 3, right, columns: PANEL, axes: AXES, precision };
        write(product, Target { values: &mut out, stride: 40, add: true });
        out
    }

    #[test]
    fn every_instruction_set_gives_the_plain_sum() {
        let factors = factors(LENGTHS);
        let term = |at: usize, step: usize| {
            let (run, step) = (step / 5, step % 5);
            factors[0][at / 40 * 3 + run * 7 + step * 2] * factors[1][run * 200 + step * 33 + at % 40]
        };
        let sum = |at: usize| if at % 40 < PANEL { (0..15).map(|step| term(at, step)).sum() } else { 0.0 };
        let expected: Vec<f32> = (0..11 * 40).map(|at| 1.0 + sum(at)).collect();

        assert_eq!(multiplied(&factors, |product, target| product.write(target)), expected);
        assert_eq!(
            multiplied(&factors, |product, target| product.run(pulp::Scalar, target, Vector::mul_add)),
            expected
        );
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = pulp::x86::V3::try_new() {
            assert_eq!(
                multiplied(&factors, |product, target| product.run(avx2, target, Vector::mul_add)),
                expected
            );
        }
    }

    #[test]
    fn a_half_precision_product_adds_both_halves_of_each_lane() {
        let (high, whole) = (factors(LENGTHS), |product: Product, target: Target| product.write(target));
        let low = high.clone().map(|factor| factor.iter().map(|value| 3.0 - value).collect::<Vec<_>>());
        let both = [0, 1].map(|side| {
            let lanes = high[side].iter().zip(&low[side]);
            lanes.map(|(high, low)| f32::from_bits(high.to_bits() | low.to_bits() >> 16)).collect()
        });
        let sums = multiplied(&high, whole).into_iter().zip(multiplied(&low, whole));
        let expected: Vec<f32> = sums.map(|(high, low)| high + low - 1.0).collect();

        let precision = Precision::Half;
        assert_eq!(
            multiplied(&both, |product, target| Product { precision, ..product }.write(target)),
            expected
        );
        assert_eq!(multiplied(&both, |product, target| product.run_half_plainly(target)), expected);
    }

    #[test]
    fn a_factor_that_is_one_value_short_is_refused() {
        for lengths in [[LENGTHS[0] - 1, LENGTHS[1]], [LENGTHS[0], LENGTHS[1] - 1]] {
            let write = || multiplied(&factors(lengths), |product, target| product.write(target));
            assert!(std::panic::catch_unwind(write).is_err());
        }
    }
}
