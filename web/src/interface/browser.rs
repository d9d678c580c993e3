//! The browser's own services: the address, downloads, local files and the GPU adapter.

use js_sys::{Array, Function, JsString, Object, Promise, Reflect, Uint8Array};
use ndlab_core::model_file::MAX_FILE_BYTES;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, Response, UrlSearchParams, Window};

pub fn window() -> Window {
    web_sys::window().expect("the interface runs in a window")
}

/// What was thrown, in words.
pub fn message(thrown: JsValue) -> String {
    let text = thrown.dyn_ref::<js_sys::Error>().map(|error| error.message().into());
    text.or(thrown.as_string()).unwrap_or_else(|| format!("{thrown:?}"))
}

fn query() -> Option<UrlSearchParams> {
    UrlSearchParams::new_with_str(&window().location().search().ok()?).ok()
}

pub fn parameter(name: &str) -> Option<String> {
    query()?.get(name)
}

/// Puts a value in the address, so that a link shows the same page.
pub fn set_parameter(name: &str, value: &str) {
    if let (Some(query), Ok(history)) = (query(), window().history()) {
        query.set(name, value);
        _ = history.replace_state_with_url(
            &JsValue::NULL,
            "",
            Some(&format!("?{}", String::from(query.to_string()))),
        );
    }
}

pub async fn fetch(url: &str) -> Result<Vec<u8>, String> {
    let response: Response =
        JsFuture::from(window().fetch_with_str(url)).await.map_err(message)?.unchecked_into();
    if !response.ok() {
        return Err(format!("the server answered {}", response.status()));
    }
    bytes(response.array_buffer().map_err(message)?).await
}

pub async fn read(file: File) -> Result<Vec<u8>, String> {
    if file.size() > MAX_FILE_BYTES as f64 {
        return Err(format!("it is past the limit of {} MiB", MAX_FILE_BYTES >> 20));
    }
    bytes(file.array_buffer()).await
}

async fn bytes(buffer: Promise) -> Result<Vec<u8>, String> {
    Ok(Uint8Array::new(&JsFuture::from(buffer).await.map_err(message)?).to_vec())
}

/// Whether the WebGPU adapter is real hardware, or `None` if there is none. Asking here saves
/// downloading the largest bundle to find out.
pub async fn adapter_is_hardware() -> Option<bool> {
    let get = |object: &JsValue, key: &str| {
        Reflect::get(object, &JsString::from(key))
            .ok()
            .filter(|value| !value.is_undefined() && !value.is_null())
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
