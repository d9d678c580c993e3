//! Builds the page: `static/`, and three WebAssembly bundles.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
};

use anyhow::Result;
use wasm_bindgen_cli_support::Bindgen;
use xshell::{Cmd, Shell, cmd};

use crate::{
    Workspace,
    setup::{self, WASM},
};

pub struct Bundle {
    /// The name that the page loads it by.
    name: &'static str,
    binary: &'static str,
    feature: &'static str,
    profile: &'static str,
}

pub const BUNDLES: [Bundle; 3] = [
    Bundle { name: "interface", binary: "interface", feature: "interface", profile: "interface" },
    Bundle { name: "cpu", binary: "worker", feature: "worker", profile: "web" },
    Bundle { name: "webgpu", binary: "worker", feature: "webgpu", profile: "web" },
];

impl Bundle {
    /// `cargo build` or `cargo clippy` for it.
    pub fn cargo<'a>(&self, workspace: &'a Workspace, verb: &str) -> Cmd<'a> {
        let (Self { feature, profile, .. }, folder) = (self, workspace.target.join("wasm"));
        // A user's flags are meant for this machine, and would replace those that turn SIMD on.
        cmd!(
            workspace.shell,
            "cargo {verb} --locked --package ndlab-web --features {feature} --profile {profile} --target {WASM} --target-dir {folder}"
        )
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
    }
}

pub fn build(workspace: &Workspace) -> Result<()> {
    let (shell, site) = (&workspace.shell, workspace.release("site"));
    setup::wasm_target(shell)?;
    shell.remove_path(&site)?;
    workspace.copy_folder("static".as_ref(), &site)?;
    for bundle @ Bundle { name, binary, profile, .. } in &BUNDLES {
        bundle.cargo(workspace, "build").args(["--bin", binary]).run()?;
        Bindgen::new()
            .input_path(workspace.target.join(format!("wasm/{WASM}/{profile}/{binary}.wasm")))
            .out_name(name)
            .web(true)?
            .omit_default_module_path(false)
            .remove_name_section(true)
            .generate(&site)?;
    }
    list_for_offline_use(shell, &site)?;
    eprintln!("The page is in {}", site.display());
    Ok(())
}

/// Tells the service worker which files to copy. A browser copies them again when its text changes.
fn list_for_offline_use(shell: &Shell, site: &Path) -> Result<()> {
    let (mut names, mut hasher) = (Vec::new(), DefaultHasher::new());
    for file in [shell.read_dir(site)?, shell.read_dir(site.join("gallery"))?]
        .concat()
        .iter()
        .filter(|file| file.is_file())
    {
        shell.read_binary_file(file)?.hash(&mut hasher);
        names.push(file.strip_prefix(site)?.to_string_lossy().replace('\\', "/"));
    }
    names.retain(|name| !name.starts_with("webgpu") && name != "offline.js");
    let (worker, version) = (site.join("offline.js"), hasher.finish());
    let script =
        format!("const FILES = {names:?};\nconst VERSION = \"{version:x}\";\n{}", shell.read_file(&worker)?);
    Ok(shell.write_file(worker, script)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_rustflags_do_not_reach_the_page() {
        let workspace = Workspace { shell: Shell::new().unwrap(), target: "target".into() };
        workspace.shell.set_var("RUSTFLAGS", "-C target-cpu=native");
        let command = std::process::Command::from(BUNDLES[1].cargo(&workspace, "build"));
        assert!(command.get_envs().any(|(name, value)| name == "RUSTFLAGS" && value.is_none()));
    }
}
