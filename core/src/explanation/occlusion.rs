//! What each input bit is worth to a network, found by flipping one at a time.

use serde::{Deserialize, Serialize};

/// Means over some real samples, for each bit that the network reads of their first pair: word
/// after word, from bit 0. Both are in log-odds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Occlusion {
    /// The names of those words.
    pub words: Vec<String>,
    /// The score, less its expected value were the bit replaced by a coin's toss.
    pub losses: Vec<f64>,
    /// The score with the bit set, less the score with it clear.
    pub weights: Vec<f64>,
    /// The number of samples.
    pub samples: u64,
}

#[cfg(feature = "networks")]
impl Occlusion {
    /// Takes in the one sample that `pairs` holds.
    pub async fn add(
        &mut self,
        distinguisher: &crate::distinguisher::Distinguisher,
        pairs: &crate::samples::Pairs,
    ) -> crate::Result<()> {
        let flips = distinguisher.flips(pairs).await?;
        self.words = distinguisher.architecture().input_words();
        self.losses.resize(flips.len(), 0.0);
        self.weights.resize(flips.len(), 0.0);
        self.samples += 1;
        for ((loss, weight), (was_set, drop)) in self.losses.iter_mut().zip(&mut self.weights).zip(flips) {
            // A coin leaves the bit as it is half of the time.
            *loss += (drop / 2.0 - *loss) / self.samples as f64;
            *weight += (if was_set { drop } else { -drop } - *weight) / self.samples as f64;
        }
        Ok(())
    }
}
