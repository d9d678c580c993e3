//! Every task that a worker takes, and what it reports.

use ndlab_core::{
    analysis::BitBias,
    device::Finding,
    distinguisher::FeatureMap,
    evaluation::{Figures, Histogram, Scored},
    experiment::Experiment,
    explanation::{Attended, Occlusion, Survey},
    model_file::{Card, Checkpoint},
    verification::Report,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// The flags of `ndlab train`, by name and as text.
pub type Flags = Vec<(String, String)>;

/// Something for a worker to compute.
pub trait Task: Clone + PartialEq + Into<Request> + 'static {
    /// What it reports. Each replaces the one before, except for [`Score`].
    type Update: Serialize + DeserializeOwned;
    /// Whether it is worth a GPU. The rest would be done before their kernels had compiled.
    const IS_HEAVY: bool;
}

macro_rules! tasks {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* } -> $update:ty, heavy: $heavy:literal;)+) => {
        /// Any task.
        #[derive(Debug, Serialize, Deserialize)]
        pub enum Request { $($(#[$doc])* $name($name),)+ }

        $(
            $(#[$doc])*
            #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
            pub struct $name { $(#[doc = stringify!($field)] pub $field: $type,)* }

            impl Task for $name {
                type Update = $update;
                const IS_HEAVY: bool = $heavy;
            }

            impl From<$name> for Request {
                fn from(task: $name) -> Self {
                    Self::$name(task)
                }
            }
        )+
    };
}

tasks! {
    /// Opens the worker's device, and gives each network's name and summary.
    Greet {} -> Vec<(String, String)>, heavy: false;
    /// Checks the model file, and describes it.
    Inspect {} -> Description, heavy: false;
    /// Scores a range of a seed's test samples, part after part.
    Score { seed: u64, first: u32, end: u32 } -> Scores, heavy: true;
    /// The log-odds of some outputs that were typed in, one pair to a line.
    Judge { c0: String, c1: String } -> f64, heavy: false;
    /// Tests the model on samples of so many pairs, whose log-odds it adds up.
    Test { seed: u64, samples: u64, pairs: u64 } -> Tested, heavy: true;
    /// The log-odds of the first samples of so many pairs, after each of the model's inputs.
    Walk { seed: u64, samples: u64, pairs: u64 } -> Vec<(bool, Vec<f64>)>, heavy: false;
    /// Tests the model's claim.
    Verify { seed: u64, samples: u64 } -> Verification, heavy: true;
    /// One test sample's way through the model.
    Follow { seed: u64, sample: u64 } -> Pathway, heavy: false;
    /// The model's attention, averaged over each class.
    Average { seed: u64, samples: u64 } -> Survey, heavy: true;
    /// What each input bit is worth to the model, on real samples.
    Occlude { seed: u64 } -> Occlusion, heavy: true;
    /// Each bit's bias, as the pairs come in.
    CountBits { experiment: Experiment, seed: u64, pairs: u64 } -> Biases, heavy: false;
    /// Tries the GPU on the run with these flags, or else on scoring with the model.
    Trial { flags: Option<Flags> } -> Finding, heavy: true;
    /// Checks a run's settings.
    Prepare { flags: Flags } -> Prepared, heavy: false;
    /// Trains a model. The last update has its file.
    Train { flags: Flags } -> Training, heavy: true;
    /// Trains and tests a model for each number of rounds, from 1 to the last.
    Sweep { flags: Flags, last: u32 } -> Vec<Figures>, heavy: false;
}

/// A model file, found whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// What it says about itself.
    pub card: Card,
    /// The number of its values.
    pub values: u64,
    /// Floating-point operations for one sample.
    pub flops: u64,
    /// The flags that train it again, and their command, if one run made it.
    pub rerun: Option<(Flags, String)>,
}

/// Some samples' part of what `window.ndlab.score` gives.
#[derive(Debug, Serialize, Deserialize)]
pub struct Scores {
    /// Each sample's probability of being real.
    pub scores: Vec<f64>,
    /// Each sample's weight for each position, if the network has spatial attention.
    pub spatial: Option<Vec<Vec<f32>>>,
    /// Each sample's weight for each filter, if the network has channel attention.
    pub channel: Option<Vec<Vec<f32>>>,
}

/// A test so far.
#[derive(Debug, Serialize, Deserialize)]
pub struct Tested {
    /// Its accuracy.
    pub figures: Figures,
    /// Its scores.
    pub histogram: Histogram,
    /// Those of its first samples.
    pub first: Scored,
}

/// A verification so far.
#[derive(Debug, Serialize, Deserialize)]
pub enum Verification {
    /// It is measuring this.
    Measuring(String),
    /// It is done.
    Done(Box<Report>),
}

/// One sample's way through a network.
#[derive(Debug, Serialize, Deserialize)]
pub struct Pathway {
    /// Whether the sample is real.
    pub real: bool,
    /// Its score.
    pub log_odds: f64,
    /// The input and the layers' outputs: each one's whole shape, and as much as can be drawn.
    pub layers: Vec<([usize; 2], FeatureMap)>,
    /// The layers of a very deep network that are left out.
    pub skipped: usize,
    /// The last block's attention.
    pub attended: Option<Attended>,
}

/// A count of bits so far.
#[derive(Debug, Serialize, Deserialize)]
pub struct Biases {
    /// Word after word, from bit 0.
    pub bits: Vec<BitBias>,
    /// The real pairs that were counted.
    pub pairs: u64,
    /// The result in one line.
    pub summary: String,
}

/// Settings that make a run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Prepared {
    /// The command that does the same.
    pub command: String,
    /// The task, the network and the budget, in words.
    pub summary: String,
}

/// A run so far.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Training {
    /// What it is doing.
    pub phase: String,
    /// Its time, without the pauses.
    pub seconds: f64,
    /// Its speed.
    pub samples_per_second: f64,
    /// Its checkpoints.
    pub history: Vec<Checkpoint>,
    /// The last checkpoint's attention on some validation samples.
    pub survey: Survey,
    /// The finished model's card.
    pub card: Option<Card>,
}
