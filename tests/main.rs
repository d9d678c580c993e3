//! End to end: the command, and the page in a real browser.
//!
//! The ignored tests need the built page, the archive, Chromium, Python or a wgpu adapter. `cargo xtask test`
//! sets those up and runs them.

mod analysis;
mod bad_input;
mod browser;
mod devices;
mod import;
#[cfg(unix)]
mod interruptions;
mod manual;
mod model_files;
mod own_data;
mod package;
mod page;
mod pooled;
mod reproduce;
mod sample_files;
mod sharing;
mod support;
mod training;
mod tune;
