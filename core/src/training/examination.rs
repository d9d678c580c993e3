//! The parts of a run that score: its checkpoints, the calibration, and the test.

use std::sync::Arc;

use super::{
    Host, Phase, Run,
    calibration::{self, Fit},
    pace::Allowance,
};
use crate::{
    Result,
    distinguisher::{Architecture, Calibration, Distinguisher, blueprint::Weights},
    evaluation::{Figures, Scored, Scorer, Tally},
    model_file::{Checkpoint, Lineage},
    samples::Stream,
};

/// A timed run scores its random first weights for at most so long, to learn its speed.
const PROBE_SECONDS: f64 = 0.25;
/// After an interruption, the most for each of the validation, the calibration and the test.
const HURRIED_SECONDS: f64 = 1.5;

/// What finished weights were found to do.
pub(super) struct Findings {
    pub calibration: Calibration,
    /// On the samples of the calibration, which had no part in choosing the weights.
    pub validation: Tally,
    pub test: Figures,
}

/// Which of a seed's samples to score.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Choosing,
    Calibrating,
    Testing,
}

impl Run {
    /// Validates `weights`, and keeps them if they are the best.
    pub(super) async fn checkpoint(
        &mut self,
        weights: Weights,
        losses: &[f32],
        host: &mut impl Host,
    ) -> Result<()> {
        let architecture = self.job.architecture().clone();
        let raw =
            Distinguisher::new(architecture.clone(), &weights, Calibration::NONE, &self.device.settled());
        let began = host.seconds();
        // Random first weights are no candidate, however lucky.
        let is_candidate = self.record.samples > 0 || self.lineage != Lineage::default();
        let mut allowance = self
            .record
            .validation_samples
            .map_or(self.record.pace.first_validation(began), Allowance::exactly);
        let is_probe = !is_candidate && allowance.deadline.is_finite();
        if is_probe {
            allowance.deadline = allowance.deadline.min(began + PROBE_SECONDS);
        }
        let (Fit { loss, .. }, scored) =
            self.validate((Purpose::Choosing, Phase::Validating), &raw, allowance, host).await?;
        let mut tally = Tally::for_source(&self.job.source(architecture.experiment(), Stream::Validation));
        tally.add(&scored.log_odds, &scored.labels);
        self.record.pace.scoring_speed = tally.samples() as f64 / (host.seconds() - began);
        let size = if is_probe {
            self.record.pace.extrapolated_validation().min(self.most_for_choosing())
        } else {
            tally.samples()
        };
        self.record.validation_samples.get_or_insert(size);

        let reached =
            is_candidate && self.job.budget().until.is_some_and(|until| tally.accuracy_less(2.0) >= until);
        // The table is often all that there is to find, so a network must prove that it adds to it.
        let must_win =
            architecture.is_table_alone(&self.record.best.1) && !architecture.is_table_alone(&weights);
        if reached || is_candidate && self.record.selection.keeps(&scored, must_win) {
            (self.record.best, self.record.pace.best_loss) = ((self.record.history.len(), weights), loss);
        }
        self.record.has_reached_goal |= reached;
        self.record.history.push(Checkpoint {
            samples: self.record.samples,
            seconds: host.seconds(),
            training_loss: (!losses.is_empty())
                .then(|| losses.iter().map(|loss| f64::from(*loss)).sum::<f64>() / losses.len() as f64),
            validation_loss: loss,
            validation_accuracy: tally.accuracy(),
            validation_samples: Some(tally.independent_samples()),
        });
        host.at_checkpoint(&raw).await
    }

    /// Calibrates `weights` within the first allowance, and tests them within the second.
    /// The host hears of the test as `phase`.
    pub(super) async fn examine(
        &mut self,
        architecture: &Arc<Architecture>,
        weights: &Weights,
        [calibrating, testing]: [Allowance; 2],
        phase: Phase,
        host: &mut impl Host,
    ) -> Result<Findings> {
        let (device, source) =
            (self.device.settled(), self.job.source(architecture.experiment(), Stream::Test));
        let raw = Distinguisher::new(architecture.clone(), weights, Calibration::NONE, &device);
        let first_phase = if phase == Phase::Testing { Phase::Calibrating } else { phase };
        let (Fit { calibration, .. }, fresh) =
            self.validate((Purpose::Calibrating, first_phase), &raw, calibrating, host).await?;
        let (calibrated, mut test) = (
            Distinguisher::new(architecture.clone(), weights, calibration, &device),
            Tally::for_source(&source),
        );
        self.score((Purpose::Testing, phase), &calibrated, testing, host, |scored| {
            test.add(&scored.log_odds, &scored.labels)
        })
        .await?;
        Ok(Findings {
            calibration,
            validation: fresh.tally(),
            test: test.figures_against(source.chance(), architecture.experiment()),
        })
    }

    /// Fits a calibration to validation samples, and returns the log-odds that it gives them.
    async fn validate(
        &mut self,
        part: (Purpose, Phase),
        raw: &Distinguisher,
        allowance: Allowance,
        host: &mut impl Host,
    ) -> Result<(Fit, Scored)> {
        let mut all = Scored::default();
        self.score(part, raw, allowance, host, |scored| all.keep(scored, usize::MAX)).await?;
        let fit = calibration::fit(&all);
        all.log_odds.iter_mut().for_each(|score| *score = fit.calibration.log_odds(*score));
        Ok((fit, all))
    }

    /// Half of a file's validation part is kept for the calibration.
    fn most_for_choosing(&self) -> u64 {
        self.job
            .source(self.job.architecture().experiment(), Stream::Validation)
            .limit()
            .map_or(u64::MAX, |limit| limit / 2)
    }

    /// Scores the samples for this purpose, and hands each step's to `take`.
    async fn score(
        &mut self,
        (purpose, phase): (Purpose, Phase),
        distinguisher: &Distinguisher,
        allowance: Allowance,
        host: &mut impl Host,
        mut take: impl FnMut(&Scored),
    ) -> Result<()> {
        let (stream, first) = match purpose {
            Purpose::Testing => (Stream::Test, 0),
            Purpose::Calibrating => (
                Stream::Validation,
                self.record.validation_samples.unwrap_or(0).min(self.most_for_choosing()),
            ),
            Purpose::Choosing => (Stream::Validation, 0),
        };
        let source = self.job.source(self.job.architecture().experiment(), stream);
        let most = if purpose == Purpose::Choosing { self.most_for_choosing() } else { u64::MAX };
        let mut scorer = Scorer::new(distinguisher, source, first..first + allowance.samples.min(most))?;
        if purpose == Purpose::Calibrating {
            // Rounding would leave an offset, which a sum over many pairs multiplies.
            scorer.keep_scores_exact();
        }
        let (mut count, began) = (0, host.seconds());
        let hurried = |interrupted: f64| Allowance {
            deadline: allowance.deadline.min(interrupted.max(began) + HURRIED_SECONDS),
            ..allowance
        };
        while !self.interrupted.map_or(allowance, hurried).is_spent(count, host.seconds())
            && let Some(scored) = scorer.next().await?
        {
            count += scored.labels.len() as u64;
            take(&scored);
            self.report(phase, Some(&scored), host).await;
            // On a slow device, a step of twice the last could take the next part's time.
            let (now, deadline) = (host.seconds(), self.interrupted.map_or(allowance, hurried).deadline);
            scorer.limit_step((count as f64 * (deadline - now) / (now - began).max(1e-9)).ceil() as u64);
        }
        Ok(())
    }
}
