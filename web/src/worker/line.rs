//! A job's line to the interface: its updates, its pauses and its clock.

use std::cell::Cell;

use js_sys::{Date, Promise};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::protocol::{Notice, Task, Update};

/// A job lets orders and other jobs in after this many milliseconds.
const TURN: f64 = 25.0;
/// The page draws a job's progress at most this often.
const UPDATE_INTERVAL: f64 = 160.0;
const PAUSE_POLL: u32 = 50;

#[wasm_bindgen]
extern "C" {
    /// From `worker.js`.
    fn sleep(milliseconds: u32) -> Promise;
    #[wasm_bindgen(js_name = postMessage)]
    fn post_message(message: JsValue);
}

pub struct Line {
    job: u32,
    pub is_paused: Cell<bool>,
    pub must_finish: Cell<bool>,
    /// When the job began, moved on by the length of its pauses.
    origin: Cell<f64>,
    turn_began: Cell<f64>,
    last_update: Cell<f64>,
}

impl Line {
    pub fn new(job: u32) -> Self {
        let [origin, turn_began, last_update] = [Date::now(), Date::now(), 0.0].map(Cell::new);
        Self { job, is_paused: false.into(), must_finish: false.into(), origin, turn_began, last_update }
    }

    pub fn seconds(&self) -> f64 {
        (Date::now() - self.origin.get()) / 1000.0
    }

    pub fn post(&self, notice: Notice) {
        post_message(serde_wasm_bindgen::to_value(&(self.job, notice)).expect("a notice is plain data"));
    }

    pub fn send<T: Task>(&self, fraction: f64, update: &T::Update) {
        self.send_with_file::<T>(fraction, update, Vec::new());
    }

    pub fn send_with_file<T: Task>(&self, fraction: f64, update: &T::Update, file: Vec<u8>) {
        let json = serde_json::to_string(update).expect("an update is plain data");
        self.post(Notice::Update(Update { json, fraction, file }));
        self.last_update.set(Date::now());
    }

    /// Whether to send an update of work that has got so far.
    pub fn is_due(&self, fraction: f64) -> bool {
        fraction >= 1.0 || Date::now() - self.last_update.get() >= UPDATE_INTERVAL
    }

    /// Call this between steps: it is where a job is paused and cancelled.
    pub async fn breathe(&self) {
        if Date::now() - self.turn_began.get() >= TURN {
            self.wait(0).await;
        }
    }

    pub async fn wait(&self, milliseconds: u32) {
        _ = JsFuture::from(sleep(milliseconds)).await;
        let paused = Date::now();
        while self.is_paused.get() {
            _ = JsFuture::from(sleep(PAUSE_POLL)).await;
        }
        self.origin.set(self.origin.get() + Date::now() - paused);
        self.turn_began.set(Date::now());
    }
}
