use std::rc::Rc;

use yew::prelude::*;

use super::{attention::Attention, class_name, difference::Difference};
use crate::interface::state::Shown;

#[derive(Properties, PartialEq)]
pub struct Props {
    pub shown: Rc<Shown>,
    pub index: usize,
    pub on_open: Callback<usize>,
}

/// One sample: its score, its output difference, and the network's attention on it.
#[component]
pub fn SamplePanel(props: &Props) -> Html {
    let (shown, index) = (&props.shown, props.index);
    let (real, score, says_real) =
        (shown.samples.labels[index], shown.scores.scores[index], shown.says_real(index));
    let step = |label: &str, arrow: &'static str, to: Option<usize>| {
        let onclick = to.map(|to| props.on_open.reform(move |_| to));
        html!(<button aria-label={format!("{label} {} sample", class_name(real))} disabled={to.is_none()} {onclick}>{ arrow }</button>)
    };
    let of_sample = |maps: &Option<Vec<Vec<f32>>>| maps.as_ref().map(|maps| maps[index].clone());
    let (spatial, channel) = (of_sample(&shown.scores.spatial), of_sample(&shown.scores.channel));
    html! {
        <section class={classes!("panel", class_name(real))}>
            <div class="heading">
                <h2><b>{ format!("A {} sample", class_name(real)) }</b><span class="note">{ format!(" number {index}") }</span></h2>
                <div class="stepper">
                    { step("Previous", "←", shown.indices(real).rfind(|other| *other < index)) }
                    { step("Next", "→", shown.indices(real).find(|other| *other > index)) }
                </div>
            </div>
            <p class="score">
                <strong>{ format!("{score:.4}") }</strong>
                { format!("The network says {}, which is {}.", class_name(says_real), if says_real == real { "right" } else { "wrong" }) }
            </p>
            <Difference shown={shown.clone()} {index} />
            if let Some(weights) = spatial {
                <Attention kind="spatial" title="Spatial attention" column="bit position" {weights}
                    about="One weight for each column above, shared by all its words." />
            }
            if let Some(weights) = channel {
                <Attention kind="channel" title="Channel attention" column="filter" {weights}
                    about="One weight for each filter that the network has learnt. These are not bits of the state." />
            } else {
                <p class="note">{ "This network has no attention." }</p>
            }
        </section>
    }
}
