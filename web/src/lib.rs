//! The ndlab page. The interface has no burn; it sends all scoring to a worker.

#[cfg(feature = "interface")]
pub mod interface;
pub mod protocol;
