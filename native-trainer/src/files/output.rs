//! Files that appear whole or not at all, and replace nothing without `--force`.
//!
//! A file is written as a hidden draft, whose name follows from its own. The draft is locked, so a
//! second writer is refused, and one that a killed process has left is known and removed.

use std::{
    fs::{File, TryLockError},
    hash::{DefaultHasher, Hash, Hasher},
    io::{BufWriter, ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use same_file::Handle;
use tempfile::TempPath;

use crate::{interrupt, options::Force};

/// A place that was found writable before any work was spent on its contents.
pub struct Output {
    path: PathBuf,
    force: Force,
}

impl Output {
    pub fn check(path: &Path, force: Force) -> Result<Self> {
        Draft::new(path)?.replacing(force)?;
        Ok(Self { path: path.into(), force })
    }

    /// The same, for a file that may not have been asked for.
    pub fn check_optional(path: Option<&Path>, extensions: &[&str], force: Force) -> Result<Option<Self>> {
        path.map(|path| super::extension(path, extensions).and_then(|_| Self::check(path, force))).transpose()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.begin()?.write(bytes)
    }

    pub fn begin(&self) -> Result<Draft> {
        Ok(Draft { force: self.force, ..Draft::new(&self.path)? })
    }
}

/// Refuses to write over a file that the command reads. Not even `--force` can mean that.
pub fn check_apart<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    // Opening a pipe would wait for its writer.
    let is_output = |input: &PathBuf| {
        output.is_file() && input.is_file() && same_file::is_same_file(input, output).unwrap_or(false)
    };
    ensure!(
        !inputs.into_iter().any(is_output),
        "{}: this command reads it; name another output",
        failure(output)
    );
    Ok(())
}

fn failure(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// A file that is being written, and that no other process can begin meanwhile. Dropping it removes it.
pub struct Draft {
    // This comes first, so that the file is gone before its lock is.
    hidden: Hidden,
    pub writer: BufWriter<File>,
    path: PathBuf,
    force: Force,
}

/// The name of a draft, until it has been given another.
struct Hidden(Option<PathBuf>);

impl Draft {
    pub fn new(path: &Path) -> Result<Self> {
        let begin = || {
            let is_folder =
                path.is_dir() || path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
            ensure!(!is_folder, "it is a folder");
            let folder =
                path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            ensure!(folder.is_dir(), "the folder {} does not exist", folder.display());
            let mut hasher = DefaultHasher::new();
            path.file_name().hash(&mut hasher);
            let (hidden, mut drafts) =
                (folder.join(format!(".ndlab-{:016x}", hasher.finish())), interrupt::drafts());
            let file = claim(&hidden)
                .with_context(|| format!("the folder {} is not writable", folder.display()))?
                .context("another ndlab is writing it; wait for that one, or name another output")?;
            drafts.push(hidden.clone());
            Ok((Hidden(Some(hidden)), BufWriter::new(file)))
        };
        let (hidden, writer) = begin().with_context(|| failure(path))?;
        Ok(Self { hidden, writer, path: path.into(), force: Force { force: false } })
    }

    /// Checks that it may take the place of whatever has its name.
    pub fn replacing(self, force: Force) -> Result<Self> {
        let check = || match self.path.symlink_metadata() {
            Ok(_) if !force.force => bail!("it exists; --force replaces it"),
            Ok(_) if !self.path.is_file() => bail!("it is not a regular file"),
            Err(error) if error.kind() != ErrorKind::NotFound => bail!(error),
            _ => Ok(()),
        };
        check().with_context(|| failure(&self.path))?;
        Ok(Self { force, ..self })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(mut self, bytes: &[u8]) -> Result<()> {
        self.writer.write_all(bytes).with_context(|| failure(&self.path))?;
        self.commit()
    }

    /// Gives the finished file its name. If that fails, the contents are kept under another.
    pub fn commit(mut self) -> Result<()> {
        let mut commit = || {
            self.writer.flush()?;
            self.writer.get_ref().sync_all()?;
            self.hidden.release(|hidden| {
                let renamed = if self.force.force {
                    hidden.persist(&self.path)
                } else {
                    hidden.persist_noclobber(&self.path)
                };
                let Err(failed) = renamed else { return Ok(()) };
                let kept = self.path.with_file_name(format!("ndlab-unsaved-{:08x}", getrandom::u32()?));
                std::fs::rename(failed.path.keep()?, &kept)?;
                bail!("{}; the result is in {}", failed.error, kept.display())
            })
        };
        commit().with_context(|| failure(&self.path))
    }
}

impl Hidden {
    /// Hands the file to `dispose`, which no signal cuts short. It is removed unless that moves it.
    fn release(&mut self, dispose: impl FnOnce(TempPath) -> Result<()>) -> Result<()> {
        let (Some(hidden), mut drafts) = (self.0.take(), interrupt::drafts()) else { return Ok(()) };
        drafts.retain(|draft| *draft != hidden);
        dispose(TempPath::try_from_path(hidden)?)
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        _ = self.release(|_| Ok(()));
    }
}

/// A new and locked file at `path`, or `None` if a live process has one there.
fn claim(path: &Path) -> std::io::Result<Option<File>> {
    // The lock is of no use once its file has been renamed or removed.
    let is_ours = |file: &File| -> std::io::Result<bool> {
        let is_held = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        Ok(!is_held && Handle::from_path(path).ok() == Some(Handle::from_file(file.try_clone()?)?))
    };
    // NFS locks only a file that is open for writing.
    if let Ok(left) = File::options().append(true).open(path) {
        if !is_ours(&left)? {
            return Ok(None);
        }
        std::fs::remove_file(path)?;
    }
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(None),
        file => file.and_then(|file| Ok(is_ours(&file)?.then_some(file))),
    }
}
