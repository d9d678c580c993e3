//! The two-layer perceptron that weighs the channels, for one sample.

use super::{
    buffer::Buffer,
    pad_rows, padded, transposed, unpad_rows,
    vector::{Lanes, Simd},
};
use crate::distinguisher::layers::AttentionShape;

/// Its weights, or their gradients, are padded rows of channels: one for each hidden unit's inputs,
/// one for each unit's outputs, and the outputs' bias. The units' biases follow.
pub struct Gate {
    channels: usize,
    hidden: usize,
    weights: Buffer,
}

impl Gate {
    /// Takes its arrays from the front of a layer's weights. Squeeze-and-excitation has no biases.
    pub fn take(shape: AttentionShape, flat: &mut &[f32]) -> Self {
        let AttentionShape { channels, hidden, .. } = shape;
        let mut take = |len| flat.split_off(..len).map_or(vec![0.0; len], <[f32]>::to_vec);
        let [reduce, expand, reduce_bias, expand_bias] =
            [channels * hidden, channels * hidden, hidden, channels].map(&mut take);
        let rows = (2 * hidden + 1) * padded(channels);
        let mut weights = Buffer::zeroed(rows + padded(hidden));
        pad_rows(&[transposed(&reduce, hidden), expand, expand_bias].concat(), channels, &mut weights);
        weights[rows..][..hidden].copy_from_slice(&reduce_bias);
        Self { channels, hidden, weights }
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// The four arrays' gradients, in the layer's order.
    pub fn gradient(&self, sums: &[f32]) -> Vec<f32> {
        let size = self.hidden * self.channels;
        let mut rows = vec![0.0; 2 * size + self.channels];
        unpad_rows(sums, self.channels, &mut rows);
        let reduce = transposed(&rows[..size], self.channels);
        [&reduce, &rows[size..2 * size], &sums[self.unit_bias(0)..][..self.hidden], &rows[2 * size..]]
            .concat()
    }

    #[inline(always)]
    fn row(&self, index: usize) -> std::ops::Range<usize> {
        index * padded(self.channels)..(index + 1) * padded(self.channels)
    }

    #[inline(always)]
    fn unit_bias(&self, unit: usize) -> usize {
        self.row(2 * self.hidden).end + unit
    }

    /// Adds the perceptron's output for `pooled` to `logits`, and keeps its `hidden` units.
    #[inline(always)]
    pub fn add_logits(&self, simd: impl Simd, pooled: &[f32], hidden: &mut [f32], logits: &mut [f32]) {
        let weights = &*self.weights;
        for (unit, value) in hidden.iter_mut().enumerate() {
            *value = (simd.dot(pooled, &weights[self.row(unit)]) + weights[self.unit_bias(unit)]).max(0.0);
        }
        for at in simd.starts(logits.len()) {
            let mut sum = simd.load(logits, at) + simd.load(&weights[self.row(2 * self.hidden)], at);
            for (unit, value) in hidden.iter().enumerate() {
                sum = simd.load(&weights[self.row(self.hidden + unit)], at).mul_add(simd.splat(*value), sum);
            }
            sum.store(logits, at);
        }
    }

    /// Adds to the weights' gradients in `sums`, and writes the gradient of `pooled`.
    #[inline(always)]
    pub fn backward(
        &self,
        simd: impl Simd,
        pooled: &[f32],
        hidden: &[f32],
        d_logits: &[f32],
        sums: &mut [f32],
        d_pooled: &mut [f32],
    ) {
        simd.add_scaled(&mut sums[self.row(2 * self.hidden)], 1.0, d_logits);
        d_pooled.fill(0.0);
        for (unit, value) in hidden.iter().enumerate() {
            let (reduce, expand) = (self.row(unit), self.row(self.hidden + unit));
            let d_unit = simd.dot(d_logits, &self.weights[expand.clone()]) * f32::from(*value > 0.0);
            simd.add_scaled(&mut sums[expand], *value, d_logits);
            simd.add_scaled(&mut sums[reduce.clone()], d_unit, pooled);
            sums[self.unit_bias(unit)] += d_unit;
            simd.add_scaled(d_pooled, d_unit, &self.weights[reduce]);
        }
    }
}
