//! An open device, and the choice of one.

use std::sync::Arc;

use super::Measurement;
#[cfg(feature = "wgpu")]
pub(crate) use super::gpu::Gpu;
#[cfg(feature = "threads")]
use super::standby::{self, Listener};
use crate::{
    Error, Result,
    distinguisher::cpu,
    error::require,
    notation::{counted, named_choices},
    parallel,
};

named_choices! {
    /// The device that a user asks for.
    DeviceChoice, "device" {
        /// The CPU, until a GPU has agreed with it and been faster at the job.
        Auto = "auto",
        /// The fused CPU kernels.
        Cpu = "cpu",
        /// The best wgpu adapter, even a software one.
        Wgpu = "wgpu",
        /// An NVIDIA card through CUDA.
        Cuda = "cuda",
    }
}

named_choices! {
    /// The factors of the products in training and in counting an accuracy. Weights, sums and any
    /// score that is shown are fp32 either way.
    Precision, "precision" {
        /// fp32.
        Full = "full",
        /// bf16, on a CPU that has it.
        Half = "half",
    }
}

impl Precision {
    /// Values in 32 bits.
    #[inline(always)]
    pub(crate) fn per_lane(self) -> usize {
        if self == Self::Half { 2 } else { 1 }
    }
}

/// An open device.
#[derive(Debug, Clone)]
pub struct Device {
    pub(super) gpu: Option<Gpu>,
    pub(super) precision: Precision,
    #[cfg(feature = "threads")]
    pub(super) standby: Option<Arc<standby::Standby>>,
}

/// Runs a small piece of a job on any device.
pub(crate) type Probe = Arc<dyn Fn(&Device) -> Result<Measurement> + Send + Sync>;

/// The probe that runs `measure`, which is given a clock.
pub(crate) fn probe(
    measure: impl AsyncFn(&Device, &dyn Fn() -> f64) -> Result<Measurement> + Send + Sync + 'static,
) -> Probe {
    Arc::new(move |device| {
        let began = std::time::Instant::now();
        pollster::block_on(measure(device, &|| began.elapsed().as_secs_f64()))
    })
}

/// A GPU that could be opened.
#[derive(Debug, Clone)]
pub struct Adapter {
    /// `Wgpu` or `Cuda`.
    pub api: DeviceChoice,
    /// What its driver calls it.
    pub name: String,
    /// Whether it only emulates a GPU, which is far slower than the CPU path.
    pub is_software: bool,
}

impl Device {
    /// The CPU, on all of the thread pool.
    pub fn cpu() -> Self {
        Self::with_gpu(None, cpu::half_products_are_faster())
    }

    /// The CPU in half precision, which one without bf16 works out slowly.
    #[cfg(test)]
    pub(crate) fn half_cpu() -> Self {
        Self::with_gpu(None, true)
    }

    /// The wgpu adapter, which a process can open only once.
    #[cfg(all(test, feature = "native-gpu"))]
    pub(crate) fn for_tests() -> &'static Self {
        static DEVICE: std::sync::OnceLock<Device> = std::sync::OnceLock::new();
        DEVICE.get_or_init(|| pollster::block_on(Self::open(DeviceChoice::Wgpu)).unwrap())
    }

    pub(super) fn of_gpu(gpu: Gpu) -> Self {
        Self::with_gpu(Some(gpu), false)
    }

    fn with_gpu(gpu: Option<Gpu>, prefers_half: bool) -> Self {
        Self {
            gpu,
            precision: if prefers_half { Precision::Half } else { Precision::Full },
            #[cfg(feature = "threads")]
            standby: None,
        }
    }

    /// The CPU, from which a long job moves to a GPU that has agreed with it and been faster. Each
    /// takes the `precision` if it has it, and the `listener` hears what is found.
    #[cfg(feature = "threads")]
    pub fn auto(precision: Option<Precision>, listener: Listener) -> Self {
        standby::Standby::new(precision, listener).cpu()
    }

    /// Opens the chosen device. One that is named and absent is an error, never a fallback.
    pub async fn open(choice: DeviceChoice) -> Result<Self> {
        #[cfg(feature = "threads")]
        if choice == DeviceChoice::Auto {
            return Ok(Self::auto(None, |_, _, _| ()));
        }
        let reason = match (Gpu::find(choice).await, choice) {
            (Some(adapter), _) => return Ok(Self::of_gpu(Gpu::open(adapter).await?)),
            (None, DeviceChoice::Auto | DeviceChoice::Cpu) => return Ok(Self::cpu()),
            (None, DeviceChoice::Wgpu) => "no Vulkan, Metal, DirectX 12 or WebGPU adapter was found",
            (None, DeviceChoice::Cuda) if cfg!(feature = "cuda") => "no NVIDIA card with a driver was found",
            (None, DeviceChoice::Cuda) => {
                "this build lacks the `cuda` feature; wgpu also drives NVIDIA cards"
            }
        };
        Err(Error::Device(format!("the device {choice} is not available: {reason}")))
    }

    /// This device at another precision than its fastest.
    pub fn with_precision(self, precision: Precision) -> Result<Self> {
        let has_half = self.is_cpu() && cpu::has_half_products();
        require!(precision == Precision::Full || has_half, "{self} has no half-precision products");
        Ok(Self { precision, ..self })
    }

    /// How it multiplies.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// `cpu`, `wgpu` or `cuda`.
    pub fn api(&self) -> DeviceChoice {
        self.gpu.as_ref().map_or(DeviceChoice::Cpu, |gpu| gpu.adapter().api)
    }

    /// Whether this is the CPU.
    pub fn is_cpu(&self) -> bool {
        self.gpu.is_none()
    }

    /// Returns the memory that a GPU's allocator holds for later.
    pub(crate) fn free_memory(&self) {
        #[cfg(feature = "wgpu")]
        self.gpu.iter().for_each(|gpu| gpu.burn.memory_cleanup());
    }

    pub(crate) fn gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref()
    }
}

/// How `auto` moves a job. Any other device stays as it is.
#[cfg_attr(not(feature = "threads"), expect(unused_variables))]
impl Device {
    /// Whether a job may yet leave this device.
    pub(crate) fn is_auto(&self) -> bool {
        cfg_select! {
            feature = "threads" => self.standby.is_some(),
            _ => false,
        }
    }

    /// This device, for work that is to stay on it.
    pub(crate) fn settled(&self) -> Self {
        Self { precision: self.precision, ..Self::with_gpu(self.gpu.clone(), false) }
    }

    /// The GPU that has won its trial on the `work` of this name. If there has been none, `begin` is
    /// told how long the device has been open, and starts one by giving a probe. It never waits.
    pub(crate) fn faster(&self, work: &str, begin: impl FnOnce(f64) -> Option<Probe>) -> Option<Self> {
        cfg_select! {
            feature = "threads" => self.standby.as_ref().filter(|_| self.is_cpu())?.faster(self, work, begin),
            _ => None,
        }
    }

    /// The CPU, if this is a GPU that `auto` chose and the `error` may be its fault.
    pub(crate) fn fallback(&self, error: &Error) -> Option<Self> {
        #[cfg(feature = "threads")]
        if let Some(standby) = &self.standby
            && !self.is_cpu()
            && matches!(error, Error::Device(_) | Error::OutOfMemory | Error::Overflow)
        {
            standby.give_up(error);
            return Some(standby.cpu());
        }
        None
    }

    /// The device to name as the one that did the work.
    pub fn in_use(&self) -> Self {
        #[cfg(feature = "threads")]
        if let Some(gpu) = self.standby.as_ref().and_then(|standby| standby.taken()) {
            return gpu;
        }
        self.clone()
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let threads = || counted(parallel::threads() as u64, "thread");
        let about = self.gpu.as_ref().map_or_else(threads, |gpu| gpu.adapter().name.clone());
        write!(f, "{} ({about}, {} precision)", self.api(), self.precision)
    }
}

impl Adapter {
    /// The adapter that `choice` stands for or would try, or `None` for the CPU and for one that is absent.
    pub async fn chosen(choice: DeviceChoice) -> Option<Self> {
        if choice != DeviceChoice::Auto {
            return Gpu::find(choice).await;
        }
        // Whoever builds with CUDA wants it.
        match Gpu::find(DeviceChoice::Cuda).await {
            None => Gpu::find(DeviceChoice::Wgpu).await.filter(|adapter| !adapter.is_software),
            card => card,
        }
    }
}

/// Without the `wgpu` feature there is none.
#[cfg(not(feature = "wgpu"))]
#[derive(Debug, Clone)]
pub(crate) enum Gpu {}

#[cfg(not(feature = "wgpu"))]
impl Gpu {
    async fn find(_: DeviceChoice) -> Option<Adapter> {
        None
    }

    pub(super) async fn open(_: Adapter) -> Result<Self> {
        Err(Error::Device("this build has no GPU support".into()))
    }

    pub(super) fn adapter(&self) -> &Adapter {
        match *self {}
    }
}
