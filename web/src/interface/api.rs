//! `window.ndlab`, for tests and notebooks.

use std::rc::Rc;

use js_sys::{Array, JSON, Object, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, future_to_promise};

use super::{
    browser,
    jobs::{self, Remote},
};
use crate::protocol::{Score, Update};

/// The most samples in one call, since their attention maps are all sent back.
const MAX_SAMPLES: u32 = 100_000;
/// Fewer samples are not worth another worker.
const MIN_SHARE: u32 = 500;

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
    let count: u32 = count.ok_or(format!("the count is a whole number from 1 to {MAX_SAMPLES}"))?;

    let (model, remote) = (Rc::<[u8]>::from(Uint8Array::new(&model).to_vec()), Rc::<Remote>::default());
    let size = count.div_ceil(jobs::width(&model).await as u32).max(MIN_SHARE);
    let shares = (0..count).step_by(size as usize).map(|first| {
        future_to_promise(parts(
            Score { seed, first, end: count.min(first + size) },
            model.clone(),
            remote.clone(),
        ))
    });
    let shares = JsFuture::from(Promise::all(&shares.collect::<Array>())).await.map_err(browser::message)?;
    let parts = Array::from(&shares).flat(1);

    let answer = Object::new();
    _ = Reflect::set(&answer, &"device".into(), &remote.device().to_lowercase().into());
    for key in ["scores", "spatial", "channel"].map(JsValue::from) {
        let lists: Array = parts.iter().flat_map(|part| Reflect::get(&part, &key)).collect();
        _ = Reflect::set(
            &answer,
            &key,
            &if lists.get(0).is_null() { JsValue::NULL } else { lists.flat(1).into() },
        );
    }
    Ok(answer.into())
}

/// The list of what one worker sends.
async fn parts(task: Score, model: Rc<[u8]>, remote: Rc<Remote>) -> Result<JsValue, JsValue> {
    let parts = Array::new();
    let heard = parts.clone();
    let hear = move |Update { json, fraction, .. }| {
        // After a GPU's failure, the CPU begins again.
        if fraction == 0.0 {
            heard.set_length(0);
        }
        JSON::parse(&json).iter().for_each(|part| _ = heard.push(part));
    };
    jobs::run(task, &model, &remote, Rc::new(hear)).await?;
    Ok(parts.into())
}
