//! Where a network runs.

use crate::{
    Error, Result,
    distinguisher::pass::Body,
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

/// An open device.
#[derive(Debug, Clone)]
pub struct Device {
    burn: burn::tensor::Device,
    /// `None` on the CPU.
    adapter: Option<Adapter>,
}

/// The adapter that wgpu would use.
#[derive(Debug, Clone)]
pub struct Adapter {
    /// What its driver calls it.
    pub name: String,
    /// Whether it only emulates a GPU, which is far slower than the CPU path.
    pub is_software: bool,
}

impl Device {
    /// The CPU, on all of the thread pool.
    pub fn cpu() -> Self {
        Self { burn: burn::tensor::Device::flex(), adapter: None }
    }

    /// Opens the chosen device. One that is named and absent is an error, never a fallback.
    pub async fn open(choice: DeviceChoice) -> Result<Self> {
        let absent =
            |reason: &str| Err(Error::Device(format!("the device {choice} is not available: {reason}")));
        match choice {
            DeviceChoice::Cpu => Ok(Self::cpu()),
            DeviceChoice::Cuda => absent("this build has no CUDA support; wgpu also drives NVIDIA cards"),
            DeviceChoice::Auto | DeviceChoice::Wgpu => match Adapter::find().await {
                Some(adapter) if choice == DeviceChoice::Wgpu || !adapter.is_software => adapter.open().await,
                None if choice == DeviceChoice::Wgpu => {
                    absent("no Vulkan, Metal, DirectX 12 or WebGPU adapter was found")
                }
                _ => Ok(Self::cpu()),
            },
        }
    }

    /// `cpu` or `wgpu`.
    pub fn name(&self) -> &'static str {
        if self.is_cpu() { "cpu" } else { "wgpu" }
    }

    /// Whether this is the CPU.
    pub fn is_cpu(&self) -> bool {
        self.adapter.is_none()
    }

    pub(crate) fn burn(&self) -> &burn::tensor::Device {
        &self.burn
    }

    pub(crate) fn body(&self) -> Body {
        if self.is_cpu() { Body::Fused { jobs: parallel::threads() } } else { Body::Default }
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.adapter {
            Some(adapter) => write!(f, "wgpu ({})", adapter.name),
            None => write!(f, "cpu ({})", counted(parallel::threads() as u64, "thread")),
        }
    }
}

#[cfg(feature = "wgpu")]
impl Adapter {
    /// The most capable adapter, if there is any.
    pub async fn find() -> Option<Self> {
        use burn::tensor::wgpu::wgpu;

        // OpenGL lacks the compute features that burn needs.
        let backends = wgpu::Backends::PRIMARY;
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let info = instance.request_adapter(&options).await.ok()?.get_info();
        Some(Self { name: info.name, is_software: info.device_type == wgpu::DeviceType::Cpu })
    }

    async fn open(self) -> Result<Device> {
        let opened = burn::tensor::Device::wgpu_options().init_async().await;
        let burn = opened.map_err(|error| {
            Error::Device(format!("cannot open {}: {error}; try --device cpu", self.name))
        })?;
        Ok(Device { burn, adapter: Some(self) })
    }
}

#[cfg(not(feature = "wgpu"))]
impl Adapter {
    /// The most capable adapter: none, without the `wgpu` feature.
    pub async fn find() -> Option<Self> {
        None
    }

    async fn open(self) -> Result<Device> {
        Err(Error::Device("this build has no wgpu support".into()))
    }
}
