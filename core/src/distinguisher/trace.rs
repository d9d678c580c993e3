//! What a network computed on its way to a score.

use serde::{Deserialize, Serialize};

/// What a pass keeps beside the scores.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Recording {
    /// Only the scores.
    Nothing,
    /// The attention maps.
    Attention,
    /// The attention maps, the input, and every layer's output.
    Everything,
}

/// What a network computed at one point, for some samples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FeatureMap {
    /// `input`, a layer's name, or that name with `.channel` or `.spatial` for its attention.
    pub name: String,
    /// Positions and channels of one sample.
    pub shape: [usize; 2],
    /// Sample after sample, position after position.
    pub values: Vec<f32>,
}

impl FeatureMap {
    /// Each sample's values.
    pub fn samples(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.shape[0] * self.shape[1])
    }

    /// The first sample, cut to at most so many positions and channels.
    pub fn corner(&self, most: [usize; 2]) -> Self {
        let shape = [0, 1].map(|axis| self.shape[axis].min(most[axis]));
        let rows = self.values.chunks(self.shape[1]).take(shape[0]);
        Self {
            name: self.name.clone(),
            shape,
            values: rows.flat_map(|row| &row[..shape[1]]).copied().collect(),
        }
    }
}

/// Scores, and how the network came to them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Trace {
    /// Each sample's log-odds of being real.
    pub log_odds: Vec<f64>,
    /// What was recorded, in the order in which it was computed.
    pub maps: Vec<FeatureMap>,
}

impl Trace {
    /// The last block's weight for each filter, from CBAM or squeeze-and-excitation.
    pub fn channel_attention(&self) -> Option<&FeatureMap> {
        self.maps.iter().rfind(|map| map.name.ends_with(".channel"))
    }

    /// The last block's weight for each position, from CBAM.
    pub fn spatial_attention(&self) -> Option<&FeatureMap> {
        self.maps.iter().rfind(|map| map.name.ends_with(".spatial"))
    }

    /// Adds more samples to the map of that name.
    #[cfg(feature = "networks")]
    pub(super) fn append(&mut self, more: FeatureMap) {
        match self.maps.iter_mut().find(|map| map.name == more.name) {
            Some(map) => map.values.extend(more.values),
            None => self.maps.push(more),
        }
    }
}
