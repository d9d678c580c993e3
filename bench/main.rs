//! `cargo xtask bench`: ndlab's CPU path beside Keras, PyTorch and NumPy, as Markdown tables.
//!
//! Arguments keep only the cases and sections whose names contain one of them.

#![expect(dead_code, reason = "it shares the tests' helpers, and uses only some")]

#[path = "../tests/browser.rs"]
mod browser;
mod commands;
mod generation;
mod networks;
mod page;
mod peers;
mod race;
#[path = "../tests/support.rs"]
mod support;

use std::time::Instant;

use ndlab_core::notation::grouped;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let filters: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let wanted = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    networks::run(wanted);
    if wanted("generation") {
        generation::run();
    }
    if wanted("commands") {
        commands::run();
    }
    if wanted("race") {
        race::run();
    }
    if wanted("page") {
        page::run();
    }
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let began = Instant::now();
    std::hint::black_box(work());
    began.elapsed().as_secs_f64()
}

/// Starts a Markdown table.
fn header(columns: &[&str]) {
    println!("\n| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}

/// A speed to three significant digits.
fn rounded(speed: f64) -> String {
    let unit = 10f64.powf((speed.log10().floor() - 2.0).max(0.0));
    grouped(((speed / unit).round() * unit) as u64)
}
