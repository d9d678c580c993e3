//! A figure as an image file that stands on its own.

use gloo::{
    file::{Blob, ObjectUrl},
    utils::{body, document, window},
};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{CanvasRenderingContext2d, Element, HtmlCanvasElement, HtmlImageElement, XmlSerializer};

pub const SVG: &str = "image/svg+xml";
/// A PNG's pixels for each of the page's, so that it stays sharp on a slide.
const PNG_SCALE: u32 = 3;
const MARGIN: i32 = 16;
const TITLE: i32 = 28;
const STYLES: [&str; 9] = [
    "fill",
    "stroke",
    "stroke-width",
    "stroke-dasharray",
    "stroke-linejoin",
    "paint-order",
    "font-family",
    "font-size",
    "font-weight",
];

/// A copy of `svg` with its title, its background, and the styles that the page gave it.
pub fn standalone(svg: &Element, title: &str) -> Result<String, JsValue> {
    let style = |element: &Element, name| {
        window().get_computed_style(element)?.ok_or(JsValue::NULL)?.get_property_value(name)
    };
    let copy: Element = svg.clone_node_with_deep(true)?.unchecked_into();
    let (marks, copies) = (svg.query_selector_all("*")?, copy.query_selector_all("*")?);
    for (mark, copy) in (0..marks.length()).filter_map(|index| marks.get(index).zip(copies.get(index))) {
        for name in STYLES {
            copy.unchecked_ref::<Element>().set_attribute(name, &style(mark.unchecked_ref(), name)?)?;
        }
    }

    let [width, height] = [svg.client_width() + 2 * MARGIN, svg.client_height() + 2 * MARGIN + TITLE]
        .map(|size| size.to_string());
    let [left, top] = [-MARGIN, -MARGIN - TITLE].map(|edge| edge.to_string());
    let set = |element: &Element, attributes: &[(&str, &str)]| {
        attributes.iter().try_for_each(|(name, value)| element.set_attribute(name, value))
    };
    let prepend = |name, text, attributes: &[(&str, &str)]| {
        let element = document().create_element_ns(svg.namespace_uri().as_deref(), name)?;
        element.set_text_content(Some(text));
        set(&element, attributes).and(copy.prepend_with_node_1(&element))
    };
    let [ink, paper, font] = ["color", "background-color", "font-family"].map(|name| style(&body(), name));
    prepend(
        "text",
        title,
        &[
            ("y", "-16"),
            ("fill", &ink?),
            ("font-family", &font?),
            ("font-size", "15"),
            ("font-weight", "600"),
        ],
    )?;
    prepend(
        "rect",
        "",
        &[("x", &left), ("y", &top), ("width", &width), ("height", &height), ("fill", &paper?)],
    )?;
    set(
        &copy,
        &[("viewBox", &format!("{left} {top} {width} {height}")), ("width", &width), ("height", &height)],
    )?;
    XmlSerializer::new()?.serialize_to_string(&copy)
}

/// A [`standalone`] file as a PNG, at a `data:` address.
pub async fn png(file: &str) -> Result<String, JsValue> {
    let (image, url) = (HtmlImageElement::new()?, ObjectUrl::from(Blob::new_with_options(file, Some(SVG))));
    image.set_src(&url);
    JsFuture::from(image.decode()).await?;
    let canvas: HtmlCanvasElement = document().create_element("canvas")?.unchecked_into();
    let [width, height] = [image.width(), image.height()].map(|size| PNG_SCALE * size);
    canvas.set_width(width);
    canvas.set_height(height);
    let context: CanvasRenderingContext2d = canvas.get_context("2d")?.ok_or(JsValue::NULL)?.unchecked_into();
    context.draw_image_with_html_image_element_and_dw_and_dh(
        &image,
        0.0,
        0.0,
        width.into(),
        height.into(),
    )?;
    canvas.to_data_url()
}
