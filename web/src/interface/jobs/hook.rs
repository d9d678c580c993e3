//! A job that follows a component's state. It starts again when its task changes, and what the
//! old one found is gone at once, so a stale result never shows.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use js_sys::Date;
use yew::{platform::spawn_local, prelude::*};

use super::{Remote, run};
use crate::{
    interface::{browser, library::Entry, widgets::Outcome},
    protocol::{Task, Update},
};

/// For those who ask for less motion, a figure changes at most this often while it fills in.
const CALM_MILLISECONDS: f64 = 3000.0;

#[derive(Clone, Default, PartialEq)]
pub enum State {
    /// It has no task.
    #[default]
    Idle,
    Running,
    Stopped,
    Failed(String),
    Done,
}

/// How a job is doing, and its switches.
#[derive(Clone, PartialEq)]
pub struct Status {
    pub state: State,
    pub fraction: f64,
    pub stop: Callback<()>,
    pub restart: Callback<()>,
}

pub struct Job<U> {
    pub update: Option<Rc<U>>,
    /// The model file that came with it, or nothing.
    pub file: Rc<[u8]>,
    pub status: Status,
    pub remote: Rc<Remote>,
}

impl<U> Job<U> {
    /// What `draw` makes of the latest update, with the job's progress, switch and errors.
    pub fn show(&self, draw: impl FnOnce(&Rc<U>) -> Html) -> Html {
        html!(<Outcome status={self.status.clone()} content={self.update.as_ref().map(draw)} />)
    }
}

/// One run of one task.
struct Attempt<U> {
    update: RefCell<Option<Rc<U>>>,
    file: RefCell<Rc<[u8]>>,
    fraction: Cell<f64>,
    state: RefCell<State>,
    remote: Rc<Remote>,
}

impl<U> Attempt<U> {
    fn end(&self, state: State) {
        if *self.state.borrow() == State::Running {
            self.state.replace(state);
            self.remote.cancel();
        }
    }
}

#[hook]
pub fn use_job<T: Task>(task: Option<T>) -> Job<T::Update> {
    use_model_job(task, None)
}

#[hook]
pub fn use_model_job<T: Task>(task: Option<T>, model: Option<Rc<Entry>>) -> Job<T::Update> {
    let (redraw, restarts) = (use_force_update(), use_state(|| 0));
    let key = (task, model, *restarts);
    let attempt = use_memo(key.clone(), |(task, ..)| Attempt {
        update: RefCell::default(),
        file: RefCell::default(),
        fraction: Cell::new(0.0),
        state: RefCell::new(if task.is_some() { State::Running } else { State::Idle }),
        remote: Rc::default(),
    });
    use_effect_with(key, {
        let (attempt, redraw) = (attempt.clone(), redraw.clone());
        move |(task, model, _)| {
            let remote = attempt.remote.clone();
            if let Some(task) = task.clone() {
                spawn_local(follow(task, model.clone(), attempt, redraw));
            }
            move || remote.cancel()
        }
    });

    let (update, file) = (attempt.update.borrow().clone(), attempt.file.borrow().clone());
    let (state, fraction, remote) =
        (attempt.state.borrow().clone(), attempt.fraction.get(), attempt.remote.clone());
    let stop = Callback::from(move |()| {
        attempt.end(State::Stopped);
        redraw.force_update();
    });
    let restart = Callback::from(move |()| restarts.set(*restarts + 1));
    Job { update, file, remote, status: Status { state, fraction, stop, restart } }
}

async fn follow<T: Task>(
    task: T,
    model: Option<Rc<Entry>>,
    attempt: Rc<Attempt<T::Update>>,
    redraw: UseForceUpdateHandle,
) {
    let hear = {
        let (attempt, redraw, drawn) = (attempt.clone(), redraw.clone(), Cell::new(Date::now()));
        let interval = if browser::prefers_reduced_motion() { CALM_MILLISECONDS } else { 0.0 };
        move |Update { json, fraction, file }| {
            match serde_json::from_str(&json) {
                Ok(update) => _ = attempt.update.replace(Some(Rc::new(update))),
                // JSON has no infinity.
                Err(_) => attempt.end(State::Failed("the network's values are too large to show".into())),
            }
            attempt.file.replace(file.into());
            attempt.fraction.set(fraction);
            if Date::now() - drawn.get() >= interval || attempt.remote.is_cancelled() {
                drawn.set(Date::now());
                redraw.force_update();
            }
        }
    };
    let outcome = async {
        let file = if let Some(model) = &model { model.bytes().await? } else { &[] };
        run(task, file, &attempt.remote, Rc::new(hear)).await
    };
    let state = outcome.await.map_or_else(State::Failed, |()| State::Done);
    if !attempt.remote.is_cancelled() {
        attempt.end(state);
        redraw.force_update();
    }
}
