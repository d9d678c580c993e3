//! Flags that several commands share.

use anyhow::Result;
use ndlab_core::{
    device::{Device, DeviceChoice, Finding, Precision},
    target::HexOrder,
};

use crate::terminal;

const MAX_THREADS: u16 = 1024;

#[derive(clap::Args)]
#[command(next_help_heading = "Machine")]
pub struct Threads {
    /// CPU threads (all cores unless given)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=i64::from(MAX_THREADS)))]
    threads: Option<u16>,
}

impl Threads {
    /// Starts the thread pool. This thread joins it, which saves a wake-up in every layer.
    pub fn start(&self) -> Result<()> {
        let threads = self.threads.map_or(0, usize::from);
        Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Machine")]
pub struct Machine {
    /// auto (the CPU, until a GPU proves right and faster at the job), cpu, wgpu or cuda
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// full (fp32) or half (bf16 products on the CPU, unless given, where they are faster); scores stay fp32
    #[arg(long)]
    precision: Option<Precision>,
    #[command(flatten)]
    threads: Threads,
}

impl Machine {
    pub fn default_to_threads(&mut self, threads: u16) {
        self.threads.threads.get_or_insert(threads.min(MAX_THREADS));
    }

    pub fn start_threads(&self) -> Result<()> {
        self.threads.start()
    }

    /// Starts the threads, and opens the device.
    pub async fn open(&self) -> Result<Device> {
        self.start_threads()?;
        self.device().await
    }

    pub async fn device(&self) -> Result<Device> {
        if self.device == DeviceChoice::Auto {
            return Ok(Device::auto(self.precision, report_trial));
        }
        let device = Device::open(self.device).await?;
        let precision = self.precision.unwrap_or(device.precision());
        Ok(device.with_precision(precision)?)
    }
}

fn report_trial(gpu: &str, finding: &Finding, is_taken: bool) {
    terminal::note(format!(
        "{gpu} {finding}, so {}.",
        if is_taken { "it takes over" } else { "the CPU does the work" }
    ));
}

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Hex {
    /// How a CSV file spells a sponge's outputs: words (highest digit first) or bytes (each word's lowest first)
    #[arg(long, value_name = "ORDER")]
    pub hex: Option<HexOrder>,
}

#[derive(clap::Args, Clone, Copy)]
#[command(next_help_heading = "Output")]
pub struct Json {
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args, Clone, Copy)]
#[command(next_help_heading = "Output")]
pub struct Force {
    /// Replace files that exist
    #[arg(long)]
    pub force: bool,
}
