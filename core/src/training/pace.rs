//! Shares a budget out between training, validation, calibration and the test.
//!
//! Under a sample budget every size is fixed in advance, so a run repeats exactly. Under a time
//! budget the sizes follow the measured speed of scoring.

use super::Budget;

/// The most of a time budget that each part takes.
const VALIDATION_SHARE: f64 = 0.04;
const CALIBRATION_SHARE: f64 = 0.12;
const TEST_SHARE: f64 = 0.07;
/// Left for the caller to save the model in.
const SPARE_SHARE: f64 = 0.005;
const SPARE_SECONDS: f64 = 0.03;

const MIN_SAMPLES: u64 = 256;
const MAX_VALIDATION: u64 = 1 << 20;
const MAX_CALIBRATION: u64 = 1 << 22;
const MAX_TEST: u64 = 1_000_000;

/// Up to `samples`, but none after `deadline` on the host's clock.
#[derive(Debug, Clone, Copy)]
pub struct Allowance {
    pub samples: u64,
    pub deadline: f64,
}

impl Allowance {
    pub fn exactly(samples: u64) -> Self {
        Self { samples, deadline: f64::INFINITY }
    }

    pub fn is_spent(&self, scored: u64, now: f64) -> bool {
        scored > 0 && now >= self.deadline
    }
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Pace {
    budget: Budget,
    /// The number of steps, where the samples are fixed.
    steps: Option<u64>,
    /// Checkpoints in the whole run: some at the end of each cycle, where the rate is lowest.
    checkpoints: u64,
    /// Samples scored in a second.
    pub scoring_speed: f64,
    /// The validation loss of the checkpoint that is kept.
    pub best_loss: f64,
    /// When the first step began.
    pub started: f64,
    /// The time that the budget does not count.
    #[serde(default)]
    delay: f64,
}

impl Pace {
    pub fn new(budget: Budget, steps: Option<u64>, cycles: u64) -> Self {
        let wanted: u64 = if budget.until.is_some() { 100 } else { 20 };
        let checkpoints = wanted.next_multiple_of(cycles.min(wanted));
        Self {
            budget,
            steps,
            checkpoints,
            scoring_speed: f64::INFINITY,
            best_loss: f64::INFINITY,
            started: 0.0,
            delay: 0.0,
        }
    }

    /// Moves the whole schedule back by `seconds`.
    pub fn delay(&mut self, seconds: f64) {
        (self.started, self.delay) = (self.started + seconds, self.delay + seconds);
    }

    /// This pace with what a `saved` one had measured, unless no run can have measured that.
    pub fn resumed(&self, saved: &Self) -> Option<Self> {
        let is_time = [saved.started, saved.delay].iter().all(|seconds| (0.0..1e9).contains(seconds));
        is_time.then_some(Self {
            budget: self.budget,
            steps: self.steps,
            checkpoints: self.checkpoints,
            ..*saved
        })
    }

    /// The share of training that is done after `step` steps, at the time `now`.
    pub fn fraction(&self, step: u64, now: f64) -> f64 {
        let Some(seconds) = self.budget.seconds() else {
            return step as f64 / self.steps.unwrap_or(1) as f64;
        };
        let scoring = |samples: u64| 1.1 * samples as f64 / self.scoring_speed;
        let test = self.budget.test_samples.map_or(scoring(MAX_TEST).min(TEST_SHARE * seconds), scoring);
        // Calibration runs in full precision, at as little as half the speed.
        let calibration = scoring(2 * self.calibration_samples()).min(CALIBRATION_SHARE * seconds);
        let end = self.deadline() - test - calibration - self.seconds_for_validation();
        // A test too large for the budget overruns it, rather than leave nothing for training.
        ((now - self.started) / (end - self.started).max(seconds / 4.0)).min(1.0)
    }

    /// The checkpoints that have fallen due by this `fraction`.
    pub fn checkpoints_due(&self, fraction: f64) -> u64 {
        (fraction * self.checkpoints as f64 + 1e-9) as u64
    }

    /// For the first validation, which sets the size of the later ones.
    pub fn first_validation(&self, now: f64) -> Allowance {
        match self.budget.total_samples() {
            Some(total) => Allowance::exactly(
                (total / 128).clamp(4 * MIN_SAMPLES, MAX_VALIDATION).min(total.max(MIN_SAMPLES)),
            ),
            None => Allowance { samples: MAX_VALIDATION, deadline: now + self.seconds_for_validation() },
        }
    }

    /// The size that the first validation would have had, at the speed that a part of it has shown.
    pub fn extrapolated_validation(&self) -> u64 {
        ((self.scoring_speed * self.seconds_for_validation()) as u64).clamp(MIN_SAMPLES, MAX_VALIDATION)
    }

    pub fn calibration(&self, now: f64) -> Allowance {
        let affordable = self.budget.total_samples().map_or(u64::MAX, |total| (total / 2).max(MIN_SAMPLES));
        let deadline =
            self.budget.seconds().map_or(f64::INFINITY, |seconds| now + CALIBRATION_SHARE * seconds);
        Allowance { samples: self.calibration_samples().min(affordable), deadline }
    }

    pub fn test(&self, trained: u64) -> Allowance {
        let default = Allowance { samples: trained.clamp(10_000, MAX_TEST), deadline: self.deadline() };
        self.budget.test_samples.map_or(default, Allowance::exactly)
    }

    /// Enough to put the offset within about 2.5% of the gap between the classes' mean log-odds.
    /// For a weak model that gap is 8 times what the loss falls short of ln 2.
    fn calibration_samples(&self) -> u64 {
        let gap = 8.0 * (std::f64::consts::LN_2 - self.best_loss).max(1e-9);
        ((1600.0 / gap) as u64).clamp(1 << 15, MAX_CALIBRATION)
    }

    fn seconds_for_validation(&self) -> f64 {
        self.budget.seconds().unwrap_or_default() * VALIDATION_SHARE / (self.checkpoints + 1) as f64
    }

    fn deadline(&self) -> f64 {
        self.budget.seconds().map_or(f64::INFINITY, |seconds| seconds * (1.0 - SPARE_SHARE) - SPARE_SECONDS)
            + self.delay
    }
}
