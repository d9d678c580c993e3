//! `window.ndlab`, for tests and notebooks.

use js_sys::{Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use super::{browser, scorer};
use crate::protocol::{MAX_SAMPLES, Request};

/// Hands `score` to `index.html`, whose `window.ndlab` waits for it.
pub fn install() {
    let score = Closure::<dyn Fn(JsValue, JsValue, JsValue) -> Promise>::new(|model, seed, count| {
        future_to_promise(async move {
            score(model, seed, count).await.map_err(|text| js_sys::Error::new(&text).into())
        })
    });
    let api = Reflect::get(&browser::window(), &"ndlab".into());
    api.and_then(|api| Reflect::set(&api, &"score".into(), &score.into_js_value()))
        .expect("index.html defines window.ndlab");
}

async fn score(model: JsValue, seed: JsValue, count: JsValue) -> Result<JsValue, String> {
    if !model.is_object() {
        return Err("the model is a file's bytes, as an ArrayBuffer or a Uint8Array".into());
    }
    let seed = serde_wasm_bindgen::from_value(seed)
        .map_err(|_| "the seed is a whole number from 0, or a BigInt below 2^64")?;
    let count = serde_wasm_bindgen::from_value(count).ok().filter(|count| (1..=MAX_SAMPLES).contains(count));
    let count = count.ok_or(format!("the count is a whole number from 1 to {MAX_SAMPLES}"))?;
    Ok(scorer::score(&Request::new(&Uint8Array::new(&model).to_vec(), seed, count)).await?.scores)
}
