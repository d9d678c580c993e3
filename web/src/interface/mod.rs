//! The interface: one reducer for the state, and small components that draw it.

mod api;
mod app;
mod browser;
mod components;
mod scorer;
mod state;
mod worker;

/// Draws the page, and offers `window.ndlab`.
pub fn start() {
    api::install();
    let root = browser::window().document().and_then(|document| document.get_element_by_id("app"));
    yew::Renderer::<app::App>::with_root(root.expect("index.html has #app")).render();
}
