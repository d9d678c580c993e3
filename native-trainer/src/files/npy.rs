//! NumPy arrays, read and written as streams.

use std::io::{self, Cursor, Read, Write};

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

const MAX_HEADER_BYTES: usize = 1 << 12;
const MAX_HEADER_BRACKETS: usize = 8;
/// A Fortran-ordered array cannot be streamed by rows, so it is held whole.
const MAX_FORTRAN_BYTES: u64 = 2 << 30;

/// Starts an array of this NumPy type, such as `<u8`. The values follow in C order.
pub fn write_header(writer: impl Write, dtype: &str, shape: &[u64]) -> Result<()> {
    WriteOptions::new_header_only()
        .dtype(DType::Plain(dtype.parse()?))
        .shape(shape)
        .writer(writer)
        .write_header_only()?;
    Ok(())
}

/// An array of integers, read in C order.
pub struct Integers<'a> {
    pub shape: Vec<u64>,
    /// Bytes in a value.
    pub size: usize,
    kind: TypeChar,
    big_endian: bool,
    data: Box<dyn Read + 'a>,
}

impl<'a> Integers<'a> {
    /// Reads the header of an array whose file is `file_len` bytes long.
    pub fn new(mut file: impl Read + 'a, file_len: u64) -> Result<Self> {
        let header = read_header(&mut file).context("it is not a NumPy array")?;
        let (kind, size, big_endian) = match header.dtype() {
            DType::Plain(plain)
                if matches!(plain.type_char(), TypeChar::Uint | TypeChar::Int | TypeChar::Bool) =>
            {
                (plain.type_char(), plain.size_field() as usize, plain.endianness() == Endianness::Big)
            }
            other => bail!("it holds {} values, not integers", other.descr()),
        };
        ensure!([1, 2, 4, 8].contains(&size), "it holds integers of {size} bytes");
        let shape = header.shape().to_vec();
        let len = shape
            .iter()
            .try_fold(size as u64, |len, axis| len.checked_mul(*axis))
            .filter(|len| *len <= file_len);
        let len = len.with_context(|| format!("it is too short for its shape {shape:?}"))?;
        let data: Box<dyn Read> = match header.order() {
            Order::C => Box::new(file),
            Order::Fortran => Box::new(Cursor::new(to_c_order(file, len, &shape, size)?)),
        };
        Ok(Self { shape, size, kind, big_endian, data })
    }

    /// The next `count` values, as their bits without any sign extension.
    pub fn read(&mut self, count: usize) -> Result<Vec<u64>> {
        let mut bytes = vec![0; count * self.size];
        self.data.read_exact(&mut bytes)?;
        if self.big_endian {
            bytes.chunks_mut(self.size).for_each(<[u8]>::reverse);
        }
        Ok(match self.size {
            1 => bytes.into_iter().map(u64::from).collect(),
            2 => bytes.as_chunks().0.iter().map(|word| u16::from_le_bytes(*word).into()).collect(),
            4 => bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word).into()).collect(),
            _ => bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect(),
        })
    }

    /// Whether this is NumPy's default type, which holds values of any size.
    pub fn is_default_type(&self) -> bool {
        (self.kind, self.size) == (TypeChar::Int, 8)
    }

    /// A value from [`Self::read`], as NumPy would print it.
    pub fn printed(&self, bits: u64) -> String {
        let unused = 64 - 8 * self.size;
        if self.kind == TypeChar::Int {
            ((bits << unused).cast_signed() >> unused).to_string()
        } else {
            bits.to_string()
        }
    }

    /// Reads to the end, which is where an archive checks its checksum.
    pub fn finish(&mut self) -> Result<()> {
        ensure!(
            io::copy(&mut self.data.by_ref().take(1), &mut io::sink())? == 0,
            "it is longer than its shape {:?}",
            self.shape
        );
        Ok(())
    }
}

/// The parser allocates whatever length is stated, and takes exponential time on nested brackets.
fn read_header(mut file: impl Read) -> Option<NpyHeader> {
    let mut header = vec![0; 12];
    file.read_exact(&mut header).ok()?;
    let end = match header[6..] {
        [1, _, low, high, ..] => 10 + usize::from(u16::from_le_bytes([low, high])),
        [_, _, low, high, 0, 0] => 12 + usize::from(u16::from_le_bytes([low, high])),
        _ => return None,
    };
    header.resize(Some(end).filter(|end| (12..=MAX_HEADER_BYTES).contains(end))?, 0);
    file.read_exact(&mut header[12..]).ok()?;
    let brackets = header.iter().filter(|byte| b"{[(".contains(byte)).count();
    (brackets <= MAX_HEADER_BRACKETS).then(|| NpyHeader::from_reader(&header[..]).ok())?
}

fn to_c_order(file: impl Read, len: u64, shape: &[u64], size: usize) -> Result<Vec<u8>> {
    ensure!(
        len <= MAX_FORTRAN_BYTES,
        "it is in Fortran order and past 2 GiB: save it through numpy.ascontiguousarray"
    );
    let mut source = Vec::new();
    file.take(len + 1).read_to_end(&mut source)?;
    ensure!(source.len() as u64 == len, "its length does not fit its shape {shape:?}");
    let mut target = Vec::with_capacity(source.len());
    for index in 0..len / size as u64 {
        let (_, place) = shape
            .iter()
            .rev()
            .fold((index, 0), |(rest, place), axis| (rest / axis, place * axis + rest % axis));
        target.extend(&source[place as usize * size..][..size]);
    }
    Ok(target)
}
