//! How well a distinguisher does, on samples that nothing was chosen on.

mod figures;
pub use figures::{Figures, Tally, Verdict, wilson};

#[cfg(feature = "networks")]
mod scorer;
#[cfg(feature = "networks")]
pub use scorer::{Evidence, Scored, Scorer};
