//! The layers that read cells.

use burn::tensor::{Device, IndexingUpdateOp, Int, Tensor, TensorData, activation::log_sigmoid};

use super::{pass::Pass, upload};
use crate::distinguisher::{cells::Cells, layers::EMBEDDING};

fn indices(values: impl Iterator<Item = usize>, device: &Device) -> Tensor<1, Int> {
    let values: Vec<i32> = values.map(|value| value as i32).collect();
    let len = values.len();
    Tensor::from_data(TensorData::new(values, [len]), device)
}

impl Pass<'_> {
    pub(super) fn embed(&self, cells: &Cells) -> Tensor<3> {
        let ([kernel], [samples, pairs, count]) = (self.arrays(), cells.shape);
        let patterns = indices(cells.patterns.iter().map(|pattern| usize::from(*pattern)), &kernel.device());
        kernel.select(0, patterns).reshape([samples, pairs, count * EMBEDDING])
    }

    /// `x` is the score of the layers before, if there are any.
    pub(super) fn table(&mut self, cells: &Cells, x: Option<Tensor<3>>) -> Tensor<3> {
        let ([gains], log_odds, [samples, pairs, count]) =
            (self.arrays(), self.running_statistics(), cells.shape);
        // Training leaves the table as it is.
        self.batch_statistics.iter_mut().for_each(|seen| seen.push(log_odds.clone()));
        let size = log_odds.dims()[0] / count;
        let places = cells
            .patterns
            .iter()
            .zip((0..count).cycle())
            .map(|(pattern, cell)| cell * size + usize::from(*pattern));
        let places = indices(places, &log_odds.device());
        let scores = log_odds.select(0, places).reshape([samples, 1, pairs * count]).sum_dim(2);
        (Tensor::cat([scores].into_iter().chain(x).collect(), 2) * gains.unsqueeze()).sum_dim(2)
    }
}

/// The pairs' votes on the key, each shaped (samples, pairs × bits).
struct Ballot {
    unknowns: Tensor<2, Int>,
    signs: Tensor<2>,
    votes: Tensor<2>,
    /// (samples, unknowns)
    totals: Tensor<2>,
}

impl Ballot {
    fn new(cells: &Cells, x: &Tensor<3>) -> Self {
        let ([samples, pairs, bits], device) = (cells.shape, x.device());
        let shape = [samples, pairs * bits];
        let unknowns =
            indices(cells.links.iter().map(|link| usize::from(link.unknown)), &device).reshape(shape);
        let signs =
            upload(cells.links.iter().map(|link| f32::from(link.sign)).collect(), &device).reshape(shape);
        let votes = x.clone().narrow(2, 0, bits).reshape(shape) * signs.clone();
        let totals = Tensor::zeros([samples, 2 * bits], &device).scatter(
            1,
            unknowns.clone(),
            votes.clone(),
            IndexingUpdateOp::Add,
        );
        Self { unknowns, signs, votes, totals }
    }
}

pub fn guess(cells: &Cells, x: Tensor<3>) -> Tensor<3> {
    let (Ballot { unknowns, signs, votes, totals }, bits) = (Ballot::new(cells, &x), cells.shape[2]);
    let guesses = ((totals.gather(1, unknowns) - votes).tanh() * signs).reshape(cells.shape);
    let rest = x.dims()[2] - bits;
    Tensor::cat(vec![guesses, x.narrow(2, bits, rest)], 2)
}

pub fn pool(cells: &Cells, x: Tensor<3>) -> Tensor<3> {
    let Ballot { votes, totals, .. } = Ballot::new(cells, &x);
    let sum_log_cosh = |x: Tensor<2>| (x.clone() - log_sigmoid(x * 2.0) - std::f32::consts::LN_2).sum_dim(1);
    x.narrow(2, cells.shape[2], 1).sum_dim(1) + (sum_log_cosh(totals) - sum_log_cosh(votes)).unsqueeze_dim(2)
}
