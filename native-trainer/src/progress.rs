//! Progress on standard error: a bar on a terminal, and a line for each checkpoint in a log.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ndlab_core::{
    evaluation::Scored,
    notation::grouped,
    training::{Control, Host, Job, Phase, Progress},
};

use crate::{plot, terminal};

const TICKS: f64 = 1000.0;

/// A bar that clears itself when dropped, and is hidden where there is no terminal.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:20.cyan/dim} {percent:>3}% {wide_msg}");
        let style = style.expect("the template is valid").progress_chars("━╸─");
        Self(ProgressBar::new(TICKS as u64).with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub fn show(&self, fraction: f64, message: String) {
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
            checkpoints: 0,
            logs: true,
            test_scores: Scored::default(),
        }
    }

    fn status(&self, progress: &Progress) -> String {
        let accuracy = progress.history.last().map_or(0.5, |checkpoint| checkpoint.validation_accuracy);
        let left = match self.time_limit {
            Some(limit) => format!(", {} left", terminal::duration((limit - self.seconds()).max(0.0))),
            None => time_left(self.seconds(), progress.fraction),
        };
        format!(
            "validation {:.2}%, {} samples/s{left}",
            100.0 * accuracy,
            grouped(progress.samples_per_second as u64)
        )
    }
}

impl Host for Watcher {
    fn seconds(&self) -> f64 {
        self.origin.elapsed().saturating_add(self.spent).as_secs_f64()
    }

    async fn after_step(&mut self, progress: Progress<'_>) -> Control {
        let message = match progress.phase {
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
