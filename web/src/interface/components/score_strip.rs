use std::rc::Rc;

use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::class_name;
use crate::interface::state::Shown;

#[derive(Properties, PartialEq)]
pub struct Props {
    pub shown: Rc<Shown>,
    pub open: [Option<usize>; 2],
    pub on_open: Callback<usize>,
    pub on_seed: Callback<String>,
}

/// Every sample as a dot at its score, in one row for each label.
#[component]
pub fn ScoreStrip(props: &Props) -> Html {
    let shown = &props.shown;
    let row = |real: bool| {
        // The open sample is drawn last, so that no other hides it.
        let mut order: Vec<_> = shown.indices(real).enumerate().collect();
        order.sort_by_key(|(_, index)| props.open.contains(&Some(*index)));
        let dots = order.into_iter().map(|(place, index)| {
            let score = shown.scores.scores[index];
            // Steps of the golden ratio spread the dots evenly over the row's height.
            let height = 14.0 + 72.0 * (0.5 + place as f64 * 0.618_034).fract();
            html! {
                <circle class={classes!(props.open.contains(&Some(index)).then_some("open"))} r="5"
                    cx={format!("{}%", 100.0 * score)} cy={format!("{height}%")} onclick={props.on_open.reform(move |_| index)}>
                    <title>{ format!("Sample {index}: {score:.4}") }</title>
                </circle>
            }
        });
        html! {
            <div class={classes!("row", class_name(real))}>
                <b>{ class_name(real) }</b>
                <svg role="img" aria-label={format!("Scores of the {} samples", class_name(real))}>
                    <line x1="50%" x2="50%" y1="0" y2="100%" />{ for dots }
                </svg>
            </div>
        }
    };
    let (tally, next_seed) = (shown.tally(), shown.seed.wrapping_add(1).to_string());
    let right = (tally.accuracy() * tally.samples() as f64).round();
    html! {
        <section class="strip">
            <div class="heading">
                <div>
                    <h2>{ format!("It gets {right} of {} fresh samples right", tally.samples()) }</h2>
                    <p class="note">{ "Each dot is a sample, made and scored in this browser. Choose one to open it below." }</p>
                </div>
                <div class="seed">
                    <label>{ "Seed" }
                        <input id="seed" inputmode="numeric" value={shown.seed.to_string()}
                            onchange={props.on_seed.reform(|event: Event| event.target_unchecked_into::<HtmlInputElement>().value())} />
                    </label>
                    <button onclick={props.on_seed.reform(move |_| next_seed.clone())}>{ "New samples" }</button>
                </div>
            </div>
            { row(true) }{ row(false) }
            <div class="scale note"><span>{ "0: surely random" }</span><span>{ "0.5" }</span><span>{ "1: surely real" }</span></div>
        </section>
    }
}
