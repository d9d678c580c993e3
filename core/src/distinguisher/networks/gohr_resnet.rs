//! Gohr's network (CRYPTO 2019), with the one residual block of his published models.
//!
//! The paper's own is `--depth 10`.

use super::{Kind, Reading, resnet::ResNet};
use crate::{
    distinguisher::{Attention, bits::Layout, layers::Activation},
    notation::Span,
    training::{Loss, Recipe, Schedule},
};

const RESNET: ResNet = ResNet { activation: Activation::Relu, stem_dense: 0, head: [64, 64] };

pub const KIND: Kind = Kind {
    name: "gohr-resnet",
    summary: "convolutions along the bit positions (Gohr)",
    recipe: Recipe {
        batch: 1000,
        lr: Span { low: 1e-5, high: 6e-3 },
        schedule: Schedule::Sawtooth,
        cycles: 1,
        l2: 1e-6,
        loss: Loss::Bce,
    },
    reading: Reading::Bits(Layout::BitSliced { high_first: true }, |options, blueprint| {
        RESNET.build(options, blueprint)
    }),
    filters: Some(32),
    kernel: Some(|_| 3),
    depth: Some(1),
    attention: Attention::None,
};
