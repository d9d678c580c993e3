//! The interface. The address is its state, workers do its computing, and components only draw.

mod address;
mod api;
mod app;
mod browser;
mod figures;
mod jobs;
mod lab;
mod learn;
mod library;
mod models;
mod plot;
mod widgets;

/// Draws the page, and offers `window.ndlab`.
pub fn start() {
    api::install();
    yew::platform::spawn_local(async {
        let offered = library::offered().await;
        let root = gloo::utils::document().get_element_by_id("app").expect("index.html has #app");
        yew::Renderer::<app::App>::with_root_and_props(root, app::Props { offered }).render();
    });
}
