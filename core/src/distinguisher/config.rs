//! What a model file says about its network. This needs no `networks` feature.

use serde::{Deserialize, Serialize};

use crate::notation::named_choices;

named_choices! {
    /// What reweights the features of a residual block.
    Attention, "attention" {
        /// Nothing.
        None = "none",
        /// Channel attention, then spatial attention.
        Cbam = "cbam",
        /// Squeeze-and-excitation gates.
        Se = "se",
    }
}

/// A network as a user states it. What is left out is as published.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "flags", derive(clap::Args), command(next_help_heading = "Network"))]
pub struct NetworkSettings {
    /// The network (the best known for the target unless given; see `ndlab list`)
    #[cfg_attr(feature = "flags", arg(long))]
    pub net: Option<String>,
    /// Filters in each layer
    #[cfg_attr(feature = "flags", arg(long, value_name = "N"))]
    pub filters: Option<usize>,
    /// Kernel size of the residual blocks
    #[cfg_attr(feature = "flags", arg(long, value_name = "K"))]
    pub kernel: Option<usize>,
    /// Number of blocks
    #[cfg_attr(feature = "flags", arg(long, value_name = "N"))]
    pub depth: Option<usize>,
    /// `none` leaves the network's attention out
    #[cfg_attr(feature = "flags", arg(long, value_name = "KIND"))]
    pub attention: Option<Attention>,
}

/// A network and all its options.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NetworkConfig {
    /// The network's name in commands and files.
    pub name: String,
    /// Filters in each layer; 0 for the table.
    pub filters: usize,
    /// Kernel size of the residual blocks; `None` where the network fixes it.
    pub kernel: Option<usize>,
    /// Number of blocks; `None` where the input fixes it.
    pub depth: Option<usize>,
    /// What follows each residual block.
    pub attention: Attention,
}

impl From<&NetworkConfig> for NetworkSettings {
    fn from(config: &NetworkConfig) -> Self {
        Self {
            net: Some(config.name.clone()),
            filters: Some(config.filters).filter(|filters| *filters > 0),
            kernel: config.kernel,
            depth: config.depth,
            attention: Some(config.attention),
        }
    }
}

impl std::fmt::Display for NetworkConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)?;
        if self.filters > 0 {
            write!(f, ", {} filters", self.filters)?;
        }
        match (self.kernel, self.depth) {
            (Some(kernel), Some(depth)) => {
                write!(f, ", kernel {kernel}, depth {depth}, attention {}", self.attention)?
            }
            (None, Some(depth)) => write!(f, ", depth {depth}")?,
            (_, None) => {}
        }
        Ok(())
    }
}

/// The affine map from a network's raw output to log-odds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The factor, which in a model file is positive.
    pub scale: f64,
    /// What is added after it.
    pub offset: f64,
}

impl Calibration {
    /// Leaves the raw output as it is.
    pub const NONE: Self = Self { scale: 1.0, offset: 0.0 };

    /// The log-odds of "real" for a raw output.
    pub fn log_odds(self, raw: f64) -> f64 {
        self.scale * raw + self.offset
    }
}

/// The probability for these log-odds.
pub fn probability(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}
