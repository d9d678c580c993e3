//! Builds the page: `static/`, and three WebAssembly bundles.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
};

use anyhow::Result;
use wasm_bindgen_cli_support::Bindgen;
use xshell::Shell;

use crate::{Workspace, setup::WasmCargo};

pub struct Bundle {
    /// The name that the page loads it by.
    name: &'static str,
    pub binary: &'static str,
    pub feature: &'static str,
    pub profile: &'static str,
}

pub const BUNDLES: [Bundle; 3] = [
    Bundle { name: "interface", binary: "interface", feature: "interface", profile: "interface" },
    Bundle { name: "cpu", binary: "worker", feature: "worker", profile: "web" },
    Bundle { name: "webgpu", binary: "worker", feature: "webgpu", profile: "web" },
];

pub fn build(workspace: &Workspace, wasm: &WasmCargo) -> Result<()> {
    let (shell, site) = (&workspace.shell, workspace.release("site"));
    shell.remove_path(&site)?;
    workspace.copy_folder("static".as_ref(), &site)?;
    for bundle @ Bundle { name, binary, .. } in &BUNDLES {
        wasm.command("build", bundle).args(["--bin", binary]).run()?;
        Bindgen::new()
            .input_path(wasm.output(bundle))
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
