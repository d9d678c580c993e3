use std::rc::Rc;

use ndlab_core::notation::{counted, grouped};
use yew::prelude::*;

use crate::interface::state::ModelFile;

#[derive(Properties, PartialEq)]
pub struct Props {
    pub model: Rc<ModelFile>,
}

/// The model's task, and the accuracy that its file claims.
#[component]
pub fn ModelCard(props: &Props) -> Html {
    let card = &props.model.card;
    let (experiment, test, spec) = (&card.experiment, &card.test, card.experiment.spec());
    let [low, high] = test.interval.map(|end| 100.0 * end);
    let key_diff = experiment.key_diff().map(
        |diff| html!(<>{ " The two keys of every pair differ by " }<code>{ diff.brief() }</code>{ "." }</>),
    );
    let start = experiment
        .reduction()
        .init_rounds
        .map(|rounds| format!(", {rounds}-round start"))
        .unwrap_or_default();
    html! {
        <section class="card">
            <div>
                <h1>{ format!("{}, {} of {} rounds{start}", spec.name, experiment.reduction().rounds, spec.full_rounds) }</h1>
                <p class="lead">
                    { "In a " }<b class="real">{ "real" }</b>{ " pair, the two inputs differ by exactly " }<code>{ experiment.diff().brief() }</code>
                    { ". In a " }<b class="random">{ "random" }</b>{ " pair they are unrelated." }{ key_diff }
                    { " The network sees only the outputs, and says which kind it has." }
                </p>
                <p class="note">{ format!("{} · {} a sample · view {}", card.network, counted(experiment.pairs() as u64, "pair"), experiment.view().name) }</p>
            </div>
            <div class="claim">
                <span class="note">{ "Test accuracy, as the file records it" }</span>
                <strong>{ format!("{:.2}%", 100.0 * test.accuracy) }</strong>
                <span class="note">{ format!("95% interval {low:.2} to {high:.2}") }</span>
                <span class="note">{ format!("{} samples: {}", grouped(test.samples), test.verdict) }</span>
            </div>
        </section>
    }
}
