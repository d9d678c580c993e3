//! The two layers in which a sample's pairs vote on the key that they share.
//!
//! A workgroup takes one sample. Its at most 16 pairs of 64 bits fit in shared memory.

use std::f32::consts::LN_2;

use burn::{
    cubecl::{self, prelude::*},
    tensor::Tensor,
};

use super::{
    activation::{softplus, tanh},
    input::link,
    launch::{arg, launch},
    pass::Context,
    sum::sum_threads,
    tape::{record, values},
};

const THREADS: usize = 128;

/// A sample has so many `pairs`, each a row of `width` values of which the first `bits` are votes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Shape {
    pairs: usize,
    bits: usize,
    width: usize,
}

/// Replaces each vote by the expected value of its bit, under the other votes on the key.
pub fn guess(layer: Context, cells: [usize; 2], x: Tensor<1>) -> Tensor<1> {
    vote(layer, cells, x, false)
}

/// The pairs' own scores, plus the log of how much likelier their votes are under one key than under
/// a key for each.
pub fn pool(layer: Context, cells: [usize; 2], x: Tensor<1>) -> Tensor<1> {
    vote(layer, cells, x, true)
}

fn vote(layer: Context, [pairs, bits]: [usize; 2], input: Tensor<1>, is_pool: bool) -> Tensor<1> {
    let (x, samples) = (values(&input), layer.input.samples);
    let len = x.dims()[0];
    let shape = Shape { pairs, bits, width: len / (samples * pairs) };
    let pass = move |dy: Option<&Tensor<1>>, len| {
        let (words, output) = (arg(&layer.input.words), layer.empty(len));
        launch!(
            layer.client,
            count_votes[samples, THREADS](words, arg(&x), dy.map(arg).into(), arg(&output), samples, shape, is_pool)
        );
        output
    };
    record([input], pass(None, if is_pool { samples } else { len }), move |dy| [Some(pass(Some(&dy), len))])
}

/// One sample's votes.
#[derive(CubeType)]
struct Ballot {
    votes: Shared<[f32]>,
    signs: Shared<[f32]>,
    unknowns: Shared<[usize]>,
    /// The sum of the votes on each unknown.
    totals: Shared<[f32]>,
    /// Where the sample's rows start.
    start: usize,
    #[cube(comptime)]
    shape: Shape,
}

#[cube]
impl Ballot {
    fn new(words: &[u32], x: &[f32], sample: usize, samples: usize, #[comptime] shape: Shape) -> Ballot {
        let each = comptime!(shape.pairs * shape.bits);
        let mut ballot = Ballot {
            votes: Shared::<[f32]>::new_slice(each),
            signs: Shared::<[f32]>::new_slice(each),
            unknowns: Shared::<[usize]>::new_slice(each),
            totals: Shared::<[f32]>::new_slice(comptime!(2 * shape.bits)),
            start: sample * comptime!(shape.pairs * shape.width),
            shape,
        };
        for vote in range_stepped(UNIT_POS as usize, each, THREADS) {
            let (unknown, sign) = link(words, samples * each, sample * each + vote);
            ballot.votes[vote] = sign * x[ballot.place(vote)];
            ballot.signs[vote] = sign;
            ballot.unknowns[vote] = unknown;
        }
        ballot.count();
        ballot
    }

    fn place(&self, vote: usize) -> usize {
        self.start
            + vote / comptime!(self.shape.bits) * comptime!(self.shape.width)
            + vote % comptime!(self.shape.bits)
    }

    fn count(&mut self) {
        sync_cube();
        for unknown in range_stepped(UNIT_POS as usize, comptime!(2 * self.shape.bits), THREADS) {
            let mut total = 0.0f32;
            for vote in 0..comptime!(self.shape.pairs * self.shape.bits) {
                total += select(self.unknowns[vote] == unknown, self.votes[vote], 0.0);
            }
            self.totals[unknown] = total;
        }
        sync_cube();
    }

    fn total(&self, vote: usize) -> f32 {
        self.totals[self.unknowns[vote]]
    }

    /// The sum of the other votes on the same unknown.
    fn others(&self, vote: usize) -> f32 {
        self.total(vote) - self.votes[vote]
    }
}

#[cube]
fn log_cosh(x: f32) -> f32 {
    x.abs() + (softplus(-2.0f32 * x.abs()) - LN_2)
}

/// Its `output` is the layer's, or given `dy`, the gradient of `x`.
#[cube(launch_unchecked)]
fn count_votes(
    words: &[u32],
    x: &[f32],
    dy: ComptimeOption<&[f32]>,
    output: &mut [f32],
    samples: usize,
    #[comptime] shape: Shape,
    #[comptime] is_pool: bool,
) {
    let sample = min(CUBE_POS, samples - 1);
    let mut ballot = Ballot::new(words, x, sample, samples, shape);
    #[comptime]
    match dy {
        ComptimeOption::None => {
            if is_pool {
                pool_forward(&ballot, x, output, sample, shape)
            } else {
                guess_forward(&ballot, x, output, shape)
            }
        }
        ComptimeOption::Some(dy) => {
            if is_pool {
                pool_backward(&ballot, dy[sample], output, shape)
            } else {
                guess_backward(&mut ballot, dy, output, shape)
            }
        }
    }
}

/// Copies the channels that are not votes.
#[cube]
fn copy_rest(from: &[f32], to: &mut [f32], start: usize, #[comptime] shape: Shape) {
    for index in range_stepped(UNIT_POS as usize, comptime!(shape.pairs * shape.width), THREADS) {
        if index % shape.width >= shape.bits {
            to[start + index] = from[start + index];
        }
    }
}

#[cube]
fn guess_forward(ballot: &Ballot, x: &[f32], y: &mut [f32], #[comptime] shape: Shape) {
    for vote in range_stepped(UNIT_POS as usize, comptime!(shape.pairs * shape.bits), THREADS) {
        y[ballot.place(vote)] = ballot.signs[vote] * tanh(ballot.others(vote));
    }
    copy_rest(x, y, ballot.start, shape);
}

/// The guesses' slopes are added up as the votes were.
#[cube]
fn guess_backward(ballot: &mut Ballot, dy: &[f32], dx: &mut [f32], #[comptime] shape: Shape) {
    let each = comptime!(shape.pairs * shape.bits);
    for vote in range_stepped(UNIT_POS as usize, each, THREADS) {
        let guess = tanh(ballot.others(vote));
        ballot.votes[vote] = ballot.signs[vote] * dy[ballot.place(vote)] * (1.0 - guess * guess);
    }
    ballot.count();
    for vote in range_stepped(UNIT_POS as usize, each, THREADS) {
        dx[ballot.place(vote)] = ballot.signs[vote] * ballot.others(vote);
    }
    copy_rest(dy, dx, ballot.start, shape);
}

#[cube]
fn pool_forward(ballot: &Ballot, x: &[f32], y: &mut [f32], sample: usize, #[comptime] shape: Shape) {
    let unit = UNIT_POS as usize;
    let mut own = 0.0f32;
    for pair in range_stepped(unit, shape.pairs, THREADS) {
        own += x[ballot.start + pair * shape.width + shape.bits];
    }
    for unknown in range_stepped(unit, comptime!(2 * shape.bits), THREADS) {
        own += log_cosh(ballot.totals[unknown]);
    }
    for vote in range_stepped(unit, comptime!(shape.pairs * shape.bits), THREADS) {
        own -= log_cosh(ballot.votes[vote]);
    }
    let sum = sum_threads(own, 1usize, select(unit == 0, THREADS, 0));
    if unit == 0 {
        y[sample] = sum;
    }
}

#[cube]
fn pool_backward(ballot: &Ballot, dy: f32, dx: &mut [f32], #[comptime] shape: Shape) {
    for pair in range_stepped(UNIT_POS as usize, shape.pairs, THREADS) {
        dx[ballot.start + pair * shape.width + shape.bits] = dy;
    }
    for vote in range_stepped(UNIT_POS as usize, comptime!(shape.pairs * shape.bits), THREADS) {
        dx[ballot.place(vote)] =
            dy * ballot.signs[vote] * (tanh(ballot.total(vote)) - tanh(ballot.votes[vote]));
    }
}
