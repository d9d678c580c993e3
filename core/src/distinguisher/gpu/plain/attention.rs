//! The two attention modules, on features of (samples, positions, channels).

use burn::tensor::{
    Tensor,
    activation::{relu, sigmoid},
};

use super::{block::convolve, pass::Pass};
use crate::distinguisher::layers::{SPATIAL_KERNEL, Taps};

impl Pass<'_> {
    pub(super) fn cbam(&mut self, f: Tensor<3>) -> Tensor<3> {
        let [reduce, expand, reduce_bias, expand_bias, kernel, bias] = self.arrays();
        let perceptron = |pooled| {
            let hidden = relu(dense(pooled, reduce.clone()) + reduce_bias.clone().unsqueeze());
            dense(hidden, expand.clone()) + expand_bias.clone().unsqueeze()
        };
        let channel = sigmoid(perceptron(f.clone().mean_dim(1)) + perceptron(f.clone().max_dim(1)));
        self.record(".channel", &channel);
        let g = f * channel;

        let pooled = Tensor::cat(vec![g.clone().mean_dim(2), g.clone().max_dim(2)], 2);
        let spatial =
            sigmoid(convolve(pooled, Taps::centred(SPATIAL_KERNEL), g.dims()[1], kernel) + bias.unsqueeze());
        self.record(".spatial", &spatial);
        g * spatial
    }

    pub(super) fn squeeze_and_excite(&mut self, f: Tensor<3>) -> Tensor<3> {
        let [reduce, expand] = self.arrays();
        let gates = sigmoid(dense(relu(dense(f.clone().mean_dim(1), reduce)), expand));
        self.record(".channel", &gates);
        f * gates
    }
}

/// A dense layer on one position.
fn dense(x: Tensor<3>, kernel: Tensor<2>) -> Tensor<3> {
    convolve(x, Taps::centred(1), 1, kernel)
}
