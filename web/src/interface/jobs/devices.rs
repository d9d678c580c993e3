//! Chooses each job's worker as `?device=` says. `auto` takes the CPU, unless WebGPU has agreed with
//! it on the job's network and been faster.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    rc::Rc,
    time::Duration,
};

use futures_channel::oneshot;
use ndlab_core::device::Finding;
use yew::{
    platform::{spawn_local, time::sleep},
    prelude::*,
};

use super::worker::{Listener, Remote, Worker};
use crate::{
    interface::{address::Address, browser},
    protocol::{Flags, Greet, Request, Task, Trial, Update},
};

pub const DEVICES: [&str; 3] = ["auto", "cpu", "webgpu"];
const MAX_CPU_WORKERS: usize = 4;
/// A job that ends sooner is not worth a trial of the GPU.
const BEFORE_TRIAL: Duration = Duration::from_secs(1);
/// The flags that decide how fast a device trains.
const SIZING_FLAGS: [&str; 9] =
    ["target", "pairs", "view", "net", "filters", "kernel", "depth", "attention", "batch"];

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
    /// By the work that they are about: `None` while the trial runs.
    findings: BTreeMap<u64, Option<Finding>>,
    /// The last heavy job's work, and the CPU workers that would share it.
    last_work: Option<(u64, usize)>,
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
    let json = serde_json::to_string(request).expect("a request is plain data");
    let flags = if let Request::Train(train) = request { Some(&train.flags) } else { None };
    let is_running = Rc::new(());
    if is_heavy {
        let sharers = if matches!(request, Request::Score(_)) { cpu_workers() } else { 1 };
        let work = (work(flags, model), sharers);
        change(|pool| pool.last_work = Some(work));
        if let Some(gpu) = gpu_for(work).await {
            match gpu.run(&json, model, remote, hear.clone()).await {
                Err(failure) if failure.of_device => set_gpu(Gpu::Failed(failure.message)),
                outcome => return outcome.map_err(|failure| failure.message),
            }
        } else if choice() == "auto" {
            spawn_local(try_gpu(
                work.0,
                Trial { flags: flags.cloned() },
                model.into(),
                Rc::downgrade(&is_running),
            ));
        }
    }
    cpu()?.run(&json, model, remote, hear).await.map_err(|failure| failure.message)
}

/// Stands for all jobs that train with such `flags`, or that score with this `model`.
fn work(flags: Option<&Flags>, model: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    let sizing = flags.into_iter().flatten().filter(|(name, _)| SIZING_FLAGS.contains(&name.as_str()));
    (sizing.collect::<Vec<_>>(), model).hash(&mut hasher);
    hasher.finish()
}

/// The GPU's worker, if it was asked for or has beaten so many CPU workers at this work.
async fn gpu_for((work, sharers): (u64, usize)) -> Option<Rc<Worker>> {
    let has_won =
        |pool: &Pool| pool.findings.get(&work).into_iter().flatten().any(|found| found.beats(sharers));
    gpu().await.filter(|_| choice() == "webgpu" || POOL.with_borrow(has_won))
}

/// Measures the GPU beside the CPU, for the next job with this `work`, if the `job` that asked lasts.
async fn try_gpu(work: u64, trial: Trial, model: Vec<u8>, job: std::rc::Weak<()>) {
    sleep(BEFORE_TRIAL).await;
    if job.strong_count() == 0 {
        return;
    }
    loaded().await;
    let is_new = |_: &_| POOL.with_borrow(|pool| !pool.findings.contains_key(&work));
    let Some(gpu) = gpu().await.filter(is_new) else { return };
    change(|pool| _ = pool.findings.insert(work, None));
    let (request, found) =
        (serde_json::to_string(&Request::from(trial)).unwrap_or_default(), Rc::new(Cell::new(None)));
    let hear = {
        let found = found.clone();
        move |update: Update| found.set(serde_json::from_str(&update.json).ok())
    };
    let failure = gpu.run(&request, &model, &Remote::default(), Rc::new(hear)).await.err();
    let finding =
        found.take().unwrap_or(Finding::Failed(failure.map(|failure| failure.message).unwrap_or_default()));
    change(|pool| _ = pool.findings.insert(work, Some(finding)));
}

/// How many parts of a job that scores with `model` can run side by side.
pub async fn width(model: &[u8]) -> usize {
    if gpu_for((work(None, model), cpu_workers())).await.is_some() { 1 } else { cpu_workers() }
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

/// Waits while the GPU's worker is loading.
async fn loaded() {
    let (sender, loaded) = oneshot::channel();
    POOL.with_borrow_mut(|pool| match &mut pool.gpu {
        Gpu::Loading(waiting) => waiting.push(sender),
        _ => drop(sender),
    });
    _ = loaded.await;
}

/// The GPU's worker, if there is one to use. Only `device=webgpu` waits for it to load.
async fn gpu() -> Option<Rc<Worker>> {
    let is_asked_for = Some(choice()).filter(|choice| *choice != "cpu")? == "webgpu";
    if POOL.with_borrow(|pool| matches!((&pool.gpu, is_asked_for), (Gpu::Untried, _) | (Gpu::Software, true)))
    {
        set_gpu(Gpu::Loading(Vec::new()));
        spawn_local(async move { set_gpu(load(is_asked_for).await.unwrap_or_else(Gpu::Failed)) });
    }
    if is_asked_for {
        loaded().await;
    }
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
    change(|pool| pool.gpu = gpu);
}

fn change(change: impl FnOnce(&mut Pool)) {
    let on_change = POOL.with_borrow_mut(|pool| {
        change(pool);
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
            ("webgpu", Gpu::Ready(_)) => ("WebGPU", "", None),
            (_, Gpu::Ready(_)) if !pool.gpu_is_software => {
                let (work, sharers) = pool.last_work.unwrap_or_default();
                match pool.findings.get(&work) {
                    None => ("CPU", "", None),
                    Some(None) => ("CPU", "trying WebGPU", None),
                    Some(Some(found)) if found.beats(sharers) => {
                        ("WebGPU", "measured faster, for new work", None)
                    }
                    Some(Some(Finding::Agrees(_))) => ("CPU", "WebGPU is no faster here", None),
                    Some(Some(found)) => ("CPU", "WebGPU failed", Some(format!("WebGPU {found}."))),
                }
            }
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
