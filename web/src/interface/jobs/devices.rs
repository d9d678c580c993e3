//! Chooses each job's worker as `?device=` says: the CPU at once, and WebGPU when it has loaded.

use std::{cell::RefCell, rc::Rc};

use futures_channel::oneshot;
use yew::{platform::spawn_local, prelude::*};

use super::worker::{Listener, Remote, Worker};
use crate::{
    interface::{address::Address, browser},
    protocol::{Greet, Request, Task},
};

pub const DEVICES: [&str; 3] = ["auto", "cpu", "webgpu"];
const MAX_CPU_WORKERS: usize = 4;

#[derive(Default)]
enum Gpu {
    #[default]
    Untried,
    /// With the jobs that wait for it.
    Loading(Vec<oneshot::Sender<()>>),
    Ready(Rc<Worker>),
    /// Far slower than the CPU, and so passed over unless it is asked for.
    Software,
    Absent,
    Failed(String),
}

#[derive(Default)]
struct Pool {
    cpus: Vec<Rc<Worker>>,
    gpu: Gpu,
    gpu_is_software: bool,
    on_change: Callback<()>,
}

thread_local!(static POOL: RefCell<Pool> = RefCell::default());

fn choice() -> &'static str {
    Address::current().choice("device", &DEVICES).unwrap_or(DEVICES[0])
}

/// Runs `task` on the `model` file, if it needs one. If the GPU fails, it begins again on the CPU.
pub async fn run<T: Task>(task: T, model: &[u8], remote: &Remote, hear: Listener) -> Result<(), String> {
    run_request(&task.into(), T::IS_HEAVY, model, remote, hear).await
}

async fn run_request(
    request: &Request,
    is_heavy: bool,
    model: &[u8],
    remote: &Remote,
    hear: Listener,
) -> Result<(), String> {
    let request = serde_json::to_string(request).expect("a request is plain data");
    if is_heavy && let Some(gpu) = gpu().await {
        match gpu.run(&request, model, remote, hear.clone()).await {
            Err(failure) if failure.of_device => set_gpu(Gpu::Failed(failure.message)),
            outcome => return outcome.map_err(|failure| failure.message),
        }
    }
    cpu()?.run(&request, model, remote, hear).await.map_err(|failure| failure.message)
}

/// How many heavy jobs can run side by side.
pub async fn width() -> usize {
    if gpu().await.is_some() { 1 } else { cpu_workers() }
}

fn cpu_workers() -> usize {
    (gloo::utils::window().navigator().hardware_concurrency() as usize).clamp(2, MAX_CPU_WORKERS)
}

/// An idle worker, or a new one while there are cores for it, or else the least busy.
fn cpu() -> Result<Rc<Worker>, String> {
    POOL.with_borrow_mut(|Pool { cpus, .. }| {
        cpus.retain(|worker| worker.breakdown().is_none());
        if cpus.len() < cpu_workers() && cpus.iter().all(|worker| worker.jobs() > 0) {
            cpus.push(Worker::start("CPU")?);
        }
        Ok(cpus.iter().min_by_key(|worker| worker.jobs()).expect("one was just started").clone())
    })
}

/// The GPU's worker, if it is to be used now. Only `device=webgpu` waits for it to load.
async fn gpu() -> Option<Rc<Worker>> {
    let (is_asked_for, (sender, loaded)) =
        (Some(choice()).filter(|choice| *choice != "cpu")? == "webgpu", oneshot::channel());
    if POOL.with_borrow(|pool| matches!((&pool.gpu, is_asked_for), (Gpu::Untried, _) | (Gpu::Software, true)))
    {
        set_gpu(Gpu::Loading(Vec::new()));
        spawn_local(async move { set_gpu(load(is_asked_for).await.unwrap_or_else(Gpu::Failed)) });
    }
    POOL.with_borrow_mut(|pool| match &mut pool.gpu {
        Gpu::Loading(waiting) if is_asked_for => waiting.push(sender),
        _ => drop(sender),
    });
    _ = loaded.await;
    POOL.with_borrow(|pool| match &pool.gpu {
        Gpu::Ready(worker) if is_asked_for || !pool.gpu_is_software => Some(worker.clone()),
        _ => None,
    })
}

async fn load(takes_software: bool) -> Result<Gpu, String> {
    let Some(is_hardware) = browser::adapter_is_hardware().await else { return Ok(Gpu::Absent) };
    POOL.with_borrow_mut(|pool| pool.gpu_is_software = !is_hardware);
    if !is_hardware && !takes_software {
        return Ok(Gpu::Software);
    }
    let (worker, greeting) =
        (Worker::start("WebGPU")?, serde_json::to_string(&Request::from(Greet {})).unwrap_or_default());
    worker
        .clone()
        .run(&greeting, &[], &Remote::default(), Rc::new(drop))
        .await
        .map_err(|failure| failure.message)?;
    Ok(Gpu::Ready(worker))
}

fn set_gpu(gpu: Gpu) {
    let on_change = POOL.with_borrow_mut(|pool| {
        pool.gpu = gpu;
        pool.on_change.clone()
    });
    on_change.emit(());
}

/// Where heavy work runs now, and why.
#[derive(Clone, PartialEq)]
pub struct DeviceStatus {
    pub device: &'static str,
    pub reason: &'static str,
    /// What the user must be told, having been given less than was there or was asked for.
    pub notice: Option<String>,
}

#[hook]
pub fn use_device_status() -> DeviceStatus {
    let redraw = use_force_update();
    use_effect_with((), |()| {
        POOL.with_borrow_mut(|pool| pool.on_change = Callback::from(move |()| redraw.force_update()))
    });
    use_effect_with(choice(), |choice| {
        if *choice == "webgpu" {
            spawn_local(async { drop(gpu().await) });
        }
    });
    POOL.with_borrow(|pool| {
        let (device, reason, notice) = match (choice(), &pool.gpu) {
            ("cpu", _) | (_, Gpu::Untried) => ("CPU", "", None),
            (_, Gpu::Loading(_)) => ("CPU", "WebGPU is loading", None),
            ("webgpu", Gpu::Ready(_)) if pool.gpu_is_software => ("WebGPU", "emulated", None),
            (_, Gpu::Ready(_)) if !pool.gpu_is_software => ("WebGPU", "", None),
            (_, Gpu::Ready(_) | Gpu::Software) => ("CPU", "WebGPU is only emulated here", None),
            ("webgpu", Gpu::Absent) => {
                ("CPU", "no WebGPU here", Some("This browser offers no WebGPU here.".into()))
            }
            (_, Gpu::Absent) => ("CPU", "no WebGPU here", None),
            (_, Gpu::Failed(cause)) => ("CPU", "WebGPU failed", Some(format!("WebGPU failed: {cause}."))),
        };
        DeviceStatus { device, reason, notice }
    })
}
