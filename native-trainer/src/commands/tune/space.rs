//! What the search varies.

use anyhow::Result;
use ndlab_core::{notation::Span, plan::Settings};
use optimizer::prelude::{CategoricalParam, FloatParam, Parameter, Trial};

/// The ranges of "Improved Differential Neural Distinguishers for SHA-3-256 and Ascon-Hash256".
pub struct Space {
    l2: FloatParam,
    low: FloatParam,
    high: FloatParam,
    kernel: CategoricalParam<usize>,
}

impl Space {
    pub fn new() -> Self {
        let range = |name, low, high| FloatParam::new(low, high).log_scale().name(name);
        Self {
            l2: range("l2", 1e-6, 1e-3),
            low: range("lr-low", 1e-5, 5e-4),
            high: range("lr-high", 1e-3, 5e-3),
            kernel: CategoricalParam::new(vec![1, 3, 5, 7]).name("kernel"),
        }
    }

    /// A trial's values for what the flags leave open.
    pub fn suggest(&self, trial: &mut Trial, flags: &Settings, has_kernel: bool) -> Result<Settings> {
        let mut draw =
            |param: &FloatParam| anyhow::Ok(format!("{:.2e}", param.suggest(trial)?).parse::<f64>()?);
        let mut settings = Settings::default();
        if flags.training.l2.is_none() {
            settings.training.l2 = Some(draw(&self.l2)?);
        }
        if flags.training.lr.is_none() {
            settings.training.lr = Some(Span { low: draw(&self.low)?, high: draw(&self.high)? });
        }
        if flags.network.kernel.is_none() && has_kernel {
            settings.network.kernel = Some(self.kernel.suggest(trial)?);
        }
        Ok(settings)
    }
}
