//! One module for each command, with its flags and its `run`.

pub mod bias;
pub mod data;
pub mod eval;
pub mod export;
pub mod import;
pub mod inspect;
pub mod list;
pub mod manual;
pub mod predict;
pub mod reproduce;
pub mod results;
pub mod search;
pub mod serve;
pub mod train;
pub mod tune;
pub mod verify;

/// The command worked, and what it was asked to establish does not hold. This is exit code 1.
#[derive(Debug)]
pub struct CheckFailed(pub String);

impl std::fmt::Display for CheckFailed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for CheckFailed {}
