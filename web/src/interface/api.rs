//! `window.ndlab`, for tests and notebooks.

use std::{cell::RefCell, rc::Rc};

use js_sys::{Array, JSON, Object, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

use super::jobs::{self, Remote};
use crate::protocol::{Score, Update};

/// The most samples in one call, since their attention maps are all sent back.
const MAX_SAMPLES: u32 = 100_000;

/// Hands `score` to `index.html`, whose `window.ndlab` waits for it.
pub fn install() {
    let score = Closure::<dyn Fn(JsValue, JsValue, JsValue) -> Promise>::new(|model, seed, count| {
        future_to_promise(async move {
            score(model, seed, count).await.map_err(|text| js_sys::Error::new(&text).into())
        })
    });
    let api = Reflect::get(&gloo::utils::window(), &"ndlab".into());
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

    let (parts, remote) = (Rc::new(RefCell::new(Vec::new())), Remote::default());
    let heard = parts.clone();
    let hear = move |Update { json, fraction, .. }| {
        // After a GPU's failure, the CPU begins again.
        if fraction == 0.0 {
            heard.take();
        }
        heard.borrow_mut().extend(JSON::parse(&json));
    };
    jobs::run(Score { seed, count }, &Uint8Array::new(&model).to_vec(), &remote, Rc::new(hear)).await?;

    let answer = Object::new();
    _ = Reflect::set(&answer, &"device".into(), &remote.device().to_lowercase().into());
    for key in ["scores", "spatial", "channel"].map(JsValue::from) {
        let lists: Array = parts.borrow().iter().flat_map(|part| Reflect::get(part, &key)).collect();
        _ = Reflect::set(
            &answer,
            &key,
            &if lists.get(0).is_null() { JsValue::NULL } else { lists.flat(1).into() },
        );
    }
    Ok(answer.into())
}
