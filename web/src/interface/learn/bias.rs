//! Chapter 3: each output bit's bias, as the pairs stream in.

use ndlab_core::{Result, experiment::Experiment, notation::grouped, target::TARGETS, view};
use yew::prelude::*;

use crate::{
    interface::{
        address::{Address, use_setup},
        figures,
        jobs::use_job,
        widgets::{Chips, Command, Field, Figure, Menu, exercise, options, prose},
    },
    protocol::CountBits,
};

const PAIRS: [&str; 4] = ["1e6", "1e4", "1e7", "1e8"];

fn read(address: &Address) -> Result<(Experiment, u64, &'static str, bool)> {
    let mut experiment = address.experiment(
        &address.get("target").unwrap_or("sha3-256".into()),
        address.number("rounds", 3, [1, 72])?,
    )?;
    if address.get("view").is_none() {
        experiment = experiment
            .with(|settings| settings.view = Some(experiment.view().for_single_bits().name.into()))?;
    }
    Ok((
        experiment,
        address.seed()?,
        address.choice("samples", &PAIRS)?,
        address.choice("noise", &["hide", "show"])? == "show",
    ))
}

#[component]
pub fn Bias() -> Html {
    let ((experiment, seed, samples, noise), problem) = use_setup(read);
    let pairs = samples.parse::<f64>().unwrap_or_default() as u64;
    let count = use_job(Some(CountBits { experiment: experiment.clone(), seed, pairs }));
    let (spec, rounds, view, diff) =
        (experiment.spec(), experiment.reduction().rounds, experiment.view().name, experiment.diff().brief());
    let key_diff = experiment.key_diff().map(|diff| format!(" --key-diff {diff}")).unwrap_or_default();
    html! {
        <>
            { prose("What can the network see that you cannot? In a random pair, each output bit differs \
                     half of the time. In real pairs, some bits differ more or less often than that: they \
                     are *biased*. One pair hides a bias, but a count over many pairs shows it.") }
            <div class="controls">
                <Menu
                    label="Target"
                    name="target"
                    value={spec.name}
                    options={options(TARGETS.iter().map(|target| target.spec().name))}
                    clears={&["diff", "key-diff", "view", "rounds"][..]}
                />
                <Menu
                    label="Rounds"
                    name="rounds"
                    value={rounds.to_string()}
                    options={options(1..=spec.full_rounds)}
                />
                <Field label="Difference" name="diff" value={diff.clone()} />
                <Menu
                    label="View"
                    name="view"
                    value={view}
                    options={options(view::applicable(&spec).map(|view| view.name))}
                />
                <Chips
                    label="Pairs"
                    name="samples"
                    value={samples}
                    options={options([PAIRS[1], PAIRS[0], PAIRS[2], PAIRS[3]])}
                />
                <Chips
                    label="Noise"
                    name="noise"
                    value={if noise { "show" } else { "hide" }}
                    options={options(["hide", "show"])}
                />
            </div>
            { problem }
            { count.show(|biases| html! {
                <>
                    <Figure id="bias" title={format!("Bias after {} real pairs", grouped(biases.pairs))}
                        plot={figures::biases(&experiment, biases, noise)}
                        note="A bias is how much more often a bit is set in real pairs than in random ones. \
                              A bit is coloured once chance would give so large a bias, in any of the bits, \
                              less than once in 100 counts." />
                    <p class="verdict">{ format!("Result: {}.", biases.summary) }</p>
                </>
            }) }
            <Command
                text={format!("ndlab bias {} --rounds {rounds} --diff {diff}{key_diff} --view {view} \
                --samples {samples} --seed {seed}", spec.name)}
            />
            { exercise("Set the difference to `0:0x1,5:0x1`, two bits in one column. Then go to 4 rounds, \
                        where the map stays blank, and try `0:0x1,10:0x1` with 1e7 pairs. A bias half as \
                        large needs four times as many pairs to show.") }
        </>
    }
}
