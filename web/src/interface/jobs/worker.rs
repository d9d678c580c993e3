//! A worker, as something to await.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

use futures_channel::oneshot;
use gloo::events::EventListener;
use wasm_bindgen::prelude::*;
use web_sys::{MessageEvent, WorkerOptions, WorkerType};

use crate::{
    interface::browser::message,
    protocol::{Failure, Notice, Order, Update},
};

pub type Listener = Rc<dyn Fn(Update)>;
type Outcome = Result<(), Failure>;

#[derive(Default)]
struct Switchboard {
    jobs: RefCell<BTreeMap<u32, (Listener, oneshot::Sender<Outcome>)>>,
    /// Why the worker will answer no more.
    breakdown: RefCell<Option<String>>,
}

pub struct Worker {
    /// `CPU` or `WebGPU`.
    device: &'static str,
    worker: web_sys::Worker,
    board: Rc<Switchboard>,
    last_job: Cell<u32>,
    _listeners: [EventListener; 2],
}

impl Worker {
    pub fn start(device: &'static str) -> Result<Rc<Self>, String> {
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        options.set_name(&device.to_lowercase());
        let worker = web_sys::Worker::new_with_options("worker.js", &options).map_err(message)?;
        let board = Rc::new(Switchboard::default());
        let listeners = ["message", "error"].map(|kind| {
            let board = board.clone();
            EventListener::new(&worker, kind, move |event| {
                board.hear(event.dyn_ref().map(MessageEvent::data))
            })
        });
        Ok(Rc::new(Self { device, worker, board, last_job: Cell::new(0), _listeners: listeners }))
    }

    pub fn breakdown(&self) -> Option<String> {
        self.board.breakdown.borrow().clone()
    }

    pub fn jobs(&self) -> usize {
        self.board.jobs.borrow().len()
    }

    /// Runs a request to its end. One that is cancelled ends without a failure.
    pub async fn run(
        self: Rc<Self>,
        request: &str,
        model: &[u8],
        remote: &Remote,
        hear: Listener,
    ) -> Outcome {
        if remote.is_cancelled.get() {
            return Ok(());
        }
        let (job, (sender, ended)) = (self.last_job.replace(self.last_job.get() + 1), oneshot::channel());
        self.board.jobs.borrow_mut().insert(job, (hear, sender));
        self.order(job, Order::Start(request.into(), model.into()));
        self.order(job, Order::Pause(remote.is_paused.get()));
        remote.place.replace(Some((self.clone(), job)));
        if self.breakdown().is_some() {
            self.board.jobs.take();
        }
        let outcome = ended.await;
        outcome.unwrap_or_else(|_| {
            self.breakdown().map_or(Ok(()), |message| Err(Failure { message, of_device: true }))
        })
    }

    fn order(&self, job: u32, order: Order) {
        _ = self
            .worker
            .post_message(&serde_wasm_bindgen::to_value(&(job, order)).expect("an order is plain data"));
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}

impl Switchboard {
    /// Anything but a notice is a worker's last word.
    fn hear(&self, data: Option<JsValue>) {
        match data.clone().and_then(|data| serde_wasm_bindgen::from_value::<(u32, Notice)>(data).ok()) {
            Some((job, Notice::Update(update))) => {
                let listener = self.jobs.borrow().get(&job).map(|(listener, _)| listener.clone());
                listener.into_iter().zip([update]).for_each(|(listener, update)| listener(update));
            }
            Some((job, Notice::Ended(outcome))) => {
                if let Some((_, sender)) = self.jobs.borrow_mut().remove(&job) {
                    _ = sender.send(outcome);
                }
            }
            None => {
                let crash = "its worker stopped, perhaps for lack of memory";
                self.breakdown.replace(Some(data.and_then(|data| data.as_string()).unwrap_or(crash.into())));
                self.jobs.take();
            }
        }
    }
}

/// Steers a job, on whichever worker it is.
#[derive(Default)]
pub struct Remote {
    place: RefCell<Option<(Rc<Worker>, u32)>>,
    is_paused: Cell<bool>,
    is_cancelled: Cell<bool>,
}

impl Remote {
    fn order(&self, order: Order) {
        if let Some((worker, job)) = &*self.place.borrow() {
            worker.order(*job, order);
        }
    }

    pub fn device(&self) -> &'static str {
        self.place.borrow().as_ref().map_or("CPU", |(worker, _)| worker.device)
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused.get()
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.get()
    }

    pub fn pause(&self, is_paused: bool) {
        self.is_paused.set(is_paused);
        self.order(Order::Pause(is_paused));
    }

    pub fn finish(&self) {
        self.pause(false);
        self.order(Order::Finish);
    }

    /// Nothing more is heard of the job, not even what is already on its way.
    pub fn cancel(&self) {
        self.is_cancelled.set(true);
        self.order(Order::Cancel);
        if let Some((worker, job)) = &*self.place.borrow() {
            worker.board.jobs.borrow_mut().remove(job);
        }
    }
}
