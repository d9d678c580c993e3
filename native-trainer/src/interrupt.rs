//! Ctrl-C and SIGTERM: the first asks a run to stop, and a later one ends the process.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use signal_hook::{consts::signal, flag};

use crate::terminal;

/// `timeout` and some terminals send one signal twice, so a second counts only after this.
const GRACE: Duration = Duration::from_millis(400);

static ASKED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn listen() -> std::io::Result<()> {
    let is_armed = Arc::new(AtomicBool::new(false));
    for signal in [signal::SIGINT, signal::SIGTERM] {
        flag::register_conditional_shutdown(signal, 128 + signal, is_armed.clone())?;
        flag::register(signal, ASKED.clone())?;
    }
    thread::spawn(move || {
        while !is_asked() {
            thread::sleep(GRACE / 4);
        }
        terminal::note(
            "\nStopping: the best checkpoint will be tested and saved. Ctrl-C again ends at once.",
        );
        thread::sleep(GRACE);
        is_armed.store(true, Relaxed);
    });
    Ok(())
}

pub fn is_asked() -> bool {
    ASKED.load(Relaxed)
}
