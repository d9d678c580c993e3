//! Accuracies side by side, each with its 95% interval.

use ndlab_core::evaluation::Figures;

use super::{Axis, Cell, Drawing, Ink, Key, Plot, Spot, drawing::dot};

const ROW: f64 = 42.0;
const MARGIN: f64 = 12.0;

/// Each accuracy's name and colour. One that is still being measured keeps its place.
#[derive(PartialEq)]
pub struct Intervals(pub Vec<(String, Ink, Option<Figures>)>);

impl Intervals {
    fn measured(&self) -> impl Iterator<Item = (&String, &Figures)> {
        self.0.iter().filter_map(|(name, _, figures)| Some((name, figures.as_ref()?)))
    }
}

impl Plot for Intervals {
    fn draw(&self, drawing: &mut Drawing) {
        let lowest = self.measured().map(|(_, figures)| 100.0 * figures.interval[0]).fold(47.0, f64::min);
        let (axis, width, bottom) =
            (Axis::new("accuracy, %", lowest, 100.0), drawing.width, ROW * self.0.len() as f64);
        let place = |accuracy: f64| axis.share(100.0 * accuracy) * (width - MARGIN);
        for (value, label) in axis.ticks(width / 50.0) {
            let x = place(value / 100.0);
            let (ink, manner) = if value == 50.0 { (Ink::Muted, "dots") } else { (Ink::Faint, "rule") };
            drawing.path(ink, manner, 1.0, format!("M{x:.1} 0V{bottom}"));
            drawing.label([x, bottom + 12.0], "middle", &label);
        }
        for ((name, ink, figures), top) in self.0.iter().zip((0..).map(|row| f64::from(row) * ROW)) {
            drawing.styled_label([0.0, top + 9.0], "start", "halo strong", name);
            let value =
                figures.as_ref().map_or("…".into(), |figures| format!("{:.2}%", 100.0 * figures.accuracy));
            drawing.styled_label([width, top + 9.0], "end", "halo strong", &value);
            if let Some(figures) = figures {
                let ([low, high], x, y) = (figures.interval.map(place), place(figures.accuracy), top + 27.0);
                drawing.path(*ink, "fill", 0.22, format!("M{:.1} {}H{x:.1}v8H{0:.1}z", place(0.5), y - 4.0));
                drawing.path(*ink, "line", 1.0, format!("M{low:.1} {}v12m0 -6H{high:.1}m0 -6v12", y - 6.0));
                drawing.path(*ink, "fill", 1.0, dot(x, y, 3.5));
                drawing.spots.push(Spot([0.0, top, width, ROW - 4.0]));
            }
        }
        drawing.height = bottom + 20.0;
        drawing.legend(
            0.0,
            [
                (Key::Line(Ink::Plain), "accuracy in %, with its 95% interval".into()),
                (Key::Dots, "chance".into()),
            ],
        );
    }

    fn columns(&self) -> Vec<&str> {
        vec!["what", "accuracy, %", "95% interval from", "to", "samples", "pairs", "view"]
    }

    fn row(&self, spot: usize) -> Vec<Cell> {
        let Some((name, figures)) = self.measured().nth(spot) else { return Vec::new() };
        let shares = [figures.accuracy, figures.interval[0], figures.interval[1]].map(|share| 100.0 * share);
        let numbers =
            shares.into_iter().chain([figures.samples as f64, figures.pairs as f64]).map(Cell::Number);
        [Cell::Text(name.clone())]
            .into_iter()
            .chain(numbers)
            .chain([Cell::Text(figures.view.clone())])
            .collect()
    }
}
