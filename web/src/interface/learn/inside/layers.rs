//! Every layer's output for one sample: all of them small, and one large.

use std::rc::Rc;

use yew::prelude::*;

use crate::{
    interface::{
        address::use_address,
        figures,
        widgets::{Figure, Thumbnail, problem},
    },
    protocol::Pathway,
};

const THUMBNAIL: [usize; 2] = [48, 12];

#[derive(Properties)]
pub struct Props {
    pub pathway: Rc<Pathway>,
    pub chosen: Option<String>,
}

impl PartialEq for Props {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.pathway, &other.pathway) && self.chosen == other.chosen
    }
}

fn about(layer: &str) -> &'static str {
    let (part, kind) = layer.split_once('.').unwrap_or(("", layer));
    match (part, kind.trim_end_matches(char::is_numeric)) {
        (_, "input") => {
            "The words of the view, as the network reads them: bits, or for a table the pattern at each \
             position."
        }
        ("stem", _) => {
            "Each filter is a weighted sum of one position's inputs, bent by an activation. That is enough \
             to compute an XOR or an AND."
        }
        (_, "conv" | "dilated" | "causal") => {
            "A convolution: each filter combines those before it, at a few positions, with the same weights \
             everywhere."
        }
        (_, "attention") => "The block's input, plus its features as the attention weighs them.",
        (_, "sum") => "The block's input, plus its features.",
        (_, "dense") => {
            "A dense layer: each unit is a weighted sum of the units before it, bent by an activation."
        }
        (_, "embedding") => "Eight learnt values for the pattern at each position.",
        (_, "votes" | "guess") => {
            "The pairs' votes on the last round key, and what each pair makes of the others'."
        }
        _ => "One number. A scale and an offset, fitted after training, turn the last layer's into log-odds.",
    }
}

#[component]
pub fn Layers(Props { pathway, chosen }: &Props) -> Html {
    let (address, layers) = (use_address(), &pathway.layers);
    let named = layers.iter().find(|(_, map)| Some(&map.name) == chosen.as_ref());
    let Some((shape, map)) = named.or(layers.first()) else { return Html::default() };
    let part = if *shape == map.shape {
        String::new()
    } else {
        format!(" This is its first {} × {}.", map.shape[0], map.shape[1])
    };
    html! {
        <>
            <div class="layers" role="group" aria-label="Layers">
                for (shape, layer) in layers {
                    <a
                        href={address.with(&[("layer", &layer.name)])}
                        aria-current={(layer.name == map.name).then_some("true")}
                    >
                        <Thumbnail map={layer.corner(THUMBNAIL)} />
                        <b>for part in layer.name.split_inclusive('.') { { part.to_owned() }<wbr /> }</b>
                        <span>{ format!("{} × {}", shape[0], shape[1]) }</span>
                    </a>
                }
            </div>
            if pathway.skipped > 0 {
                <p class="note">{ format!("{} layers in the middle are left out.", pathway.skipped) }</p>
            }
            if let (Some(chosen), None) = (chosen, named) {
                { problem(&format!("this network has no layer {chosen:?}")) }
            }
            <Figure
                id="layer"
                title={format!("{}: {} positions × {} channels", map.name, shape[0], shape[1])}
                plot={figures::layer(map)}
                note={format!("{}{part}", about(&map.name))}
            />
        </>
    }
}
