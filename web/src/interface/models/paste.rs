//! A score for outputs that the user brings.

use web_sys::HtmlTextAreaElement;
use yew::prelude::*;

use super::Props;
use crate::{
    interface::{figures, jobs::use_model_job},
    protocol::Judge,
};

/// The outputs stay out of the address, which a reload would send to the site's host.
#[component]
pub fn Paste(Props { model, description, seed }: &Props) -> Html {
    let (experiment, texts, examples) =
        (&description.card.experiment, use_state(<[String; 2]>::default), use_mut_ref(|| 0));
    let [c0, c1] = (*texts).clone();
    let is_whole = !c0.trim().is_empty() && !c1.trim().is_empty();
    let score = use_model_job(is_whole.then_some(Judge { c0, c1 }), Some(model.clone()));

    let (setter, texts) = (texts.setter(), (*texts).clone());
    let enter = Callback::from(move |texts| setter.set(texts));
    let field = |side: usize, label: &'static str, name: &'static str| {
        let (value, texts) = (texts[side].clone(), texts.clone());
        let oninput = enter.reform(move |event: InputEvent| {
            let mut texts = texts.clone();
            texts[side] = event.target_unchecked_into::<HtmlTextAreaElement>().value();
            texts
        });
        html!(
            <label class="control">
                <span>{ label }</span>
                <textarea {name} rows="3" spellcheck="false" {value} {oninput} />
            </label>
        )
    };
    let example = |real: bool| {
        let (generator, spec, next) =
            (description.card.test_samples(experiment, *seed), experiment.spec(), examples.clone());
        let onclick = enter.reform(move |_| {
            let samples = std::iter::repeat_with(|| next.replace_with(|index| *index + 1))
                .map(|index| generator.samples(index..index + 1));
            let pairs = { samples }
                .find(|sample| sample.labels[0] == real)
                .map(|sample| sample.pairs)
                .unwrap_or_default();
            [pairs.c0, pairs.c1].map(|words| {
                words
                    .chunks(spec.output_words)
                    .map(|output| {
                        if spec.is_bare_state() {
                            spec.print_words(output)
                        } else {
                            spec.print_output(output)
                        }
                    })
                    .collect::<Vec<_>>()
                    .join("\n")
            })
        });
        html!(
            <button id={format!("example-{}", figures::class_name(real))} {onclick}>
                { format!("Fill in a {} sample", figures::class_name(real)) }
            </button>
        )
    };
    html! {
        <>
            <h2>{ "Score your own outputs" }</h2>
            <p class="prose">
                { format!(
                "Paste the two outputs of each pair in hex, {} digits to a line. This model takes {}, or any \
                 multiple of that.",
                experiment.spec().output_digits(), ndlab_core::notation::counted(experiment.pairs() as u64, "pair")
            ) }
            </p>
            if experiment.spec().is_bare_state() {
                <p class="prose">{ "Put spaces between the state's words, or between its bytes, to show which they are." }</p>
            }
            <div class="pair">{ field(0, "First outputs", "c0") }{ field(1, "Second outputs", "c1") }</div>
            if experiment.target().can_run() {
                <div class="controls">{ example(true) }{ example(false) }</div>
            }
            { score.show(|log_odds| html! {
                <p class="verdict" id="score" role="status">{ figures::score(**log_odds) }</p>
            }) }
        </>
    }
}
