//! The figures that several screens share, from `ndlab-core`'s results.

use ndlab_core::{
    distinguisher::{FeatureMap, probability},
    evaluation::{Figures, Histogram},
    experiment::Experiment,
    explanation::{Attended, Survey},
    model_file::Checkpoint,
    notation::{counted, grouped},
};
use yew::prelude::*;

use super::{
    plot::{Axis, Chart, Heat, Ink, Series, Shading, Style},
    widgets::Figure,
};
use crate::protocol::Biases;

/// For a value that is larger in real samples, or in random ones.
pub const BY_CLASS: Shading = Shading::Signed([(Ink::Real, "more in real"), (Ink::Random, "more in random")]);
pub const FEATURES: Shading = Shading::Signed([(Ink::Feature, "positive"), (Ink::Muted, "negative")]);

pub fn class_name(real: bool) -> &'static str {
    Ink::of_class(real).class()
}

/// The word `real` or `random`, in its colour.
pub fn class_word(real: bool) -> Html {
    html!(<b class={class_name(real)}>{ class_name(real) }</b>)
}

/// A class's series. Random ones are dashed, for eyes and printers without colour.
pub fn class_series(real: bool, points: impl IntoIterator<Item = (f64, f64)>) -> Series {
    Series::new(class_name(real), Ink::of_class(real), if real { Style::Line } else { Style::Dashes }, points)
}

/// Values against their places, from 0.
pub fn indexed(values: &[f32]) -> impl Iterator<Item = (f64, f64)> {
    (0..).map(f64::from).zip(values.iter().copied().map(f64::from))
}

/// An accuracy, with all that must stand beside it.
pub fn accuracy(what: &str, figures: &Figures) -> Html {
    let ([low, high], samples) = (figures.interval.map(|end| 100.0 * end), grouped(figures.samples));
    html! {
        <p class="accuracy">
            <span>{ what.to_owned() }</span>
            <strong>{ format!("{:.2}%", 100.0 * figures.accuracy) }</strong>
            <span>{ format!("95% interval {low:.2} to {high:.2}: {}", figures.verdict) }</span>
            <span>
                { format!("{samples} samples of {}, view {}", counted(figures.pairs, "pair"), figures.view) }
            </span>
        </p>
    }
}

/// A score, and the answer that it amounts to.
pub fn score(log_odds: f64) -> Html {
    html! {
        <>
            { "The network says " }
            { class_word(log_odds > 0.0) }
            { ": the probability of real is " }
            <strong>{ format!("{:.4}", probability(log_odds)) }</strong>
            { format!(", from log-odds of {}.", format!("{log_odds:+.3}").replace('-', "−")) }
        </>
    }
}

/// Words' names, short enough for a plot's margin.
pub fn word_labels(names: &[String]) -> Vec<String> {
    names.iter().map(|name| name.replace("c0^c1", "Δ")).collect()
}

/// Words as rows of bits, from bit 0.
pub fn differences(rows: Vec<String>, words: &[u64], bits: u32) -> Box<Heat> {
    let values = words.iter().flat_map(|word| (0..bits).map(move |bit| (word >> bit & 1) as f64));
    Heat::new(["word", "bit", "differs"], rows, values.collect(), Shading::Bits("differs", "same"))
}

/// Each bit's bias. Unless it is to show the `noise`, a bit that chance can explain stays blank.
pub fn biases(experiment: &Experiment, biases: &Biases, noise: bool) -> Box<Heat> {
    let rows = word_labels(&experiment.view().word_names(&experiment.spec()));
    let shading = Shading::Signed([(Ink::Real, "set more in real"), (Ink::Random, "set less in real")]);
    let mut heat =
        Heat::new(["word", "bit", "bias"], rows, biases.bits.iter().map(|bit| bit.bias).collect(), shading);
    heat.blank = biases.bits.iter().map(|bit| !noise && !bit.significant).collect();
    heat
}

/// A layer's output, with a column for each position. One position is drawn as a row.
pub fn features(map: &FeatureMap, shading: Shading) -> Box<Heat> {
    let [positions, channels] = map.shape;
    let by_channel = (0..channels).flat_map(|channel| map.values[channel..].iter().step_by(channels));
    let (names, rows) = match positions {
        1 => (["position", "unit", "value"], 1),
        _ => (["channel", "position", "value"], channels),
    };
    let values = by_channel.map(|value| f64::from(*value)).collect();
    let mut heat = Heat::new(names, (0..rows).map(|row| row.to_string()).collect(), values, shading);
    heat.by_root = false;
    heat
}

/// The same in its own shading: the input's bits are drawn as bits.
pub fn layer(map: &FeatureMap) -> Box<Heat> {
    let is_bits = map.name == "input" && map.values.iter().all(|value| [0.0, 1.0].contains(value));
    features(map, if is_bits { Shading::Bits("1", "0") } else { FEATURES })
}

pub fn histogram(Histogram { low, width, shares }: &Histogram) -> Box<Chart> {
    let class = |real: bool| {
        let bins = shares[usize::from(real)]
            .iter()
            .zip(0..)
            .map(|(share, bin)| (low + (f64::from(bin) + 0.5) * width, 100.0 * share));
        Series::new(class_name(real), Ink::of_class(real), Style::Bins, bins)
    };
    let x = Axis::new("log-odds of real", *low, low + width * shares[0].len() as f64);
    let y = Axis::around("% of the class", shares.iter().flatten().map(|share| 100.0 * share).chain([0.0]));
    let mut chart = Chart::new(x, y, vec![class(true), class(false)]);
    chart.boundary = Some((0.0, "threshold".into()));
    chart
}

/// The validation accuracy and the losses, up to so many `samples` at least.
pub fn learning_curves(history: &[Checkpoint], samples: u64) -> Html {
    let (name, place) = Checkpoint::axis(history);
    let least = if name == "seconds" { 0.0 } else { samples.max(1) as f64 };
    let x = Axis::new(name, 0.0, history.iter().map(place).fold(least, f64::max));
    let series = |name, ink, style, value: fn(&Checkpoint) -> Option<f64>| {
        Series::new(name, ink, style, history.iter().filter_map(|point| Some((place(point), value(point)?))))
    };
    let mut accuracy =
        series("validation", Ink::Plain, Style::Line, |point| Some(100.0 * point.validation_accuracy));
    for (point, checkpoint) in accuracy.points.iter_mut().zip(history) {
        point.interval = checkpoint.interval().map(|ends| ends.map(|end| 100.0 * end));
    }
    let heights = accuracy.points.iter().flat_map(|point| point.interval.unwrap_or([point.y; 2]));
    let mut y = Axis::around("accuracy, %", heights.chain([49.0, 55.0]));
    y.high = y.high.min(100.0);
    let mut accuracy = Chart::new(x.clone(), y, vec![accuracy]);
    accuracy.level = Some((50.0, "chance"));
    let losses = vec![
        series("validation", Ink::Plain, Style::Line, |point| Some(point.validation_loss)),
        series("training", Ink::Muted, Style::Dashes, |point| point.training_loss),
    ];
    let y = Axis::around(
        "loss",
        losses.iter().flat_map(|series| &series.points).map(|point| point.y).chain([0.0]),
    );
    html! {
        <div class="pair">
            <Figure
                id="learning-curve"
                title="Learning curve"
                plot={accuracy}
                note="Validation samples choose the checkpoint that is kept, so only the test is reported."
            />
            <Figure
                id="loss"
                title="Loss"
                plot={Chart::new(x, y, losses)}
                note="Validation is cross-entropy, where a coin gives 0.69. Training is the recipe's own \
                      loss."
            />
        </div>
    }
}

/// Each class's mean attention, or nothing for a network without it.
pub fn attention_by_class(survey: &Survey) -> Html {
    let [Some(random), Some(real)] = &survey.means else { return Html::default() };
    let note = format!("Means over {} real and {} random samples.", survey.counts[1], survey.counts[0]);
    let figure = |id: &'static str, title: &'static str, across, weights: fn(&Attended) -> &[f32]| {
        let last = weights(real).len().checked_sub(1)?;
        let mut series =
            vec![class_series(true, indexed(weights(real))), class_series(false, indexed(weights(random)))];
        // Neighbouring filters have nothing to do with each other, so no line joins them.
        if across == "filter" {
            (series[0].style, series[1].style) = (Style::Dots, Style::Rings);
        }
        let mut chart = Chart::new(Axis::whole(across, 0, last), Axis::new("weight", -0.03, 1.03), series);
        chart.height = 140.0;
        Some(html!(<Figure {id} {title} plot={chart} note={note.clone()} />))
    };
    html! {
        <div class="pair">
            { figure("spatial-attention", "Spatial attention", "bit position", |mean| &mean.spatial) }
            { figure("channel-attention", "Channel attention", "filter", |mean| &mean.channel) }
        </div>
    }
}
