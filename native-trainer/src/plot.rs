//! One SVG with the learning curve, the two classes' scores, and the ROC curve.

use std::ops::Range;

use anyhow::Result;
use ndlab_core::{
    evaluation::{Figures, Histogram, Scored},
    experiment::Experiment,
    model_file::Checkpoint,
};
use plotters::{
    coord::{Shift, types::RangedCoordf64},
    prelude::*,
};

/// A plot shows the first so many test scores.
pub const SAMPLES: usize = 1 << 17;
const BINS: usize = 60;
const ROC_POINTS: usize = 400;
const PANEL: (u32, u32) = (440, 400);
pub const FONT: &str = "sans-serif";

// The page's colours, from the Okabe-Ito palette.
const REAL: RGBColor = RGBColor(0, 114, 178);
const RANDOM: RGBColor = RGBColor(213, 94, 0);
pub const INK: RGBColor = RGBColor(40, 44, 52);
pub const FAINT: RGBColor = RGBColor(228, 230, 234);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// An imported model has no history, and so no learning curve.
pub fn svg(
    experiment: &Experiment,
    figures: &Figures,
    history: &[Checkpoint],
    scored: &Scored,
) -> Result<String> {
    let mut svg = String::new();
    let panels = 2 + u32::from(!history.is_empty());
    {
        let root = SVGBackend::with_string(&mut svg, (panels * PANEL.0, PANEL.1 + 60)).into_drawing_area();
        root.fill(&WHITE)?;
        let (title, body) = root.split_vertically(60);
        title.draw_text(&experiment.to_string(), &(FONT, 20).into_font().color(&INK), (20, 14))?;
        title.draw_text(
            &figures.to_string().lines().take(2).collect::<Vec<_>>().join(". "),
            &(FONT, 16).into_font().color(&INK),
            (20, 38),
        )?;
        let areas = body.split_evenly((1, panels as usize));
        if !history.is_empty() {
            learning_curve(&areas[0], history)?;
        }
        scores(&areas[areas.len() - 2], scored)?;
        roc(&areas[areas.len() - 1], scored)?;
        root.present()?;
    }
    Ok(svg)
}

fn chart<'a, 'b>(
    area: &'a Area<'b>,
    title: &str,
    (x_label, x): (&str, Range<f64>),
    (y_label, y): (&str, Range<f64>),
) -> Result<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .caption(title, (FONT, 18))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(x, y)?;
    chart
        .configure_mesh()
        .x_labels(6)
        .y_labels(6)
        .max_light_lines(0)
        .bold_line_style(FAINT)
        .label_style((FONT, 15))
        .x_desc(x_label)
        .y_desc(y_label)
        .draw()?;
    Ok(chart)
}

fn learning_curve(area: &Area, history: &[Checkpoint]) -> Result<()> {
    let (name, place) = Checkpoint::axis(history);
    let most = history.iter().map(place).fold(1e-3, f64::max);
    let (unit, label) = match most {
        1e6.. => (1e6, format!("millions of {name}")),
        1e3.. => (1e3, format!("thousands of {name}")),
        _ => (1.0, name.into()),
    };
    // The first weights' 50% would flatten the rest of the curve.
    let shown = history.iter().skip(usize::from(history.len() > 2));
    let curve = |value: fn(&Checkpoint) -> Option<f64>| -> Vec<_> {
        shown.clone().filter_map(|point| Some((place(point) / unit, 100.0 * value(point)?))).collect()
    };
    let (points, mut band) =
        (curve(|point| Some(point.validation_accuracy)), curve(|point| Some(point.interval()?[0])));
    band.extend(curve(|point| Some(point.interval()?[1])).into_iter().rev());
    let heights = points.iter().chain(&band).map(|(_, y)| *y);
    let (low, high) = heights.fold((100.0f64, 0.0f64), |(low, high), y| (low.min(y), high.max(y)));
    let margin = (0.1 * (high - low)).max(0.1);
    let mut chart = chart(
        area,
        if band.is_empty() { "Learning curve" } else { "Learning curve, with 95% intervals" },
        (&label, 0.0..most / unit),
        ("validation accuracy, %", low - margin..(high + margin).min(100.05)),
    )?;
    chart.draw_series([Polygon::new(band, INK.mix(0.15))])?;
    chart.draw_series(LineSeries::new(points, INK.filled().stroke_width(2)).point_size(2))?;
    Ok(())
}

fn scores(area: &Area, scored: &Scored) -> Result<()> {
    // The outermost bins also hold the tails beyond them.
    let Histogram { low, width, shares } = scored.histogram(BINS);
    let top = 120.0 * shares.iter().flatten().fold(0.0, |top: f64, share| top.max(*share));

    let mut chart = chart(
        area,
        "Scores",
        ("log-odds of real", low..low + width * BINS as f64),
        ("% of the class", 0.0..top),
    )?;
    for (bins, (label, colour)) in shares.iter().zip([("random", RANDOM), ("real", REAL)]) {
        let steps = bins
            .iter()
            .enumerate()
            .flat_map(|(bin, share)| [bin, bin + 1].map(|edge| (low + edge as f64 * width, 100.0 * share)));
        let series = AreaSeries::new(steps, 0.0, colour.mix(0.25)).border_style(colour.stroke_width(2));
        chart
            .draw_series(series)?
            .label(label)
            .legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 12, y + 5)], colour.filled()));
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).label_font((FONT, 15)).draw()?;
    Ok(())
}

fn roc(area: &Area, scored: &Scored) -> Result<()> {
    let points = roc_points(scored);
    let under: f64 =
        points.windows(2).map(|pair| (pair[1].0 - pair[0].0) * (pair[0].1 + pair[1].1) / 2.0).sum();
    let title = format!("ROC curve, area {under:.4}");
    let mut chart = chart(area, &title, ("false positive rate", 0.0..1.0), ("true positive rate", 0.0..1.0))?;
    chart.draw_series(LineSeries::new([(0.0, 0.0), (1.0, 1.0)], INK.mix(0.3)))?;
    let drawn = points.iter().step_by(points.len().div_ceil(ROC_POINTS)).chain(points.last());
    chart.draw_series(LineSeries::new(drawn.copied(), INK.stroke_width(2)))?;
    Ok(())
}

/// The false and true positive rates, as the threshold falls past each distinct score.
fn roc_points(scored: &Scored) -> Vec<(f64, f64)> {
    let mut ranked: Vec<_> = scored.log_odds.iter().zip(&scored.labels).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(a.0));
    let mut counts = [0.0, 0.0];
    let mut points = vec![counts];
    for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
        tied.iter().for_each(|(_, real)| counts[usize::from(**real)] += 1.0);
        points.push(counts);
    }
    let [random, real] = counts.map(|total: f64| total.max(1.0));
    points.iter().map(|[false_alarms, hits]| (false_alarms / random, hits / real)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tied_scores_take_one_diagonal_step() {
        let scored = Scored { log_odds: vec![1.0, 3.0, 1.0, -2.0], labels: vec![true, true, false, false] };
        assert_eq!(roc_points(&scored), [(0.0, 0.0), (0.0, 0.5), (0.5, 1.0), (1.0, 1.0)]);
    }
}
