//! The SE-ResNet of Lu, Liu, Sun, Li and Liu, as in their published models.
//!
//! Those have a head of 128 where the paper's text says 64.

use super::{Kind, Reading, resnet::ResNet};
use crate::{
    distinguisher::{Attention, bits::Layout, layers::Activation},
    notation::Span,
    training::{Loss, Recipe, Schedule},
};

const RESNET: ResNet = ResNet { activation: Activation::Relu, stem_dense: 2, head: [128, 128] };

pub const KIND: Kind = Kind {
    name: "se-resnet",
    summary: "convolutions along the pairs, with squeeze-and-excitation (Lu et al.)",
    recipe: Recipe {
        batch: 500,
        lr: Span { low: 1e-5, high: 3e-3 },
        schedule: Schedule::Sawtooth,
        cycles: 1,
        l2: 1e-5,
        loss: Loss::Mse,
    },
    reading: Reading::Bits(Layout::PairByPair, |options, blueprint| RESNET.build(options, blueprint)),
    filters: Some(64),
    kernel: Some(|_| 3),
    depth: Some(5),
    attention: Attention::Se,
};
