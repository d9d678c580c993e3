//! Makes the archive that users download.

use std::{
    env::consts::{ARCH, EXE_SUFFIX, OS},
    path::PathBuf,
};

use anyhow::Result;
use xshell::cmd;

use crate::{Workspace, site};

/// Builds the site too, and returns the archive.
pub fn build(workspace: &Workspace) -> Result<PathBuf> {
    let (shell, dist) = (&workspace.shell, workspace.target.join("dist"));
    let name = format!("ndlab-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let (folder, site, program) = (dist.join(&name), workspace.release("site"), format!("ndlab{EXE_SUFFIX}"));
    site::build(workspace)?;
    cmd!(
        shell,
        "cargo rustc --release --locked --package ndlab --bin ndlab --features site -- -C strip=symbols"
    )
    .env("NDLAB_SITE", &site)
    .run()?;

    shell.remove_path(&folder)?;
    for (from, to) in [(site.as_path(), "site"), ("docs".as_ref(), "docs"), ("examples".as_ref(), "examples")]
    {
        workspace.copy_folder(from, &folder.join(to))?;
    }
    for file in [
        workspace.release(&program),
        "README.md".into(),
        "CHANGELOG.md".into(),
        "LICENSE-MIT".into(),
        "LICENSE-APACHE".into(),
    ] {
        shell.copy_file(file, &folder)?;
    }
    let (program, archive) = (folder.join(program), dist.join(format!("{name}.tar.gz")));
    cmd!(shell, "{program} manual {folder}").run()?;
    cmd!(shell, "tar -czf {archive} -C {dist} {name}").run()?;
    eprintln!("The archive is {}", archive.display());
    Ok(archive)
}
