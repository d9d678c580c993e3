//! The attention maps, and the features before and after them, with the formula at each value.

use std::rc::Rc;

use ndlab_core::{
    distinguisher::{Attention, NetworkConfig},
    explanation::{Attended, Survey},
};
use yew::prelude::*;

use super::AVERAGES;
use crate::{
    interface::{
        figures::{BY_CLASS, FEATURES, class_name, features, indexed},
        plot::{Axis, Chart, Ink, Series, Style, short},
        widgets::{Chips, Figure, prose},
    },
    protocol::Pathway,
};

/// Whose attention a figure shows.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Sample,
    Mean,
    Difference,
}

pub fn introduction(network: &NetworkConfig, of: &'static str) -> Html {
    let filters = network.filters;
    let text = if network.attention == Attention::Cbam {
        format!(
            "CBAM weighs a block's features *F* twice, with weights from 0 to 1 that it computes anew for \
             each sample. *Channel attention* Mc has one weight for each of the {filters} learnt filters. \
             *Spatial attention* Ms has one for each bit position, shared by all the words. Neither is a map \
             of the state's bits."
        )
    } else {
        format!(
            "Squeeze-and-excitation is the first half of CBAM: a *gate* Mc from 0 to 1 for each of the \
             {filters} learnt filters, computed anew for each sample. The gates are not bits of the state. \
             These are the last block's, and its positions are the pairs."
        )
    };
    let texts = ["This sample", "Real", "Random", "Real − random"];
    let options: Vec<_> =
        AVERAGES.into_iter().zip(texts).map(|(value, text)| (value.into(), text.into())).collect();
    html!(
        <>
            { prose(&text) }
            <div class="controls">
                <Chips label="One sample, or a mean over many" name="of" value={of} {options} />
            </div>
        </>
    )
}

pub fn of_sample(pathway: &Pathway, sample: u64) -> Html {
    let whose = format!("Sample {sample}, which is {}.", class_name(pathway.real));
    pathway.attended.clone().map(|attended| maps(attended, Subject::Sample, &whose)).unwrap_or_default()
}

pub fn of_survey(survey: &Survey, of: &str) -> Html {
    let ([Some(random), Some(real)], [randoms, reals]) = (&survey.means, survey.counts) else {
        return Html::default();
    };
    match of {
        "real" => maps(real.clone(), Subject::Mean, &format!("The mean of {reals} real samples.")),
        "random" => maps(random.clone(), Subject::Mean, &format!("The mean of {randoms} random samples.")),
        _ => maps(
            real.minus(random),
            Subject::Difference,
            &format!("The mean of {reals} real samples, less that of {randoms} random ones."),
        ),
    }
}

/// Weights as bars: from 0 to 1, or where they are `differences`, to either side of 0.
pub fn bars(across: &'static str, weights: &[f32], differences: bool) -> Box<Chart> {
    let x = Axis::whole(across, 0, weights.len().max(1) - 1);
    let mut chart = if differences {
        let side = |name, ink, keep: fn(f64, f64) -> f64| {
            Series::new(name, ink, Style::Bars, indexed(weights).map(|(x, y)| (x, keep(y, 0.0))))
        };
        let y = Axis::around("difference in weight", indexed(weights).map(|(_, y)| y).chain([0.0]));
        Chart::new(
            x,
            y,
            vec![side("more in real", Ink::Real, f64::max), side("more in random", Ink::Random, f64::min)],
        )
    } else {
        Chart::new(
            x,
            Axis::new("weight", 0.0, 1.0),
            vec![Series::new("attention", Ink::Attention, Style::Bars, indexed(weights))],
        )
    };
    chart.height = 96.0;
    chart
}

fn number(value: f32) -> String {
    short(value.into(), 4)
}

/// A sigmoid's `weight`, with its argument where it is one sample's.
fn sigmoid(weight: f32, subject: Subject) -> String {
    match subject {
        Subject::Sample => format!("σ({}) = {}", number((weight / (1.0 - weight)).ln()), number(weight)),
        Subject::Mean => format!("{} on average", number(weight)),
        Subject::Difference => format!("{} more in real samples", number(weight)),
    }
}

fn channel_formula(attended: &Attended, filter: usize, subject: Subject) -> String {
    let ([mean, max], weight) = (
        attended.filter_pools.each_ref().map(|pool| number(pool[filter])),
        sigmoid(attended.channel[filter], subject),
    );
    if attended.spatial.is_empty() {
        return format!(
            "Mc[{filter}] = σ(MLP(mean F))[{filter}] = {weight}. This filter's mean F is {mean}."
        );
    }
    format!(
        "Mc[{filter}] = σ(MLP(mean F) + MLP(max F))[{filter}] = {weight}. This filter's mean F is {mean}, \
         and its max {max}."
    )
}

fn spatial_formula(attended: &Attended, position: usize, subject: Subject) -> String {
    let ([mean, max], weight) = (
        attended.position_pools.each_ref().map(|pool| number(pool[position])),
        sigmoid(attended.spatial[position], subject),
    );
    format!(
        "Ms[{position}] = σ(conv₇(mean, max of Mc·F))[{position}] = {weight}. At this position the mean is \
         {mean}, and the max {max}."
    )
}

fn product_formula(attended: &Attended, spot: usize, subject: Subject) -> String {
    let [positions, filters] = attended.after.shape;
    let (filter, position) = (spot / positions, spot % positions);
    let [before, after] =
        [&attended.before, &attended.after].map(|map| number(map.values[position * filters + filter]));
    let spatial = attended
        .spatial
        .get(position)
        .map(|weight| (format!(" × Ms[{position}]"), format!(" × {}", number(*weight))));
    let (name, weight) = spatial.unwrap_or_default();
    let product = format!("F[{filter}, {position}] × Mc[{filter}]{name}");
    match subject {
        Subject::Sample => {
            format!("{product} = {before} × {}{weight} = {after}", number(attended.channel[filter]))
        }
        Subject::Mean => format!("{product} = {after} on average, where F was {before}"),
        Subject::Difference => {
            format!("{product} is {after} more in real samples, where F was {before} more")
        }
    }
}

fn maps(attended: Attended, subject: Subject, whose: &str) -> Html {
    let (attended, differences) = (Rc::new(attended), subject == Subject::Difference);
    let shading = if differences { BY_CLASS } else { FEATURES };
    let [mut before, mut after] = [&attended.before, &attended.after].map(|map| features(map, shading));
    // One scale, so that the two can be compared.
    before.reach = before.reach.max(after.reach);
    after.reach = before.reach;
    let explain = |formula: fn(&Attended, usize, Subject) -> String, count: usize| {
        let attended = attended.clone();
        Callback::from(move |spot: usize| formula(&attended, spot % count, subject))
    };
    let is_cbam = !attended.spatial.is_empty();
    html! {
        <>
            <p class="verdict">
                { whose.to_owned() }
                { " Point at any value, or reach it with the arrow keys, \
                for its formula." }
            </p>
            <div class="pair">
                <Figure
                    id="channel-attention"
                    title={if is_cbam { "Channel attention Mc" } else { "Gates Mc" }}
                    plot={bars("filter", &attended.channel, differences)}
                    explain={explain(channel_formula, attended.channel.len())}
                    note="One weight for each row of the features."
                />
                if is_cbam {
                    <Figure
                        id="spatial-attention"
                        title="Spatial attention Ms"
                        plot={bars("bit position", &attended.spatial, differences)}
                        explain={explain(spatial_formula, attended.spatial.len())}
                        note="One weight for each column of the features."
                    />
                }
            </div>
            <div class="pair">
                <Figure
                    id="features-before"
                    title="Features before: F"
                    plot={before}
                    note="A row is a filter."
                />
                <Figure
                    id="features-after"
                    title={if is_cbam { "Features after: F × Mc × Ms" } else { "Features after: F × Mc" }}
                    plot={after}
                    explain={explain(product_formula, attended.after.values.len())}
                    note="On the same scale. Attention can only turn features down."
                />
            </div>
        </>
    }
}
