//! The functions of one value that kernels share. Each passes a NaN on, so that an overflow is seen.

use burn::cubecl::{self, prelude::*};

use crate::distinguisher::layers::Activation;

#[cube]
pub fn relu(x: f32) -> f32 {
    select(x < 0.0, 0.0, x)
}

#[cube]
pub fn sigmoid(x: f32) -> f32 {
    // WGSL leaves the result of an overflow open.
    1.0f32 / (1.0f32 + select(x < -80.0f32, 80.0f32, -x).exp())
}

/// Some drivers' own overflows.
#[cube]
pub fn tanh(x: f32) -> f32 {
    2.0 * sigmoid(2.0 * x) - 1.0
}

/// ln(1 + e^x)
#[cube]
pub fn softplus(x: f32) -> f32 {
    relu(x) + (1.0 + (-x.abs()).exp()).ln()
}

#[cube]
pub fn activate(x: f32, #[comptime] activation: Option<Activation>) -> f32 {
    if comptime!(activation == Some(Activation::Relu)) {
        relu(x)
    } else if comptime!(activation == Some(Activation::Swish)) {
        x * sigmoid(x)
    } else {
        x
    }
}

/// The gradient of `x`, given that of its activation.
#[cube]
pub fn through_activation(x: f32, dy: f32, #[comptime] activation: Option<Activation>) -> f32 {
    if comptime!(activation == Some(Activation::Relu)) {
        select(x > 0.0, dy, 0.0)
    } else if comptime!(activation == Some(Activation::Swish)) {
        let gate = sigmoid(x);
        dy * gate * (1.0 + x * (1.0 - gate))
    } else {
        dy
    }
}
