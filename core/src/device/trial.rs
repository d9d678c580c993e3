//! Whether a GPU is to take over a job: it must agree with the CPU, and be faster.

use serde::{Deserialize, Serialize};

use crate::Result;

/// Log-odds may differ by this share of their size, or of 1.
const SCORE_TOLERANCE: f64 = 1e-3;
/// Gradients may differ by this share of their length, since the CPU's half precision moves some ReLUs' corners.
const GRADIENT_TOLERANCE: f64 = 0.4;
/// A smaller gain may be the noise of so short a measurement.
const LEAST_GAIN: f64 = 1.25;
/// Work is repeated until it takes so long, but at most so often.
const TIMED_SECONDS: f64 = 0.1;
const MAX_REPEATS: u32 = 4096;

/// What a device made of a small piece of a job.
#[derive(Debug, Clone, Default)]
pub struct Measurement {
    /// Some samples' log-odds.
    pub scores: Vec<f64>,
    /// One batch's gradient, if the job trains.
    pub gradient: Vec<f32>,
    /// The time for each sample, once the kernels are compiled.
    pub seconds: f64,
}

/// How a GPU did beside the CPU.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Finding {
    /// It agrees with the CPU, and runs at this multiple of its speed.
    Agrees(f64),
    /// It computes something else.
    Disagrees,
    /// It stopped with this error.
    Failed(String),
}

impl Measurement {
    /// Compares this GPU's measurement with the `cpu`'s.
    pub fn against(&self, cpu: &Self) -> Finding {
        let is_close = |(own, due): (&f64, &f64)| (own - due).abs() <= SCORE_TOLERANCE * due.abs().max(1.0);
        let length =
            |values: &mut dyn Iterator<Item = f32>| values.map(|x| f64::from(x).powi(2)).sum::<f64>().sqrt();
        let error = length(&mut self.gradient.iter().zip(&cpu.gradient).map(|(own, due)| own - due));
        let agrees = self.scores.iter().zip(&cpu.scores).all(is_close)
            && error <= GRADIENT_TOLERANCE * length(&mut cpu.gradient.iter().copied());
        if agrees { Finding::Agrees(cpu.seconds / self.seconds.max(1e-12)) } else { Finding::Disagrees }
    }
}

impl Finding {
    /// Whether the GPU is to be taken over so many `copies` of the CPU that was measured.
    pub fn beats(&self, copies: usize) -> bool {
        matches!(self, Self::Agrees(speed) if *speed >= LEAST_GAIN * copies as f64)
    }
}

/// What the GPU did, as the rest of a sentence about it.
impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Agrees(speed) => write!(f, "runs this network at {speed:.1} times the CPU's speed"),
            Self::Disagrees => f.write_str("does not give the CPU's results for this network"),
            Self::Failed(cause) => write!(f, "failed ({cause})"),
        }
    }
}

/// The seconds that `work` takes for each of the repeats that it is asked for. Its first run is not timed.
pub async fn time(clock: &dyn Fn() -> f64, mut work: impl AsyncFnMut(u32) -> Result<()>) -> Result<f64> {
    work(1).await?;
    let mut repeats = 1;
    loop {
        let began = clock();
        work(repeats).await?;
        let seconds = clock() - began;
        if seconds >= TIMED_SECONDS || repeats >= MAX_REPEATS {
            return Ok(seconds / f64::from(repeats));
        }
        repeats *= 2;
    }
}
