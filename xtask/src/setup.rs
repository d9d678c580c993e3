//! Finds or installs the tools that a plain Rust toolchain lacks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

use crate::Workspace;

pub const WASM: &str = "wasm32-unknown-unknown";

/// Rust's standard library for WebAssembly.
pub fn wasm_target(shell: &Shell) -> Result<()> {
    let library = cmd!(shell, "rustc --print target-libdir --target {WASM}").quiet().read()?;
    if !Path::new(&library).is_dir() {
        cmd!(shell, "rustup target add {WASM}")
            .run()
            .with_context(|| format!("the page needs Rust's {WASM} target"))?;
    }
    Ok(())
}

/// rustfmt, clippy, Chromium with its driver, and a Vulkan adapter.
pub fn test_tools(shell: &Shell) -> Result<()> {
    let works = |command: Cmd| command.quiet().ignore_stdout().ignore_stderr().run().is_ok();
    if !works(cmd!(shell, "cargo fmt --version")) || !works(cmd!(shell, "cargo clippy --version")) {
        cmd!(shell, "rustup component add rustfmt clippy").run()?;
    }
    if !works(cmd!(shell, "chromedriver --version")) {
        let advice = "the tests need Chromium and chromedriver on the PATH, and a GPU or Mesa's software Vulkan adapter";
        cmd!(shell, "bash .ci/install-packages").run().context(advice)?;
    }
    Ok(())
}

/// The interpreter of a Python environment in the target folder that has `packages`.
pub fn python(workspace: &Workspace, name: &str, packages: &[&str]) -> Result<PathBuf> {
    let (shell, folder) = (&workspace.shell, workspace.target.join("python").join(name));
    let python = folder.join("bin/python");
    if !folder.join("bin/pip").exists() {
        cmd!(shell, "python3 -m venv {folder}")
            .run()
            .context("this needs Python 3.10 or later, with venv")?;
    }
    cmd!(shell, "{python} -m pip install --quiet --disable-pip-version-check {packages...}").run()?;
    Ok(python)
}

/// The script of axe-core, which checks the page's accessibility.
pub fn axe(workspace: &Workspace) -> Result<PathBuf> {
    let (shell, folder) = (&workspace.shell, workspace.target.join("node"));
    shell.create_dir(&folder)?;
    shell.copy_file("tests/package.json", &folder)?;
    cmd!(shell, "npm install --engine-strict --no-audit --no-fund --no-package-lock --prefix {folder}")
        .run()
        .context("the tests need Node.js 26 or later with npm, to fetch axe-core")?;
    Ok(folder.join("node_modules/axe-core/axe.min.js"))
}
