//! Chapter 5: the evidence of many pairs adds up.

use std::rc::Rc;

use ndlab_core::{Result, notation::counted};
use yew::prelude::*;

use crate::{
    interface::{
        address::{Address, use_setup},
        figures::{self, class_series},
        jobs::use_model_job,
        library::{Entry, Library, use_library},
        plot::{Axis, Chart},
        widgets::{Chips, Figure, ModelMenu, exercise, prose},
    },
    protocol::{Inspect, Test, Walk},
};

/// The choices, in inputs of the model.
const TIMES: [u64; 8] = [1, 2, 4, 8, 16, 64, 256, 1024];
const WALKS: u64 = 12;
/// A test stays within some seconds of these, and within so many pairs.
const TEST_FLOPS: u64 = 100_000_000_000;
const TEST_PAIRS: u64 = 1 << 22;

#[derive(Clone, Properties, PartialEq)]
struct Setup {
    model: Rc<Entry>,
    seed: u64,
    times: u64,
}

fn read(address: &Address, library: &Library) -> Result<Setup> {
    Ok(Setup {
        model: library.chosen(address)?.unwrap_or_else(|| library.gallery("ascon-hash256-4r-table")),
        seed: address.seed()?,
        times: address.number("times", 1, [1, TIMES[TIMES.len() - 1]])?,
    })
}

fn walks(walks: &[(bool, Vec<f64>)], each: u64) -> Box<Chart> {
    let series = |(real, sums): &(bool, Vec<f64>)| {
        // A long walk needs no more points than the figure has pixels.
        let points = [0.0].iter().chain(sums).enumerate().step_by(sums.len().div_ceil(128).max(1));
        class_series(*real, points.map(|(step, sum)| ((step as u64 * each) as f64, *sum)))
    };
    let last = walks.first().map_or(1, |(_, sums)| sums.len()) * each as usize;
    let y = Axis::around("log-odds of real", walks.iter().flat_map(|(_, sums)| sums).copied().chain([0.0]));
    let mut chart = Chart::new(Axis::counting("pairs", last), y, walks.iter().map(series).collect());
    chart.level = Some((0.0, "threshold"));
    chart
}

#[component]
pub fn Pairs() -> Html {
    let library = use_library();
    let (Setup { model, seed, times }, problem) = use_setup(|address| read(address, &library));
    let inspection = use_model_job(Some(Inspect {}), Some(model.clone()));
    let sizes = inspection.update.as_ref().map(|about| (about.card.experiment.pairs() as u64, about.flops));
    let (each, pairs) = sizes.map_or((1, times), |(each, _)| (each, each * times));
    let samples =
        sizes.map(|(_, flops)| (TEST_FLOPS / (flops * times)).min(TEST_PAIRS / pairs).clamp(100, 10_000));
    let test = use_model_job(samples.map(|samples| Test { seed, samples, pairs }), Some(model.clone()));
    let walk = use_model_job(samples.map(|_| Walk { seed, samples: WALKS, pairs }), Some(model.clone()));
    let options: Vec<_> = TIMES.iter().map(|times| (times.to_string(), (times * each).to_string())).collect();
    html! {
        <>
            { prose("One pair is weak evidence, but an attacker can ask for more. The log-odds of \
                     independent pairs simply *add up*. Real pairs push the sum up a little on average, and \
                     random ones push it down. That drift grows with the number of pairs, and the noise only \
                     with its square root.") }
            <div class="controls">
                <ModelMenu {model} clears={&[][..]} />
                <Chips label="Pairs in a sample" name="times" value={times.to_string()} {options} />
            </div>
            { problem }
            { inspection.show(|_| html! {
                <>
                    <div class="pair">
                        { walk.show(|sums| html! {
                            <Figure id="walks" title={format!("{WALKS} samples, pair by pair")} plot={walks(sums, each)}
                                note="Each line is one sample's running sum. It is judged real if it ends \
                                    above the threshold." />
                        }) }
                        { test.show(|tested| html! {
                            <Figure id="scores" title={format!("Where the sums of {} end", counted(pairs, "pair"))}
                                plot={figures::histogram(&tested.histogram)}
                                note="The errors are the part of each class that lies on the other's side." />
                        }) }
                    </div>
                    { test.update.as_ref().map(|tested| figures::accuracy("Accuracy", &tested.figures)) }
                </>
            }) }
            { exercise("Double the pairs until the two classes part. Then try *SHA3-256, 4 rounds*, which is \
                        hardly better than a coin on one pair. An accuracy means little without its number \
                        of pairs.") }
        </>
    }
}
