//! A CSV file's rows, from its header on, as spreadsheets and scripts save them.

use std::{
    borrow::Cow,
    fs::File,
    io::{BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use csv::{ByteRecord, ReaderBuilder};
use encoding_rs_io::DecodeReaderBytes;
use ndlab_core::{
    samples::Pairs,
    target::{HexOrder, HexReader},
};

/// The header lies within so many bytes of the start.
const HEADER_BYTES: u64 = 1 << 16;
/// No row is longer.
const ROW_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    C0,
    C1,
    Y,
    Sample,
    Hex,
}

impl Column {
    const ALL: [Self; 5] = [Self::C0, Self::C1, Self::Y, Self::Sample, Self::Hex];

    pub fn name(self) -> &'static str {
        ["c0", "c1", "y", "sample", "hex"][self as usize]
    }

    /// NumPy starts a header with `#`.
    fn is_named(self, cell: &[u8]) -> bool {
        plain(cell).trim_start_matches(['#', ' ']).eq_ignore_ascii_case(self.name())
    }
}

/// A cell without its spaces, or the marks that keep a spreadsheet from taking it for a number.
fn plain(cell: &[u8]) -> &str {
    str::from_utf8(cell).unwrap_or("\u{fffd}").trim_matches(|c: char| c.is_whitespace() || "='\"".contains(c))
}

fn text(path: &Path) -> Result<impl Read + use<>> {
    Ok(DecodeReaderBytes::new(File::open(path)?))
}

pub struct Rows<'a> {
    path: &'a Path,
    /// The limit on its bytes is renewed for every row.
    reader: csv::Reader<std::io::Take<Box<dyn Read>>>,
    header: ByteRecord,
    places: [Option<usize>; 5],
    row: ByteRecord,
}

impl<'a> Rows<'a> {
    /// Finds the header: the first row that names `c0` and `c1`, under any of the separators.
    pub fn open(path: &'a Path) -> Result<Self> {
        for separator in *b",;\t" {
            let source = (Box::new(text(path)?) as Box<dyn Read>).take(HEADER_BYTES);
            let mut reader = ReaderBuilder::new()
                .delimiter(separator)
                .has_headers(false)
                .flexible(true)
                .from_reader(source);
            let mut header = ByteRecord::new();
            while reader.read_byte_record(&mut header)? {
                let places = Column::ALL.map(|column| header.iter().position(|cell| column.is_named(cell)));
                if places[..2].iter().all(Option::is_some) {
                    let twice = Column::ALL
                        .into_iter()
                        .find(|column| header.iter().filter(|cell| column.is_named(cell)).count() > 1);
                    ensure!(twice.is_none(), "it has two columns {}", twice.map_or("", Column::name));
                    return Ok(Self { path, reader, header, places, row: ByteRecord::new() });
                }
            }
        }
        bail!(
            "it has no header with the columns c0 and c1: samples are CSV with those columns, or an .npz archive"
        )
    }

    pub fn has(&self, column: Column) -> bool {
        self.places[column as usize].is_some()
    }

    /// Goes to the next row that holds anything but the header again. Returns whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            self.reader.get_mut().set_limit(ROW_BYTES);
            let has_row = self.reader.read_byte_record(&mut self.row)?;
            ensure!(self.reader.get_ref().limit() > 0, "row {} is past the limit of 1 MiB", self.number());
            let filled = (0..self.row.len()).rfind(|cell| !plain(&self.row[*cell]).is_empty());
            match filled {
                _ if !has_row => return Ok(false),
                Some(last) if last >= self.header.len() => {
                    bail!(
                        "row {} has {} cells, but the header has {}",
                        self.number(),
                        last + 1,
                        self.header.len()
                    )
                }
                Some(_) if self.row != self.header => return Ok(true),
                _ => {}
            }
        }
    }

    /// What `read` makes of a cell of this row. An error names the row and the column.
    pub fn cell<T, E: Into<anyhow::Error>>(
        &self,
        column: Column,
        read: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T> {
        read(plain(self.bytes(column)))
            .map_err(Into::into)
            .with_context(|| format!("row {}, column {}", self.number(), column.name()))
    }

    fn bytes(&self, column: Column) -> &[u8] {
        self.places[column as usize].and_then(|place| self.row.get(place)).unwrap_or_default()
    }

    /// The name of this row's sample, as it is written. Names in an older encoding stay distinct.
    pub fn name(&self) -> Cow<'_, str> {
        let cell = self.bytes(Column::Sample);
        str::from_utf8(cell)
            .map_or_else(|_| cell.escape_ascii().to_string().into(), |name| name.trim().into())
    }

    /// Appends this row's outputs to `pairs`. Their order is the one that the user has `given`, or the row's own.
    pub fn read_pair(&self, hex: &mut HexReader, given: Option<HexOrder>, pairs: &mut Pairs) -> Result<()> {
        let order = self.cell(Column::Hex, |cell| {
            let own = [("bytes", HexOrder::Bytes), ("words", HexOrder::Words)]
                .into_iter()
                .find_map(|(name, order)| cell.eq_ignore_ascii_case(name).then_some(order));
            ensure!(
                own.zip(given).is_none_or(|(own, given)| own == given),
                "it says {cell}, and --hex the other"
            );
            Ok(own.or(given))
        })?;
        self.cell(Column::C0, |cell| hex.read(cell, order, &mut pairs.c0))?;
        self.cell(Column::C1, |cell| hex.read(cell, order, &mut pairs.c1))
    }

    /// This row's line, from 1. The parser's own count slips on empty rows and on CRLF.
    fn number(&self) -> u64 {
        let bytes = text(self.path)
            .into_iter()
            .flat_map(|text| BufReader::new(text.take(self.reader.position().byte())).bytes());
        let (mut breaks, mut line, mut last) = (0, 0, 0);
        for byte in bytes.map_while(Result::ok) {
            match (std::mem::replace(&mut last, byte), byte) {
                (b'\r', b'\n') => {}
                (_, b'\r' | b'\n') => breaks += 1,
                _ => line = breaks,
            }
        }
        line + 1
    }
}
