//! End to end: the command, and the page in a real browser.
//!
//! The ignored tests need the built page, the archive, Chromium, Python or a wgpu adapter. `cargo xtask test`
//! sets those up and runs them.

mod analysis;
mod bad_input;
mod browser;
mod devices;
mod held_out;
mod import;
#[cfg(target_os = "linux")]
mod interruptions;
mod intervals;
mod manual;
mod model_files;
mod outputs;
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
