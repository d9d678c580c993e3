//! The file that a run keeps beside its model until it is done, so that `--resume` can go on.
//!
//! It is a zip archive, for its checksums: `run.json`, `state.msgpack`, and any model that the
//! stage started from.

use std::{
    io::{Cursor, Read, Write},
    path::{Path, PathBuf, absolute},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use ndlab_core::{model_file::Model, target::HexOrder, training::Snapshot};
use serde::{Deserialize, Serialize};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::Output;
use crate::{options::Force, terminal};

const FORMAT: u64 = 1;
/// Five copies of the largest network's weights, with room to spare.
const MAX_BYTES: u64 = 4 << 30;
/// A run is saved when it has gone on by a twentieth, but within these.
const INTERVALS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(120)];
/// Saving takes at most one part in this many of the time.
const PATIENCE: u32 = 50;

/// Which run a file belongs to.
#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    /// Each stage's exact settings, as a command.
    pub stages: Vec<String>,
    /// The checksum of its samples, if they come from a file.
    pub checksum: Option<u64>,
    /// The same as an experiment file, and `--data` and `--word-bits`.
    pub plan: String,
    pub data: Option<PathBuf>,
    pub word_bits: Option<u32>,
    /// The plot that it writes.
    pub plot: Option<PathBuf>,
    pub threads: u16,
    pub device: String,
    /// `--hex`.
    #[serde(default)]
    pub hex: Option<HexOrder>,
    /// Whether it began with `--force`, and so may replace models that are not its own.
    #[serde(default)]
    pub force: bool,
    /// Whether it reads its file as today. Version 0.1.0 kept copies, and took all hex of a sponge for bytes.
    #[serde(default)]
    pub checks_data: bool,
}

impl Run {
    fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.data.iter_mut().chain(&mut self.plot)
    }
}

#[derive(Serialize, Deserialize)]
struct Header<R> {
    format: u64,
    stage: usize,
    #[serde(flatten)]
    run: R,
}

/// A run as it was saved.
pub struct Saved {
    pub run: Run,
    /// Counted from 0.
    pub stage: usize,
    pub start: Option<Model>,
    pub snapshot: Snapshot,
}

pub fn path_for(model: &Path) -> PathBuf {
    model.with_added_extension("resume")
}

/// The run that was saved beside `model`, if any was.
pub fn read(model: &Path) -> Result<Option<Saved>> {
    let path = path_for(model);
    if !path.exists() {
        return Ok(None);
    }
    let mut saved = parse(&super::read(&path, MAX_BYTES)?)
        .with_context(|| format!("cannot go on from {}", path.display()))?;
    saved.run.paths().for_each(|stored| *stored = path.with_file_name("").join(&stored));
    Ok(Some(saved))
}

pub(super) fn parse(bytes: &[u8]) -> Result<Saved> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).context("it is damaged")?;
    let mut part = |name: &str| {
        let mut contents = Vec::new();
        // Nothing in it is compressed.
        archive.by_name(name)?.take(bytes.len() as u64).read_to_end(&mut contents)?;
        anyhow::Ok(contents)
    };
    let [header, state, start] =
        ["run.json", "state.msgpack", "start.safetensors"].map(|name| part(name).context("it is damaged"));
    let (header, start) = (header?, start?);
    let format = serde_json::from_slice::<serde_json::Value>(&header)?["format"].take();
    ensure!(format == FORMAT, "it is in format {format}, and this version of ndlab reads format {FORMAT}");
    let Header { stage, run, .. } = serde_json::from_slice(&header)?;
    let start = (!start.is_empty()).then(|| Model::from_bytes(&start)).transpose()?;
    Ok(Saved { run, stage, start, snapshot: rmp_serde::from_slice(&state?)? })
}

/// Saves a run now and then.
pub struct Keeper {
    output: Output,
    run: Run,
    began: Instant,
    due: Instant,
    has_warned: bool,
    /// The last snapshot with its stage and that one's first model, unless it has been saved.
    held: Option<(usize, Option<Model>, Snapshot)>,
}

impl Keeper {
    pub fn new(model: &Path, mut run: Run) -> Result<Self> {
        // So the run goes on from any working folder, and after its own folder has been moved.
        let folder = absolute(model)?.with_file_name("");
        for path in run.paths() {
            let whole = absolute(&path)?;
            *path = whole.strip_prefix(&folder).unwrap_or(&whole).into();
        }
        let (output, began) = (Output::check(&path_for(model), Force { force: true })?, Instant::now());
        Ok(Self { output, run, began, due: began + INTERVALS[0], has_warned: false, held: None })
    }

    pub fn is_due(&self) -> bool {
        Instant::now() >= self.due
    }

    /// Takes a snapshot, and saves it if that is due.
    pub fn hold(&mut self, stage: usize, start: Option<Model>, snapshot: Snapshot) {
        self.held = Some((stage, start, snapshot));
        if self.is_due() {
            self.save();
        }
    }

    /// Saves the last snapshot. A failure leaves the last good file, and the run goes on.
    pub fn save(&mut self) {
        let (Some((stage, start, snapshot)), saving) = (self.held.take(), Instant::now()) else { return };
        let saved =
            self.contents(stage, start.as_ref(), &snapshot).and_then(|contents| self.output.write(&contents));
        if let (Err(error), false) = (&saved, std::mem::replace(&mut self.has_warned, saved.is_err())) {
            terminal::note(format!("warning: {error:#}; the run goes on, but is not being saved"));
        }
        let interval = (self.began.elapsed() / 20).clamp(INTERVALS[0], INTERVALS[1]);
        self.due = Instant::now() + interval.max(PATIENCE * saving.elapsed());
    }

    fn contents(&self, stage: usize, start: Option<&Model>, snapshot: &Snapshot) -> Result<Vec<u8>> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in [
            ("run.json", serde_json::to_vec(&Header { format: FORMAT, stage, run: &self.run })?),
            ("state.msgpack", rmp_serde::to_vec_named(snapshot)?),
            ("start.safetensors", start.map(Model::to_bytes).unwrap_or_default()),
        ] {
            archive.start_file(
                name,
                SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
            )?;
            archive.write_all(&bytes)?;
        }
        Ok(archive.finish()?.into_inner())
    }

    /// Whether there is a file to go on from.
    pub fn exists(&self) -> bool {
        self.output.path().exists()
    }

    /// Removes the file, once the model is safe or the run is to start again.
    pub fn discard(&self) -> Result<()> {
        let path = self.output.path();
        if self.exists() {
            std::fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
        } else {
            Ok(())
        }
    }
}
