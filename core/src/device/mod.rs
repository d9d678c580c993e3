//! Where a network runs, and how precisely it multiplies.

#[cfg(feature = "wgpu")]
mod gpu;

#[cfg(feature = "wgpu")]
pub(crate) use gpu::Gpu;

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
        /// A real GPU where there is one, else the CPU.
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
        /// bf16, or f16 on a GPU that has only that.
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
    gpu: Option<Gpu>,
    precision: Precision,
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
        Self {
            gpu: None,
            precision: if cpu::half_products_are_faster() { Precision::Half } else { Precision::Full },
        }
    }

    /// Opens the chosen device. One that is named and absent is an error, never a fallback.
    pub async fn open(choice: DeviceChoice) -> Result<Self> {
        let reason = match (Adapter::chosen(choice).await, choice) {
            (Some(adapter), _) => {
                let gpu = Gpu::open(adapter).await?;
                let is_faster = gpu.has_half_products() && !gpu.adapter().is_software;
                return Ok(Self {
                    gpu: Some(gpu),
                    precision: if is_faster { Precision::Half } else { Precision::Full },
                });
            }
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
        let has_half = self.gpu.as_ref().map_or_else(cpu::has_half_products, Gpu::has_half_products);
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

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let threads = || counted(parallel::threads() as u64, "thread");
        let about = self.gpu.as_ref().map_or_else(threads, |gpu| gpu.adapter().name.clone());
        write!(f, "{} ({about}, {} precision)", self.api(), self.precision)
    }
}

impl Adapter {
    /// The adapter that `choice` stands for, or `None` for the CPU and for one that is absent.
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

    async fn open(_: Adapter) -> Result<Self> {
        Err(Error::Device("this build has no GPU support".into()))
    }

    fn adapter(&self) -> &Adapter {
        match *self {}
    }

    fn has_half_products(&self) -> bool {
        match *self {}
    }
}
