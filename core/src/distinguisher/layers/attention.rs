//! The two attention modules: CBAM (Woo et al., 2018) and squeeze-and-excitation (Hu et al., 2018).

use crate::distinguisher::{
    Attention,
    blueprint::{Array, Role},
};

/// The size of CBAM's convolution along the positions.
pub const SPATIAL_KERNEL: usize = 7;

#[derive(Debug, Clone, Copy)]
pub struct AttentionShape {
    /// CBAM, or else squeeze-and-excitation.
    pub is_cbam: bool,
    pub positions: usize,
    pub channels: usize,
    /// The width of the perceptron that weighs the channels.
    pub hidden: usize,
}

impl AttentionShape {
    /// A module of this `kind`, for features of (positions, channels).
    pub(super) fn new(kind: Attention, [positions, channels]: [usize; 2]) -> Option<Self> {
        let (is_cbam, reduction) = match kind {
            Attention::None => return None,
            Attention::Cbam => (true, 8),
            Attention::Se => (false, 16),
        };
        Some(Self { is_cbam, positions, channels, hidden: (channels / reduction).max(1) })
    }

    pub(super) fn arrays(self) -> Vec<Array> {
        let Self { channels, hidden, .. } = self;
        let mut arrays = vec![
            Array::new("reduce", &[channels, hidden], Role::FreeKernel),
            Array::new("expand", &[hidden, channels], Role::FreeKernel),
        ];
        if self.is_cbam {
            arrays.extend([
                Array::new("reduce_bias", &[hidden], Role::Bias),
                Array::new("expand_bias", &[channels], Role::Bias),
                Array::new("spatial_kernel", &[SPATIAL_KERNEL, 2, 1], Role::FreeKernel),
                Array::new("spatial_bias", &[1], Role::Bias),
            ]);
        }
        arrays
    }

    pub(super) fn flops(self) -> u64 {
        let perceptron = 4 * self.channels * self.hidden;
        (if self.is_cbam { 2 * perceptron + 4 * SPATIAL_KERNEL * self.positions } else { perceptron }) as u64
    }
}
