//! The networks, and scoring with them.
//!
//! `networks` defines each one once, from `layers`. A layer has a default body of stock tensor
//! operations, which runs on any device, and a fused kernel in `cpu`, which the CPU runs instead.

mod config;
pub use config::{Attention, Calibration, NetworkConfig, NetworkSettings, probability};

#[cfg(feature = "networks")]
mod architecture;
#[cfg(feature = "networks")]
pub mod blueprint;
#[cfg(feature = "networks")]
pub(crate) mod cpu;
#[cfg(feature = "networks")]
mod input;
#[cfg(feature = "networks")]
mod layers;
#[cfg(feature = "networks")]
pub mod networks;
#[cfg(feature = "networks")]
pub(crate) mod pass;
#[cfg(feature = "networks")]
mod scoring;

#[cfg(feature = "networks")]
pub use {
    architecture::Architecture,
    pass::Recording,
    scoring::{Distinguisher, FeatureMap, Trace},
};

// The benchmark measures the machine's peak through the same call that the kernels make.
#[cfg(feature = "networks")]
#[doc(hidden)]
pub use cpu::Matrix;
