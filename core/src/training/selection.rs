//! Which checkpoint to keep: the best on validation, with a statistical tie going to the later.
//!
//! Near chance, the checkpoints' validation losses differ mostly by luck, and the plain minimum
//! would often be one that had barely been trained.

use super::calibration::cross_entropy;
use crate::evaluation::Scored;

/// A checkpoint is worse than the lowest only by this many standard errors of their difference.
const TIE_ERRORS: f64 = 2.0;

/// Sees checkpoints in order, each scored on the same samples.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Selection {
    /// Each sample's loss at the checkpoint with the lowest mean.
    lowest: Vec<f32>,
}

impl Selection {
    /// Whether the checkpoint with these calibrated scores replaces the one that is kept. If it
    /// `must_win`, a tie is not enough.
    pub fn keeps(&mut self, scored: &Scored, must_win: bool) -> bool {
        let samples = scored.log_odds.iter().zip(&scored.labels);
        let losses: Vec<f32> = samples.map(|(z, real)| cross_entropy(*z, f64::from(*real)) as f32).collect();
        let gaps = losses.iter().zip(&self.lowest).map(|(own, lowest)| f64::from(own - lowest));
        let (sum, squares) = gaps.fold((0.0, 0.0), |(sum, squares), gap| (sum + gap, squares + gap * gap));
        let error = (squares - sum * sum / losses.len() as f64).max(0.0).sqrt();
        let keeps = if must_win { sum < -TIE_ERRORS * error } else { sum <= TIE_ERRORS * error };
        if keeps && sum <= 0.0 {
            self.lowest = losses;
        }
        keeps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 1,000 confident answers, the first `wrong` of them wrong.
    fn answers(wrong: usize) -> Scored {
        Scored { log_odds: vec![2.0; 1000], labels: (0..1000).map(|sample| sample >= wrong).collect() }
    }

    #[test]
    fn a_tie_goes_to_the_later_but_a_slow_decline_does_not() {
        let mut selection = Selection::default();
        let kept = [300, 100, 103, 106, 109, 90, 200].map(|wrong| selection.keeps(&answers(wrong), false));
        assert_eq!(kept, [true, true, true, false, false, true, false]);
        assert_eq!([88, 70].map(|wrong| selection.keeps(&answers(wrong), true)), [false, true]);
    }
}
