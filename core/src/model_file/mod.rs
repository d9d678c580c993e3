//! A model as one `.safetensors` file: its weights, and a [`Card`] in the metadata.

mod card;
pub use card::{Card, Checkpoint, EarlyEnd, FORMAT, Lineage, MAX_FILE_BYTES, Stage, Training, Validation};

#[cfg(feature = "networks")]
mod model;
#[cfg(feature = "networks")]
pub use model::Model;
