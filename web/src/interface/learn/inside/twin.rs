//! A network beside its twin without attention.

use yew::prelude::*;

use super::{Props, reliance::weight_map};
use crate::{
    interface::{
        address::use_address,
        jobs::use_model_job,
        library::use_library,
        plot::{Ink, Intervals},
        widgets::{Figure, prose},
    },
    protocol::{Occlude, Test},
};

const SAMPLES: u64 = 40_000;

#[component]
pub fn Twin(Props { setup, description }: &Props) -> Html {
    let (address, library, seed) = (use_address(), use_library(), setup.seed);
    let twin = setup.model.twin.as_ref().map(|name| library.gallery(name));
    let task = twin.as_ref().map(|_| Test {
        seed,
        samples: SAMPLES,
        pairs: description.card.experiment.pairs() as u64,
    });
    let with = use_model_job(task.clone(), Some(setup.model.clone()));
    let without = use_model_job(task, twin.clone());
    let weights = use_model_job(twin.as_ref().map(|_| Occlude { seed }), twin.clone());

    let body = if twin.is_some() {
        let other = without.update.as_ref().map(|tested| tested.figures.clone());
        let comparison = with.show(|tested| {
            let remark = other
                .as_ref()
                .filter(|other| other.samples.min(tested.figures.samples) == SAMPLES)
                .map(|other| match (tested.figures.interval, other.interval) {
                    (own, other) if own[0] > other[1] => {
                        "On these samples, the network with attention is ahead."
                    }
                    (own, other) if other[0] > own[1] => {
                        "On these samples, the network without attention is ahead."
                    }
                    _ => "The intervals overlap: these samples do not show that attention helps.",
                });
            let rows = vec![
                ("With attention".into(), Ink::Attention, Some(tested.figures.clone())),
                ("Its twin, without".into(), Ink::Plain, other),
            ];
            html!(
                <>
                    <Figure
                        id="twin"
                        title="Both on the same fresh samples"
                        plot={Box::new(Intervals(rows))}
                    />
                    <p class="verdict">{ remark }</p>
                </>
            )
        });
        html! {
            <>
                { prose("A map that looks meaningful does not prove that attention helps. So here is a twin: \
                         the same network, samples and budget, with the attention left out.") }
                { comparison }
                { without.show(|_| Html::default()) }
                { weights.show(|occlusion| weight_map("twin-weights", "The twin's weight on each bit", occlusion)) }
            </>
        }
    } else if let Some((flags, _)) = &description.rerun {
        let flags: Vec<_> = flags
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .chain([("attention", "none")])
            .collect();
        html!(
            <p class="prose">
                { "Only a twin without attention can tell. " }
                <a href={address.link("lab", &flags)}>{ "Train one in the lab" }</a>
                { ", on the same budget." }
            </p>
        )
    } else {
        return Html::default();
    };
    html!(<><h2>{ "Does attention help?" }</h2>{ body }</>)
}
