//! Curves, bars, histograms and points with intervals, on two axes.

use std::fmt::Write;

use super::{Axis, Cell, Drawing, GUTTER, Ink, Key, Plot, Spot, drawing::dot};

const TOP: f64 = 26.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Line,
    /// Tells a second series from the first without colour.
    Dashes,
    Dots,
    /// The same for dots.
    Rings,
    /// One for each whole number.
    Bars,
    /// The outline of evenly spaced bins, with its area.
    Bins,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub interval: Option<[f64; 2]>,
}

#[derive(PartialEq)]
pub struct Series {
    /// Series of one name share an entry in the legend.
    pub name: String,
    pub ink: Ink,
    pub style: Style,
    pub points: Vec<Point>,
}

impl Series {
    pub fn new(name: &str, ink: Ink, style: Style, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().map(|(x, y)| Point { x, y, interval: None }).collect();
        Self { name: name.into(), ink, style, points }
    }
}

#[derive(PartialEq)]
pub struct Chart {
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    pub height: f64,
    /// A labelled line across the plot at some height, and one down it at some place.
    pub level: Option<(f64, &'static str)>,
    pub boundary: Option<(f64, String)>,
}

impl Chart {
    pub fn new(x: Axis, y: Axis, series: Vec<Series>) -> Box<Self> {
        Box::new(Self { x, y, series, height: 190.0, level: None, boundary: None })
    }

    fn points(&self) -> impl Iterator<Item = (&Series, &Point)> {
        self.series.iter().flat_map(|series| series.points.iter().map(move |point| (series, point)))
    }

    fn place(&self, drawing: &Drawing, x: f64, y: f64) -> [f64; 2] {
        [
            GUTTER + self.x.share(x) * (drawing.width - GUTTER - 1.0),
            TOP + (1.0 - self.y.share(y)) * self.height,
        ]
    }

    fn frame(&self, drawing: &mut Drawing) {
        let (right, bottom) = (drawing.width, TOP + self.height);
        drawing.label([0.0, 8.0], "start", self.y.name);
        for (value, label) in self.y.ticks(self.height / 30.0) {
            let y = self.place(drawing, 0.0, value)[1];
            drawing.path(Ink::Faint, "rule", 1.0, format!("M{GUTTER} {y:.1}H{right}"));
            drawing.label([GUTTER - 6.0, y], "end", &label);
        }
        for (value, label) in self.x.ticks(right / 64.0) {
            let x = self.place(drawing, value, 0.0)[0];
            drawing.label(
                [x, bottom + 12.0],
                if x > right - 14.0 && label.len() > 2 { "end" } else { "middle" },
                &label,
            );
        }
        drawing.label([(GUTTER + right) / 2.0, bottom + 28.0], "middle", self.x.name);
        drawing.height = bottom + 34.0;
    }

    fn rules(&self, drawing: &mut Drawing) {
        if let Some((value, _)) = self.level {
            let y = self.place(drawing, 0.0, value)[1];
            drawing.path(Ink::Muted, "dots", 1.0, format!("M{GUTTER} {y:.1}H{}", drawing.width));
        }
        if let Some((value, label)) =
            self.boundary.as_ref().filter(|(value, _)| (self.x.low..=self.x.high).contains(value))
        {
            let x = self.place(drawing, *value, 0.0)[0];
            drawing.path(Ink::Muted, "dots", 1.0, format!("M{x:.1} {TOP}v{}", self.height));
            let (anchor, gap) = if x > 0.6 * drawing.width { ("end", -5.0) } else { ("start", 5.0) };
            drawing.styled_label([x + gap, TOP + 9.0], anchor, "halo", label);
        }
    }

    fn draw_series(&self, series: &Series, drawing: &mut Drawing) {
        let (mut line, mut marks, mut whiskers) = (String::new(), String::new(), String::new());
        let step = series.points.get(1).map_or(1.0, |second| second.x - series.points[0].x);
        for point in &series.points {
            let ([x, y], start) =
                (self.place(drawing, point.x, point.y), if line.is_empty() { 'M' } else { 'L' });
            let ([left, base], [right, _]) = (
                self.place(drawing, point.x - step / 2.0, 0.0),
                self.place(drawing, point.x + step / 2.0, 0.0),
            );
            let gap = if series.style == Style::Bars && right - left > 3.0 { 1.0 } else { 0.0 };
            match series.style {
                Style::Line | Style::Dashes => _ = write!(line, "{start}{x:.1} {y:.1}"),
                Style::Bins => _ = write!(line, "{start}{left:.1} {y:.1}H{right:.1}"),
                Style::Dots => marks += &dot(x, y, 2.5),
                Style::Rings => whiskers += &dot(x, y, 4.0),
                Style::Bars => {}
            }
            if matches!(series.style, Style::Bars | Style::Bins) {
                _ = write!(marks, "M{left:.1} {base:.1}V{y:.1}H{:.1}V{base:.1}z", right - gap);
            } else if point.interval.is_some() || series.points.len() == 1 {
                marks += &dot(x, y, 3.0);
            }
            if let Some([low, high]) =
                point.interval.map(|ends| ends.map(|end| self.place(drawing, 0.0, end)[1]))
            {
                _ = write!(whiskers, "M{:.1} {low:.1}h8m-4 0V{high:.1}m-4 0h8", x - 4.0);
            }
            let bar = Spot([left, TOP, right - left - gap, self.height]);
            drawing.spots.push(if series.style == Style::Bars { bar } else { Spot::around(x, y) });
        }
        let is_dashed =
            series.style == Style::Dashes || series.style == Style::Bins && series.ink == Ink::Random;
        drawing.path(series.ink, "fill", if series.style == Style::Bins { 0.22 } else { 1.0 }, marks);
        drawing.path(
            series.ink,
            if is_dashed { "dashes" } else { "line" },
            if self.series.len() > 4 { 0.7 } else { 1.0 },
            line,
        );
        drawing.path(series.ink, "rule", 1.0, whiskers);
    }
}

impl Plot for Chart {
    fn draw(&self, drawing: &mut Drawing) {
        self.frame(drawing);
        self.series.iter().for_each(|series| self.draw_series(series, drawing));
        self.rules(drawing);
        let mut keys: Vec<(Key, String)> = Vec::new();
        for Series { name, ink, style, .. } in &self.series {
            let key = match style {
                Style::Line => Key::Line(*ink),
                Style::Dashes => Key::Dashes(*ink),
                Style::Dots | Style::Bars | Style::Bins => Key::Block(*ink),
                Style::Rings => Key::Ring(*ink),
            };
            keys.extend(keys.iter().all(|(_, known)| known != name).then(|| (key, name.clone())));
        }
        keys.extend(self.level.map(|(_, name)| (Key::Dots, name.into())));
        drawing.legend(GUTTER, keys);
    }

    fn columns(&self) -> Vec<&str> {
        let has_intervals = self.points().any(|(_, point)| point.interval.is_some());
        ["series", self.x.name, self.y.name, "95% interval from", "to"][..if has_intervals { 5 } else { 3 }]
            .into()
    }

    fn row(&self, spot: usize) -> Vec<Cell> {
        let Some((series, point)) = self.points().nth(spot) else { return Vec::new() };
        let numbers = [point.x, point.y].into_iter().chain(point.interval.into_iter().flatten());
        [Cell::Text(series.name.clone())].into_iter().chain(numbers.map(Cell::Number)).collect()
    }
}
