//! Files that appear whole or not at all, and replace nothing without `--force`.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use crate::options::Force;

/// A place that was found writable before any work was spent on its contents.
pub struct Output {
    path: PathBuf,
    force: bool,
}

impl Output {
    pub fn check(path: &Path, Force { force }: Force) -> Result<Self> {
        let output = Self { path: path.into(), force };
        let check = || {
            ensure!(
                !path.is_dir() && !path.as_os_str().to_string_lossy().ends_with(std::path::is_separator),
                "it is a folder"
            );
            match path.symlink_metadata() {
                Ok(_) if !force => bail!("it exists; --force replaces it"),
                Ok(_) => ensure!(path.is_file(), "it is not a regular file"),
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => bail!(error),
                Err(_) => {}
            }
            output.temporary().map(drop)
        };
        check().with_context(|| output.failure())?;
        Ok(output)
    }

    /// The same, for a file that may not have been asked for.
    pub fn check_optional(path: Option<&Path>, extensions: &[&str], force: Force) -> Result<Option<Self>> {
        path.map(|path| super::extension(path, extensions).and_then(|_| Self::check(path, force))).transpose()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let mut draft = self.begin()?;
        draft.writer.write_all(bytes).with_context(|| self.failure())?;
        draft.commit()
    }

    /// Starts the file under another name. Dropping the draft removes it.
    pub fn begin(&self) -> Result<Draft<'_>> {
        let temporary = self.temporary().with_context(|| self.failure())?;
        Ok(Draft { writer: BufWriter::new(temporary.as_file().try_clone()?), temporary, output: self })
    }

    fn temporary(&self) -> Result<NamedTempFile> {
        let folder =
            self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "the folder {} does not exist", folder.display());
        // Opened here so that it gets ordinary permissions, not a temporary file's private ones.
        let made = tempfile::Builder::new().prefix(".ndlab-").make_in(folder, |path| File::create_new(path));
        made.with_context(|| format!("the folder {} is not writable", folder.display()))
    }

    fn failure(&self) -> String {
        format!("cannot write {}", self.path.display())
    }
}

pub struct Draft<'a> {
    pub writer: BufWriter<File>,
    temporary: NamedTempFile,
    output: &'a Output,
}

impl Draft<'_> {
    /// Gives the finished file its name. If that fails, the contents are kept under another.
    pub fn commit(self) -> Result<()> {
        let Self { writer, temporary, output } = self;
        let commit = || {
            writer.into_inner()?.sync_all()?;
            let renamed = if output.force {
                temporary.persist(&output.path)
            } else {
                temporary.persist_noclobber(&output.path)
            };
            if let Err(failed) = renamed {
                bail!("{}; the result is in {}", failed.error, failed.file.keep()?.1.display());
            }
            Ok(())
        };
        commit().with_context(|| output.failure())
    }
}
