//! The GPU that `auto` may move a job to.
//!
//! The job goes on on the CPU while another thread opens the GPU, compiles its kernels and measures
//! it. The CPU is measured last, so a machine without a GPU spends nothing on this.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::Instant,
};

use super::{Adapter, Device, DeviceChoice, Finding, Gpu, Measurement, Precision, Probe};
use crate::{Error, Result, parallel};

/// Hears of a GPU by its name, what was found of it, and whether it takes the job.
pub type Listener = fn(&str, &Finding, bool);

/// Trials whose threads are at work.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Whether a thread is inside a GPU's driver, whose exit handlers must then not be run.
pub fn is_trial_running() -> bool {
    RUNNING.load(Relaxed) > 0
}

#[derive(Debug)]
pub(super) struct Standby {
    /// What the user asked for, which holds where the GPU has it.
    precision: Option<Precision>,
    listener: Listener,
    gpu: OnceLock<Option<Gpu>>,
    state: Mutex<State>,
    began: Instant,
}

#[derive(Debug, Default)]
struct State {
    /// By the work that they are about.
    trials: HashMap<String, Trial>,
    is_taken: bool,
    has_failed: bool,
}

enum Trial {
    Running(JoinHandle<Option<Result<Measurement>>>, Probe),
    Ended { is_won: bool },
}

impl std::fmt::Debug for Trial {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if let Self::Running(..) = self { "running" } else { "ended" })
    }
}

impl Standby {
    pub fn new(precision: Option<Precision>, listener: Listener) -> Arc<Self> {
        let (gpu, state) = Default::default();
        Arc::new(Self { precision, listener, gpu, state, began: Instant::now() })
    }

    /// As [`Device::faster`].
    pub fn faster(
        self: &Arc<Self>,
        cpu: &Device,
        work: &str,
        begin: impl FnOnce(f64) -> Option<Probe>,
    ) -> Option<Device> {
        let mut state = self.state();
        if state.has_failed || matches!(self.gpu.get(), Some(None)) {
            return None;
        }
        let trial = match state.trials.remove(work) {
            None => self.start(begin(self.began.elapsed().as_secs_f64())?),
            Some(Trial::Running(thread, probe)) if thread.is_finished() => {
                let measured = thread.join().unwrap_or_else(|_| Some(Err(Error::Device("a panic".into()))));
                Trial::Ended { is_won: measured.is_some_and(|measured| self.judge(measured, &probe, cpu)) }
            }
            Some(other) => other,
        };
        let is_won = matches!(trial, Trial::Ended { is_won: true });
        state.trials.insert(work.into(), trial);
        state.is_taken |= is_won;
        self.device().filter(|_| is_won)
    }

    fn start(self: &Arc<Self>, probe: Probe) -> Trial {
        struct Running;
        impl Drop for Running {
            fn drop(&mut self) {
                RUNNING.fetch_sub(1, Relaxed);
            }
        }

        RUNNING.fetch_add(1, Relaxed);
        let (standby, measure, threads) = (self.clone(), probe.clone(), parallel::threads());
        let trial = move || {
            let _running = Running;
            standby.gpu.get_or_init(|| {
                pollster::block_on(async { Gpu::open(Adapter::chosen(DeviceChoice::Auto).await?).await.ok() })
            });
            let device = standby.device()?.settled();
            // The job keeps the shared pool busy.
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok()?;
            Some(pool.install(|| measure(&device)))
        };
        Trial::Running(thread::spawn(trial), probe)
    }

    fn judge(&self, gpu: Result<Measurement>, probe: &Probe, cpu: &Device) -> bool {
        let compared = gpu.and_then(|gpu| Ok(gpu.against(&probe(&cpu.settled())?)));
        self.announce(&compared.unwrap_or_else(|error| Finding::Failed(error.to_string())))
    }

    fn announce(&self, finding: &Finding) -> bool {
        let name = self.gpu.get().and_then(Option::as_ref).map_or("The GPU", |gpu| &gpu.adapter().name);
        (self.listener)(name, finding, finding.beats(1));
        finding.beats(1)
    }

    /// Takes the GPU for no more work.
    pub fn give_up(&self, error: &Error) {
        *self.state() = State { has_failed: true, ..State::default() };
        self.announce(&Finding::Failed(error.to_string()));
    }

    /// The GPU, if it has taken any work and has not failed.
    pub fn taken(self: &Arc<Self>) -> Option<Device> {
        self.device().filter(|_| self.state().is_taken)
    }

    pub fn cpu(self: &Arc<Self>) -> Device {
        self.attached(Device::cpu())
    }

    fn device(self: &Arc<Self>) -> Option<Device> {
        Some(self.attached(Device::of_gpu(self.gpu.get()?.clone()?)))
    }

    fn attached(self: &Arc<Self>, device: Device) -> Device {
        let asked = self.precision.and_then(|precision| device.clone().with_precision(precision).ok());
        Device { standby: Some(self.clone()), ..asked.unwrap_or(device) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(all(test, feature = "native-gpu"))]
impl Device {
    /// `auto` on any wgpu adapter, even a software one, with a trial of this `work` behind it.
    /// `distort` makes that GPU slow, fast or wrong.
    pub(crate) fn after_trial(work: &str, probe: Probe, distort: fn(&mut Measurement)) -> Self {
        let standby = Standby::new(Some(Precision::Full), |_, _, _| ());
        standby.gpu.get_or_init(|| Self::for_tests().gpu.clone());
        let distorted: Probe = Arc::new(move |device| {
            let mut measurement = Measurement { seconds: 1.0, ..probe(device)? };
            if !device.is_cpu() {
                distort(&mut measurement);
            }
            Ok(measurement)
        });
        let cpu = standby.cpu();
        assert!(cpu.faster(work, |_| Some(distorted)).is_none(), "a job never waits for its trial");
        while matches!(&standby.state().trials[work], Trial::Running(thread, _) if !thread.is_finished()) {
            thread::sleep(std::time::Duration::from_millis(1));
        }
        cpu
    }
}
