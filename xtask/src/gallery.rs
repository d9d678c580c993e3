//! Trains the page's gallery again, with the commands that `static/gallery.json` lists.

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::cmd;

use crate::Workspace;

/// Trains the models of these `names`, or all of them.
pub fn train(workspace: &Workspace, names: &[String]) -> Result<()> {
    let (shell, ndlab) = (&workspace.shell, workspace.release("ndlab"));
    cmd!(shell, "cargo build --release --locked").run()?;
    for entry in serde_json::from_str::<Vec<Value>>(&shell.read_file("static/gallery.json")?)? {
        let text =
            |key: &str| entry[key].as_str().with_context(|| format!("a model of the gallery has no {key}"));
        let (name, url, flags) = (text("name")?, text("url")?, text("train")?.split_whitespace());
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            // The weights depend on the number of threads.
            cmd!(shell, "{ndlab} train {flags...} --device cpu --threads 2 --force -o static/{url}").run()?;
        }
    }
    Ok(())
}
