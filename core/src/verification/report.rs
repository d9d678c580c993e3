//! What a verification measured, and what follows from it.

use serde::{Deserialize, Serialize};

use crate::{
    evaluation::{ERRORS, Figures},
    notation::named_choices,
};

/// A wider margin would let a claim pass that is wrong by far.
const MAX_MARGIN: f64 = 0.05;

named_choices! {
    /// Whether a claim stands.
    Conclusion, "verdict" {
        /// Fresh samples bear it out.
        Consistent = "consistent",
        /// It contradicts itself, or exceeds the measurement by more than the margin.
        Refuted = "refuted",
        /// A control failed, or the samples are too few.
        Inconclusive = "inconclusive",
    }
}

/// A claim, and the measurements beside it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The test that the file records.
    pub claim: Figures,
    /// The model on fresh samples.
    pub measured: Figures,
    /// The model where both classes are random. It must give chance.
    pub random_control: Figures,
    /// The model on the unreduced target. It must give chance.
    pub full_rounds_control: Figures,
    /// A new table of counts on the same samples, unless they are too large for one.
    pub baseline: Option<Figures>,
}

impl Report {
    /// How far the claim may exceed the measurement: 4 standard errors of their difference.
    pub fn margin(&self) -> f64 {
        self.claim.margin(&self.measured)
    }

    /// The verdict, and its reason.
    pub fn conclusion(&self) -> (Conclusion, String) {
        let (margin, excess) = (self.margin(), self.claim.accuracy - self.measured.accuracy);
        let points = |gap: f64| format!("{:.2} points", 100.0 * gap.abs());
        let side = if excess > 0.0 { "above" } else { "below" };
        let gap = format!(
            "the claim is {} {side} the measurement, with a margin of {}",
            points(excess),
            points(margin)
        );
        let controls =
            [("random against random", &self.random_control), ("the full rounds", &self.full_rounds_control)];
        let failed = controls
            .iter()
            .find(|(_, control)| (control.accuracy - 0.5).abs() > ERRORS * control.variance().sqrt());
        // A file that claims no more than chance has nothing that a coin would have to fail.
        let claims_more = self.claim.accuracy - 0.5 > 2.0 * self.claim.variance().sqrt();

        if let Some(fault) = self.claim.contradiction() {
            (Conclusion::Refuted, format!("no test can have given the claim, since {fault}"))
        } else if excess > margin {
            (Conclusion::Refuted, gap)
        } else if let Some((name, _)) = failed {
            (Conclusion::Inconclusive, format!("a control failed: the model is not at chance on {name}"))
        } else if margin > MAX_MARGIN || claims_more && margin >= self.claim.accuracy - 0.5 {
            let whose = if self.claim.independent_samples() < self.measured.samples {
                "the file's own"
            } else {
                "the fresh"
            };
            (
                Conclusion::Inconclusive,
                format!("{whose} samples are too few: the margin is {}", points(margin)),
            )
        } else {
            (Conclusion::Consistent, gap)
        }
    }

    /// Each figure with its name, the claim first.
    pub fn rows(&self) -> impl Iterator<Item = (&'static str, &Figures)> {
        let own = [
            ("claimed", &self.claim),
            ("measured", &self.measured),
            ("random against random", &self.random_control),
            ("full rounds", &self.full_rounds_control),
        ];
        own.into_iter().chain(self.baseline.iter().map(|table| ("table of counts", table)))
    }
}

#[cfg(test)]
mod tests {
    use super::{Conclusion::*, *};
    use crate::evaluation::{Verdict, wilson};

    fn conclusion(claim: (f64, u64), measured: (f64, u64), control: f64) -> Conclusion {
        let figures = |(accuracy, samples)| Figures {
            accuracy,
            samples,
            effective_samples: None,
            tpr: Some(accuracy),
            tnr: Some(accuracy),
            interval: wilson(accuracy, samples as f64),
            pairs: 1,
            view: String::new(),
            verdict: Verdict::Chance,
        };
        let [claim, measured, random_control, full_rounds_control] =
            [claim, measured, (0.5, 10_000), (control, 10_000)].map(figures);
        Report { claim, measured, random_control, full_rounds_control, baseline: None }.conclusion().0
    }

    #[test]
    fn only_four_standard_errors_of_the_difference_refute() {
        // The difference's standard error is 0.00433.
        assert_eq!(conclusion((0.9, 10_000), (0.884, 10_000), 0.5), Consistent);
        assert_eq!(conclusion((0.9, 10_000), (0.881, 10_000), 0.5), Refuted);
        assert_eq!(conclusion((0.8, 10_000), (0.9, 10_000), 0.5), Consistent);
        assert_eq!(conclusion((1.0, 10_000), (0.9999, 100_000), 0.5), Consistent);
        assert_eq!(conclusion((0.503, 10_000), (0.5, 100_000), 0.5), Consistent);
    }

    #[test]
    fn a_failed_control_or_few_samples_decide_nothing() {
        assert_eq!(conclusion((0.9, 10_000), (0.9, 10_000), 0.519), Consistent);
        assert_eq!(conclusion((0.9, 10_000), (0.9, 10_000), 0.521), Inconclusive);
        assert_eq!(conclusion((0.9, 10_000), (0.9, 100), 0.5), Inconclusive);
        assert_eq!(conclusion((1.0, 1), (0.5, 100_000), 0.5), Inconclusive);
        assert_eq!(conclusion((0.512, 10_000), (0.5, 1_000_000), 0.5), Inconclusive);
    }
}
