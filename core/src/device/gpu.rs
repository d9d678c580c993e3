//! Finding and opening a GPU through burn.

use std::sync::{Arc, Mutex};

use burn::tensor::{Device, Tensor, wgpu::wgpu};

use super::{Adapter, DeviceChoice};
use crate::{Error, Result};

#[derive(Debug, Clone)]
pub struct Gpu {
    pub burn: Device,
    adapter: Adapter,
    /// The first error that wgpu has raised since the last read.
    failure: Arc<Mutex<Option<Error>>>,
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
                configure_once();
                let card = Device::enumerate(burn::tensor::DeviceType::Cuda).into_vec().into_iter().next()?;
                Some(Adapter { api, name: card.identity()?.name, is_software: false })
            }
            _ => None,
        }
    }

    pub(super) async fn open(adapter: Adapter) -> Result<Self> {
        #[cfg(feature = "native-gpu")]
        configure_once();
        #[cfg(feature = "cuda")]
        if adapter.api == DeviceChoice::Cuda {
            return Ok(Self { burn: Device::cuda(0), adapter, failure: Arc::default() });
        }
        let (burn, setup) = Device::wgpu_options().init_with_setup_async().await.map_err(|error| {
            Error::Device(format!("cannot open {}: {error}; try --device cpu", adapter.name))
        })?;
        let failure = Arc::<Mutex<Option<Error>>>::default();
        let first = failure.clone();
        // CubeCL's own handler panics on its thread, where the cause is lost among the errors that follow.
        setup.device.on_uncaptured_error(Arc::new(move |error| {
            first.lock().expect("no holder panics").get_or_insert_with(|| match error {
                wgpu::Error::OutOfMemory { .. } => Error::OutOfMemory,
                other => Error::of_device(&other.to_string()),
            });
        }));
        Ok(Self { burn, adapter, failure })
    }

    pub(super) fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// Waits for a tensor's values. It is async because a blocking read panics in a page.
    pub async fn download(&self, tensor: Tensor<1>) -> Result<Vec<f32>> {
        let data = tensor.into_data_async().await;
        if let Some(error) = self.failure.lock().expect("no holder panics").take() {
            return Err(error);
        }
        let data = data.map_err(|error| Error::of_device(&error.to_string()))?;
        data.try_into_vec_as().map_err(|error| Error::of_device(&error.to_string()))
    }
}

/// Keeps CUDA's compiled kernels in the user's cache folder. Left alone, CubeCL would put them in any
/// Rust project that the command happens to run in.
#[cfg(feature = "native-gpu")]
fn configure_once() {
    use burn::cubecl::config::{CubeClRuntimeConfig, RuntimeConfig, cache::CacheConfig};

    let mut config = CubeClRuntimeConfig::default();
    (config.environment.name, config.environment.path) = ("ndlab".into(), CacheConfig::Global);
    config.compilation.cache = true;
    CubeClRuntimeConfig::try_set(config.override_from_env());
}
