//! Finds or installs the tools that a plain Rust toolchain lacks.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

use crate::{Workspace, site::Bundle};

const WASM: &str = "wasm32-unknown-unknown";
/// The oldest Rust that conda-forge has a wasm library for and that builds ndlab.
const CONDA_RUST: &str = "1.96.0";
const AXE: &str = "4.14.1";

/// A cargo that can build for WebAssembly.
pub struct WasmCargo<'a> {
    shell: &'a Shell,
    /// The folder of a second toolchain, where the user's own cannot.
    toolchain: Option<PathBuf>,
    target: PathBuf,
}

impl<'a> WasmCargo<'a> {
    /// Takes what is installed, else asks rustup, else conda-forge.
    pub fn find(workspace: &'a Workspace) -> Result<Self> {
        let shell = &workspace.shell;
        let cache = env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".cache")));
        let conda = cache.context("there is no home folder")?.join("ndlab/wasm-toolchain");
        let own =
            Path::new(&cmd!(shell, "rustc --print target-libdir --target {WASM}").quiet().read()?).is_dir();
        let has_conda = conda.join("lib/rustlib").join(WASM).is_dir();
        let own = own || !has_conda && cmd!(shell, "rustup target add {WASM}").run().is_ok();
        if !own && !has_conda {
            cmd!(shell, "micromamba create --yes --prefix {conda} --channel conda-forge rust={CONDA_RUST} rust-std-{WASM}={CONDA_RUST}")
                .run()
                .with_context(|| format!("neither rustup nor micromamba could install Rust's {WASM} target"))?;
        }
        Ok(Self {
            shell,
            toolchain: (!own).then(|| conda.join("bin")),
            target: workspace.target.join("wasm"),
        })
    }

    /// `cargo build` or `cargo clippy` for one bundle.
    pub fn command(&self, verb: &str, Bundle { feature, profile, .. }: &Bundle) -> Cmd<'a> {
        let (cargo, target) = (self.toolchain.clone().unwrap_or_default().join("cargo"), &self.target);
        let command = cmd!(
            self.shell,
            "{cargo} {verb} --locked --package ndlab-web --features {feature} --profile {profile} --target {WASM} --target-dir {target}"
        );
        let Some(toolchain) = &self.toolchain else { return command };
        let mut path = OsString::from(toolchain);
        path.extend([":".into(), env::var_os("PATH").unwrap_or_default()]);
        command.env("PATH", path).env_remove("CARGO")
    }

    /// Where `cargo build` leaves a binary.
    pub fn output(&self, Bundle { binary, profile, .. }: &Bundle) -> PathBuf {
        self.target.join(WASM).join(profile).join(format!("{binary}.wasm"))
    }
}

/// rustfmt, clippy, Chromium with its driver, npm, and a Vulkan adapter.
pub fn test_tools(shell: &Shell) -> Result<()> {
    let works = |command: Cmd| command.quiet().ignore_stdout().ignore_stderr().run().is_ok();
    if !works(cmd!(shell, "cargo fmt --version")) || !works(cmd!(shell, "cargo clippy --version")) {
        cmd!(shell, "rustup component add rustfmt clippy").run()?;
    }
    if !works(cmd!(shell, "chromedriver --version")) || !works(cmd!(shell, "npm --version")) {
        let advice = "the tests need Chromium, chromedriver and npm on the PATH, and a GPU or Mesa's software Vulkan adapter";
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
    let folder = workspace.target.join(format!("axe-core-{AXE}"));
    let script = folder.join("node_modules/axe-core/axe.min.js");
    if !script.is_file() {
        cmd!(workspace.shell, "npm install --no-audit --no-fund --no-save --prefix {folder} axe-core@{AXE}")
            .run()
            .context("the tests need npm, to fetch axe-core")?;
    }
    Ok(script)
}
