//! Chapter 4: one sample's way through a network, its attention, and what it really relies on.

mod attention;
mod layers;
mod reliance;
mod twin;

use std::rc::Rc;

use ndlab_core::{Result, distinguisher::Attention};
use yew::prelude::*;

use crate::{
    interface::{
        address::{Address, use_setup},
        figures,
        jobs::use_model_job,
        library::{Entry, Library, use_library},
        widgets::{FilePicker, ModelMenu, Stepper, exercise, prose},
    },
    protocol::{Average, Description, Follow, Inspect},
};

const LAST_SAMPLE: u64 = 1_000_000;
const AVERAGED_SAMPLES: u64 = 2000;
const AVERAGES: [&str; 4] = ["sample", "real", "random", "difference"];

#[derive(Clone, PartialEq)]
struct Setup {
    model: Rc<Entry>,
    seed: u64,
    sample: u64,
    layer: Option<String>,
    /// Whose attention to show: one of [`AVERAGES`].
    of: &'static str,
}

fn read(address: &Address, library: &Library) -> Result<Setup> {
    Ok(Setup {
        model: library.chosen(address)?.unwrap_or_else(|| library.gallery("sha3-256-3r")),
        seed: address.seed()?,
        sample: address.number("sample", 0, [0, LAST_SAMPLE])?,
        layer: address.get("layer"),
        of: address.choice("of", &AVERAGES)?,
    })
}

#[component]
pub fn Inside() -> Html {
    let library = use_library();
    let (setup, problem) = use_setup(|address| read(address, &library));
    let inspection = use_model_job(Some(Inspect {}), Some(setup.model.clone()));
    html! {
        <>
            { prose("A network gets the two outputs as a grid of bits. Each layer turns its grid into \
                     another, with weights that training has set, until one number is left: the *log-odds* \
                     that the pair is real.") }
            <div class="controls">
                <ModelMenu model={setup.model.clone()} clears={&["layer"][..]} />
                <Stepper label="Sample" name="sample" value={setup.sample} last={LAST_SAMPLE} />
                <FilePicker />
            </div>
            { problem }
            { inspection.show(|description| html!(<Sections {setup} description={description.clone()} />)) }
            { exercise("Choose *SHA3-256, 3 rounds, small*, which has only 8 filters, and compare the peaks \
                        of its spatial attention with the columns of the bias map. Does the large network \
                        use its spatial attention at all? Then open a Simon model, and one without \
                        attention.") }
        </>
    }
}

#[derive(Clone, Properties, PartialEq)]
pub struct Props {
    setup: Setup,
    description: Rc<Description>,
}

#[component]
fn Sections(props: &Props) -> Html {
    let (Setup { model, seed, sample, layer, of }, card) = (props.setup.clone(), &props.description.card);
    let has_attention = card.network.attention != Attention::None;
    let pathway = use_model_job(Some(Follow { seed, sample }), Some(model.clone()));
    let survey =
        use_model_job(has_attention.then_some(Average { seed, samples: AVERAGED_SAMPLES }), Some(model));
    html! {
        <>
            <p class="note">{ format!("{}. {}.", card.experiment, card.network) }</p>
            { pathway.show(|pathway| html! {
                <>
                    <p class="verdict" role="status">
                        { format!("Sample {sample} is ") }{ figures::class_word(pathway.real) }{ ". " }
                        { figures::score(pathway.log_odds) }
                    </p>
                    <layers::Layers pathway={pathway.clone()} chosen={layer} />
                </>
            }) }
            if has_attention {
                <h2>{ "Attention" }</h2>
                { attention::introduction(&card.network, of) }
                if of == AVERAGES[0] {
                    { pathway.show(|pathway| attention::of_sample(pathway, sample)) }
                } else {
                    { survey.show(|survey| attention::of_survey(survey, of)) }
                }
            }
            <reliance::Reliance
                model={props.setup.model.clone()}
                {seed}
                card={card.clone()}
                spatial={survey.update.as_ref().and_then(|survey| reliance::spatial_gap(survey))}
            />
            if has_attention { <twin::Twin ..props.clone() /> }
        </>
    }
}
