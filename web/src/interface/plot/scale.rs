//! Axes, their ticks, and numbers as labels.

/// A number to at most so many significant `digits`, and a whole one in full.
pub fn short(number: f64, digits: i32) -> String {
    let size = if number == 0.0 { 0 } else { number.abs().log10().floor() as i32 };
    let text = match size {
        -5..12 => format!("{number:.*}", (digits - 1 - size).max(0) as usize),
        _ => return format!("{number:.1e}").replace('-', "−"),
    };
    let text = if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { &text };
    text.replace('-', "−")
}

#[derive(Clone, PartialEq)]
pub struct Axis {
    pub name: &'static str,
    pub low: f64,
    pub high: f64,
    /// The least step between ticks.
    grain: f64,
}

impl Axis {
    pub fn new(name: &'static str, low: f64, high: f64) -> Self {
        Self { name, low, high: high.max(low + 1e-9 * low.abs().max(1.0)), grain: 0.0 }
    }

    /// With a column for each whole number from `first` to `last`.
    pub fn whole(name: &'static str, first: usize, last: usize) -> Self {
        Self { grain: 1.0, ..Self::new(name, first as f64 - 0.5, last as f64 + 0.5) }
    }

    /// From 0 to `last`, with ticks on whole numbers.
    pub fn counting(name: &'static str, last: usize) -> Self {
        Self { grain: 1.0, ..Self::new(name, 0.0, last as f64) }
    }

    /// Just wide enough for all `values`.
    pub fn around(name: &'static str, values: impl IntoIterator<Item = f64>) -> Self {
        let ends = values.into_iter().map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = ends.unwrap_or((0.0, 1.0));
        let margin = 0.05 * (high - low).max(1e-3 * high.abs()).max(1e-9);
        Self::new(name, if low == 0.0 { 0.0 } else { low - margin }, high + margin)
    }

    /// How far along `value` lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// Round values with their labels, about so many at `most`.
    pub fn ticks(&self, most: f64) -> impl Iterator<Item = (f64, String)> {
        let rough = ((self.high - self.low) / most.max(2.0)).max(self.grain);
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= rough).unwrap_or(10.0) * power;
        // Bit positions and filters come in powers of two.
        let step = if self.grain > 0.0 && self.low < 0.0 { 2f64.powf(rough.log2().ceil()) } else { step };
        let (first, last) = ((self.low / step - 1e-9).ceil(), (self.high / step + 1e-9).floor());
        (0..=(last - first).clamp(-1.0, 40.0) as i32).map(move |count| {
            let value = (first + f64::from(count)) * step + 0.0;
            let label = match self.high.max(-self.low) {
                _ if value == 0.0 => "0".into(),
                1e6.. => short(value / 1e6, 4) + "M",
                1e4.. => short(value / 1e3, 4) + "k",
                _ => short(value, 5),
            };
            (value, label)
        })
    }
}
