//! Chapter 6: what a better view and a better difference do for one small network.

use ndlab_core::{Result, model_file::Card};
use yew::prelude::*;

use crate::{
    interface::{
        address::{Address, use_setup},
        jobs::{State, use_job},
        plot::{Ink, Intervals},
        widgets::{Chips, Field, Figure, Outcome, exercise, options, prose},
    },
    protocol::Train,
};

/// Each with a difference that a search found.
const TARGETS: [(&str, &str); 2] = [("ascon-hash256", "0x2"), ("ascon-p", "0:0x1,3:0x1,4:0x1")];
const SAMPLES: [&str; 2] = ["3e4", "2e5"];
const NETWORK: [(&str, &str); 6] = [
    ("rounds", "4"),
    ("net", "cbam-resnet"),
    ("filters", "8"),
    ("kernel", "1"),
    ("batch", "100"),
    ("test-samples", "1e4"),
];

/// The target, the better difference, the training samples and the seed.
fn read(address: &Address) -> Result<(&'static str, String, &'static str, u64)> {
    let target = address.choice("target", &TARGETS.map(|target| target.0))?;
    address.experiment(target, 4)?;
    let found = TARGETS[usize::from(target != TARGETS[0].0)].1;
    Ok((
        target,
        address.get("diff").unwrap_or(found.into()),
        address.choice("samples", &SAMPLES)?,
        address.seed()?,
    ))
}

#[component]
pub fn Help() -> Html {
    let ((target, diff, samples, seed), problem) = use_setup(read);
    let train = |view: &str, diff: &str| {
        let seed = seed.to_string();
        let own = [("target", target), ("view", view), ("diff", diff), ("samples", samples), ("seed", &seed)];
        Some(Train {
            flags: NETWORK
                .iter()
                .chain(&own)
                .map(|(name, value)| (name.to_string(), value.to_string()))
                .collect(),
        })
    };
    let runs = [
        use_job(train("triplet", "0x1")),
        use_job(train("unmixed", "0x1")),
        use_job(train("unmixed", &diff)),
    ];
    let names = ["Raw outputs".into(), "Unmixed".into(), format!("Unmixed, difference {diff}")];
    let plot = |ink, figures: fn(&Card) -> Option<_>| {
        let cards = runs.iter().map(|run| run.update.as_ref().and_then(|update| update.card.as_ref()));
        Box::new(Intervals(
            names.iter().zip(cards).map(|(name, card)| (name.clone(), ink, card.and_then(figures))).collect(),
        ))
    };

    // The three runs share one bar and one switch.
    let statuses = runs.each_ref().map(|run| run.status.clone());
    let mut status =
        statuses.iter().find(|status| status.state != State::Done).unwrap_or(&statuses[0]).clone();
    status.fraction = statuses.iter().map(|status| status.fraction).sum::<f64>() / 3.0;
    let for_all = |switches: [Callback<()>; 3]| {
        Callback::from(move |()| switches.iter().for_each(|switch| switch.emit(())))
    };
    (status.stop, status.restart) =
        (for_all(statuses.clone().map(|status| status.stop)), for_all(statuses.map(|status| status.restart)));
    let content = html! {
        <div class="pair">
            <Figure
                id="network"
                title="A small CBAM network"
                plot={plot(Ink::Plain, |card| Some(card.test.clone()))}
                note="Each is tested on 10,000 fresh pairs."
            />
            <Figure
                id="table"
                title="A table of counts"
                plot={plot(Ink::Muted, |card| card.training.baseline.clone())}
                note="On the same training and test samples."
            />
        </div>
    };
    html! {
        <>
            { prose("Your browser is now training the same small network three times, on 4 rounds of Ascon. \
                     First it gets the raw outputs. Then it gets the `unmixed` view: their difference, with \
                     the last linear layer undone, which anyone can do without a key. Last, it also gets a \
                     better input difference than a single flipped first bit.") }
            <div class="controls">
                <Chips
                    label="Target"
                    name="target"
                    value={target}
                    options={options(TARGETS.map(|target| target.0))}
                    clears={&["diff"][..]}
                />
                <Field label="Better difference" name="diff" value={diff.clone()} />
                <Chips label="Training samples" name="samples" value={samples} options={options(SAMPLES)} />
            </div>
            { problem }
            <Outcome {status} content={Some(content)} />
            { prose("The table has no layers and takes no gradient step. It counts how often each column of \
                     bits shows each pattern, and adds up the log-odds. Where it keeps up, the network has \
                     learnt nothing that counting could not.") }
            { exercise("Give the raw network more samples. Does that make up for the view? Then look for a \
                        difference that beats this one: the bias map of chapter 3 is a quick way to compare \
                        them.") }
        </>
    }
}
