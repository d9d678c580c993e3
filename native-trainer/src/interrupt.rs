//! Ctrl-C and SIGTERM. They end the process without leaving a half-written file, except that a
//! training run is first given time to save itself.

use std::{
    path::PathBuf,
    sync::{
        Arc, LazyLock, Mutex, MutexGuard, Once, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use signal_hook::{consts::signal, flag, low_level};

use crate::terminal;

/// `timeout` and some terminals send one signal twice, so a second counts only after this.
const GRACE: Duration = Duration::from_millis(400);
const POLL: Duration = Duration::from_millis(20);

/// The number of the last signal, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static IS_TRAINING: AtomicBool = AtomicBool::new(false);
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The files that a signal removes. None ends the process while they are held.
pub fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    static LISTENING: Once = Once::new();
    LISTENING.call_once(listen);
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn listen() {
    let is_new = Arc::new(AtomicBool::new(false));
    for signal in [signal::SIGINT, signal::SIGTERM] {
        flag::register_usize(signal, SIGNAL.clone(), signal as usize)
            .and_then(|_| flag::register(signal, is_new.clone()))
            .expect("these two signals can be caught");
    }
    thread::spawn(move || {
        let wait = || {
            while !is_new.load(Relaxed) {
                thread::sleep(POLL);
            }
        };
        wait();
        if is_asked() {
            terminal::note(
                "\nStopping: the best checkpoint will be tested and saved. Ctrl-C again ends at once.",
            );
            thread::sleep(GRACE);
            is_new.store(false, Relaxed);
            wait();
        }
        end_if_signalled();
    });
}

/// From here on, the first signal only asks the run to stop.
pub fn let_training_stop() {
    IS_TRAINING.store(true, Relaxed);
}

pub fn is_asked() -> bool {
    IS_TRAINING.load(Relaxed) && SIGNAL.load(Relaxed) != 0
}

/// Ends the process by the signal that it got, so that a shell or a scheduler knows of it.
pub fn end_if_signalled() {
    let signal = SIGNAL.load(Relaxed) as i32;
    if signal != 0 {
        let drafts = drafts();
        drafts.iter().for_each(|draft| _ = std::fs::remove_file(draft));
        _ = low_level::emulate_default_handler(signal);
    }
}
