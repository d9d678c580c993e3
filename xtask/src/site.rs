//! Builds the page: `static/`, and three WebAssembly bundles.

use anyhow::Result;
use wasm_bindgen_cli_support::Bindgen;

use crate::{Workspace, setup::WasmCargo};

pub struct Bundle {
    /// The name that the page loads it by.
    name: &'static str,
    binary: &'static str,
    pub feature: &'static str,
}

pub const BUNDLES: [Bundle; 3] = [
    Bundle { name: "interface", binary: "interface", feature: "interface" },
    Bundle { name: "cpu", binary: "worker", feature: "worker" },
    Bundle { name: "webgpu", binary: "worker", feature: "webgpu" },
];

pub fn build(workspace: &Workspace, wasm: &WasmCargo) -> Result<()> {
    let (shell, site) = (&workspace.shell, workspace.release("site"));
    shell.remove_path(&site)?;
    shell.create_dir(&site)?;
    for file in shell.read_dir("static")? {
        shell.copy_file(file, &site)?;
    }
    for Bundle { name, binary, feature } in BUNDLES {
        wasm.command("build", feature).args(["--bin", binary]).run()?;
        Bindgen::new()
            .input_path(wasm.output(binary))
            .out_name(name)
            .web(true)?
            .omit_default_module_path(false)
            .remove_name_section(true)
            .generate(&site)?;
    }
    eprintln!("The page is in {}", site.display());
    Ok(())
}
