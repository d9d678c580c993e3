//! The ndlab page. The interface has no networks: it sends all heavy work to workers.

#[cfg(feature = "interface")]
pub mod interface;
pub mod protocol;
#[cfg(feature = "worker")]
pub mod worker;
