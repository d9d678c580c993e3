//! The browser's own services: downloads, local files, randomness and the GPU adapter.

use gloo::{
    file::{Blob, ObjectUrl},
    timers::callback::Timeout,
    utils::{document, window},
};
use js_sys::{Array, Function, Object, Promise, Reflect, Uint8Array};
use ndlab_core::model_file::MAX_FILE_BYTES;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, HtmlElement, Response};

/// A download has begun long before this.
const DOWNLOAD_MILLISECONDS: u32 = 60_000;

/// What was thrown, in words.
pub fn message(thrown: JsValue) -> String {
    let text = thrown.dyn_ref::<js_sys::Error>().map(|error| error.message().into());
    text.or(thrown.as_string()).unwrap_or_else(|| format!("{thrown:?}"))
}

pub async fn fetch(url: &str) -> Result<Vec<u8>, String> {
    let response: Response =
        JsFuture::from(window().fetch_with_str(url)).await.map_err(message)?.unchecked_into();
    if !response.ok() {
        return Err(format!("the server answered {}", response.status()));
    }
    bytes(response.array_buffer().map_err(message)?).await
}

pub async fn read(file: &File) -> Result<Vec<u8>, String> {
    if file.size() > MAX_FILE_BYTES as f64 {
        return Err(format!("it is past the limit of {} MiB", MAX_FILE_BYTES >> 20));
    }
    bytes(file.array_buffer()).await
}

async fn bytes(buffer: Promise) -> Result<Vec<u8>, String> {
    Ok(Uint8Array::new(&JsFuture::from(buffer).await.map_err(message)?).to_vec())
}

/// Hands the user a file.
pub fn save(name: &str, media_type: &str, contents: &[u8]) {
    let url = ObjectUrl::from(Blob::new_with_options(contents, Some(media_type)));
    save_from(name, &url);
    Timeout::new(DOWNLOAD_MILLISECONDS, || drop(url)).forget();
}

/// Hands the user the file at `url`.
pub fn save_from(name: &str, url: &str) {
    let link: HtmlElement = document().create_element("a").expect("a is an element").unchecked_into();
    _ = link.set_attribute("href", url).and(link.set_attribute("download", name));
    link.click();
}

/// Selects an element's text, and copies it. Unlike the clipboard's own API, this works over plain HTTP.
pub fn copy(element: &web_sys::Node) -> bool {
    let selected =
        window().get_selection().ok().flatten().map(|selection| selection.select_all_children(element));
    selected.is_some()
        && document().unchecked_into::<web_sys::HtmlDocument>().exec_command("copy") == Ok(true)
}

pub fn prefers_reduced_motion() -> bool {
    window()
        .match_media("(prefers-reduced-motion: reduce)")
        .ok()
        .flatten()
        .is_some_and(|query| query.matches())
}

/// A seed that no model can have been fitted to.
pub fn fresh_seed() -> u64 {
    let mut bytes = [0; 8];
    let filled = window().crypto().and_then(|crypto| crypto.get_random_values_with_u8_array(&mut bytes[..6]));
    filled.expect("every browser has random numbers");
    u64::from_le_bytes(bytes)
}

/// Whether the WebGPU adapter is real hardware, or `None` if there is none. Asking here saves
/// downloading the largest bundle to find out.
pub async fn adapter_is_hardware() -> Option<bool> {
    let get = |object: &JsValue, key: &str| {
        Reflect::get(object, &key.into()).ok().filter(|value| !value.is_undefined() && !value.is_null())
    };
    let gpu = get(&window().navigator(), "gpu")?;
    let request: Function = get(&gpu, "requestAdapter")?.dyn_into().ok()?;
    let options =
        Object::from_entries(&Array::of1(&Array::of2(&"powerPreference".into(), &"high-performance".into())))
            .ok()?;
    let adapter =
        JsFuture::from(request.call1(&gpu, &options).ok()?.unchecked_into::<Promise>()).await.ok()?;
    let info = get(&adapter, "info")?;
    let is_fallback = get(&info, "isFallbackAdapter").is_some_and(|flag| flag.is_truthy());
    Some(!is_fallback && get(&info, "architecture").is_none_or(|name| name != "swiftshader"))
}
