//! What the interface and a worker say to each other.
//!
//! A worker runs several jobs at once, and looks for new orders between their steps. Tasks and
//! their updates travel as JSON, which keeps a 64-bit seed whole.

mod tasks;

use serde::{Deserialize, Serialize};
pub use tasks::*;

/// What a worker is to do with the job of some number.
#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Begin it: a [`Request`], and the file of the model that it is about, if any.
    Start(String, #[serde(with = "serde_bytes")] Vec<u8>),
    /// Hold it, or let it go on.
    Pause(bool),
    /// Train no further, and test what there is.
    Finish,
    /// Drop it, and say no more of it.
    Cancel,
}

/// What a worker says of the job of some number.
#[derive(Debug, Serialize, Deserialize)]
pub enum Notice {
    /// What it has so far.
    Update(Update),
    /// It is done, or it failed.
    Ended(Result<(), Failure>),
}

/// A job's result so far.
#[derive(Debug, Serialize, Deserialize)]
pub struct Update {
    /// The task's [`Task::Update`].
    pub json: String,
    /// The share of the work that is done.
    pub fraction: f64,
    /// A model file that the job has made, or nothing.
    #[serde(with = "serde_bytes")]
    pub file: Vec<u8>,
}

/// Why a job failed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    /// The cause, in words.
    pub message: String,
    /// Whether the fault is the device's, so that another may succeed.
    pub of_device: bool,
}
