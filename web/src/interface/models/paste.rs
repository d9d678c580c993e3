//! A score for outputs that the user brings.

use ndlab_core::samples::{Generator, Stream};
use web_sys::HtmlTextAreaElement;
use yew::prelude::*;

use super::Props;
use crate::{
    interface::{address::use_address, figures, jobs::use_model_job},
    protocol::Judge,
};

/// Hosts refuse an address of much more, so longer outputs stay out of it.
const MAX_LINKED: usize = 1000;

#[component]
pub fn Paste(Props { model, description, seed }: &Props) -> Html {
    let (address, experiment) = (use_address(), &description.card.experiment);
    let (long, examples) = (use_state(<[String; 2]>::default), use_mut_ref(|| 0));
    let texts = [("c0", 0), ("c1", 1)].map(|(name, side)| address.get(name).unwrap_or(long[side].clone()));
    let [c0, c1] = texts.clone();
    let is_whole = !c0.trim().is_empty() && !c1.trim().is_empty();
    let score = use_model_job(is_whole.then_some(Judge { c0, c1 }), Some(model.clone()));

    let enter = Callback::from(move |texts: [String; 2]| {
        let [linked, kept] = [true, false].map(|is_short| {
            texts
                .clone()
                .map(|text| if (text.len() <= MAX_LINKED) == is_short { text } else { String::new() })
        });
        long.set(kept);
        address.replace(&address.with(&[("c0", &linked[0]), ("c1", &linked[1])]));
    });
    let field = |side: usize, label: &'static str, name: &'static str| {
        let (value, texts) = (texts[side].clone(), texts.clone());
        let oninput = enter.reform(move |event: InputEvent| {
            let mut texts = texts.clone();
            texts[side] = event.target_unchecked_into::<HtmlTextAreaElement>().value();
            texts
        });
        html!(<label class="control"><span>{ label }</span><textarea {name} rows="3" spellcheck="false" {value} {oninput} /></label>)
    };
    let example = |real: bool| {
        let (generator, spec, next) =
            (Generator::new(experiment, *seed, Stream::Test), experiment.spec(), examples.clone());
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
                    .map(|output| spec.print_output(output))
                    .collect::<Vec<_>>()
                    .join("\n")
            })
        });
        html!(<button id={format!("example-{}", figures::class_name(real))} {onclick}>{ format!("Fill in a {} sample", figures::class_name(real)) }</button>)
    };
    html! {
        <>
            <h2>{ "Score your own outputs" }</h2>
            <p class="prose">{ format!(
                "Paste the two outputs of each pair in hex, {} digits to a line. This model takes {}, or any multiple of that.",
                experiment.spec().output_digits(), ndlab_core::notation::counted(experiment.pairs() as u64, "pair")
            ) }</p>
            <div class="pair">{ field(0, "First outputs", "c0") }{ field(1, "Second outputs", "c1") }</div>
            <div class="controls">{ example(true) }{ example(false) }</div>
            { score.show(|log_odds| html!(<p class="verdict" id="score" role="status">{ figures::score(**log_odds) }</p>)) }
        </>
    }
}
