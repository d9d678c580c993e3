//! An attention module's backward pass. `g` stands for the gated features, `f × gate`.

use burn::{
    cubecl::{self, prelude::*},
    tensor::Tensor,
};

use super::{LANES, Layout, Module, SAMPLE_THREADS, Spatial};
use crate::distinguisher::gpu::{
    activation::sigmoid,
    launch::{THREADS, arg, launch},
    product::Goal,
    sum::{sum_parts_into, sum_threads},
};

/// Enough threads for the perceptron's gradient to occupy a large card.
const GRADIENT_THREADS: usize = 1 << 17;

impl Module {
    /// Writes the weights' gradient, and returns that of `f`.
    pub(super) fn backward(&self, spatial: Option<&Spatial>, dy: &Tensor<1>) -> Tensor<1> {
        let Self { layer, layout, f, state } = self;
        let (samples, len) = (layer.input.samples, f.dims()[0]);
        let pooled_slopes = spatial.map(|spatial| self.through_spatial(spatial, dy));
        let logits = || spatial.map(|spatial| arg(&spatial.logits)).into();
        let pooled_slopes = || pooled_slopes.as_ref().map(arg).into();

        let slopes = layer.empty(samples * layout.len);
        launch!(
            layer.client,
            gate_backward[samples, SAMPLE_THREADS](
                arg(f),
                arg(dy),
                arg(&layer.trained),
                arg(state),
                logits(),
                pooled_slopes(),
                arg(&slopes),
                samples,
                layer.at,
                *layout,
            )
        );

        let span = (samples * layout.perceptron_len).div_ceil(GRADIENT_THREADS).max(8);
        let threads = samples.div_ceil(span) * layout.perceptron_len;
        let parts = layer.empty(threads);
        launch!(
            layer.client,
            perceptron_gradient[threads.div_ceil(THREADS), THREADS](arg(state), arg(&slopes), arg(&parts), samples, span, *layout)
        );
        sum_parts_into(&parts, layout.perceptron_len, layer.gradient(), layer.at);

        let df = layer.empty(len);
        launch!(
            layer.client,
            features_backward[len.div_ceil(THREADS), THREADS](
                arg(dy),
                arg(state),
                arg(&slopes),
                logits(),
                pooled_slopes(),
                arg(&df),
                len,
                *layout,
            )
        );
        df
    }

    /// Writes the spatial convolution's gradient, and returns that of its input.
    fn through_spatial(&self, Spatial { pooled, logits }: &Spatial, dy: &Tensor<1>) -> Tensor<1> {
        let (rows, convolution) = (self.rows(), self.spatial_convolution());
        let slopes = self.layer.empty(rows);
        launch!(
            self.layer.client,
            spatial_backward[(rows * LANES).div_ceil(THREADS), THREADS](
                arg(&self.f),
                arg(dy),
                arg(&self.state),
                arg(logits),
                arg(&slopes),
                rows,
                self.layout,
            )
        );
        convolution.write_gradient(pooled, &slopes, true);
        convolution.apply(Goal::InputGradient, &slopes)
    }
}

/// The gradient of each position's logit.
#[cube(launch_unchecked)]
fn spatial_backward(
    f: &[f32],
    dy: &[f32],
    state: &[f32],
    logits: &[f32],
    slopes: &mut [f32],
    rows: usize,
    #[comptime] layout: Layout,
) {
    let (row, lane) = (min(ABSOLUTE_POS / LANES, rows - 1), ABSOLUTE_POS % LANES);
    let (first, own) = (row * layout.channels, row / layout.positions * layout.len);
    let mut sum = 0.0f32;
    for turn in 0..comptime!(layout.channels.div_ceil(LANES)) {
        let (wanted, last) = (turn * LANES + lane, comptime!(layout.channels - 1));
        let channel = min(wanted, last);
        sum += select(wanted <= last, dy[first + channel] * f[first + channel] * state[own + channel], 0.0);
    }
    let total = sum_threads(sum, 1usize, select(lane == 0, LANES, 0));
    if lane == 0 {
        let weight = sigmoid(logits[row]);
        slopes[row] = total * weight * (1.0 - weight);
    }
}

/// The gradient of one value of `g`, given that of the output.
#[cube]
fn gated_slope(
    dy: f32,
    row: usize,
    channel: usize,
    state: &[f32],
    logits: &ComptimeOption<&[f32]>,
    pooled_slopes: &ComptimeOption<&[f32]>,
    #[comptime] layout: Layout,
) -> f32 {
    let mut slope = dy;
    #[comptime]
    if let ComptimeOption::Some(logits) = logits {
        slope *= sigmoid(logits[row]);
    }
    #[comptime]
    if let ComptimeOption::Some(pooled) = pooled_slopes {
        let best =
            state[row / layout.positions * layout.len + layout.best_channel_at + row % layout.positions];
        slope += pooled[2 * row] * comptime!(1.0 / layout.channels as f32);
        slope += select(best == channel as f32, pooled[2 * row + 1], 0.0);
    }
    slope
}

/// A sample's `slopes`: the gradients of its gates' logits, of the hidden sums, and of the pooled values.
#[cube(launch_unchecked)]
fn gate_backward(
    f: &[f32],
    dy: &[f32],
    trained: &[f32],
    state: &[f32],
    logits: ComptimeOption<&[f32]>,
    pooled_slopes: ComptimeOption<&[f32]>,
    slopes: &mut [f32],
    samples: usize,
    at: usize,
    #[comptime] layout: Layout,
) {
    let (sample, unit) = (min(CUBE_POS, samples - 1), UNIT_POS as usize);
    let (channels, own) = (layout.channels, sample * layout.len);
    let mut gates = Shared::<[f32]>::new_slice(channels);
    let mut hidden = Shared::<[f32]>::new_slice(comptime!(layout.paths * layout.hidden));

    for channel in range_stepped(unit, channels, SAMPLE_THREADS) {
        let mut sum = 0.0f32;
        for position in 0..layout.positions {
            let row = sample * layout.positions + position;
            let index = row * channels + channel;
            sum += f[index] * gated_slope(dy[index], row, channel, state, &logits, &pooled_slopes, layout);
        }
        let gate = state[own + channel];
        gates[channel] = sum * gate * (1.0 - gate);
        slopes[own + channel] = gates[channel];
    }
    sync_cube();

    for index in range_stepped(unit, comptime!(layout.paths * layout.hidden), SAMPLE_THREADS) {
        let mut sum = 0.0f32;
        for channel in 0..channels {
            sum +=
                gates[channel] * trained[at + layout.expand_at + index % layout.hidden * channels + channel];
        }
        hidden[index] = select(state[own + layout.hidden_at + index] > 0.0, sum, 0.0);
        slopes[own + layout.hidden_at + index] = hidden[index];
    }
    sync_cube();

    for index in range_stepped(unit, comptime!(layout.paths * channels), SAMPLE_THREADS) {
        let (path, channel) = (index / channels, index % channels);
        let mut sum = 0.0f32;
        for neuron in 0..layout.hidden {
            sum += hidden[path * layout.hidden + neuron] * trained[at + channel * layout.hidden + neuron];
        }
        slopes[own + layout.pooled_at + index] = sum;
    }
}

/// A thread sums one weight's gradient over a `span` of samples.
#[cube(launch_unchecked)]
fn perceptron_gradient(
    state: &[f32],
    slopes: &[f32],
    parts: &mut [f32],
    samples: usize,
    span: usize,
    #[comptime] layout: Layout,
) {
    let (first, weight) = (ABSOLUTE_POS / layout.perceptron_len * span, ABSOLUTE_POS % layout.perceptron_len);
    let (is_reduce, is_bias) = (weight < layout.expand_at, weight >= layout.reduce_bias_at);
    let feeds_hidden = is_reduce || (is_bias && weight < layout.expand_bias_at);
    // A bias continues its kernel's columns, as both kernels have whole rows of either width.
    let neuron = select(is_reduce || is_bias, weight, weight / layout.channels) % layout.hidden;
    let channel = select(
        is_reduce,
        weight / layout.hidden,
        weight - select(is_bias && !feeds_hidden, layout.hidden, 0),
    );
    let channel = channel % layout.channels;
    let mut sum = 0.0f32;
    for sample in first..min(first + span, samples) {
        #[unroll]
        for path in 0..layout.paths {
            let own = sample * layout.len;
            let hidden = own + layout.hidden_at + path * layout.hidden + neuron;
            let input =
                state[select(is_reduce, own + layout.pooled_at + path * layout.channels + channel, hidden)];
            sum += select(is_bias, 1.0, input) * slopes[select(feeds_hidden, hidden, own + channel)];
        }
    }
    if first < samples {
        parts[ABSOLUTE_POS] = sum;
    }
}

#[cube(launch_unchecked)]
fn features_backward(
    dy: &[f32],
    state: &[f32],
    slopes: &[f32],
    logits: ComptimeOption<&[f32]>,
    pooled_slopes: ComptimeOption<&[f32]>,
    df: &mut [f32],
    len: usize,
    #[comptime] layout: Layout,
) {
    let index = min(ABSOLUTE_POS, len - 1);
    let (row, channel) = (index / layout.channels, index % layout.channels);
    let own = row / layout.positions * layout.len + channel;
    let mut slope = state[own] * gated_slope(dy[index], row, channel, state, &logits, &pooled_slopes, layout);
    slope += slopes[own + layout.pooled_at] * comptime!(1.0 / layout.positions as f32);
    if layout.is_cbam {
        let is_best = state[own + layout.best_position_at] == (row % layout.positions) as f32;
        slope += dy[index] + select(is_best, slopes[own + layout.pooled_at + layout.channels], 0.0);
    }
    df[index] = slope;
}
