//! The page in headless Chromium, without WebGPU.

use std::{fs::File, process::Command};

use serde_json::json;

use crate::{
    browser::{Browser, Server},
    commands::train,
    header,
    networks::cases,
    rounded, seconds,
    support::Sandbox,
};

const SAMPLES: u32 = 30_000;
const SCREENS: [&str; 9] = ["flip", "guess", "bias", "inside", "pairs", "help", "meaning", "lab", "models"];

/// Notes when the first figure appears, what had been fetched by then, and the longest task.
const WATCH: &str = "window.seen = { task: 0 };
    new PerformanceObserver(list => list.getEntries().forEach(task => seen.task = Math.max(seen.task, task.duration))).observe({ type: 'longtask' });
    new MutationObserver(() => {
        if (seen.figure || !document.querySelector('main svg')) return;
        seen.files = performance.getEntriesByType('resource').map(file => file.name.split('/').slice(3).join('/'));
        seen.figure = true;
        requestAnimationFrame(() => seen.figure = performance.now());
    }).observe(document, { childList: true, subtree: true });";

pub fn run() {
    screens();
    inference();
}

fn gzipped(name: &str) -> usize {
    let file =
        File::open(std::path::Path::new(env!("CARGO_BIN_EXE_ndlab")).with_file_name("site").join(name))
            .unwrap();
    Command::new("gzip").stdin(file).output().unwrap().stdout.len()
}

/// Each screen in a new browser, so that nothing is cached.
fn screens() {
    let sandbox = Sandbox::new();
    let server = Server::ndlab(&sandbox, "");
    header(&["Screen", "First figure, s", "KB before it", "All done, s", "Longest task, ms"]);
    for screen in SCREENS {
        let browser = Browser::start(false);
        browser.devtools("Page.addScriptToEvaluateOnNewDocument", json!({ "source": WATCH }));
        browser.open(&format!(
            "{}?page={screen}{}",
            server.url,
            if screen == "lab" { "&rounds=3&view=triplet&samples=2e4" } else { "" }
        ));
        browser.settle();
        if screen == "lab" {
            browser.click("#train");
            browser.wait_for("#progress", "done");
        }
        browser.wait_until("typeof seen.figure == 'number'");
        let seen = browser.evaluate("({ ...seen, done: performance.now() })");
        let mut files: Vec<_> =
            seen["files"].as_array().unwrap().iter().map(|file| file.as_str().unwrap()).collect();
        // The page cannot see what its workers fetch.
        let has_worker = !["flip", "guess", "help", "lab"].contains(&screen);
        files.extend(["index.html"].iter().chain(["cpu.js", "cpu_bg.wasm"].iter().filter(|_| has_worker)));
        files.sort_unstable();
        files.dedup();
        let [figure, done, task] = ["figure", "done", "task"].map(|key| seen[key].as_f64().unwrap());
        let (bytes, task) = (
            files.into_iter().map(gzipped).sum::<usize>(),
            if task > 0.0 { task.to_string() } else { "under 50".into() },
        );
        let accuracy = if screen == "lab" {
            format!(", to {}", browser.text(".accuracy strong"))
        } else {
            String::new()
        };
        println!(
            "| {screen}{accuracy} | {:.2} | {} | {:.1} | {task} |",
            figure / 1e3,
            bytes / 1000,
            done / 1e3
        );
    }
}

fn inference() {
    header(&["`window.ndlab.score`", "Samples a second"]);
    let browser = Browser::start(false);
    for (name, flags) in &cases()[..4] {
        let sandbox = Sandbox::new();
        train(&sandbox, flags);
        let server = Server::ndlab(&sandbox, "m");
        browser.open(&server.url);
        // The copy for offline use would take some of the time.
        browser.wait_until("!!navigator.serviceWorker.controller");
        let score = format!(
            "(await ndlab.score(await (await fetch('models/0.safetensors')).arrayBuffer(), 0, {SAMPLES})).scores.length"
        );
        println!("| {name} | {} |", rounded(f64::from(SAMPLES) / seconds(|| browser.evaluate(&score))));
    }
}
