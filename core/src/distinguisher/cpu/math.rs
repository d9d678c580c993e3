//! Arithmetic written so that the compiler vectorises it: no branches, calls or reordered sums.

const LANES: usize = 16;

/// The logistic function, to within 2e-7.
#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    /// Adding this leaves a small float's nearest integer in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    /// The Taylor series of 2^f, highest power first.
    const SERIES: [f32; 6] =
        [1.540_353e-4, 1.333_355_8e-3, 9.618_129e-3, 5.550_411e-2, 0.240_226_5, std::f32::consts::LN_2];

    // e^-x = 2^t = 2^whole · 2^f. The clamp keeps later products clear of slow subnormals.
    let t = (x * -std::f32::consts::LOG2_E).clamp(-60.0, 60.0);
    let rounded = t + ROUNDER;
    let f = t - (rounded - ROUNDER);
    let [c6, c5, c4, c3, c2, c1] = SERIES;
    let power = 1.0 + f * (c1 + f * (c2 + f * (c3 + f * (c4 + f * (c5 + f * c6)))));
    let whole = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    1.0 / (1.0 + power * whole)
}

/// An activation function.
pub trait Curve: std::fmt::Debug + Send + Sync {
    fn value(x: f32) -> f32;
    fn slope(x: f32) -> f32;
}

#[derive(Debug)]
pub struct Identity;
#[derive(Debug)]
pub struct Relu;
#[derive(Debug)]
pub struct Swish;

impl Curve for Identity {
    #[inline(always)]
    fn value(x: f32) -> f32 {
        x
    }

    #[inline(always)]
    fn slope(_: f32) -> f32 {
        1.0
    }
}

impl Curve for Relu {
    #[inline(always)]
    fn value(x: f32) -> f32 {
        // Unlike `max`, this lets a NaN through to the loss, where it is noticed.
        if x < 0.0 { 0.0 } else { x }
    }

    #[inline(always)]
    fn slope(x: f32) -> f32 {
        if x > 0.0 { 1.0 } else { 0.0 }
    }
}

impl Curve for Swish {
    #[inline(always)]
    fn value(x: f32) -> f32 {
        x * sigmoid(x)
    }

    #[inline(always)]
    fn slope(x: f32) -> f32 {
        let s = sigmoid(x);
        s * (1.0 + x * (1.0 - s))
    }
}

/// The larger value, as one instruction.
#[inline(always)]
pub fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// `target += factor * source`
#[inline(always)]
pub fn add_scaled(target: &mut [f32], factor: f32, source: &[f32]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}

/// The sum of `a[i] * b[i]`.
#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    fold_products(a, b, 0.0, |a, b| a + b)
}

/// The largest `a[i] * b[i]`.
#[inline(always)]
pub fn largest_product(a: &[f32], b: &[f32]) -> f32 {
    fold_products(a, b, f32::NEG_INFINITY, larger)
}

#[inline(always)]
fn fold_products(a: &[f32], b: &[f32], start: f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [start; LANES];
    for (a, b) in a.iter().zip(b) {
        for i in 0..LANES {
            lanes[i] = join(lanes[i], a[i] * b[i]);
        }
    }
    for width in [8, 4, 2, 1] {
        for i in 0..width {
            lanes[i] = join(lanes[i], lanes[i + width]);
        }
    }
    a_tail.iter().zip(b_tail).fold(lanes[0], |result, (a, b)| join(result, a * b))
}
