//! The two layers that look up cells' patterns.

use burn::{
    cubecl::{self, prelude::*},
    tensor::Tensor,
};

use super::{
    input::field,
    launch::{THREADS, arg, launch},
    pass::Context,
    sum::{sum_parts_into, sum_threads},
    tape::{record, values},
};
use crate::distinguisher::layers::EMBEDDING;

/// Enough workgroups for the embedding's gradient to occupy a large card.
const GROUPS: usize = 1024;
/// Threads that share one sample's sum over the table.
const LANES: usize = 32;

/// The embedding, which has so many `weights`, of samples of (pairs, cells).
pub fn embed(layer: Context, [pairs, cells]: [usize; 2], weights: usize, start: Tensor<1>) -> Tensor<1> {
    let (cells, patterns) = (layer.input.samples * pairs * cells, weights / EMBEDDING);
    let (len, y) = (cells * EMBEDDING, layer.empty(cells * EMBEDDING));
    launch!(
        layer.client,
        embed_forward[len.div_ceil(THREADS), THREADS](arg(&layer.input.words), arg(&layer.trained), arg(&y), len, layer.at)
    );
    record([start], y, move |dy| {
        let across = patterns.div_ceil(THREADS);
        let span = (cells * across).div_ceil(GROUPS).next_multiple_of(THREADS);
        let parts = layer.empty(cells.div_ceil(span) * weights);
        launch!(
            layer.client,
            embed_backward[cells.div_ceil(span) * across, THREADS](
                arg(&layer.input.words),
                arg(&dy),
                arg(&parts),
                cells,
                span,
                patterns,
            )
        );
        sum_parts_into(&parts, weights, layer.gradient(), layer.at);
        [None]
    })
}

#[cube(launch_unchecked)]
fn embed_forward(words: &[u32], trained: &[f32], y: &mut [f32], len: usize, at: usize) {
    let index = min(ABSOLUTE_POS, len - 1);
    y[index] = trained[at + field(words, index / EMBEDDING, 16usize) * EMBEDDING + index % EMBEDDING];
}

/// A workgroup takes a `span` of cells. Each thread owns one pattern and searches the span for it,
/// since WebGPU has no atomic sum of floats.
#[cube(launch_unchecked)]
fn embed_backward(
    words: &[u32],
    dy: &[f32],
    parts: &mut [f32],
    cells: usize,
    span: usize,
    #[comptime] patterns: usize,
) {
    let (across, unit) = (comptime!(patterns.div_ceil(THREADS)), UNIT_POS as usize);
    let (part, own) = (CUBE_POS / across, CUBE_POS % across * THREADS + unit);
    let mut seen = Shared::<[usize]>::new_slice(THREADS);
    let mut slopes = Shared::<[f32]>::new_slice(comptime!(THREADS * EMBEDDING));
    let mut sums = Array::<f32>::new(EMBEDDING);
    #[unroll]
    for channel in 0..EMBEDDING {
        sums[channel] = 0.0;
    }
    let end = min(part * span + span, cells);
    for first in range_stepped(part * span, end, THREADS) {
        seen[unit] = field(words, min(first + unit, cells - 1), 16usize);
        #[unroll]
        for load in 0..EMBEDDING {
            let index = load * THREADS + unit;
            slopes[index] = dy[min(first * EMBEDDING + index, cells * EMBEDDING - 1)];
        }
        sync_cube();
        for cell in 0..select(own < patterns, min(end - first, THREADS), 0) {
            if seen[cell] == own {
                #[unroll]
                for channel in 0..EMBEDDING {
                    sums[channel] += slopes[cell * EMBEDDING + channel];
                }
            }
        }
        sync_cube();
    }
    if own < patterns {
        #[unroll]
        for channel in 0..EMBEDDING {
            parts[(part * patterns + own) * EMBEDDING + channel] = sums[channel];
        }
    }
}

/// The table of so many `log_odds`. Unless it is the first layer, `x` is the score of those before.
pub fn table(layer: Context, [pairs, cells]: [usize; 2], log_odds: usize, x: Tensor<1>) -> Tensor<1> {
    let (samples, before) = (layer.input.samples, (!layer.is_first).then(|| values(&x)));
    let [scores, y] = [(); 2].map(|()| layer.empty(samples));
    launch!(
        layer.client,
        table_forward[(samples * LANES).div_ceil(THREADS), THREADS](
            arg(&layer.input.words),
            before.as_ref().map(arg).into(),
            arg(&layer.trained),
            arg(&layer.statistics),
            arg(&scores),
            arg(&y),
            samples,
            layer.at,
            layer.statistics_at,
            pairs * cells,
            cells,
            log_odds / cells,
        )
    );
    record([x], y, move |dy| {
        let gains = 1 + usize::from(before.is_some());
        let (parts, dx) = (layer.empty(samples * gains), layer.empty(samples));
        launch!(
            layer.client,
            table_backward[samples.div_ceil(THREADS), THREADS](
                arg(&scores),
                before.as_ref().map(arg).into(),
                arg(&dy),
                arg(&layer.trained),
                arg(&parts),
                arg(&dx),
                samples,
                layer.at,
            )
        );
        sum_parts_into(&parts, gains, layer.gradient(), layer.at);
        [before.is_some().then_some(dx)]
    })
}

/// A sample has `each` cells, and a pair has `cells`.
#[cube(launch_unchecked)]
fn table_forward(
    words: &[u32],
    x: ComptimeOption<&[f32]>,
    trained: &[f32],
    statistics: &[f32],
    scores: &mut [f32],
    y: &mut [f32],
    samples: usize,
    at: usize,
    statistics_at: usize,
    #[comptime] each: usize,
    #[comptime] cells: usize,
    #[comptime] patterns: usize,
) {
    let (sample, lane) = (min(ABSOLUTE_POS / LANES, samples - 1), ABSOLUTE_POS % LANES);
    let mut own = 0.0f32;
    for cell in range_stepped(lane, each, LANES) {
        own +=
            statistics[statistics_at + cell % cells * patterns + field(words, sample * each + cell, 16usize)];
    }
    let score = sum_threads(own, 1usize, select(lane == 0, LANES, 0));
    if lane == 0 {
        let mut sum = trained[at] * score;
        #[comptime]
        if let ComptimeOption::Some(x) = x {
            sum += trained[at + 1] * x[sample];
        }
        scores[sample] = score;
        y[sample] = sum;
    }
}

/// Each sample is one of the `parts` of the gains' gradient.
#[cube(launch_unchecked)]
fn table_backward(
    scores: &[f32],
    x: ComptimeOption<&[f32]>,
    dy: &[f32],
    trained: &[f32],
    parts: &mut [f32],
    dx: &mut [f32],
    samples: usize,
    at: usize,
) {
    let sample = min(ABSOLUTE_POS, samples - 1);
    let slope = dy[sample];
    #[comptime]
    match x {
        ComptimeOption::Some(x) => {
            parts[2 * sample] = slope * scores[sample];
            parts[2 * sample + 1] = slope * x[sample];
            dx[sample] = slope * trained[at + 1];
        }
        ComptimeOption::None => {
            parts[sample] = slope * scores[sample];
        }
    }
}
