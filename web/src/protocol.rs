//! What the interface and a worker say to each other.

use serde::{Deserialize, Serialize};

/// The most samples in one request, since their attention maps are all sent back.
pub const MAX_SAMPLES: u32 = 100_000;

/// Asks for the scores of a seed's first test samples.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    /// A model file.
    #[serde(with = "serde_bytes")]
    pub model: Vec<u8>,
    /// The seed, as its high and low halves: a JavaScript number holds only 53 bits.
    pub seed: [u32; 2],
    /// How many samples.
    pub count: u32,
}

impl Request {
    /// A request for `count` samples of `seed`.
    pub fn new(model: &[u8], seed: u64, count: u32) -> Self {
        Self { model: model.to_vec(), seed: [(seed >> 32) as u32, seed as u32], count }
    }

    /// The seed.
    pub fn seed(&self) -> u64 {
        u64::from(self.seed[0]) << 32 | u64::from(self.seed[1])
    }
}

/// The answer, which `window.ndlab.score` passes on as it is.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// `cpu` or `webgpu`.
    pub device: String,
    /// Each sample's probability of being real.
    pub scores: Vec<f64>,
    /// Each sample's weight for each position, if the network has spatial attention.
    pub spatial: Option<Vec<Vec<f32>>>,
    /// Each sample's weight for each filter, if the network has channel attention.
    pub channel: Option<Vec<Vec<f32>>>,
}
