//! Samples as CSV: a row is a pair, and the column `sample` groups rows.

mod rows;
mod survey;

use std::{
    collections::VecDeque,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use ndlab_core::{
    samples::{Generator, Pairs},
    target::{self, HexOrder, HexReader, Spec, Target, hex_width},
};
use rows::{Column, Rows};
use survey::{label, survey};

use super::samples;
use crate::progress::Bar;

/// Pairs that are made and written at once.
const WRITE_PAIRS: u64 = 1 << 14;
/// The width of an unknown cipher's outputs is that of the widest among so many.
const SURVEYED_ROWS: usize = 1000;

/// Writes the first `samples` samples.
pub fn write(mut writer: impl Write, generator: &Generator, samples: u64) -> Result<()> {
    let (spec, each, bar) =
        (generator.experiment().spec(), generator.experiment().pairs() as u64, Bar::new());
    let (total, mut real) = (samples * each, false);
    let [heading, order] = if spec.is_bare_state() { [",hex", ",bytes"] } else { [""; 2] };
    writeln!(writer, "sample,c0,c1,y{heading}")?;
    for first in (0..total).step_by(WRITE_PAIRS as usize) {
        let made = generator.pairs(first..total.min(first + WRITE_PAIRS));
        let mut labels = made.labels.into_iter();
        for (pair, (c0, c1)) in (first..).zip(made.pairs.iter(0..made.pairs.len())) {
            real = if pair % each == 0 { labels.next() == Some(true) } else { real };
            writeln!(
                writer,
                "{},{},{},{}{order}",
                pair / each,
                spec.print_output(c0),
                spec.print_output(c1),
                u8::from(real)
            )?;
        }
        bar.show_steady(first as f64 / total as f64, "writing");
    }
    Ok(())
}

pub struct Sheet {
    path: PathBuf,
    order: Option<HexOrder>,
}

impl Sheet {
    pub fn open(path: &Path, order: Option<HexOrder>) -> Result<Self> {
        let is_file = path.metadata().with_context(|| format!("cannot read {}", path.display()))?.is_file();
        ensure!(is_file, "cannot read {}: it is not a regular file", path.display());
        Ok(Self { path: path.into(), order })
    }

    pub fn custom_target(&self, word_bits: Option<u32>) -> Result<&'static dyn Target> {
        let (mut rows, mut digits) = (Rows::open(&self.path)?, 0);
        let bits =
            word_bits.context("hex does not tell where a word ends: give --word-bits, or name the target")?;
        for _ in 0..SURVEYED_ROWS {
            if rows.advance()? {
                for column in [Column::C0, Column::C1] {
                    digits = digits.max(rows.cell(column, |cell| hex_width(cell, bits))?);
                }
            }
        }
        ensure!(digits > 0, "it holds no samples");
        let each = bits.div_ceil(4) as usize;
        ensure!(
            digits.is_multiple_of(each),
            "its outputs have {digits} hex digits, which are no whole number of {bits}-bit words"
        );
        Ok(target::custom(bits, digits / each)?)
    }

    pub fn reader(&self, target: Spec, labelled: bool) -> Result<Reader<'_>> {
        let open = || {
            let shape = survey(Rows::open(&self.path)?, &target, self.order, labelled)?;
            anyhow::Ok(Reader {
                sheet: self,
                rows: Rows::open(&self.path)?,
                hex: HexReader::new(target),
                words: target.output_words,
                names: VecDeque::new(),
                shape,
                read: 0,
                labels: labelled.then(VecDeque::new),
            })
        };
        open().with_context(|| self.path.display().to_string())
    }
}

pub struct Reader<'a> {
    sheet: &'a Sheet,
    rows: Rows<'a>,
    hex: HexReader,
    words: usize,
    shape: [u64; 2],
    /// The pairs so far.
    read: u64,
    /// Those that have been read and not yet asked for.
    labels: Option<VecDeque<bool>>,
    names: VecDeque<String>,
}

impl Reader<'_> {
    fn read_row(&mut self, pairs: &mut Pairs) -> Result<()> {
        ensure!(self.rows.advance()?, "it changed while it was being read");
        self.rows.read_pair(&mut self.hex, self.sheet.order, pairs)?;
        match &mut self.labels {
            _ if !self.read.is_multiple_of(self.shape[1]) => {}
            Some(labels) => labels.push_back(self.rows.cell(Column::Y, label)?),
            None => self.names.extend(self.rows.has(Column::Sample).then(|| self.rows.name().into())),
        }
        self.read += 1;
        Ok(())
    }
}

impl samples::Reader for Reader<'_> {
    fn shape(&self) -> [u64; 2] {
        self.shape
    }

    fn next_pairs(&mut self, count: usize) -> Result<Option<Pairs>> {
        let mut pairs = Pairs { words: self.words, ..Pairs::default() };
        for _ in 0..(self.shape[0] * self.shape[1] - self.read).min(count as u64) {
            self.read_row(&mut pairs).with_context(|| self.sheet.path.display().to_string())?;
        }
        Ok(Some(pairs).filter(|pairs| !pairs.is_empty()))
    }

    fn next_labels(&mut self, count: usize) -> Result<Vec<bool>> {
        Ok(self.labels.iter_mut().flat_map(|labels| labels.drain(..count)).collect())
    }

    fn next_names(&mut self, count: usize) -> Vec<String> {
        self.names.drain(..count.min(self.names.len())).collect()
    }
}
