//! The page's state, which is its address: every screen is a link, and back and forward work.

use std::rc::Rc;

use gloo::{
    events::EventListener,
    utils::{history, window},
};
use ndlab_core::{
    Error, Result,
    experiment::{Experiment, ExperimentSettings},
};
use wasm_bindgen::JsValue;
use web_sys::UrlSearchParams;
use yew::prelude::*;

/// What a link to another screen keeps.
const KEPT: [&str; 2] = ["seed", "device"];

#[derive(Clone, Default, PartialEq)]
pub struct Address {
    query: Rc<str>,
    on_change: Callback<()>,
}

impl Address {
    pub fn current() -> Self {
        Self { query: window().location().search().unwrap_or_default().into(), ..Self::default() }
    }

    fn parameters(&self) -> UrlSearchParams {
        UrlSearchParams::new_with_str(&self.query).expect("any text is a query")
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.parameters().get(name).filter(|value| !value.trim().is_empty())
    }

    /// A whole number from `least` to `most`, where the address has one.
    pub fn number(&self, name: &str, default: u64, [least, most]: [u64; 2]) -> Result<u64> {
        let Some(text) = self.get(name) else { return Ok(default) };
        let number = text.trim().parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| {
            Error::Invalid(format!("{name} takes a whole number from {least} to {most}, not {text:?}"))
        })
    }

    /// One of the `options`, by default the first.
    pub fn choice(&self, name: &str, options: &[&'static str]) -> Result<&'static str> {
        let Some(text) = self.get(name) else { return Ok(options[0]) };
        let found = options.iter().copied().find(|option| *option == text);
        found.ok_or_else(|| Error::unknown(name, &text, options.iter().copied()))
    }

    pub fn seed(&self) -> Result<u64> {
        self.number("seed", 0, [0, u64::MAX])
    }

    /// The experiment on `target` with so many `rounds`, and the address's differences and view.
    pub fn experiment(&self, target: &str, rounds: u64) -> Result<Experiment> {
        Experiment::new(&ExperimentSettings {
            target: Some(target.into()),
            rounds: Some((rounds as u32).into()),
            diff: self.get("diff"),
            key_diff: self.get("key-diff"),
            view: self.get("view"),
            ..Default::default()
        })
    }

    /// This address with some values changed. An empty one is taken out.
    pub fn with(&self, changes: &[(&str, &str)]) -> String {
        let parameters = self.parameters();
        for (name, value) in changes {
            if value.is_empty() { parameters.delete(name) } else { parameters.set(name, value) }
        }
        // A difference is easier to read with its colons and commas.
        format!("?{}", String::from(parameters.to_string()).replace("%3A", ":").replace("%2C", ","))
    }

    /// The address of a `page`, with these values.
    pub fn link(&self, page: &str, values: &[(&str, &str)]) -> String {
        let kept = KEPT.map(|name| self.get(name).unwrap_or_default());
        let kept = KEPT.into_iter().zip(kept.iter().map(String::as_str));
        Self::default()
            .with(&[("page", page)].into_iter().chain(kept).chain(values.iter().copied()).collect::<Vec<_>>())
    }

    /// Goes to `link`, as a step that the back button undoes.
    pub fn go(&self, link: &str) {
        if link != &*self.query {
            _ = history().push_state_with_url(&JsValue::NULL, "", Some(link));
            self.on_change.emit(());
        }
    }

    /// Goes there without such a step.
    pub fn replace(&self, link: &str) {
        _ = history().replace_state_with_url(&JsValue::NULL, "", Some(link));
        self.on_change.emit(());
    }

    pub fn set(&self, changes: &[(&str, &str)]) {
        self.go(&self.with(changes));
    }
}

/// The window's address, for the root to hand down.
#[hook]
pub fn use_window_address() -> Address {
    let redraw = use_force_update();
    let on_change = use_callback((), move |(), ()| redraw.force_update());
    use_effect_with(on_change.clone(), |on_change| {
        let on_change = on_change.clone();
        let listener = EventListener::new(&window(), "popstate", move |_| on_change.emit(()));
        || drop(listener)
    });
    Address { on_change, ..Address::current() }
}

#[hook]
pub fn use_address() -> Address {
    use_context().expect("the root hands down the address")
}

/// What `read` makes of the address. While that is bad, it is the last good setup, or else the
/// default one, with a message to show.
#[hook]
pub fn use_setup<T, F>(read: F) -> (T, Html)
where
    T: Clone + 'static,
    F: Fn(&Address) -> Result<T>,
{
    let (address, last) = (use_address(), use_mut_ref(|| None));
    let mut last = last.borrow_mut();
    match read(&address) {
        Ok(setup) => (last.insert(setup).clone(), Html::default()),
        Err(error) => {
            let default = || read(&Address::default()).expect("the defaults are valid");
            (last.get_or_insert_with(default).clone(), super::widgets::problem(&error.to_string()))
        }
    }
}
