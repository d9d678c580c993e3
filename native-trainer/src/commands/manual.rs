use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use clap_complete::Shell;

/// Write the man pages and the shell completions into a folder
#[derive(clap::Args)]
pub struct Args {
    folder: PathBuf,
}

pub fn run(Args { folder }: Args, mut command: clap::Command) -> Result<()> {
    let [man, completions] = ["man", "completions"].map(|name| folder.join(name));
    let mut write = || {
        [&man, &completions].into_iter().try_for_each(std::fs::create_dir_all)?;
        clap_mangen::generate_to(command.clone(), &man)?;
        Shell::value_variants().iter().try_for_each(|shell| {
            clap_complete::generate_to(*shell, &mut command, "ndlab", &completions).map(drop)
        })
    };
    write().with_context(|| format!("cannot write into {}", folder.display()))
}
