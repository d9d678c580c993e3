//! The two layers in which a sample's pairs vote on the key that they share.
//!
//! A pair's channel j is half the log-odds that bit j of its difference two rounds back is set.
//! Times the sign of its [`Link`], that is a vote for the key bit behind it being clear.

use itertools::izip;

use super::{
    Kernel, PANEL, Tile,
    buffer::Scratch,
    padded,
    vector::{Lanes, with_simd},
};
use crate::distinguisher::cells::Link;

/// A value for each link of a tile.
struct Ballot<'a> {
    links: &'a [Link],
    /// Links in a pair and in a sample.
    bits: usize,
    each: usize,
}

impl<'a> Ballot<'a> {
    fn new(tile: &Tile<'a>) -> Self {
        let cells = tile.input.cells();
        let (bits, each) = (cells.shape[2], cells.shape[1] * cells.shape[2]);
        Self { links: &cells.links[tile.samples.start * each..tile.samples.end * each], bits, each }
    }

    fn blank(&self, len: usize) -> Scratch {
        let mut values = Scratch::new(padded(len));
        values[len..].fill(0.0);
        values
    }

    fn rows(&self) -> usize {
        self.links.len() / self.bits
    }

    /// The first channels of each pair's row, times their signs.
    fn signed(&self, rows: &[f32]) -> Scratch {
        let mut votes = self.blank(self.links.len());
        for (votes, row, links) in izip!(
            votes.chunks_mut(self.bits),
            rows.chunks(rows.len() / self.rows()),
            self.links.chunks(self.bits)
        ) {
            izip!(votes, row, links).for_each(|(vote, value, link)| *vote = value * f32::from(link.sign));
        }
        votes
    }

    /// The reverse of [`Self::signed`].
    fn write_signed(&self, votes: &[f32], rows: &mut [f32]) {
        let width = rows.len() / self.rows();
        for (votes, row, links) in
            izip!(votes.chunks(self.bits), rows.chunks_mut(width), self.links.chunks(self.bits))
        {
            izip!(votes, row, links).for_each(|(vote, value, link)| *value = vote * f32::from(link.sign));
        }
    }

    /// For each sample, the sum of the votes on each unknown.
    fn totals(&self, votes: &[f32]) -> Scratch {
        let mut totals = Scratch::new(padded(self.links.len() / self.each * 2 * self.bits));
        totals.fill(0.0);
        for (totals, votes, links) in
            izip!(totals.chunks_mut(2 * self.bits), votes.chunks(self.each), self.links.chunks(self.each))
        {
            votes.iter().zip(links).for_each(|(vote, link)| totals[usize::from(link.unknown)] += vote);
        }
        totals
    }

    /// Replaces each vote by the total of its unknown, less the vote.
    fn take_from(&self, totals: &[f32], votes: &mut [f32]) {
        for (totals, votes, links) in
            izip!(totals.chunks(2 * self.bits), votes.chunks_mut(self.each), self.links.chunks(self.each))
        {
            votes
                .iter_mut()
                .zip(links)
                .for_each(|(vote, link)| *vote = totals[usize::from(link.unknown)] - *vote);
        }
    }

    /// Replaces each vote by the sum of the others on the same unknown.
    fn others(&self, mut votes: Scratch) -> Scratch {
        self.take_from(&self.totals(&votes), &mut votes);
        votes
    }
}

fn tanh(values: &[f32]) -> Scratch {
    let mut result = Scratch::new(values.len());
    with_simd!(simd => for at in simd.starts(values.len()) {
        ((simd.load(values, at) * 2.0).sigmoid() * 2.0 - 1.0).store(&mut result, at);
    });
    result
}

/// The sum of ln cosh over `values`, which is |x| - ln(1 + tanh |x|): so one logarithm serves many.
fn sum_log_cosh(values: &[f32], tanh: &[f32]) -> f32 {
    let of_part = |(values, tanh): (&[f32], &[f32])| {
        let (mut sums, mut products) = ([0.0; 8], [1.0; 8]);
        for (values, tanh) in values.chunks(8).zip(tanh.chunks(8)) {
            for (sum, product, value, tanh) in izip!(&mut sums, &mut products, values, tanh) {
                (*sum, *product) = (*sum + value.abs(), *product * (1.0 + tanh.abs()));
            }
        }
        f64::from(sums.iter().sum::<f32>())
            - products.iter().map(|product| f64::from(*product)).product::<f64>().ln()
    };
    values.chunks(512).zip(tanh.chunks(512)).map(of_part).sum::<f64>() as f32
}

/// Replaces each vote by the expected value of its bit, under the other votes on the key.
pub struct Guess;

impl Kernel for Guess {
    fn forward(&self, tile: &Tile, y: &mut [f32]) {
        let ballot = Ballot::new(tile);
        y.copy_from_slice(tile.features());
        ballot.write_signed(&tanh(&ballot.others(ballot.signed(tile.features()))), y);
    }

    fn backward(&self, tile: &Tile, dy: &mut [f32], dx: Option<&mut [f32]>, _: &mut [f32]) {
        let (ballot, dx) = (Ballot::new(tile), dx.unwrap_or_default());
        let (guesses, mut slopes) = (tanh(&ballot.others(ballot.signed(tile.features()))), ballot.signed(dy));
        slopes.iter_mut().zip(guesses.iter()).for_each(|(slope, guess)| *slope *= 1.0 - guess * guess);
        dx.copy_from_slice(dy);
        ballot.write_signed(&ballot.others(slopes), dx);
    }
}

/// The pairs' own scores, which follow their votes, plus the log of how much likelier the votes are
/// under one key than under a key for each.
pub struct Pool;

impl Kernel for Pool {
    fn forward(&self, tile: &Tile, y: &mut [f32]) {
        let (ballot, x) = (Ballot::new(tile), tile.features());
        let votes = ballot.signed(x);
        let totals = ballot.totals(&votes);
        let (tanh_votes, tanh_totals) = (tanh(&votes), tanh(&totals));
        let alone = votes.chunks(ballot.each).zip(tanh_votes.chunks(ballot.each));
        let together = totals.chunks(2 * ballot.bits).zip(tanh_totals.chunks(2 * ballot.bits));
        y.fill(0.0);
        for (y, x, alone, together) in
            izip!(y.chunks_mut(PANEL), x.chunks(x.len() / tile.samples.len()), alone, together)
        {
            let own: f32 = x[ballot.bits..].iter().step_by(padded(ballot.bits + 1)).sum();
            y[0] = own + sum_log_cosh(together.0, together.1) - sum_log_cosh(alone.0, alone.1);
        }
    }

    fn backward(&self, tile: &Tile, dy: &mut [f32], dx: Option<&mut [f32]>, _: &mut [f32]) {
        let (ballot, dx) = (Ballot::new(tile), dx.unwrap_or_default());
        let votes = ballot.signed(tile.features());
        let mut slopes = tanh(&votes);
        ballot.take_from(&tanh(&ballot.totals(&votes)), &mut slopes);
        dx.fill(0.0);
        ballot.write_signed(&slopes, dx);
        for (dx, dy) in dx.chunks_mut(dx.len() / tile.samples.len()).zip(dy.iter().step_by(PANEL)) {
            dx[ballot.bits..].iter_mut().step_by(padded(ballot.bits + 1)).for_each(|own| *own = 1.0);
            dx.iter_mut().for_each(|dx| *dx *= dy);
        }
    }
}
