//! The page, against the command.

mod devices;
mod lab;
mod learn;
mod models;
mod serving;

use std::path::PathBuf;

use serde_json::Value;

use crate::{
    browser::{Browser, Server},
    support::{Sandbox, repository},
};

const CBAM: &str = "cbam-resnet.safetensors";

// WebDriver's keys.
const ENTER: char = '\u{e007}';
const RIGHT: char = '\u{e014}';
const DOWN: char = '\u{e015}';

fn gallery(name: &str) -> PathBuf {
    repository(&format!("static/gallery/{name}.safetensors"))
}

/// An accuracy from the command's JSON, as the page writes it.
fn percent(figures: &Value) -> String {
    format!("{:.2}%", 100.0 * figures["accuracy"].as_f64().unwrap())
}

/// The page in a browser, and a folder to run the command in.
struct Visit {
    sandbox: Sandbox,
    browser: Browser,
    server: Server,
}

impl Visit {
    fn new() -> Self {
        Self::with(Browser::start(false), "")
    }

    fn with(browser: Browser, served: &str) -> Self {
        let sandbox = Sandbox::with_models();
        Self { server: Server::ndlab(&sandbox, served), sandbox, browser }
    }

    #[track_caller]
    fn open(&self, query: &str) {
        self.browser.open(&format!("{}?{query}", self.server.url));
        self.browser.settle();
    }

    /// Puts a model of the gallery in the folder, as `m`.
    fn take(&self, name: &str) {
        self.sandbox.write("m", std::fs::read(gallery(name)).unwrap());
    }

    /// From a figure's CSV file, a `column` of the rows that start with `series`.
    fn column(&self, figure: &str, series: &str, column: usize) -> Vec<f64> {
        let file = self
            .browser
            .download(&format!("#{figure} figcaption button:last-child"), &format!("{figure}.csv"));
        let rows = csv::Reader::from_reader(&file[..]).into_records().map(Result::unwrap);
        rows.filter(|row| row[0].starts_with(series)).map(|row| row[column].parse().unwrap()).collect()
    }

    /// What every screen must pass.
    #[track_caller]
    fn check(&self) {
        self.browser.settle();
        assert_eq!(self.browser.evaluate("document.querySelector('[role=alert]')?.textContent"), Value::Null);
        self.browser.assert_accessible();
        self.browser.assert_no_console_errors();
    }
}
