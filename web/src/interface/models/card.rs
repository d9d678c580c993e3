//! What a model file says about itself, and where its attention goes.

use ndlab_core::{distinguisher::Attention, notation::grouped};
use yew::prelude::*;

use super::Props;
use crate::{
    interface::{address::use_address, figures, jobs::use_model_job, widgets::Command},
    protocol::Average,
};

const SURVEY_SAMPLES: u64 = 512;

#[component]
pub fn Card(Props { model, description, seed }: &Props) -> Html {
    let (address, card, training) = (use_address(), &description.card, &description.card.training);
    let can_run = card.experiment.target().can_run();
    let task = (can_run && card.network.attention != Attention::None)
        .then_some(Average { seed: *seed, samples: SURVEY_SAMPLES });
    let survey = use_model_job(task, Some(model.clone()));
    let origin = match &training.lineage.imported_from {
        Some(file) => format!("from the weights of {file}"),
        None => training
            .data
            .as_ref()
            .map_or(format!("seed {}", training.seed), |file| format!("from the samples of {file}")),
    };
    let facts = [
        ("Task", card.experiment.to_string()),
        (
            "Network",
            format!(
                "{}: {} values, {} FLOPs a sample",
                card.network,
                grouped(description.values),
                grouped(description.flops)
            ),
        ),
        (
            "Training",
            format!(
                "{} samples in {:.0} s on {}, {origin}, by ndlab {}",
                grouped(training.samples),
                training.seconds,
                training.device,
                training.version
            ),
        ),
    ];
    let downloaded = model.clone();
    html! {
        <>
            <p class="prose">{ model.about.clone() }</p>
            if !can_run {
                <p class="prose">
                    { "This page does not have the model's cipher, so it cannot test \
                the claim. It can score outputs that you paste." }
                </p>
            }
            <div
                class="pair"
            >
                { figures::accuracy("Test accuracy, as the file claims it", &card.test) }
                if let Some(table) = &training.baseline {
                    { figures::accuracy("A table of counts, as the file claims it", table) }
                }
            </div>
            <dl class="facts">for (name, value) in facts { <dt>{ name }</dt><dd>{ value }</dd> }</dl>
            <div class="controls">
                if can_run {
                    <a class="button primary" href={address.link("inside", &[("model", &model.name)])}>
                        { "Look inside" }
                    </a>
                    <a class="button" href={address.link("pairs", &[("model", &model.name)])}>
                        { "Add up pairs" }
                    </a>
                }
                <button
                    id="download"
                    onclick={move |_| downloaded.clone().download()}
                >
                    { "Download" }
                </button>
            </div>
            if let Some((_, command)) = &description.rerun { <Command text={command.clone()} /> }
            if !training.history.is_empty() { { figures::learning_curves(&training.history, 0) } }
            { survey.show(|survey| figures::attention_by_class(survey)) }
        </>
    }
}
