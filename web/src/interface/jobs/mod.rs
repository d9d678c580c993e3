//! Work that runs in a worker: where it runs, and how a component follows it.

mod devices;
mod hook;
mod worker;

pub use devices::{DEVICES, DeviceStatus, run, use_device_status, width};
pub use hook::{State, Status, use_job, use_model_job};
pub use worker::Remote;
