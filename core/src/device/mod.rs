//! Where a network runs, and how precisely it multiplies.

mod trial;
pub use trial::{Finding, Measurement, time};

#[cfg(feature = "wgpu")]
mod gpu;
#[cfg(feature = "networks")]
mod handle;
#[cfg(all(feature = "networks", feature = "threads"))]
mod standby;

#[cfg(feature = "networks")]
pub use handle::*;
#[cfg(all(feature = "networks", feature = "threads"))]
pub use standby::{Listener, is_trial_running};
