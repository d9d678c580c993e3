//! The two attention modules, each with the sum that closes its residual block.

use burn::tensor::{
    Tensor,
    activation::{relu, sigmoid},
};

use super::{centred_taps, convolve, dense};
use crate::distinguisher::{
    Attention,
    blueprint::{Array, Blueprint, Layer, LayerId, Role},
    cpu,
    pass::{Body, Pass, Recording},
};

/// The size of CBAM's convolution along the positions.
pub const SPATIAL_KERNEL: usize = 7;

/// An attention module's arithmetic, which both of its bodies follow.
#[derive(Debug, Clone, Copy)]
pub struct AttentionShape {
    /// CBAM, or else squeeze-and-excitation.
    pub is_cbam: bool,
    pub positions: usize,
    pub channels: usize,
    /// The width of the perceptron that weighs the channels.
    pub hidden: usize,
}

#[derive(Debug)]
pub struct AttentionModule {
    layer: LayerId,
    shape: AttentionShape,
}

impl AttentionModule {
    /// Adds a module of this `kind` to `blueprint`, for features of (positions, channels).
    pub fn init(
        kind: Attention,
        name: String,
        features: [usize; 2],
        blueprint: &mut Blueprint,
    ) -> Option<Self> {
        let [positions, channels] = features;
        let (is_cbam, reduction) = match kind {
            Attention::None => return None,
            Attention::Cbam => (true, 8),
            Attention::Se => (false, 16),
        };
        let hidden = (channels / reduction).max(1);
        let mut arrays = vec![
            Array::new("reduce", &[channels, hidden], Role::FreeKernel),
            Array::new("expand", &[hidden, channels], Role::FreeKernel),
        ];
        let mut flops = 4 * channels * hidden;
        if is_cbam {
            arrays.extend([
                Array::new("reduce_bias", &[hidden], Role::Bias),
                Array::new("expand_bias", &[channels], Role::Bias),
                Array::new("spatial_kernel", &[SPATIAL_KERNEL, 2, 1], Role::FreeKernel),
                Array::new("spatial_bias", &[1], Role::Bias),
            ]);
            flops = 2 * flops + 4 * SPATIAL_KERNEL * positions;
        }
        let layer = blueprint.add(Layer { name, output: features, arrays, flops: flops as u64 });
        Some(Self { layer, shape: AttentionShape { is_cbam, positions, channels, hidden } })
    }

    /// Closes a residual block with input `x` and features `f`. All three have one shape.
    pub fn forward(&self, x: Tensor<3>, f: Tensor<3>, pass: &mut Pass) -> Tensor<3> {
        let y = match pass.body {
            // The fused kernel never holds a whole batch's maps.
            Body::Fused { jobs } if pass.recording == Recording::Nothing => {
                cpu::attention(self.shape, x, f, pass.weights(self.layer), jobs)
            }
            _ if self.shape.is_cbam => x + f.clone() + self.cbam(f, pass),
            _ => x + self.squeeze_and_excite(f, pass),
        };
        pass.record_output(self.layer, &y);
        y
    }

    /// Woo et al., 2018.
    fn cbam(&self, f: Tensor<3>, pass: &mut Pass) -> Tensor<3> {
        let [reduce, expand, reduce_bias, expand_bias, kernel, bias] = pass.arrays(self.layer);
        let perceptron = |pooled| {
            let hidden = relu(dense(pooled, reduce.clone()) + reduce_bias.clone().unsqueeze());
            dense(hidden, expand.clone()) + expand_bias.clone().unsqueeze()
        };
        let channel = sigmoid(perceptron(f.clone().mean_dim(1)) + perceptron(f.clone().max_dim(1)));
        pass.record(Recording::Attention, self.layer, ".channel", &channel);
        let g = f * channel;

        let pooled = Tensor::cat(vec![g.clone().mean_dim(2), g.clone().max_dim(2)], 2);
        let spatial = convolve(pooled, &centred_taps(SPATIAL_KERNEL), self.shape.positions, kernel);
        let spatial = sigmoid(spatial + bias.unsqueeze());
        pass.record(Recording::Attention, self.layer, ".spatial", &spatial);
        g * spatial
    }

    /// Hu, Shen and Sun, 2018.
    fn squeeze_and_excite(&self, f: Tensor<3>, pass: &mut Pass) -> Tensor<3> {
        let [reduce, expand] = pass.arrays(self.layer);
        let gates = sigmoid(dense(relu(dense(f.clone().mean_dim(1), reduce)), expand));
        pass.record(Recording::Attention, self.layer, ".channel", &gates);
        f * gates
    }
}
