//! Batch norm and the activation after it, on rows of `filters` values.

use burn::{
    cubecl::{self, prelude::*},
    tensor::Tensor,
};

use super::{
    activation::{activate, through_activation},
    launch::{THREADS, arg, launch},
    pass::Context,
    sum::{sum_parts, sum_parts_into, sum_threads},
    tape::{record, values},
};
use crate::distinguisher::layers::{Activation, EPSILON};

/// A workgroup takes a band of rows, in so many columns. Each thread takes `EACH` rows of one.
const COLUMNS: usize = 32;
const EACH: usize = 8;
const LANES: usize = THREADS / COLUMNS;
const BAND: usize = LANES * EACH;

/// `layer` starts at the norm's gamma and beta.
pub fn normalise(layer: Context, filters: usize, activation: Option<Activation>, z: Tensor<1>) -> Tensor<1> {
    let (input, z) = (z.clone(), values(&z));
    let (len, at, statistics_at) = (z.dims()[0], layer.at, layer.statistics_at);
    let (rows, y) = (len / filters, layer.empty(len));
    let bands = rows.div_ceil(BAND);
    let groups = bands * filters.div_ceil(COLUMNS);
    let moments = layer.gradient.is_some().then(|| {
        let parts = layer.empty(bands * 2 * filters);
        launch!(layer.client, sum_moments[groups, THREADS](arg(&z), arg(&parts), rows, filters));
        sum_parts(&parts, 2 * filters)
    });
    launch!(
        layer.client,
        norm_forward[groups, THREADS](
            arg(&z),
            moments.as_ref().map(arg).into(),
            arg(&layer.trained),
            arg(&layer.statistics),
            arg(&y),
            rows,
            at,
            statistics_at,
            filters,
            activation,
        )
    );
    record([input], y, move |dy| {
        let pass = |gradient: Option<&Tensor<1>>, len| {
            let output = layer.empty(len);
            launch!(
                layer.client,
                norm_backward[groups, THREADS](
                    arg(&z),
                    arg(&dy),
                    arg(&layer.trained),
                    arg(&layer.statistics),
                    gradient.map(arg).into(),
                    arg(&output),
                    rows,
                    at,
                    statistics_at,
                    filters,
                    activation,
                )
            );
            output
        };
        sum_parts_into(&pass(None, bands * 2 * filters), 2 * filters, layer.gradient(), at);
        [Some(pass(Some(layer.gradient()), len))]
    })
}

/// One filter's norm.
#[derive(CubeType, Clone, Copy)]
pub struct Norm {
    mean: f32,
    /// One over the standard deviation.
    inverse: f32,
    gamma: f32,
    beta: f32,
}

#[cube]
impl Norm {
    fn new(mean: f32, variance: f32, trained: &[f32], at: usize, #[comptime] filters: usize) -> Norm {
        let inverse = 1.0 / (variance + EPSILON).sqrt();
        Norm { mean, inverse, gamma: trained[at], beta: trained[at + filters] }
    }

    /// That whose gamma is `at`, and whose mean is at `statistics_at`.
    pub fn stored(
        trained: &[f32],
        statistics: &[f32],
        at: usize,
        statistics_at: usize,
        #[comptime] filters: usize,
    ) -> Norm {
        Norm::new(statistics[statistics_at], statistics[statistics_at + filters], trained, at, filters)
    }

    fn standardise(&self, z: f32) -> f32 {
        (z - self.mean) * self.inverse
    }

    pub fn apply(&self, z: f32) -> f32 {
        self.standardise(z) * self.gamma + self.beta
    }
}

/// A thread's values. Past the last column it repeats that one, and likewise the last row.
#[derive(CubeType, Clone, Copy)]
struct Strip {
    first_row: usize,
    column: usize,
    rows: usize,
    #[cube(comptime)]
    filters: usize,
}

#[cube]
impl Strip {
    fn new(rows: usize, #[comptime] filters: usize) -> Strip {
        let (across, unit) = (comptime!(filters.div_ceil(COLUMNS)), UNIT_POS as usize);
        let column = min(CUBE_POS % across * COLUMNS + unit % COLUMNS, comptime!(filters - 1));
        Strip { first_row: CUBE_POS / across * BAND + unit / COLUMNS, column, rows, filters }
    }

    fn has(&self, #[comptime] index: usize) -> bool {
        self.first_row + index * LANES < self.rows
    }

    fn place(&self, #[comptime] index: usize) -> usize {
        min(self.first_row + index * LANES, self.rows - 1) * self.filters + self.column
    }

    /// All loads come before any store, so that they are in flight together.
    fn load(&self, tensor: &[f32]) -> Array<f32> {
        let mut values = Array::<f32>::new(EACH);
        #[unroll]
        for index in 0..EACH {
            values[index] = tensor[self.place(index)];
        }
        values
    }

    /// Writes the band's sums of two quantities, given this thread's.
    fn store_sums(&self, first: f32, second: f32, parts: &mut [f32]) {
        let is_top = (UNIT_POS as usize) < COLUMNS;
        let lanes = select(is_top, LANES, 0);
        let (first, second) = (sum_threads(first, COLUMNS, lanes), sum_threads(second, COLUMNS, lanes));
        if is_top && self.has(0usize) {
            let at = self.first_row / BAND * 2 * self.filters + self.column;
            parts[at] = first;
            parts[at + self.filters] = second;
        }
    }
}

/// Sums the values and their squares, less the first row, so that a large mean cancels no digits.
#[cube(launch_unchecked)]
fn sum_moments(z: &[f32], parts: &mut [f32], rows: usize, #[comptime] filters: usize) {
    let strip = Strip::new(rows, filters);
    let (values, origin) = (strip.load(z), z[strip.column]);
    let mut sum = 0.0f32;
    let mut squares = 0.0f32;
    #[unroll]
    for index in 0..EACH {
        let value = select(strip.has(index), values[index] - origin, 0.0);
        sum += value;
        squares += value * value;
    }
    strip.store_sums(sum, squares, parts);
}

/// Given the batch's `moments` it writes the `statistics`, and otherwise it reads them.
#[cube(launch_unchecked)]
fn norm_forward(
    z: &[f32],
    moments: ComptimeOption<&[f32]>,
    trained: &[f32],
    statistics: &mut [f32],
    y: &mut [f32],
    rows: usize,
    at: usize,
    statistics_at: usize,
    #[comptime] filters: usize,
    #[comptime] activation: Option<Activation>,
) {
    let strip = Strip::new(rows, filters);
    let (values, column) = (strip.load(z), strip.column);
    #[comptime]
    let norm = match moments {
        ComptimeOption::Some(moments) => {
            let shift = moments[column] / rows as f32;
            let (mean, variance) =
                (z[column] + shift, moments[filters + column] / rows as f32 - shift * shift);
            if strip.first_row == 0 {
                statistics[statistics_at + column] = mean;
                statistics[statistics_at + filters + column] = variance;
            }
            Norm::new(mean, variance, trained, at + column, filters)
        }
        ComptimeOption::None => {
            Norm::stored(trained, &*statistics, at + column, statistics_at + column, filters)
        }
    };
    #[unroll]
    for index in 0..EACH {
        y[strip.place(index)] = activate(norm.apply(values[index]), activation);
    }
}

/// Its `output` is first each band's part of gamma's and beta's gradients, and given those, the gradient of `z`.
#[cube(launch_unchecked)]
fn norm_backward(
    z: &[f32],
    dy: &[f32],
    trained: &[f32],
    statistics: &[f32],
    gradient: ComptimeOption<&[f32]>,
    output: &mut [f32],
    rows: usize,
    at: usize,
    statistics_at: usize,
    #[comptime] filters: usize,
    #[comptime] activation: Option<Activation>,
) {
    let strip = Strip::new(rows, filters);
    let norm = Norm::stored(trained, statistics, at + strip.column, statistics_at + strip.column, filters);
    let values = strip.load(z);
    let mut slopes = strip.load(dy);
    #[unroll]
    for index in 0..EACH {
        slopes[index] = through_activation(norm.apply(values[index]), slopes[index], activation);
    }
    #[comptime]
    match gradient {
        ComptimeOption::None => {
            let mut gamma = 0.0f32;
            let mut beta = 0.0f32;
            #[unroll]
            for index in 0..EACH {
                let slope = select(strip.has(index), slopes[index], 0.0);
                gamma += slope * norm.standardise(values[index]);
                beta += slope;
            }
            strip.store_sums(gamma, beta, output);
        }
        ComptimeOption::Some(gradient) => {
            let gamma = gradient[at + strip.column] / rows as f32;
            let beta = gradient[at + filters + strip.column] / rows as f32;
            #[unroll]
            for index in 0..EACH {
                let centred = slopes[index] - beta - gamma * norm.standardise(values[index]);
                output[strip.place(index)] = norm.gamma * norm.inverse * centred;
            }
        }
    }
}
