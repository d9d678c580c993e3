//! The two attention modules, on features `f` of (samples, positions, channels).
//!
//! Squeeze-and-excitation gives `skip + f × gate`, with a gate for each channel. CBAM also weighs each
//! position, and gives `skip + f + f × gate × spatial`.

mod backward;
mod forward;

use burn::tensor::{Tensor, activation::sigmoid};

use super::{
    block::Convolution,
    pass::Context,
    tape::{record, values},
};
use crate::distinguisher::layers::{AttentionShape, ConvolutionShape, SPATIAL_KERNEL, Taps};

/// Threads in a workgroup that takes one sample, a channel each.
const SAMPLE_THREADS: usize = 64;
/// Threads that share the channels of one position: a sector of memory.
const LANES: usize = 8;

/// A module's sizes, and where things are in a sample's *state*: the few values that its forward pass
/// keeps. The backward pass lays their gradients out in the same way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Layout {
    is_cbam: bool,
    positions: usize,
    channels: usize,
    hidden: usize,
    /// The perceptron reads each channel's mean, and in CBAM also its maximum.
    paths: usize,
    /// The gates come first. Then, path by path, the perceptron's input and its hidden layer.
    pooled_at: usize,
    hidden_at: usize,
    /// In CBAM, the position of each channel's maximum, and the channel of each position's.
    best_position_at: usize,
    best_channel_at: usize,
    len: usize,
    /// Among the weights, where the arrays after `reduce` start, and where the perceptron's end.
    expand_at: usize,
    reduce_bias_at: usize,
    expand_bias_at: usize,
    perceptron_len: usize,
}

impl Layout {
    fn new(AttentionShape { is_cbam, positions, channels, hidden }: AttentionShape) -> Self {
        let (paths, if_cbam) = (1 + usize::from(is_cbam), |len| if is_cbam { len } else { 0 });
        let hidden_at = (1 + paths) * channels;
        let best_position_at = hidden_at + paths * hidden;
        let reduce_bias_at = 2 * channels * hidden;
        Self {
            is_cbam,
            positions,
            channels,
            hidden,
            paths,
            pooled_at: channels,
            hidden_at,
            best_position_at,
            best_channel_at: best_position_at + channels,
            len: best_position_at + if_cbam(channels + positions),
            expand_at: channels * hidden,
            reduce_bias_at,
            expand_bias_at: reduce_bias_at + hidden,
            perceptron_len: reduce_bias_at + if_cbam(hidden + channels),
        }
    }
}

/// One module on one batch.
struct Module {
    layer: Context,
    layout: Layout,
    f: Tensor<1>,
    state: Tensor<1>,
}

/// CBAM's weighing of the positions.
struct Spatial {
    /// Each position's mean and maximum over the gated channels.
    pooled: Tensor<1>,
    logits: Tensor<1>,
}

impl Module {
    fn rows(&self) -> usize {
        self.layer.input.samples * self.layout.positions
    }

    fn spatial_convolution(&self) -> Convolution {
        let (positions, taps) = (self.layout.positions, Taps::centred(SPATIAL_KERNEL));
        let shape = ConvolutionShape { input: [positions, 2], output: [positions, 1], taps };
        Convolution { layer: self.layer.after(self.layout.perceptron_len), shape, clear: None }
    }
}

/// `keep` is given each attention map, with its suffix and its shape.
pub fn attend(
    layer: Context,
    shape: AttentionShape,
    [f, skip]: [Tensor<1>; 2],
    keep: Option<&mut impl FnMut(&str, [usize; 2], Tensor<1>)>,
) -> Tensor<1> {
    let (layout, samples) = (Layout::new(shape), layer.input.samples);
    let module = Module { state: layer.empty(samples * layout.len), layer, layout, f: values(&f) };
    let (y, spatial) = module.forward(&values(&skip));
    if let Some(keep) = keep {
        let gates = module.state.clone().reshape([samples, layout.len]).narrow(1, 0, layout.channels);
        keep(".channel", [1, layout.channels], gates.flatten(0, 1));
        if let Some(spatial) = &spatial {
            keep(".spatial", [layout.positions, 1], sigmoid(spatial.logits.clone()));
        }
    }
    record([f, skip], y, move |dy| [Some(module.backward(spatial.as_ref(), &dy)), Some(dy)])
}
