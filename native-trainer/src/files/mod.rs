//! Reading and writing files.

pub mod keras;
pub mod npy;
pub mod npz;
mod output;
pub mod resume;
pub mod samples;
pub mod sheet;
#[cfg(test)]
mod tests;

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use ndlab_core::{
    model_file::{MAX_FILE_BYTES, Model},
    plan::Plan,
};
pub use output::{Draft, Output, check_apart};

const MAX_PLAN_BYTES: u64 = 1 << 20;

/// A whole file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        let stated = file.metadata()?.len();
        ensure!(
            stated <= limit && file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit,
            "it is past the limit of {} MiB",
            limit >> 20
        );
        Ok(bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_model(path: &Path) -> Result<Model> {
    Model::from_bytes(&read(path, MAX_FILE_BYTES)?).with_context(|| path.display().to_string())
}

/// An experiment file. The model that it starts `from` is found beside it.
pub fn read_plan(path: &Path) -> Result<Plan> {
    let bytes = read(path, MAX_PLAN_BYTES)?;
    let parse = || anyhow::Ok(Plan::from_toml(str::from_utf8(&bytes).context("it is not UTF-8 text")?)?);
    let mut plan = parse().with_context(|| path.display().to_string())?;
    if let (Some(from), Some(folder)) = (&mut plan.settings.training.from, path.parent()) {
        *from = folder.join(&from).display().to_string();
    }
    Ok(plan)
}

/// The extension of `path`, which must be one of `allowed`.
pub fn extension<'a>(path: &Path, allowed: &[&'a str]) -> Result<&'a str> {
    let found = allowed
        .iter()
        .find(|allowed| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(allowed)));
    found.copied().with_context(|| {
        format!("cannot write {}: its name must end in .{}", path.display(), allowed.join(" or ."))
    })
}
