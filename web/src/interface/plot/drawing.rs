//! SVG marks in pixels, so that text keeps its size on any screen.

use yew::prelude::*;

/// About the width of a character of a label.
pub const CHARACTER: f64 = 6.6;
const LEGEND_LINE: f64 = 20.0;

/// One colour for one meaning. `style.css` has the values.
#[derive(Clone, Copy, PartialEq)]
pub enum Ink {
    /// Real samples, and whatever speaks for them.
    Real,
    /// The same for random ones.
    Random,
    Attention,
    /// A layer's positive values.
    Feature,
    /// A bit that is set, or a measurement.
    Plain,
    /// What stands beside those.
    Muted,
    /// Nothing there.
    Faint,
}

impl Ink {
    pub fn of_class(real: bool) -> Self {
        if real { Self::Real } else { Self::Random }
    }

    pub fn class(self) -> &'static str {
        ["real", "random", "attention", "feature", "plain", "muted", "faint"][self as usize]
    }
}

/// A legend's sample of a mark.
#[derive(Clone, Copy)]
pub enum Key {
    Block(Ink),
    Ring(Ink),
    /// From faint to full.
    Ramp(Ink),
    Line(Ink),
    Dashes(Ink),
    /// A line to compare with.
    Dots,
}

/// Where a value is drawn: left, top, width and height.
#[derive(Clone, Copy)]
pub struct Spot(pub [f64; 4]);

impl Spot {
    pub fn around(x: f64, y: f64) -> Self {
        Self([x - 5.0, y - 5.0, 10.0, 10.0])
    }

    pub fn centre(self) -> [f64; 2] {
        [self.0[0] + self.0[2] / 2.0, self.0[1] + self.0[3] / 2.0]
    }
}

#[derive(Default)]
pub struct Drawing {
    pub width: f64,
    pub height: f64,
    pub marks: Vec<Html>,
    pub spots: Vec<Spot>,
}

impl Drawing {
    /// `manner` is `fill`, `cells`, `line`, `dashes`, `dots` or `rule`.
    pub fn path(&mut self, ink: Ink, manner: &'static str, opacity: f64, d: String) {
        self.scaled_path(ink, manner, opacity, d, None);
    }

    pub fn scaled_path(
        &mut self,
        ink: Ink,
        manner: &'static str,
        opacity: f64,
        d: String,
        transform: Option<String>,
    ) {
        let opacity = (opacity < 1.0).then(|| format!("{opacity:.2}"));
        self.marks.push(html!(<path class={classes!(ink.class(), manner)} {opacity} {transform} {d} />));
    }

    /// `anchor` is `start`, `middle` or `end`. The text is centred on `y`.
    pub fn label(&mut self, [x, y]: [f64; 2], anchor: &'static str, text: &str) {
        self.styled_label([x, y], anchor, "", text);
    }

    pub fn styled_label(&mut self, [x, y]: [f64; 2], anchor: &'static str, class: &'static str, text: &str) {
        let (x, y) = (format!("{x:.1}"), format!("{:.1}", y + 4.0));
        self.marks.push(html!(<text {class} {x} {y} text-anchor={anchor}>{ text.to_owned() }</text>));
    }

    /// Adds a legend under all that has been drawn, from `left`.
    pub fn legend(&mut self, left: f64, keys: impl IntoIterator<Item = (Key, String)>) {
        let (mut x, mut y) = (left, self.height + LEGEND_LINE / 2.0 + 2.0);
        for (key, text) in keys {
            let sample = if matches!(key, Key::Block(_) | Key::Ring(_)) { 11.0 } else { 24.0 };
            let needed = sample + 6.0 + text.chars().count() as f64 * (CHARACTER - 0.5);
            if x > left && x + needed > self.width {
                (x, y) = (left, y + LEGEND_LINE);
            }
            let block = |x: f64, width: f64| format!("M{x:.1} {:.1}h{width}v11h-{width}z", y - 5.5);
            match key {
                Key::Block(ink) => self.path(ink, "fill", 1.0, block(x, sample)),
                Key::Ring(ink) => self.path(ink, "rule", 1.0, dot(x + 5.5, y, 4.5)),
                Key::Ramp(ink) => {
                    (0..4).map(f64::from).for_each(|step| {
                        self.path(ink, "fill", (step + 1.0) / 4.0, block(x + 6.0 * step, 6.0))
                    });
                }
                Key::Line(ink) => self.path(ink, "line", 1.0, format!("M{x:.1} {y:.1}h{sample}")),
                Key::Dots => self.path(Ink::Muted, "dots", 1.0, format!("M{x:.1} {y:.1}h{sample}")),
                Key::Dashes(ink) => self.path(ink, "dashes", 1.0, format!("M{x:.1} {y:.1}h{sample}")),
            }
            self.label([x + sample + 6.0, y], "start", &text);
            x += needed + 16.0;
        }
        self.height = y + LEGEND_LINE / 2.0;
    }

    /// The spot that is nearest to a point.
    pub fn nearest(&self, [x, y]: [f64; 2]) -> Option<usize> {
        self.least(|Spot([left, top, width, height])| {
            let outside = [(left - x).max(x - left - width), (top - y).max(y - top - height)];
            Some(3.0 * outside[0].max(0.0) + outside[1].max(0.0) + 1e-3 * (left + width / 2.0 - x).abs())
        })
    }

    /// The next spot from this one in a direction.
    pub fn neighbour(&self, spot: usize, [dx, dy]: [f64; 2]) -> Option<usize> {
        let [x, y] = self.spots.get(spot)?.centre();
        self.least(|other| {
            let (across, down) = (other.centre()[0] - x, other.centre()[1] - y);
            let (ahead, aside) = (across * dx + down * dy, (across * dy + down * dx).abs());
            // Along a curve, the next point may lie far above or below.
            (ahead > 0.01).then_some(ahead + aside * if dx == 0.0 { 100.0 } else { 0.01 })
        })
    }

    fn least(&self, cost: impl Fn(Spot) -> Option<f64>) -> Option<usize> {
        let costs = self.spots.iter().enumerate().filter_map(|(index, spot)| Some((index, cost(*spot)?)));
        costs.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    }
}

/// The path of a dot.
pub fn dot(x: f64, y: f64, radius: f64) -> String {
    format!(
        "M{:.1} {y:.1}a{radius} {radius} 0 1 0 {1} 0a{radius} {radius} 0 1 0 -{1} 0",
        x - radius,
        2.0 * radius
    )
}
