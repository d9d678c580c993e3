//! The two-layer perceptron that weighs the channels, for one sample.

use super::{
    math::{Curve, Relu, add_scaled, dot},
    matrix::transpose,
};
use crate::distinguisher::layers::AttentionShape;

/// An attention module's weights or their gradients, with a row of channels for each hidden unit.
#[derive(Clone)]
pub struct Gate {
    channels: usize,
    reduce: Vec<f32>,
    expand: Vec<f32>,
    /// Both biases are zero for squeeze-and-excitation.
    reduce_bias: Vec<f32>,
    expand_bias: Vec<f32>,
    /// CBAM's spatial kernel, then its bias.
    pub spatial: Vec<f32>,
}

impl Gate {
    /// Reads a layer's flat weights.
    pub fn new(shape: AttentionShape, weights: &[f32]) -> Self {
        let AttentionShape { channels, hidden, .. } = shape;
        let mut rest = weights;
        let mut take = |len| rest.split_off(..len).map_or(vec![0.0; len], <[f32]>::to_vec);
        let mut reduce = vec![0.0; channels * hidden];
        transpose(&take(channels * hidden), hidden, &mut reduce);
        let (expand, reduce_bias, expand_bias) = (take(channels * hidden), take(hidden), take(channels));
        Self { channels, reduce, expand, reduce_bias, expand_bias, spatial: rest.to_vec() }
    }

    /// The first `len` values in the layer's flat order.
    pub fn flatten(self, len: usize) -> Vec<f32> {
        let mut reduce = vec![0.0; self.reduce.len()];
        transpose(&self.reduce, self.channels, &mut reduce);
        let mut flat = [reduce, self.expand, self.reduce_bias, self.expand_bias, self.spatial].concat();
        flat.truncate(len);
        flat
    }

    /// Adds the perceptron's output for `pooled` to `logits`, and keeps its `hidden` units.
    #[inline(always)]
    pub fn add_logits(&self, pooled: &[f32], hidden: &mut [f32], logits: &mut [f32]) {
        add_scaled(logits, 1.0, &self.expand_bias);
        for (unit, value) in hidden.iter_mut().enumerate() {
            let row = unit * self.channels..(unit + 1) * self.channels;
            *value = Relu::value(dot(pooled, &self.reduce[row.clone()]) + self.reduce_bias[unit]);
            add_scaled(logits, *value, &self.expand[row]);
        }
    }

    /// Adds to the weights' gradients in `sums`, and writes the gradient of `pooled`.
    #[inline(always)]
    pub fn backward(
        &self,
        pooled: &[f32],
        hidden: &[f32],
        d_logits: &[f32],
        sums: &mut Self,
        d_pooled: &mut [f32],
    ) {
        add_scaled(&mut sums.expand_bias, 1.0, d_logits);
        d_pooled.fill(0.0);
        for (unit, value) in hidden.iter().enumerate() {
            let row = unit * self.channels..(unit + 1) * self.channels;
            let d_unit = dot(d_logits, &self.expand[row.clone()]) * Relu::slope(*value);
            add_scaled(&mut sums.expand[row.clone()], *value, d_logits);
            add_scaled(&mut sums.reduce[row.clone()], d_unit, pooled);
            sums.reduce_bias[unit] += d_unit;
            add_scaled(d_pooled, d_unit, &self.reduce[row]);
        }
    }
}
