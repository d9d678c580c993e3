//! Training: from a checked [`Job`] to a tested model.
//!
//! The loop hands control to its [`Host`] after every step, and takes the time from it, so the same
//! code serves a command and a page.

mod recipe;
pub use recipe::{Budget, Limit, Loss, Recipe, Schedule, TrainingSettings};

#[cfg(feature = "networks")]
mod batches;
#[cfg(feature = "networks")]
mod calibration;
#[cfg(feature = "networks")]
mod counting;
#[cfg(feature = "networks")]
mod counts;
#[cfg(feature = "networks")]
mod descent;
#[cfg(feature = "networks")]
mod examination;
#[cfg(feature = "networks")]
mod host;
#[cfg(feature = "networks")]
mod job;
#[cfg(feature = "networks")]
mod learner;
#[cfg(feature = "networks")]
mod memory;
#[cfg(feature = "networks")]
mod pace;
#[cfg(feature = "networks")]
mod probing;
#[cfg(feature = "networks")]
mod run;
#[cfg(feature = "networks")]
mod screening;
#[cfg(feature = "networks")]
mod selection;
#[cfg(feature = "networks")]
mod shrinkage;
#[cfg(feature = "networks")]
mod snapshot;
#[cfg(all(test, feature = "networks"))]
mod tests;

#[cfg(feature = "networks")]
pub use {
    batches::Batch,
    calibration::recalibrate,
    host::{Control, Host, Phase, Progress, Stopwatch},
    job::Job,
    learner::Learner,
    probing::measure,
    run::{Run, train},
    screening::screen,
    snapshot::Snapshot,
};
#[cfg(feature = "networks")]
pub(crate) use {
    calibration::cross_entropy,
    learner::{Optimiser, Update},
};
