//! A file of samples, whether an `.npz` archive or CSV.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result};
use ndlab_core::{
    samples::{Dataset, Origin, Pairs, Samples},
    target::{HexOrder, Spec, Target},
};

use super::{npz::Archive, sheet::Sheet};
use crate::{progress::Bar, terminal};

/// Words that are read at once on their way into memory.
const LOAD_WORDS: usize = 1 << 16;

/// The pairs and labels of a file, in order.
pub trait Reader {
    /// The number of samples, and of pairs in each.
    fn shape(&self) -> [u64; 2];
    /// The next pairs, at most `count`, or `None` at the end.
    fn next_pairs(&mut self, count: usize) -> Result<Option<Pairs>>;
    /// The labels of the next `count` samples whose pairs have been read, or none if the reader is not labelled.
    fn next_labels(&mut self, count: usize) -> Result<Vec<bool>>;
    /// The same for the samples' names, if the file has any and the reader is not labelled.
    fn next_names(&mut self, _count: usize) -> Vec<String> {
        Vec::new()
    }
}

/// Gives a labelled reader's samples, some at a time, and shows how far it has come with this `message`.
pub fn in_parts<'a>(
    mut reader: Box<dyn Reader + 'a>,
    words: usize,
    message: &'a str,
) -> impl FnMut() -> Result<Option<Samples>> + 'a {
    let ([samples, each], bar, mut read) = (reader.shape().map(|size| size as usize), Bar::new(), 0);
    move || {
        let Some(pairs) = reader.next_pairs(LOAD_WORDS.div_ceil(words).next_multiple_of(each))? else {
            return Ok(None);
        };
        read += pairs.len() / each;
        bar.show_steady(read as f64 / samples as f64, message);
        Ok(Some(Samples { labels: reader.next_labels(pairs.len() / each)?, pairs }))
    }
}

pub enum SampleFile {
    Archive(Box<Archive>),
    Sheet(Sheet),
}

impl SampleFile {
    /// Only CSV has `hex`.
    pub fn open(path: &Path, hex: Option<HexOrder>) -> Result<Self> {
        match super::extension(path, &["npz"]) {
            Ok(_) => Archive::open(path).map(|archive| Self::Archive(archive.into())),
            Err(_) => Sheet::open(path, hex).map(Self::Sheet),
        }
    }

    /// Checks the file against `target`. The labels are read only if `labelled`.
    pub fn reader(&mut self, target: Spec, labelled: bool) -> Result<Box<dyn Reader + '_>> {
        Ok(match self {
            Self::Archive(archive) => Box::new(archive.reader(target, labelled)?),
            Self::Sheet(sheet) => Box::new(sheet.reader(target, labelled)?),
        })
    }

    /// The target of a file from an unknown cipher, whose words have so many bits, or those of their type.
    fn custom_target(&mut self, word_bits: Option<u32>) -> Result<&'static dyn Target> {
        match self {
            Self::Archive(archive) => archive.custom_target(word_bits),
            Self::Sheet(sheet) => sheet.custom_target(word_bits),
        }
    }
}

/// Reads a whole file to train on, and warns of what would make its accuracy mislead.
pub fn read_dataset(
    path: &Path,
    target: Option<&'static dyn Target>,
    word_bits: Option<u32>,
    origin: Origin,
) -> Result<Arc<Dataset>> {
    let mut file = SampleFile::open(path, origin.hex)?;
    let is_sized_by_type = target.is_none() && word_bits.is_none();
    let target = target
        .map_or_else(|| file.custom_target(word_bits).with_context(|| path.display().to_string()), Ok)?;
    let spec = target.spec();
    anyhow::ensure!(
        word_bits.is_none_or(|bits| bits == spec.word_bits),
        "{} has {}-bit words: leave --word-bits out",
        spec.name,
        spec.word_bits
    );

    let reader = file.reader(spec, true)?;
    let (shape, next) = (reader.shape(), in_parts(reader, spec.output_words, "reading"));
    // A reader's own errors name the file.
    let data = Dataset::collect(origin, target, shape, next).map_err(|error| {
        if error.is::<ndlab_core::Error>() { error.context(path.display().to_string()) } else { error }
    })?;

    let widest = is_sized_by_type.then(|| data.widest_word()).filter(|widest| *widest < spec.word_bits);
    let narrow = widest.map(|widest| {
        format!(
            "the words are taken to have their type's {} bits, but none \
        needs more than {widest}: give --word-bits",
            spec.word_bits
        )
    });
    data.warnings()
        .into_iter()
        .chain(narrow)
        .for_each(|warning| terminal::note(format!("warning: {warning}")));
    Ok(Arc::new(data))
}
