//! A model's claim, tested on a seed that its author could not know.

use ndlab_core::{notation::shell_word, verification::Report};
use yew::prelude::*;

use super::Props;
use crate::{
    interface::{
        address::{use_address, use_setup},
        browser,
        jobs::use_model_job,
        plot::{Ink, Intervals},
        widgets::{Chips, Command, Figure, options, prose},
    },
    protocol::{Verification, Verify},
};

const SAMPLES: [&str; 3] = ["2e4", "2e5", "2e6"];

fn findings(report: &Report) -> Html {
    let ink = |name: &str| if name == "measured" { Ink::Plain } else { Ink::Muted };
    let rows = report.rows().map(|(name, figures)| (name.into(), ink(name), Some(figures.clone())));
    let (conclusion, reason) = report.conclusion();
    html! {
        <>
            <p class="verdict" id="verdict" role="status">
                <strong>{ conclusion.to_string() }</strong>
                { format!(": {reason}.") }
            </p>
            <Figure
                id="claim"
                title="The claim, beside what was measured here"
                plot={Box::new(Intervals(rows.collect()))}
            />
        </>
    }
}

#[component]
pub fn Claim(Props { model, .. }: &Props) -> Html {
    let address = use_address();
    let ((seed, samples), problem) = use_setup(|address| {
        let seed =
            address.get("test-seed").map(|_| address.number("test-seed", 0, [0, u64::MAX])).transpose()?;
        Ok((seed, address.choice("samples", &SAMPLES)?))
    });
    let task = seed.map(|seed| Verify { seed, samples: samples.parse::<f64>().unwrap_or_default() as u64 });
    let trial = use_model_job(task, Some(model.clone()));
    let file = format!("{}.safetensors", model.name.trim_end_matches(".safetensors"));
    let onclick = move |_| address.set(&[("test-seed", &browser::fresh_seed().to_string())]);
    html! {
        <>
            <h2>{ "Test its claim" }</h2>
            { prose("A file can claim anything. This measures the model on a fresh seed, and runs two \
                     controls that must give chance: random pairs under both labels, and the full number of \
                     rounds.") }
            <div class="controls">
                <Chips label="Samples" name="samples" value={samples} options={options(SAMPLES)} />
                <button id="verify" {onclick}>{ "Test on a fresh seed" }</button>
            </div>
            { problem }
            { trial.show(|verification| match &**verification {
                Verification::Measuring(part) => html!(<p class="note">{ format!("Measuring {part}…") }</p>),
                Verification::Done(report) => findings(report),
            }) }
            if let Some(seed) = seed {
                <Command
                    text={format!("ndlab verify {} --seed {seed} --samples {samples}", shell_word(&file))}
                />
            }
        </>
    }
}
