use yew::prelude::*;

use super::column_axis;

#[derive(Properties, PartialEq)]
pub struct Props {
    pub kind: &'static str,
    pub title: &'static str,
    /// What one weight belongs to.
    pub column: &'static str,
    pub about: &'static str,
    pub weights: Vec<f32>,
}

/// Attention weights as bars, always on the scale from 0 to 1 so that samples compare.
#[component]
pub fn Attention(props: &Props) -> Html {
    let pointed = use_state(|| None::<usize>);
    let (low, high) = props
        .weights
        .iter()
        .fold((1.0f32, 0.0f32), |(low, high), weight| (low.min(*weight), high.max(*weight)));
    let range = format!("from {low:.2} to {high:.2}");
    let readout = pointed
        .and_then(|column| Some(format!("{} {column}: {:.3}", props.column, props.weights.get(column)?)));
    let point_at = |column: Option<usize>| {
        let pointed = pointed.setter();
        move |_: PointerEvent| pointed.set(column)
    };
    html! {
        <figure class={classes!("attention", props.kind)}>
            <figcaption><h3>{ props.title }</h3><span class="note">{ readout.unwrap_or(range.clone()) }</span></figcaption>
            <svg role="img" aria-label={format!("{}, {range}", props.title)} viewBox={format!("0 0 {} 100", 10 * props.weights.len())}
                preserveAspectRatio="none" onpointerleave={point_at(None)}>
                for (column, weight) in props.weights.iter().enumerate() {
                    <g onpointerover={point_at(Some(column))}>
                        <path class="track" d={format!("M{} 0h8v100h-8z", 10 * column + 1)} />
                        <rect x={(10 * column + 1).to_string()} width="8" y={(100.0 - 100.0 * weight).to_string()} height={(100.0 * weight).to_string()} />
                    </g>
                }
            </svg>
            { column_axis(props.weights.len()) }
            <p class="note">{ props.about }{ " A full bar is 1." }</p>
        </figure>
    }
}
