//! The page as a whole, and the loading of models.

use std::{cell::Cell, rc::Rc};

use ndlab_core::model_file::Card;
use web_sys::File;
use yew::{platform::spawn_local, prelude::*};

use super::{
    browser,
    components::{Masthead, ModelCard, ModelPicker, SamplePanel, ScoreStrip, Welcome},
    scorer,
    state::{Action, ModelFile, Offer, SAMPLES, Shown, State},
};
use crate::protocol::Request;

/// Where a model comes from.
pub enum Source {
    Server(Offer),
    Disk(File),
    Open(Rc<ModelFile>),
}

impl Source {
    async fn load(self) -> Result<Rc<ModelFile>, String> {
        let (name, bytes) = match self {
            Self::Open(model) => return Ok(model),
            Self::Server(Offer { name, url }) => (name, browser::fetch(&url).await),
            Self::Disk(file) => (file.name(), browser::read(file).await),
        };
        let bytes = bytes.map_err(|error| format!("Cannot read {name}: {error}"))?;
        let card = Card::from_bytes(&bytes).map_err(|error| format!("{name}: {error}"))?;
        Ok(Rc::new(ModelFile { name, bytes, card }))
    }
}

async fn scored(source: Source, seed: Option<String>) -> Result<Rc<Shown>, String> {
    let seed = seed.map_or(Ok(0), |text| {
        text.trim().parse().map_err(|_| format!("The seed is a whole number from 0, not {text:?}."))
    })?;
    let model = source.load().await?;
    let answer = scorer::score(&Request::new(&model.bytes, seed, SAMPLES)).await;
    let answer = answer.map_err(|error| format!("{}: {error}", model.name))?;
    let scores = serde_wasm_bindgen::from_value(answer.scores).map_err(|error| error.to_string())?;
    Ok(Rc::new(Shown::new(model, seed, scores, answer.reason)))
}

/// Scores a model on a seed's samples, and shows the result unless a later request has come.
fn show(dispatcher: &UseReducerDispatcher<State>, source: Source, seed: Option<String>) {
    thread_local!(static REQUESTS: Cell<u32> = const { Cell::new(0) });
    let (dispatcher, request) = (dispatcher.clone(), REQUESTS.replace(REQUESTS.get() + 1));
    dispatcher.dispatch(Action::Ask(request));
    spawn_local(async move { dispatcher.dispatch(Action::Answer(request, scored(source, seed).await)) });
}

async fn open_offered(dispatcher: UseReducerDispatcher<State>) {
    let list = browser::fetch("models.json").await.ok().and_then(|list| serde_json::from_slice(&list).ok());
    let offers: Vec<Offer> = list.unwrap_or_default();
    let wanted = browser::parameter("model");
    if let Some(offer) = offers.iter().find(|offer| Some(&offer.name) == wanted.as_ref()).or(offers.first()) {
        show(&dispatcher, Source::Server(offer.clone()), browser::parameter("seed"));
    }
    dispatcher.dispatch(Action::Offer(offers));
}

#[component]
pub fn App() -> Html {
    let state = use_reducer(State::default);
    let dispatcher = state.dispatcher();
    use_effect_with((), move |()| spawn_local(open_offered(dispatcher)));
    use_effect_with(state.shown.as_ref().map(|shown| (shown.model.name.clone(), shown.seed)), |shown| {
        if let Some((name, seed)) = shown {
            browser::set_parameter("model", name);
            browser::set_parameter("seed", &seed.to_string());
        }
    });

    let dispatcher = state.dispatcher();
    let on_model = Callback::from(move |source| show(&dispatcher, source, browser::parameter("seed")));
    let on_drop = on_model.filter_reform(|event: DragEvent| {
        event.prevent_default();
        event.data_transfer()?.files()?.get(0).map(Source::Disk)
    });
    let dispatcher = state.dispatcher();
    let on_open = Callback::from(move |index| dispatcher.dispatch(Action::Open(index)));

    let content = state.shown.clone().map(|shown| {
        let (dispatcher, model) = (state.dispatcher(), shown.model.clone());
        let on_seed = Callback::from(move |seed| show(&dispatcher, Source::Open(model.clone()), Some(seed)));
        html! {
            <>
                <ModelCard model={shown.model.clone()} />
                <ScoreStrip shown={shown.clone()} open={state.open} on_open={&on_open} {on_seed} />
                <div class="panels">
                    for index in state.open.into_iter().rev().flatten() {
                        <SamplePanel shown={shown.clone()} {index} on_open={&on_open} />
                    }
                </div>
            </>
        }
    });
    let busy = state.pending.is_some();
    html! {
        <div class="page" ondragover={|event: DragEvent| event.prevent_default()} ondrop={move |event| _ = on_drop.emit(event)}>
            <Masthead shown={state.shown.clone()} {busy}>
                <ModelPicker offers={state.offers.clone().unwrap_or_default()} current={state.shown.as_ref().map(|shown| shown.model.name.clone())} {on_model} />
            </Masthead>
            if let Some(error) = &state.error {
                <p class="error" role="alert">{ error.clone() }</p>
            }
            <main aria-busy={busy.to_string()}>
                if let Some(content) = content {
                    { content }
                } else if state.offers.is_some() && !busy {
                    <Welcome />
                }
            </main>
        </div>
    }
}
