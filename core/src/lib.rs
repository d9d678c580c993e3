//! Differential neural distinguishers: networks that tell a round-reduced cipher's output pairs
//! from random ones.
//!
//! Data flows one way: [`target`] → [`experiment`] → [`samples`] → [`view`] → [`distinguisher`] →
//! [`training`] → [`evaluation`] → [`model_file`]. The crate has no terminal, files or DOM, and
//! builds for native and wasm targets. Only its GPU features need burn.
//!
//! ```
//! use ndlab_core::{device::Device, plan::Plan, training::{self, Stopwatch}};
//!
//! let plan = Plan::from_toml("target = 'speck32-64' \n rounds = 2 \n samples = 2e4 \n batch = 250")?;
//! let job = &plan.jobs(None)?[0];
//! let model = pollster::block_on(training::train(job, None, &Device::cpu(), &mut Stopwatch::start()))?;
//! assert!(model.card.test.accuracy > 0.9);
//! # Ok::<(), ndlab_core::Error>(())
//! ```

pub mod analysis;
pub mod device;
pub mod distinguisher;
mod error;
pub mod evaluation;
pub mod experiment;
pub mod explanation;
pub mod model_file;
pub mod notation;
pub mod parallel;
#[cfg(feature = "networks")]
pub mod plan;
pub mod samples;
mod simd;
pub mod target;
pub mod training;
pub mod verification;
pub mod view;

pub use error::{Error, Result};
