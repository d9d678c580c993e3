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
    target::{self, Spec, Target, hex_digits},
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
    writeln!(writer, "sample,c0,c1,y")?;
    for first in (0..total).step_by(WRITE_PAIRS as usize) {
        let made = generator.pairs(first..total.min(first + WRITE_PAIRS));
        let mut labels = made.labels.into_iter();
        for (pair, (c0, c1)) in (first..).zip(made.pairs.iter(0..made.pairs.len())) {
            real = if pair % each == 0 { labels.next() == Some(true) } else { real };
            writeln!(
                writer,
                "{},{},{},{}",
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

pub struct Sheet(PathBuf);

impl Sheet {
    pub fn open(path: &Path) -> Result<Self> {
        let is_file = path.metadata().with_context(|| format!("cannot read {}", path.display()))?.is_file();
        ensure!(is_file, "cannot read {}: it is not a regular file", path.display());
        Ok(Self(path.into()))
    }

    pub fn custom_target(&self, word_bits: Option<u32>) -> Result<&'static dyn Target> {
        let (mut rows, mut digits) = (Rows::open(&self.0)?, 0);
        for _ in 0..SURVEYED_ROWS {
            if rows.advance()? {
                for column in [Column::C0, Column::C1] {
                    digits = digits.max(rows.cell(column, |cell| hex_digits(cell).map(|hex| hex.len()))?);
                }
            }
        }
        ensure!(digits > 0, "it holds no samples");
        let bits =
            word_bits.context("hex does not tell where a word ends: give --word-bits, or name the target")?;
        let each = bits.div_ceil(4) as usize;
        ensure!(
            digits.is_multiple_of(each),
            "its outputs have {digits} hex digits, which are no whole number of {bits}-bit words"
        );
        Ok(target::custom(bits, digits / each)?)
    }

    pub fn reader(&self, target: Spec, labelled: bool) -> Result<Reader<'_>> {
        let open = || {
            let shape = survey(Rows::open(&self.0)?, &target, labelled)?;
            anyhow::Ok(Reader {
                path: &self.0,
                rows: Rows::open(&self.0)?,
                target,
                shape,
                read: 0,
                labels: labelled.then(VecDeque::new),
            })
        };
        open().with_context(|| self.0.display().to_string())
    }
}

pub struct Reader<'a> {
    path: &'a Path,
    rows: Rows<'a>,
    target: Spec,
    shape: [u64; 2],
    /// The pairs so far.
    read: u64,
    /// Those that have been read and not yet asked for.
    labels: Option<VecDeque<bool>>,
}

impl Reader<'_> {
    fn read_row(&mut self, pairs: &mut Pairs) -> Result<()> {
        ensure!(self.rows.advance()?, "it changed while it was being read");
        for (column, words) in [(Column::C0, &mut pairs.c0), (Column::C1, &mut pairs.c1)] {
            self.rows.cell(column, |cell| self.target.read_output(cell, words))?;
        }
        if let Some(labels) = self.labels.as_mut().filter(|_| self.read.is_multiple_of(self.shape[1])) {
            labels.push_back(self.rows.cell(Column::Y, label)?);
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
        let mut pairs = Pairs { words: self.target.output_words, ..Pairs::default() };
        for _ in 0..(self.shape[0] * self.shape[1] - self.read).min(count as u64) {
            self.read_row(&mut pairs).with_context(|| self.path.display().to_string())?;
        }
        Ok(Some(pairs).filter(|pairs| !pairs.is_empty()))
    }

    fn next_labels(&mut self, count: usize) -> Result<Vec<bool>> {
        Ok(self.labels.iter_mut().flat_map(|labels| labels.drain(..count)).collect())
    }
}
