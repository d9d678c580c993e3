//! One vector register of floats, with the usual operators, for any instruction set.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

pub use pulp::Simd;

/// Compiles `$body` for each instruction set, and runs the best that this CPU has, as `$simd`.
///
/// Only code that is inlined into the body gains, hence the `#[inline(always)]` on what it calls.
macro_rules! with_simd {
    ($simd:ident => $body:expr) => {
        match pulp::Arch::new() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4($simd) => with_simd!(@on $simd, $body),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3($simd) => with_simd!(@on $simd, $body),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon($simd) => with_simd!(@on $simd, $body),
            #[cfg(target_arch = "wasm32")]
            _ => {
                let $simd = $crate::distinguisher::cpu::vector::simd128();
                with_simd!(@on $simd, $body)
            }
            #[cfg(not(target_arch = "wasm32"))]
            _ => {
                let $simd = pulp::Scalar;
                $body
            }
        }
    };
    (@on $simd:ident, $body:expr) => {
        $crate::distinguisher::cpu::vector::run_on(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}
pub(super) use with_simd;

/// The `FnOnce` bound keeps the closure from being called through a shim, which is not inlined.
#[inline(always)]
pub fn run_on<R>(simd: impl Simd, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

#[cfg(target_arch = "wasm32")]
pub fn simd128() -> pulp::wasm::Simd128 {
    pulp::wasm::Simd128::try_new().expect("the page is built with SIMD")
}

#[derive(Clone, Copy)]
pub struct Vector<S: Simd>(pub S::f32s, pub S);

/// Makes vectors.
pub trait Lanes: Simd {
    #[inline(always)]
    fn splat(self, value: f32) -> Vector<Self> {
        Vector(self.splat_f32s(value), self)
    }

    /// The vector that starts at `values[at]`.
    #[inline(always)]
    fn load(self, values: &[f32], at: usize) -> Vector<Self> {
        Vector(Self::as_simd_f32s(&values[at..at + Self::F32_LANES]).0[0], self)
    }

    /// Where each vector starts, in `len` values.
    #[inline(always)]
    fn starts(self, len: usize) -> impl Iterator<Item = usize> {
        (0..len / Self::F32_LANES).map(|index| index * Self::F32_LANES)
    }

    /// `target += factor * source`
    #[inline(always)]
    fn add_scaled(self, target: &mut [f32], factor: f32, source: &[f32]) {
        for (target, source) in Self::as_mut_simd_f32s(target).0.iter_mut().zip(Self::as_simd_f32s(source).0)
        {
            *target = self.mul_add_e_f32s(*source, self.splat_f32s(factor), *target);
        }
    }

    /// The sum of `a[i] * b[i]`.
    #[inline(always)]
    fn dot(self, a: &[f32], b: &[f32]) -> f32 {
        let mut sum = self.splat_f32s(0.0);
        for (a, b) in Self::as_simd_f32s(a).0.iter().zip(Self::as_simd_f32s(b).0) {
            sum = self.mul_add_e_f32s(*a, *b, sum);
        }
        self.reduce_sum_f32s(sum)
    }
}

impl<S: Simd> Lanes for S {}

/// `target += source`, on padded rows.
pub fn add(target: &mut [f32], source: &[f32]) {
    with_simd!(simd => simd.add_scaled(target, 1.0, source));
}

macro_rules! operators {
    ($($trait:ident $method:ident $instruction:ident),+) => {$(
        impl<S: Simd> $trait for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.1.$instruction(self.0, other.0), self.1)
            }
        }

        impl<S: Simd> $trait<f32> for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(self.1.splat(other))
            }
        }
    )+};
}
operators!(Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s);

impl<S: Simd> AddAssign for Vector<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub fn store(self, values: &mut [f32], at: usize) {
        S::as_mut_simd_f32s(&mut values[at..at + S::F32_LANES]).0[0] = self.0;
    }

    /// `self * factor + term`
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.1.mul_add_e_f32s(self.0, factor.0, term.0), self.1)
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(self.1.max_f32s(self.0, other.0), self.1)
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.1.reduce_sum_f32s(self.0)
    }

    #[inline(always)]
    pub fn largest(self) -> f32 {
        self.1.reduce_max_f32s(self.0)
    }

    /// This vector where `a == b`, and zero elsewhere.
    #[inline(always)]
    pub fn where_equal(self, a: Self, b: Self) -> Self {
        self.masked(self.1.equal_f32s(a.0, b.0))
    }

    /// This vector where `sign > 0`, and zero elsewhere.
    #[inline(always)]
    pub fn where_positive(self, sign: Self) -> Self {
        self.masked(self.1.greater_than_f32s(sign.0, self.1.splat_f32s(0.0)))
    }

    #[inline(always)]
    fn masked(self, mask: S::m32s) -> Self {
        Self(self.1.select_f32s(mask, self.0, self.1.splat_f32s(0.0)), self.1)
    }

    /// Unlike a maximum, this lets a NaN through to the loss, where it is noticed.
    #[inline(always)]
    pub fn relu(self) -> Self {
        let (simd, zero) = (self.1, self.1.splat_f32s(0.0));
        Self(simd.select_f32s(simd.less_than_f32s(self.0, zero), zero, self.0), simd)
    }

    /// The logistic function, to within 2e-7.
    #[inline(always)]
    pub fn sigmoid(self) -> Self {
        /// Adding this leaves a small float's nearest integer, plus an exponent's bias, in the low bits.
        const ROUNDER: f32 = ((3 << 22) + 127) as f32;
        /// The Taylor series of 2^f, highest power first.
        const SERIES: [f32; 7] = [
            1.540_353e-4,
            1.333_355_8e-3,
            9.618_129e-3,
            5.550_411e-2,
            0.240_226_5,
            std::f32::consts::LN_2,
            1.0,
        ];

        // e^-x = 2^t = 2^whole · 2^f. The clamp keeps later products clear of slow subnormals.
        let simd = self.1;
        let t = simd.splat(-60.0).max(self * -std::f32::consts::LOG2_E);
        let t = Self(simd.min_f32s(simd.splat_f32s(60.0), t.0), simd);
        let rounded = t + ROUNDER;
        let f = t - (rounded - ROUNDER);
        let mut power = simd.splat(SERIES[0]);
        for coefficient in &SERIES[1..] {
            power = power.mul_add(f, simd.splat(*coefficient));
        }
        let whole = Self::from_bits(simd, simd.mul_u32s(rounded.bits(), simd.splat_u32s(1 << 23)));
        simd.splat(1.0) / power.mul_add(whole, simd.splat(1.0))
    }

    #[inline(always)]
    pub fn bits(self) -> S::u32s {
        self.1.transmute_u32s_f32s(self.0)
    }

    #[inline(always)]
    pub fn from_bits(simd: S, bits: S::u32s) -> Self {
        Self(simd.transmute_f32s_u32s(bits), simd)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_sigmoid_is_accurate_everywhere() {
        for x in (-10_000..=10_000).map(|i| i as f32 / 100.0).chain([f32::MIN, f32::MAX]) {
            let exact = 1.0 / (1.0 + (-f64::from(x)).exp());
            let fast = with_simd!(simd => simd.splat(x).sigmoid().largest());
            assert!((f64::from(fast) - exact).abs() < 2e-7, "{x}");
        }
    }
}
