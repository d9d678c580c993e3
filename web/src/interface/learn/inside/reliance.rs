//! The attention, the measured bias and the occlusion map, one above another.

use std::rc::Rc;

use ndlab_core::{
    distinguisher::Attention,
    explanation::{Occlusion, Survey},
    model_file::Card,
    notation::grouped,
};
use yew::prelude::*;

use super::attention::bars;
use crate::{
    interface::{
        figures::{self, word_labels},
        jobs::{use_job, use_model_job},
        library::Entry,
        plot::{Heat, Ink, Shading},
        widgets::{Figure, prose},
    },
    protocol::{CountBits, Occlude},
};

const BIAS_PAIRS: u64 = 1_000_000;

/// The real samples' mean spatial attention, less the random ones'.
pub fn spatial_gap(survey: &Survey) -> Option<Vec<f32>> {
    let [Some(random), Some(real)] = &survey.means else { return None };
    Some(real.minus(random).spatial).filter(|weights| !weights.is_empty())
}

pub fn occlusion_map(id: &'static str, title: &'static str, occlusion: &Occlusion) -> Html {
    let shading = Shading::Signed([(Ink::Real, "speaks for real"), (Ink::Random, "speaks for random")]);
    let plot = Heat::new(
        ["word", "bit", "log-odds lost"],
        word_labels(&occlusion.words),
        occlusion.losses.clone(),
        shading,
    );
    let note = format!(
        "What the score of a real sample loses when one input bit is replaced by a coin's toss. The mean of \
         {} samples.",
        occlusion.samples
    );
    html!(<Figure {id} {title} {plot} {note} />)
}

pub fn weight_map(id: &'static str, title: &'static str, occlusion: &Occlusion) -> Html {
    let shading =
        Shading::Signed([(Ink::Real, "a 1 speaks for real"), (Ink::Random, "a 1 speaks for random")]);
    let plot = Heat::new(
        ["word", "bit", "weight"],
        word_labels(&occlusion.words),
        occlusion.weights.clone(),
        shading,
    );
    let note = format!(
        "The log-odds with the bit set, less those with it clear. The mean of {} real samples.",
        occlusion.samples
    );
    html!(<Figure {id} {title} {plot} {note} />)
}

#[derive(Properties, PartialEq)]
pub struct Props {
    pub model: Rc<Entry>,
    pub card: Card,
    pub seed: u64,
    pub spatial: Option<Vec<f32>>,
}

#[component]
pub fn Reliance(Props { model, card, seed, spatial }: &Props) -> Html {
    let view = card.experiment.view().for_single_bits();
    let experiment = card.experiment.with(|settings| settings.view = Some(view.name.into())).ok();
    let count = use_job(experiment.clone().map(|experiment| CountBits {
        experiment,
        seed: *seed,
        pairs: BIAS_PAIRS,
    }));
    let occlusion = use_model_job(Some(Occlude { seed: *seed }), Some(model.clone()));
    let has_attention = card.network.attention != Attention::None;
    html! {
        <>
            <h2>{ "What it relies on" }</h2>
            { prose(if has_attention {
                "Attention shows what a block turns down, which need not be what decides the answer. To find \
                 that, hide one input bit at a time and watch the score: this is *occlusion*. Below, a \
                 column is the same bit position in every figure."
            } else {
                "This network has no attention. To see what it relies on, flip one input bit at a time and \
                 watch the score. Below, a column is the same bit position in every figure."
            }) }
            <div class="stack">
                if let Some(spatial) = spatial {
                    <Figure
                        id="attention-gap"
                        title="Spatial attention, real − random"
                        plot={bars("bit position", spatial, true)}
                    />
                }
                { count.show(|biases| html! {
                    <Figure id="bias" title="Measured bias"
                        plot={figures::biases(experiment.as_ref().unwrap_or(&card.experiment), biases, false)}
                        note={format!("Counted on {} real pairs, with no network.", grouped(biases.pairs))} />
                }) }
                { occlusion.show(|occlusion| html! {
                    <>
                        if !has_attention { { weight_map("weights", "Its weight on each bit", occlusion) } }
                        { occlusion_map("occlusion", "Occlusion", occlusion) }
                    </>
                }) }
            </div>
        </>
    }
}
