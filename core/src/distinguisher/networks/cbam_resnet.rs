//! The CBAM-ResNet of "Improved Differential Neural Distinguishers for SHA-3-256 and Ascon-Hash256".
//!
//! The paper leaves some points open. Our reading: zero padding, a reduction of 8 in the channel
//! attention, the sum `x + f + CBAM(f)`, and a width of 64 in the head.

use super::{Kind, Reading, resnet::ResNet};
use crate::{
    distinguisher::{Attention, bits::Layout, layers::Activation},
    notation::Span,
    training::{Loss, Recipe, Schedule},
};

const RESNET: ResNet = ResNet { activation: Activation::Swish, stem_dense: 0, head: [64, 64] };

pub const KIND: Kind = Kind {
    name: "cbam-resnet",
    summary: "convolutions along the bit positions, with channel and spatial attention",
    recipe: Recipe {
        batch: 1000,
        lr: Span { low: 7.84e-5, high: 4.46e-3 },
        schedule: Schedule::Triangle,
        cycles: 1,
        l2: 2.51e-6,
        loss: Loss::Bce,
    },
    reading: Reading::Bits(Layout::BitSliced { high_first: false }, |options, blueprint| {
        RESNET.build(options, blueprint)
    }),
    filters: Some(64),
    // The paper's Table 1.
    kernel: Some(|target| match target.name {
        "keccak-p" | "sha3-256" => 1,
        "ascon-p" => 5,
        "ascon-hash256" => 7,
        _ => 3,
    }),
    depth: Some(1),
    attention: Attention::Cbam,
};
