//! The fused building block.
//!
//! Training keeps one intermediate tensor, `z`, which is what batch norm sees. Batch norm needs the
//! whole batch's sums, so each direction takes two passes over memory. Inference takes one.

use std::{marker::PhantomData, ops::Range};

use burn::{backend::flex::FlexTensor, tensor::Tensor};

use super::{
    buffer::{Buffer, values, vector},
    channels::{Affine, Sums},
    convolution::{Convolution, InputGradient, transpose_taps},
    extension::{self, Gradients, Kernel, Operands, Outputs},
    math::{Curve, Identity, Relu, Swish, add_scaled},
    tiling::{Batch, Weights, part},
    total,
};
use crate::{
    distinguisher::layers::{Activation, BlockShape, EPSILON, Order, Signal},
    parallel,
    simd::vectorised,
};

/// The block's output, and the batch's mean and variance unless the `running` ones are given.
pub fn block(
    shape: &BlockShape,
    x: Signal,
    skip: Option<Tensor<3>>,
    weights: Tensor<1>,
    running: Option<Tensor<1>>,
    jobs: usize,
) -> (Tensor<3>, Option<Tensor<1>>) {
    let (samples, bits, input) = match x {
        Signal::Bits(bits) => (bits.shape[0], Some(bits), None),
        Signal::Features(features) => (features.dims()[0], None, Some(features)),
    };
    let batch = Batch::new(shape.clone(), bits, samples, jobs);
    match shape.order {
        Order::NormThen(Activation::Relu) => {
            extension::run(Fused::<Relu>(batch, PhantomData), weights, input, skip, running)
        }
        Order::NormThen(Activation::Swish) => {
            extension::run(Fused::<Swish>(batch, PhantomData), weights, input, skip, running)
        }
        Order::ReluThenNorm { .. } => {
            extension::run(Fused::<Identity>(batch, PhantomData), weights, input, skip, running)
        }
    }
}

/// The block with `C` as the curve after batch norm.
#[derive(Debug)]
struct Fused<C>(Batch, PhantomData<C>);

impl<C: Curve> Fused<C> {
    fn activate(&self, operands: &Operands, norm: &Affine, tile: &Range<usize>, z: &[f32], y: &mut [f32]) {
        vectorised!({
            norm.activate::<C>(z, y);
            if let Some(skip) = &operands.skip {
                add_scaled(y, 1.0, &values(skip)[part(tile, self.0.output_len)]);
            }
        });
    }

    fn infer(&self, operands: &Operands, running: &[f32], y: &mut [f32]) {
        let (batch, len) = (&self.0, self.0.output_len);
        let weights = batch.weights(operands);
        let mut statistics = running.to_vec();
        (0..batch.filters()).for_each(|filter| statistics[filter] -= batch.omitted_bias(&weights, filter));
        let norm = batch.norm(&weights, &statistics);
        parallel::map(batch.shards().zip(y.chunks_mut(batch.shard * len)), |(tiles, y)| {
            let mut convolution = Convolution::new(&batch.shape, batch.tile);
            let (mut scratch, mut z) = (batch.input_scratch(), Buffer::new(batch.tile * len));
            for (tile, y) in tiles.zip(y.chunks_mut(batch.tile * len)) {
                let z = &mut z[..y.len()];
                batch.before_norm(&mut convolution, &weights, batch.input(operands, &tile, &mut scratch), z);
                self.activate(operands, &norm, &tile, z, y);
            }
        });
    }

    /// Writes `z` and `y`, and returns the means and then variances of `z`.
    fn train(&self, operands: &Operands, z: &mut [f32], y: &mut [f32]) -> Vec<f32> {
        let (batch, len) = (&self.0, self.0.output_len);
        let weights = batch.weights(operands);
        let sums = total(parallel::map(batch.shards().zip(z.chunks_mut(batch.shard * len)), |(tiles, z)| {
            let mut convolution = Convolution::new(&batch.shape, batch.tile);
            let (mut scratch, mut sums) = (batch.input_scratch(), Sums::new(batch.filters()));
            for (tile, z) in tiles.zip(z.chunks_mut(batch.tile * len)) {
                batch.before_norm(&mut convolution, &weights, batch.input(operands, &tile, &mut scratch), z);
                vectorised!(sums.add_moments(z));
            }
            sums.totals()
        }));

        let rows = (batch.samples * batch.shape.output[0]) as f64;
        let (sum, squares) = sums.split_at(batch.filters());
        let variances =
            sum.iter().zip(squares).map(|(sum, squares)| (squares / rows - (sum / rows).powi(2)).abs());
        let statistics: Vec<f32> =
            sum.iter().map(|sum| sum / rows).chain(variances).map(|value| value as f32).collect();

        let norm = batch.norm(&weights, &statistics);
        parallel::map(batch.shards().zip(y.chunks_mut(batch.shard * len)), |(tiles, y)| {
            for (tile, y) in tiles.zip(y.chunks_mut(batch.tile * len)) {
                self.activate(operands, &norm, &tile, &z[part(&tile, len)], y);
            }
        });
        statistics
    }

    /// The gradients of gamma and then beta, and the gradient at `z` through the batch's statistics.
    fn norm_gradients(
        &self,
        weights: &Weights,
        norm: &Affine,
        statistics: &[f32],
        z: &[f32],
        dy: &[f32],
    ) -> (Vec<f32>, Affine) {
        let (batch, filters) = (&self.0, self.0.filters());
        let sums = total(parallel::map(batch.shards(), |tiles| {
            let mut sums = Sums::new(filters);
            for tile in tiles.map(|tile| part(&tile, batch.output_len)) {
                vectorised!(norm.sum_gradient::<C>(&z[tile.clone()], &dy[tile], &mut sums));
            }
            sums.totals()
        }));

        let rows = (batch.samples * batch.shape.output[0]) as f64;
        let mean = |filter: usize| f64::from(statistics[filter]);
        let deviation = |filter: usize| f64::from(statistics[filters + filter] + EPSILON).sqrt();
        let d_beta = |filter: usize| sums[filter];
        let d_gamma =
            |filter: usize| (sums[filters + filter] - mean(filter) * sums[filter]) / deviation(filter);
        let through_statistics = Affine::new(filters, |filter| {
            let share = -f64::from(weights.gamma[filter]) / deviation(filter) / rows;
            let slope = share * d_gamma(filter) / deviation(filter);
            (slope as f32, (share * d_beta(filter) - slope * mean(filter)) as f32)
        });
        let gradients = (0..filters).map(d_gamma).chain((0..filters).map(d_beta));
        (gradients.map(|value| value as f32).collect(), through_statistics)
    }
}

impl<C: Curve> Kernel for Fused<C> {
    fn forward(&self, operands: &Operands) -> Outputs {
        let batch = &self.0;
        let shape = [batch.samples, batch.shape.output[0], batch.filters()];
        let mut y = Buffer::new(batch.samples * batch.output_len);
        if let Some(running) = &operands.running {
            self.infer(operands, values(running), &mut y);
            return Outputs { output: y.into_tensor(shape), batch_statistics: None, saved: Vec::new() };
        }
        let mut z = Buffer::new(y.len());
        let mut statistics = self.train(operands, &mut z, &mut y);
        let saved = vec![z.into_tensor(shape), vector(statistics.clone())];
        let weights = batch.weights(operands);
        (0..batch.filters()).for_each(|filter| statistics[filter] += batch.omitted_bias(&weights, filter));
        Outputs { output: y.into_tensor(shape), batch_statistics: Some(vector(statistics)), saved }
    }

    fn backward(
        &self,
        operands: &Operands,
        saved: &[FlexTensor],
        gradient: FlexTensor,
        so_far: Option<FlexTensor>,
    ) -> Gradients {
        let batch = &self.0;
        let (z, statistics, dy) = (values(&saved[0]), values(&saved[1]), values(&gradient));
        let weights = batch.weights(operands);
        let norm = batch.norm(&weights, statistics);
        let (d_norm, through_statistics) = self.norm_gradients(&weights, &norm, statistics, z, dy);

        let add = so_far.is_some();
        let fresh =
            |input: &FlexTensor| Buffer::new(values(input).len()).into_tensor(input.layout().shape().dims());
        let mut dx = so_far.or_else(|| operands.input.as_ref().map(fresh));
        let transposed_kernel = dx.as_ref().map(|_| transpose_taps(&batch.shape, weights.kernel));
        let mut dx_shards =
            dx.iter_mut().flat_map(|dx| dx.storage_mut::<f32>().chunks_mut(batch.shard * batch.input_len));

        let shards = batch.shards().map(|tiles| (tiles, dx_shards.next().unwrap_or_default()));
        let mut d_weights = total(parallel::map(shards, |(tiles, dx)| {
            let mut convolution = Convolution::new(&batch.shape, batch.tile);
            let (mut scratch, mut dz) = (batch.input_scratch(), Buffer::new(batch.tile * batch.output_len));
            let mut sums = Buffer::new(weights.kernel.len() + batch.filters());
            sums.fill(0.0);
            let (d_kernel, d_bias) = sums.split_at_mut(weights.kernel.len());
            let mut dx_tiles = dx.chunks_mut(batch.tile * batch.input_len);
            for tile in tiles {
                let rows = part(&tile, batch.output_len);
                let (z, dy, dz) = (&z[rows.clone()], &dy[rows.clone()], &mut dz[..rows.len()]);
                vectorised!(norm.backward::<C>(&through_statistics, z, dy, dz));

                let x = batch.input(operands, &tile, &mut scratch);
                let input = transposed_kernel.as_deref().zip(dx_tiles.next());
                let mut input =
                    input.map(|(transposed_kernel, dx)| InputGradient { transposed_kernel, dx, add });
                batch.back_through_relu(x, z, dz, d_bias, &mut input);
                convolution.backward(x, dz, d_kernel, input);
            }
            sums.to_vec()
        }));
        d_weights.extend(d_norm);
        Gradients { weights: vector(d_weights), input: dx }
    }
}
