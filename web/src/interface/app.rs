//! The page as a whole: its screens, its links, and the models that are dropped on it.

use std::rc::Rc;

use gloo::utils::{document, window};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};
use yew::{platform::spawn_local, prelude::*};

use super::{
    address::{Address, use_address, use_setup, use_window_address},
    jobs::{DEVICES, use_device_status},
    lab::Lab,
    learn::{CHAPTERS, Learn},
    library::{Entry, Library, Origin, use_library},
    models::Models,
    widgets::{Footer, Masthead, problem},
};

#[derive(Properties, PartialEq)]
pub struct Props {
    pub offered: Result<Vec<Rc<Entry>>, String>,
}

#[component]
pub fn App(props: &Props) -> Html {
    let (address, redraw) = (use_window_address(), use_force_update());
    let entries = use_mut_ref(|| Rc::new(props.offered.clone().unwrap_or_default()));
    let failure = use_state(|| props.offered.clone().err());
    let add = use_callback((), {
        let entries = entries.clone();
        move |entry: Rc<Entry>, ()| {
            let others = entries.take();
            let others =
                others.iter().filter(|other| other.origin != Origin::User || other.name != entry.name);
            entries.replace(Rc::new([&entry].into_iter().chain(others).cloned().collect()));
            redraw.force_update();
        }
    });
    let open =
        use_callback((address.clone(), add.clone(), failure.setter()), |file, (address, add, failure)| {
            let (address, add, failure) = (address.clone(), add.clone(), failure.clone());
            spawn_local(async move {
                let opened = Entry::of_file(file).await;
                failure.set(opened.clone().err());
                if let Ok(entry) = opened {
                    let page = address.get("page").filter(|page| page == "inside").unwrap_or("models".into());
                    add.emit(entry.clone());
                    address.go(&address.link(&page, &[("model", &entry.name)]));
                }
            });
        });

    let on_drop = open.filter_reform(|event: DragEvent| {
        let file = event.data_transfer()?.files()?.get(0)?;
        event.prevent_default();
        Some(file)
    });
    let library = Library { entries: entries.borrow().clone(), add, open };
    let dismiss = failure.setter();
    html! {
        <ContextProvider<Address> context={address.clone()}>
            <ContextProvider<Library> context={library}>
                <div
                    class="page"
                    onclick={move |event| _ = follow_link(&address, &event)}
                    ondragover={|event: DragEvent| event.prevent_default()}
                    ondrop={move |event| _ = on_drop.emit(event)}
                >
                    <Screens />
                    if let Some(failure) = &*failure {
                        <aside class="toast" aria-label="Message">
                            { problem(failure) }
                            <button onclick={move |_| dismiss.set(None)}>{ "Dismiss" }</button>
                        </aside>
                    }
                </div>
            </ContextProvider<Library>>
        </ContextProvider<Address>>
    }
}

/// Follows a link within the page without loading it again, unless it is meant for a new tab.
fn follow_link(address: &Address, event: &MouseEvent) -> Option<()> {
    let link = event.target_dyn_into::<Element>()?.closest("a[href^='?']").ok()??.get_attribute("href")?;
    (!(event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key())).then(|| {
        event.prevent_default();
        address.go(&link);
    })
}

#[component]
fn Screens() -> Html {
    let served = use_library().entries.iter().find(|entry| entry.origin == Origin::Server).cloned();
    let (address, status) = (use_address(), use_device_status());
    let ((page, device), problem) = use_setup(|address| {
        let pages: Vec<_> = CHAPTERS.iter().map(|chapter| chapter.page).chain(["lab", "models"]).collect();

        Ok((address.choice("page", &pages)?, address.choice("device", &DEVICES)?))
    });
    let chapter = CHAPTERS.iter().position(|chapter| chapter.page == page);
    let title =
        chapter.map_or(if page == "lab" { "Lab" } else { "Models" }, |chapter| CHAPTERS[chapter].title);

    let is_first = use_mut_ref(|| true);
    use_effect_with(title, move |title| {
        document().set_title(&format!("{title} · ndlab"));
        // A screen reader then starts at the new screen, as it would after a load.
        if let (false, Ok(Some(heading))) = (is_first.replace(false), document().query_selector("h1")) {
            _ = heading.unchecked_into::<HtmlElement>().focus();
            window().scroll_to_with_x_and_y(0.0, 0.0);
        }
    });
    // Coming back to the lab finds the same settings, and so the run that they started.
    let lab = use_mut_ref(|| None);
    if page == "lab" {
        lab.replace(Some(address.clone()));
    }
    let device_asked = address.get("device").unwrap_or_default();
    let lab_link = lab
        .borrow()
        .as_ref()
        .map_or_else(|| address.link("lab", &[]), |lab| lab.with(&[("device", &device_asked)]));
    html! {
        <>
            <Masthead
                screen={if chapter.is_some() { "Learn" } else { title }}
                {lab_link}
                status={status.clone()}
            />
            <main>
                { problem }
                if let Some(notice) = status.notice {
                    <p class="problem" role="alert">{ format!("{notice} The page goes on with the CPU.") }</p>
                }
                if let (Some(model), None) = (served, address.get("page")) {
                    <p class="offer">
                        { "This server offers a model: " }
                        <a href={address.link("models", &[("model", &model.name)])}>
                            { model.title().to_owned() }
                        </a>
                    </p>
                }
                <div key={device}>
                    if let Some(chapter) = chapter { <Learn {chapter} /> } else if page == "models" { <Models /> }
                </div>
                <div key="lab"><Lab is_shown={page == "lab"} /></div>
            </main>
            <Footer {device} />
        </>
    }
}
