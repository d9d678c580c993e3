//! A plot on the page: its title, its values under the pointer or the arrow keys, and its files.

use gloo::{events::EventListener, utils::window};
use web_sys::Element;
use yew::prelude::*;

use super::export;
use crate::interface::{
    browser,
    figures::layer,
    plot::{Drawing, Shared, Spot},
};

#[derive(Properties, PartialEq)]
pub struct Props {
    /// Also the name of its files.
    pub id: AttrValue,
    pub title: AttrValue,
    pub plot: Shared,
    /// Stands under the plot until a value is pointed at.
    #[prop_or_default]
    pub note: AttrValue,
    /// Says more of a spot than its value.
    #[prop_or_default]
    pub explain: Option<Callback<usize, String>>,
    #[prop_or_default]
    pub on_pick: Option<Callback<usize>>,
}

#[hook]
fn use_width(node: NodeRef) -> f64 {
    let width = use_state_eq(|| 0);
    let setter = width.setter();
    use_effect_with((), move |()| {
        let measure = move || setter.set(node.cast::<Element>().map_or(0, |element| element.client_width()));
        measure();
        let listener = EventListener::new(&window(), "resize", move |_| measure());
        || drop(listener)
    });
    f64::from(*width)
}

#[component]
pub fn Figure(props: &Props) -> Html {
    let (frame, svg, pointed) = (use_node_ref(), use_node_ref(), use_state_eq(|| None::<(usize, bool)>));
    let width = use_width(frame.clone());
    let drawn = use_memo((props.plot.clone(), width), |(plot, width)| {
        let mut drawing = Drawing { width: *width, ..Drawing::default() };
        if *width > 0.0 {
            plot.draw(&mut drawing);
        }
        (Html::from_iter(std::mem::take(&mut drawing.marks)), drawing)
    });
    let (marks, drawing) = &*drawn;
    let (spot, is_by_keyboard) = pointed.filter(|(spot, _)| *spot < drawing.spots.len()).unzip();

    let under = {
        let (drawn, frame) = (drawn.clone(), frame.clone());
        move |event: &MouseEvent| {
            let corner = frame.cast::<Element>()?.get_bounding_client_rect();
            drawn.1.nearest([
                f64::from(event.client_x()) - corner.left(),
                f64::from(event.client_y()) - corner.top(),
            ])
        }
    };
    let point = {
        let (under, pointed) = (under.clone(), pointed.setter());
        Callback::from(move |event: MouseEvent| pointed.set(under(&event).map(|spot| (spot, false))))
    };
    let pick = props.on_pick.clone().unwrap_or_default();
    let onkeydown = {
        let (drawn, pointed, pick) = (drawn.clone(), pointed.setter(), pick.clone());
        move |event: KeyboardEvent| {
            let direction = match event.key().as_str() {
                "ArrowLeft" => [-1.0, 0.0],
                "ArrowRight" => [1.0, 0.0],
                "ArrowUp" => [0.0, -1.0],
                "ArrowDown" => [0.0, 1.0],
                "Enter" | " " => [0.0; 2],
                _ => return,
            };
            event.prevent_default();
            spot.filter(|_| direction == [0.0; 2]).into_iter().for_each(|spot| pick.emit(spot));
            pointed
                .set(Some((spot.map_or(0, |spot| drawn.1.neighbour(spot, direction).unwrap_or(spot)), true)));
        }
    };
    let onclick = {
        let point = point.clone();
        move |event: MouseEvent| {
            under(&event).into_iter().for_each(|spot| pick.emit(spot));
            point.emit(event);
        }
    };
    let leave = Callback::from({
        let pointed = pointed.setter();
        move |()| pointed.set(None)
    });
    let onfocus = move |_| pointed.set(pointed.or(Some((0, true))));

    let image = {
        let (svg, title) = (svg.clone(), props.title.clone());
        move || export::standalone(&svg.cast()?, &title).ok()
    };
    let save_svg = {
        let (image, name) = (image.clone(), format!("{}.svg", props.id));
        move |_| image().into_iter().for_each(|file| browser::save(&name, export::SVG, file.as_bytes()))
    };
    let id = props.id.clone();
    let save_png = move |_| {
        let (Some(file), name) = (image(), format!("{id}.png")) else { return };
        yew::platform::spawn_local(async move {
            export::png(&file).await.into_iter().for_each(|url| browser::save_from(&name, &url));
        });
    };
    let (plot, id, spots) = (props.plot.clone(), props.id.clone(), drawing.spots.len());
    let save_data = move |_| {
        browser::save(&format!("{id}.csv"), "text/csv", format!("\u{feff}{}", plot.csv(spots)).as_bytes())
    };
    let readout = spot.map(|spot| {
        props.explain.as_ref().map_or_else(|| props.plot.describe(spot), |explain| explain.emit(spot))
    });
    let cursor = spot.map(|spot| drawing.spots[spot]).map(|Spot([left, top, width, height])| {
        html!(
            <div
                class="cursor"
                style={format!("left:{left:.1}px;top:{top:.1}px;width:{width:.1}px;height:{height:.1}px")}
            />
        )
    });
    let keys = if props.on_pick.is_some() {
        "Arrow keys read its values, and Enter chooses one"
    } else {
        "Arrow keys read its values"
    };
    html! {
        <figure id={props.id.clone()}>
            <figcaption>
                <b>{ props.title.clone() }</b>
                <button onclick={save_png} aria-label={format!("Save {} as a PNG image", props.title)}>
                    { "PNG" }
                </button>
                <button onclick={save_svg} aria-label={format!("Save {} as an SVG image", props.title)}>
                    { "SVG" }
                </button>
                <button onclick={save_data} aria-label={format!("Save {} as CSV", props.title)}>
                    { "CSV" }
                </button>
            </figcaption>
            <div
                ref={frame}
                class={classes!("plot", props.on_pick.is_some().then_some("picks"))}
                tabindex="0"
                role="application"
                aria-roledescription="figure"
                aria-label={format!("{}. {keys}.", props.title)}
                onmousemove={point}
                {onclick}
                {onkeydown}
                {onfocus}
                onmouseleave={leave.reform(drop)}
                onblur={leave.reform(drop)}
            >
                if drawing.width > 0.0 {
                    <svg ref={svg} aria-hidden="true" height={drawing.height.ceil().to_string()}>
                        { marks.clone() }
                    </svg>
                }
                { cursor }
            </div>
            <div class={classes!("under", props.explain.is_some().then_some("roomy"))}>
                <p class={classes!("note", readout.is_some().then_some("covered"))}>{ props.note.clone() }</p>
                <p class="readout" aria-live={if is_by_keyboard == Some(false) { "off" } else { "polite" }}>
                    { readout }
                </p>
            </div>
        </figure>
    }
}

#[derive(Properties, PartialEq)]
pub struct ThumbnailProps {
    pub map: ndlab_core::distinguisher::FeatureMap,
}

/// A layer's output, small and without labels.
#[component]
pub fn Thumbnail(ThumbnailProps { map }: &ThumbnailProps) -> Html {
    let heat = layer(map);
    let (mut drawing, height) = (Drawing::default(), (4.0 * heat.rows.len() as f64).clamp(12.0, 48.0));
    heat.draw_cells(&mut drawing, [0.0, (48.0 - height) / 2.0, 96.0, height]);
    html!(<svg aria-hidden="true" viewBox="0 0 96 48">{ for drawing.marks }</svg>)
}
