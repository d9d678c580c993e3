//! Tests the claim in a model file on fresh samples, beside two controls and the table.

mod report;
pub use report::{Conclusion, Report};

#[cfg(feature = "networks")]
mod trial;
#[cfg(feature = "networks")]
pub use trial::{samples_to_decide, verify};
