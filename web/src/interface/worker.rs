//! A worker, as something to await.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::Rc,
};

use futures_channel::oneshot;
use js_sys::Reflect;
use wasm_bindgen::prelude::*;
use web_sys::{MessageEvent, WorkerOptions, WorkerType};

use super::browser::message;
use crate::protocol::Request;

type Answer = Result<JsValue, String>;

/// A worker answers in the order in which it was asked.
#[derive(Default)]
struct Line {
    waiting: RefCell<VecDeque<oneshot::Sender<Answer>>>,
    broken: Cell<bool>,
}

pub struct Worker {
    worker: web_sys::Worker,
    line: Rc<Line>,
    _listeners: [Closure<dyn Fn(JsValue)>; 2],
}

impl Worker {
    /// Starts a worker on the bundle `cpu` or `webgpu`.
    pub fn start(bundle: &str) -> Result<Self, String> {
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        options.set_name(bundle);
        let worker = web_sys::Worker::new_with_options("worker.js", &options).map_err(message)?;
        let line = Rc::new(Line::default());
        let listener = |hear: fn(&Line, JsValue)| {
            let line = line.clone();
            Closure::new(move |event| hear(&line, event))
        };
        let listeners = [listener(Line::hear_answer), listener(Line::hear_crash)];
        worker.set_onmessage(Some(listeners[0].as_ref().unchecked_ref()));
        worker.set_onerror(Some(listeners[1].as_ref().unchecked_ref()));
        Ok(Self { worker, line, _listeners: listeners })
    }

    /// Whether it has crashed, and so will answer no more.
    pub fn is_broken(&self) -> bool {
        self.line.broken.get()
    }

    pub async fn ask(&self, request: &Request) -> Answer {
        let request = serde_wasm_bindgen::to_value(request).map_err(|error| error.to_string())?;
        self.worker.post_message(&request).map_err(message)?;
        let (sender, receiver) = oneshot::channel();
        self.line.waiting.borrow_mut().push_back(sender);
        receiver.await.unwrap_or_else(|_| Err("the worker stopped; the browser's console says why".into()))
    }
}

impl Line {
    fn hear_answer(&self, event: JsValue) {
        let data = event.unchecked_into::<MessageEvent>().data();
        let error = Reflect::get(&data, &"error".into()).ok().and_then(|error| error.as_string());
        if let Some(sender) = self.waiting.borrow_mut().pop_front() {
            _ = sender.send(error.map_or(Ok(data), Err));
        }
    }

    fn hear_crash(&self, _: JsValue) {
        self.broken.set(true);
        self.waiting.borrow_mut().clear();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}
