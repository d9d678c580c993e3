//! `cargo xtask`: builds, tests and demonstrates ndlab, and sets up what those need.

mod dist;
mod gallery;
mod setup;
mod site;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use xshell::{Shell, cmd};

const USAGE: &str = "usage: cargo xtask TASK
  demo [--port P]   build everything, train a small model, and serve the page with it
  test              the linters and all tests, those in a browser included
  bench [NAME...]   time ndlab beside Keras, PyTorch and NumPy, which it installs
  site              build the page into the folder where `ndlab serve` looks
  gallery [NAME...] train the page's models again
  dist              make an archive: the program with the page inside, the site, and the manual";

/// The checkout, and the folder that cargo builds in.
struct Workspace {
    shell: Shell,
    target: PathBuf,
}

impl Workspace {
    fn find() -> Result<Self> {
        let shell = Shell::new()?;
        let manifest = PathBuf::from(shell.var("CARGO_MANIFEST_DIR").context("run this as `cargo xtask`")?);
        shell.change_dir(manifest.parent().context("xtask lies in the workspace")?);
        let program = std::env::current_exe()?;
        Ok(Self {
            shell,
            target: program.ancestors().nth(2).context("xtask lies in the target folder")?.into(),
        })
    }

    fn copy_folder(&self, from: &Path, to: &Path) -> Result<()> {
        self.shell.create_dir(to)?;
        for entry in self.shell.read_dir(from)? {
            let copy = to.join(entry.file_name().unwrap_or_default());
            if entry.is_dir() {
                self.copy_folder(&entry, &copy)?
            } else {
                self.shell.copy_file(entry, copy)?
            }
        }
        Ok(())
    }

    /// A path beside the `ndlab` program.
    fn release(&self, name: &str) -> PathBuf {
        self.target.join("release").join(name)
    }
}

fn main() -> Result<()> {
    let workspace = Workspace::find()?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("demo", serve_flags)) => demo(&workspace, serve_flags),
        Some(("test", [])) => test(&workspace),
        Some(("bench", filters)) => bench(&workspace, filters),
        Some(("site", [])) => site::build(&workspace),
        Some(("dist", [])) => dist::build(&workspace).map(drop),
        Some(("gallery", names)) => gallery::train(&workspace, names),
        _ => bail!("{USAGE}"),
    }
}

fn demo(workspace: &Workspace, serve_flags: &[String]) -> Result<()> {
    let shell = &workspace.shell;
    cmd!(shell, "cargo build --release --locked").run()?;
    site::build(workspace)?;
    let (ndlab, model) = (workspace.release("ndlab"), workspace.release("demo-sha3-256-3r.safetensors"));
    cmd!(shell, "{ndlab} train sha3-256 --rounds 3 --net cbam-resnet --time 30s --force -o {model}").run()?;
    Ok(cmd!(shell, "{ndlab} serve {model} {serve_flags...}").run()?)
}

/// Tests run optimised, so that burn is built once for them and for the program.
fn test(workspace: &Workspace) -> Result<()> {
    let shell = &workspace.shell;
    setup::test_tools(shell)?;
    setup::wasm_target(shell)?;
    let axe = setup::axe(workspace)?;
    cmd!(shell, "cargo fmt --all --check").run()?;
    let python =
        setup::python(workspace, "test", &["ruff==0.17.8", "mypy==2.5.0", "numpy>=2", "onnxruntime>=1.19"])?;
    for check in [&["ruff", "format", "--check"][..], &["ruff", "check"], &["mypy"]] {
        cmd!(shell, "{python} -m {check...} bench examples").run()?;
    }
    cmd!(shell, "cargo clippy --locked --package xtask --all-targets -- -D warnings").run()?;
    cmd!(shell, "cargo test --locked --package xtask").run()?;
    cmd!(shell, "cargo clippy --locked --release --all-targets -- -D warnings").run()?;
    for bundle in &site::BUNDLES {
        bundle.cargo(workspace, "clippy").args(["--all-targets", "--", "-D", "warnings"]).run()?;
    }
    let archive = dist::build(workspace)?;
    Ok(cmd!(shell, "cargo test --locked --release -- --include-ignored")
        .env("NDLAB_TEST_ARCHIVE", archive)
        .env("NDLAB_TEST_PYTHON", python)
        .env("NDLAB_TEST_AXE", axe)
        .run()?)
}

fn bench(workspace: &Workspace, filters: &[String]) -> Result<()> {
    let shell = &workspace.shell;
    let python = setup::python(workspace, "peers", &["numpy>=2", "tensorflow-cpu", "torch"])?;
    setup::test_tools(shell)?;
    site::build(workspace)?;
    Ok(cmd!(shell, "cargo bench --locked --bench peers -- {filters...}")
        .env("NDLAB_BENCH_PYTHON", python)
        .run()?)
}
