//! An attention module's forward pass.

use burn::{
    cubecl::{self, prelude::*},
    tensor::Tensor,
};

use super::{LANES, Layout, Module, SAMPLE_THREADS, Spatial};
use crate::distinguisher::gpu::{
    activation::{relu, sigmoid},
    launch::{THREADS, arg, launch},
    product::Goal,
    sum::sum_threads,
};

impl Module {
    pub(super) fn forward(&self, skip: &Tensor<1>) -> (Tensor<1>, Option<Spatial>) {
        let Self { layer, layout, f, state } = self;
        let (samples, rows, len) = (layer.input.samples, self.rows(), f.dims()[0]);
        launch!(
            layer.client,
            gate_channels[samples, SAMPLE_THREADS](arg(f), arg(&layer.trained), arg(state), samples, layer.at, *layout)
        );
        let spatial = layout.is_cbam.then(|| {
            let pooled = layer.empty(2 * rows);
            launch!(
                layer.client,
                pool_channels[(rows * LANES).div_ceil(THREADS), THREADS](arg(f), arg(state), arg(&pooled), rows, *layout)
            );
            Spatial { logits: self.spatial_convolution().apply(Goal::Output, &pooled), pooled }
        });
        let (logits, y) = (spatial.as_ref().map(|spatial| arg(&spatial.logits)), layer.empty(len));
        launch!(
            layer.client,
            reweigh[len.div_ceil(THREADS), THREADS](arg(f), arg(skip), arg(state), logits.into(), arg(&y), len, *layout)
        );
        (y, spatial)
    }
}

/// Pools a sample over its positions, and runs the perceptron.
#[cube(launch_unchecked)]
fn gate_channels(
    f: &[f32],
    trained: &[f32],
    state: &mut [f32],
    samples: usize,
    at: usize,
    #[comptime] layout: Layout,
) {
    let (sample, unit) = (min(CUBE_POS, samples - 1), UNIT_POS as usize);
    let (channels, own) = (layout.channels, sample * layout.len);
    let mut pooled = Shared::<[f32]>::new_slice(comptime!(layout.paths * channels));
    let mut hidden = Shared::<[f32]>::new_slice(comptime!(layout.paths * layout.hidden));

    for channel in range_stepped(unit, channels, SAMPLE_THREADS) {
        let first = sample * layout.positions * channels + channel;
        let mut sum = 0.0f32;
        let mut most = f[first];
        let mut best = 0usize;
        for position in 0..layout.positions {
            let value = f[first + position * channels];
            sum += value;
            best = select(value > most, position, best);
            most = max(most, value);
        }
        let mean = sum / comptime!(layout.positions as f32);
        pooled[channel] = mean;
        state[own + layout.pooled_at + channel] = mean;
        if layout.is_cbam {
            pooled[channels + channel] = most;
            state[own + layout.pooled_at + channels + channel] = most;
            state[own + layout.best_position_at + channel] = best as f32;
        }
    }
    sync_cube();

    for index in range_stepped(unit, comptime!(layout.paths * layout.hidden), SAMPLE_THREADS) {
        let (path, neuron) = (index / layout.hidden, index % layout.hidden);
        let mut sum = 0.0f32;
        if layout.is_cbam {
            sum = trained[at + layout.reduce_bias_at + neuron];
        }
        for channel in 0..channels {
            sum += pooled[path * channels + channel] * trained[at + channel * layout.hidden + neuron];
        }
        hidden[index] = relu(sum);
        state[own + layout.hidden_at + index] = relu(sum);
    }
    sync_cube();

    for channel in range_stepped(unit, channels, SAMPLE_THREADS) {
        let mut sum = 0.0f32;
        if layout.is_cbam {
            sum = 2.0 * trained[at + layout.expand_bias_at + channel];
        }
        for index in 0..comptime!(layout.paths * layout.hidden) {
            sum +=
                hidden[index] * trained[at + layout.expand_at + index % layout.hidden * channels + channel];
        }
        state[own + channel] = sigmoid(sum);
    }
}

/// Each position's mean and maximum over its gated channels.
#[cube(launch_unchecked)]
fn pool_channels(f: &[f32], state: &mut [f32], pooled: &mut [f32], rows: usize, #[comptime] layout: Layout) {
    let (row, lane, unit) = (min(ABSOLUTE_POS / LANES, rows - 1), ABSOLUTE_POS % LANES, UNIT_POS as usize);
    let (first, own) = (row * layout.channels, row / layout.positions * layout.len);
    let mut sum = 0.0f32;
    let mut most = f[first] * state[own];
    let mut best = 0usize;
    for turn in 0..comptime!(layout.channels.div_ceil(LANES)) {
        let (wanted, last) = (turn * LANES + lane, comptime!(layout.channels - 1));
        let channel = min(wanted, last);
        let value = f[first + channel] * state[own + channel];
        sum += select(wanted <= last, value, 0.0);
        best = select(value > most, channel, best);
        most = max(most, value);
    }
    let mut maxima = Shared::<[f32]>::new_slice(THREADS);
    let mut places = Shared::<[usize]>::new_slice(THREADS);
    maxima[unit] = most;
    places[unit] = best;
    // Its barrier also covers the maxima.
    let total = sum_threads(sum, 1usize, select(lane == 0, LANES, 0));
    if lane == 0 {
        for other in 1..LANES {
            best = select(maxima[unit + other] > most, places[unit + other], best);
            most = max(most, maxima[unit + other]);
        }
        pooled[2 * row] = total / comptime!(layout.channels as f32);
        pooled[2 * row + 1] = most;
        state[own + layout.best_channel_at + row % layout.positions] = best as f32;
    }
}

#[cube(launch_unchecked)]
fn reweigh(
    f: &[f32],
    skip: &[f32],
    state: &[f32],
    logits: ComptimeOption<&[f32]>,
    y: &mut [f32],
    len: usize,
    #[comptime] layout: Layout,
) {
    let index = min(ABSOLUTE_POS, len - 1);
    let row = index / layout.channels;
    let mut weight = state[row / layout.positions * layout.len + index % layout.channels];
    #[comptime]
    if let ComptimeOption::Some(logits) = logits {
        weight = 1.0 + weight * sigmoid(logits[row]);
    }
    y[index] = skip[index] + f[index] * weight;
}
