//! The two layers that look up cells' patterns.

use super::{Kernel, PANEL, Tile, padded};
use crate::{distinguisher::layers::EMBEDDING, simd::vectorised};

/// (patterns, [`EMBEDDING`])
pub struct Embedding(pub Vec<f32>);

impl Kernel for Embedding {
    fn forward(&self, tile: &Tile, y: &mut [f32]) {
        let (cells, rows) = (tile.input.cells().shape[2], self.0.as_chunks::<EMBEDDING>().0);
        vectorised!(for (y, patterns) in
            y.chunks_mut(padded(cells * EMBEDDING)).zip(tile.patterns().chunks(cells))
        {
            let (values, padding) = y.as_chunks_mut().0.split_at_mut(cells);
            values
                .iter_mut()
                .zip(patterns)
                .for_each(|(values, pattern)| *values = rows[usize::from(*pattern)]);
            padding.iter_mut().for_each(|values| *values = [0.0; EMBEDDING]);
        });
    }

    fn backward(&self, tile: &Tile, dy: &mut [f32], _: Option<&mut [f32]>, sums: &mut [f32]) {
        let (cells, sums) = (tile.input.cells().shape[2], sums.as_chunks_mut::<EMBEDDING>().0);
        vectorised!(for (dy, patterns) in
            dy.chunks(padded(cells * EMBEDDING)).zip(tile.patterns().chunks(cells))
        {
            for (dy, pattern) in dy.as_chunks::<EMBEDDING>().0.iter().zip(patterns) {
                let sum = &mut sums[usize::from(*pattern)];
                *sum = std::array::from_fn(|channel| sum[channel] + dy[channel]);
            }
        });
    }

    fn sums_len(&self) -> usize {
        padded(self.0.len())
    }
}

pub struct Table {
    /// The table's, and the network's if there is one.
    pub gains: Vec<f32>,
    /// (cells, patterns)
    pub log_odds: Vec<f32>,
}

impl Table {
    /// The sum for each of the tile's samples.
    fn scores<'a>(&'a self, tile: &Tile<'a>) -> impl Iterator<Item = f32> {
        let [_, pairs, cells] = tile.input.cells().shape;
        let of_pair = move |patterns: &[u16]| {
            // Several sums, so that an addition need not wait for the last.
            let (mut sums, size) = ([0.0; 4], self.log_odds.len() / cells);
            let (fours, rest) = patterns.as_chunks::<4>();
            for (patterns, rows) in fours.iter().zip(self.log_odds.chunks_exact(4 * size)) {
                (0..4).for_each(|cell| sums[cell] += rows[cell * size + usize::from(patterns[cell])]);
            }
            let rest = rest
                .iter()
                .zip(cells - rest.len()..)
                .map(|(pattern, cell)| self.log_odds[cell * size + usize::from(*pattern)]);
            sums.into_iter().chain(rest).sum::<f32>()
        };
        tile.patterns().chunks(pairs * cells).map(move |sample| sample.chunks(cells).map(of_pair).sum())
    }
}

impl Kernel for Table {
    fn forward(&self, tile: &Tile, y: &mut [f32]) {
        y.fill(0.0);
        for (at, score) in (0..).step_by(PANEL).zip(self.scores(tile)) {
            y[at] = self.gains[0] * score + tile.x.map_or(0.0, |x| self.gains[1] * x[at]);
        }
    }

    fn backward(&self, tile: &Tile, dy: &mut [f32], dx: Option<&mut [f32]>, sums: &mut [f32]) {
        for (at, score) in (0..).step_by(PANEL).zip(self.scores(tile)) {
            sums[0] += dy[at] * score;
            sums[1] += tile.x.map_or(0.0, |x| dy[at] * x[at]);
        }
        dx.into_iter().flatten().zip(dy).for_each(|(dx, dy)| *dx = self.gains[1] * *dy);
    }

    fn sums_len(&self) -> usize {
        PANEL
    }
}
