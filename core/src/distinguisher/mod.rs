//! The networks, and scoring with them.
//!
//! `networks` lays each one out once, from `layers`, as a `blueprint`. `cpu` and `gpu` run blueprints.

mod config;
mod trace;
pub use config::{Attention, Calibration, NetworkConfig, NetworkSettings, probability};
pub use trace::{FeatureMap, Recording, Trace};

#[cfg(feature = "networks")]
mod architecture;
#[cfg(feature = "networks")]
mod bits;
#[cfg(feature = "networks")]
pub mod blueprint;
#[cfg(feature = "networks")]
pub(crate) mod cells;
#[cfg(feature = "networks")]
pub(crate) mod cpu;
#[cfg(feature = "wgpu")]
pub(crate) mod gpu;
#[cfg(feature = "networks")]
pub(crate) mod input;
#[cfg(feature = "networks")]
mod layers;
#[cfg(feature = "networks")]
pub mod networks;
#[cfg(feature = "onnx")]
mod onnx;

#[cfg(feature = "networks")]
mod scoring;

#[cfg(feature = "networks")]
pub use {architecture::Architecture, scoring::Distinguisher};

// The benchmark measures the machine's peak through the product that the kernels use.
#[cfg(feature = "networks")]
#[doc(hidden)]
pub use cpu::peak_probe;
