//! Finding and opening a GPU through burn.

use burn::tensor::{Device, FloatDType, wgpu::wgpu};

use super::{Adapter, DeviceChoice, Precision};
use crate::{Error, Result};

#[derive(Debug, Clone)]
pub struct Gpu {
    pub burn: Device,
    adapter: Adapter,
    /// The better of the 16-bit types that it computes in.
    half: Option<FloatDType>,
}

impl Gpu {
    /// The most capable adapter of this `api`, if there is any.
    pub(super) async fn find(api: DeviceChoice) -> Option<Adapter> {
        match api {
            DeviceChoice::Wgpu => {
                // OpenGL lacks the compute features that burn needs.
                let backends = wgpu::Backends::PRIMARY;
                let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
                    backends,
                    ..wgpu::InstanceDescriptor::new_without_display_handle()
                });
                let power_preference = wgpu::PowerPreference::HighPerformance;
                let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
                let info = instance.request_adapter(&options).await.ok()?.get_info();
                Some(Adapter { api, name: info.name, is_software: info.device_type == wgpu::DeviceType::Cpu })
            }
            #[cfg(feature = "cuda")]
            DeviceChoice::Cuda => {
                configure_once(false);
                let card = Device::enumerate(burn::tensor::DeviceType::Cuda).into_vec().into_iter().next()?;
                Some(Adapter { api, name: card.identity()?.name, is_software: false })
            }
            _ => None,
        }
    }

    pub(super) async fn open(adapter: Adapter) -> Result<Self> {
        #[cfg(feature = "native-gpu")]
        configure_once(adapter.is_software);
        let burn = match adapter.api {
            #[cfg(feature = "cuda")]
            DeviceChoice::Cuda => Device::cuda(0),
            _ => Device::wgpu_options().init_async().await.map_err(|error| {
                Error::Device(format!("cannot open {}: {error}; try --device cpu", adapter.name))
            })?,
        };
        let half = [FloatDType::BF16, FloatDType::F16].into_iter().find(|half| burn.supports_dtype(*half));
        Ok(Self { burn, adapter, half })
    }

    /// burn's own CPU backend, for the tests of our kernels.
    #[cfg(all(test, feature = "native-gpu"))]
    pub fn reference() -> Self {
        let adapter = Adapter { api: DeviceChoice::Wgpu, name: "flex".into(), is_software: true };
        Self { burn: Device::flex(), adapter, half: None }
    }

    pub(super) fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    pub(super) fn has_half_products(&self) -> bool {
        self.half.is_some()
    }

    /// The type that a product's factors are rounded to.
    pub fn products(&self, precision: Precision) -> FloatDType {
        self.half.filter(|_| precision == Precision::Half).unwrap_or(FloatDType::F32)
    }
}

/// Keeps tuning results and compiled kernels in the user's cache folder. Left alone, CubeCL would
/// put them in any Rust project that the command happens to run in.
#[cfg(feature = "native-gpu")]
fn configure_once(is_software: bool) {
    use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig, autotune::AutotuneLevel, cache::CacheConfig};

    let mut config = CubeClRuntimeConfig::default();
    (config.environment.name, config.environment.path) = ("ndlab".into(), CacheConfig::Global);
    config.compilation.cache = true;
    if is_software {
        // Its speed does not matter, so this spares it the repeats, and the probe of its peak that the other levels need.
        (config.autotune.bench.min_samples, config.autotune.bench.max_samples) = (1, 1);
        config.autotune.level = AutotuneLevel::Full;
    }
    CubeClRuntimeConfig::try_set(config.override_from_env());
}
