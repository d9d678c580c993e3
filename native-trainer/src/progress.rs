//! Progress on standard error: a bar on a terminal, and a line for each checkpoint in a log.

use std::{
    cell::Cell,
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use ndlab_core::{
    device::Device,
    evaluation::Scored,
    model_file::Checkpoint,
    notation::grouped,
    training::{Control, Host, Job, Phase, Progress},
};

use crate::{plot, terminal};

const TICKS: f64 = 1000.0;

/// A wait for a GPU's compiler is first mentioned after so long, and then so often.
const COMPILING_NOTES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(5)];

/// Says that a GPU is compiling, from another thread, until it is dropped.
struct Compiling {
    _until: mpsc::Sender<()>,
}

impl Compiling {
    fn start() -> Self {
        let ((_until, ended), began) = (mpsc::channel(), Instant::now());
        std::thread::spawn(move || {
            let mut wait = COMPILING_NOTES[0];
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                terminal::note(format!(
                    "compiling the GPU's kernels: {:.0} s so far",
                    began.elapsed().as_secs_f64()
                ));
                wait = COMPILING_NOTES[1];
            }
        });
        Self { _until }
    }
}

/// A bar that clears itself when dropped, and is hidden where there is no terminal.
pub struct Bar(ProgressBar, Cell<Option<Compiling>>);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:20.cyan/dim} {percent:>3}% {wide_msg}");
        let style = style.expect("the template is valid").progress_chars("━╸─");
        let bar = ProgressBar::new(TICKS as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        Self(terminal::BARS.add(bar), Cell::new(None))
    }

    /// For work whose first step, on a GPU, compiles its kernels.
    pub fn on(device: &Device) -> Self {
        let bar = Self::new();
        bar.1.set((!device.is_cpu()).then(Compiling::start));
        bar
    }

    /// This bar, never drawn, for work that prints as it goes.
    pub fn hidden(self) -> Self {
        self.0.set_draw_target(ProgressDrawTarget::hidden());
        self
    }

    pub fn show(&self, fraction: f64, message: String) {
        self.1.take();
        self.0.set_position((fraction * TICKS) as u64);
        self.0.set_message(message);
    }

    /// Shows work that goes at an even pace since the bar was made.
    pub fn show_steady(&self, fraction: f64, message: &str) {
        self.show(fraction, format!("{message}{}", time_left(self.0.elapsed().as_secs_f64(), fraction)));
    }
}

fn time_left(seconds: f64, fraction: f64) -> String {
    if fraction <= 0.0 {
        return String::new();
    }
    format!(", {} left", terminal::duration(seconds * (1.0 - fraction) / fraction))
}

/// The host of a training run in a terminal.
pub struct Watcher {
    bar: Bar,
    origin: Instant,
    /// The time that the job had taken before it was resumed.
    pub spent: Duration,
    time_limit: Option<f64>,
    /// Since when a GPU has been compiling, and how long it had compiled before.
    compiling: Option<Instant>,
    pub compiled: Duration,
    checkpoints: usize,
    /// Whether a log gets a line for each checkpoint.
    pub logs: bool,
    /// The first test scores, for a plot.
    pub test_scores: Scored,
}

impl Watcher {
    /// For `job`, whose budget began at `origin`.
    pub fn new(job: &Job, origin: Instant) -> Self {
        Self {
            bar: Bar::new(),
            origin,
            spent: Duration::ZERO,
            time_limit: job.budget().seconds(),
            compiling: None,
            compiled: Duration::ZERO,
            checkpoints: 0,
            logs: true,
            test_scores: Scored::default(),
        }
    }

    fn status(&self, progress: &Progress) -> String {
        let accuracy = progress.history.last().map_or("to come".into(), validation);
        let left = match self.time_limit {
            Some(limit) => {
                let left = limit + self.compiled.as_secs_f64() - self.seconds();
                format!(", {} left", terminal::duration(left.max(0.0)))
            }
            None => time_left(self.seconds(), progress.fraction),
        };
        format!("validation {accuracy}, {} samples/s{left}", grouped(progress.samples_per_second as u64))
    }
}

/// A checkpoint's accuracy, with its 95% interval.
pub fn validation(checkpoint: &Checkpoint) -> String {
    let interval =
        checkpoint.interval().map(|[low, high]| format!(" ({:.2} to {:.2})", 100.0 * low, 100.0 * high));
    format!("{:.2}%{}", 100.0 * checkpoint.validation_accuracy, interval.unwrap_or_default())
}

impl Host for Watcher {
    fn seconds(&self) -> f64 {
        self.origin.elapsed().saturating_add(self.spent).as_secs_f64()
    }

    async fn after_step(&mut self, progress: Progress<'_>) -> Control {
        self.compiled += self.compiling.take().map_or(Duration::ZERO, |began| began.elapsed());
        let message = match progress.phase {
            Phase::Compiling => {
                self.compiling = Some(Instant::now());
                self.bar.1.set(Some(Compiling::start()));
                return Control::Continue;
            }
            Phase::Counting if progress.history.len() < 2 => "counting".into(),
            Phase::Baseline => "measuring the table".into(),
            Phase::Counting | Phase::Training | Phase::Validating => self.status(&progress),
            Phase::Calibrating => "calibrating".into(),
            Phase::Testing => "testing".into(),
        };
        let seen = std::mem::replace(&mut self.checkpoints, progress.history.len());
        if self.logs && self.bar.0.is_hidden() && self.checkpoints > seen.max(1) {
            terminal::note(format!("{:>4.0}%  {}", 100.0 * progress.fraction, self.status(&progress)));
        }
        self.bar.show(progress.fraction, message);
        if let (Phase::Testing, Some(scored)) = (progress.phase, progress.scored) {
            self.test_scores.keep(scored, plot::SAMPLES);
        }
        Control::Continue
    }
}

/// When the budget after `job`'s begins. A stage that overran takes the time from the next.
pub fn next_origin(job: &Job, origin: Instant) -> Instant {
    let planned = job.budget().seconds().map(|seconds| origin + Duration::from_secs_f64(seconds));
    planned.into_iter().fold(Instant::now(), Instant::min)
}
