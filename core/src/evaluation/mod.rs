//! How well a distinguisher does, on samples that nothing was chosen on.

mod figures;
mod scored;
pub use figures::{Figures, Tally, Verdict, wilson};
pub use scored::{Histogram, Scored};

#[cfg(feature = "networks")]
mod scorer;
#[cfg(feature = "networks")]
pub use scorer::{Evidence, Scorer};
