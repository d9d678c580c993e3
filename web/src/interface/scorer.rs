//! Chooses the device as `?device=` says, and scores on its worker.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use ndlab_core::Error;
use wasm_bindgen::JsValue;

use super::{browser, worker::Worker};
use crate::protocol::Request;

thread_local! {
    static WORKERS: RefCell<HashMap<&'static str, Rc<Worker>>> = RefCell::default();
    static GPU_FAILED: Cell<bool> = const { Cell::new(false) };
}

/// A worker's answer, as [`crate::protocol::Scores`], and why it ran where it did.
pub struct Answer {
    pub scores: JsValue,
    pub reason: &'static str,
}

pub async fn score(request: &Request) -> Result<Answer, String> {
    let on = async |bundle, reason| Ok(Answer { scores: worker(bundle)?.ask(request).await?, reason });
    const FAILED: &str = "WebGPU failed";
    match browser::parameter("device").as_deref().unwrap_or("auto") {
        "cpu" => on("cpu", "as the address asks").await,
        "webgpu" => match browser::adapter_is_hardware().await {
            Some(true) => on("webgpu", "as the address asks").await,
            Some(false) => on("webgpu", "on a software adapter").await,
            None => {
                Err("the address asks for WebGPU, and this browser offers none here: try ?device=cpu".into())
            }
        },
        "auto" if GPU_FAILED.get() => on("cpu", FAILED).await,
        "auto" => match browser::adapter_is_hardware().await {
            Some(true) => match on("webgpu", "on this machine's GPU").await {
                // If the CPU fails too, the fault is the model's.
                Err(_) => on("cpu", FAILED).await.inspect(|_| GPU_FAILED.set(true)),
                answer => answer,
            },
            Some(false) => on("cpu", "WebGPU is only emulated here").await,
            None => on("cpu", "no WebGPU here").await,
        },
        other => Err(Error::unknown("device", other, ["auto", "cpu", "webgpu"]).to_string()),
    }
}

/// The bundle's worker, started on first use and again after a crash.
fn worker(bundle: &'static str) -> Result<Rc<Worker>, String> {
    WORKERS.with_borrow_mut(|workers| {
        if workers.get(bundle).is_none_or(|worker| worker.is_broken()) {
            workers.insert(bundle, Rc::new(Worker::start(bundle)?));
        }
        Ok(workers[bundle].clone())
    })
}
