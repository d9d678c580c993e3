//! How well a distinguisher does, on samples that nothing was chosen on.

mod figures;
mod scored;
mod tally;
pub use figures::{ERRORS, Figures, Verdict, Z, detectable, wilson};
pub use scored::{Histogram, Scored};
pub use tally::Tally;

#[cfg(feature = "networks")]
mod scorer;
#[cfg(feature = "networks")]
pub use scorer::{Evidence, Scorer, measure};
