//! Samples as an `.npz` archive, read and written in constant memory.

use std::{
    fs::File,
    io::{BufReader, Seek, Write},
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use ndlab_core::{
    experiment::MAX_PAIRS,
    notation::counted,
    samples::{Generator, Pairs},
    target::{self, Spec, Target, mask},
};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{
    npy::{self, Integers},
    samples,
};
use crate::progress::Bar;

/// Pairs that are made and written at once.
const WRITE_PAIRS: u64 = 1 << 14;
const MAX_ARRAY_BYTES: u64 = 256 << 30;
/// Outputs hardly compress. An array that has shrunk this much, from past this size, is no set of them.
const MAX_COMPRESSION: (u64, u64) = (200, 256 << 20);
/// So many values show whether signed 64-bit words use their top bit.
const SURVEYED_VALUES: u64 = 1000;

/// Writes the first `samples` samples with their inputs and keys. An archive holds one array after
/// another, so the samples are made again for each, which is cheaper than holding them.
pub fn write(writer: impl Write + Seek, generator: &Generator, samples: u64) -> Result<()> {
    type Values = fn(&Generator, Range<u64>) -> Vec<u64>;
    let (spec, pairs) = (generator.experiment().spec(), generator.experiment().pairs() as u64);
    let [outputs, inputs] = [spec.output_words, spec.input_words].map(|words| [samples, pairs, words as u64]);
    let keys = [samples, 1, spec.key_words as u64];
    let arrays: [(&str, &[u64], Values); 7] = [
        ("c0", &outputs, |generator, range| generator.pairs(range).pairs.c0),
        ("c1", &outputs, |generator, range| generator.pairs(range).pairs.c1),
        ("y", &[samples], |generator, range| {
            generator.inputs(range).labels.into_iter().map(u64::from).collect()
        }),
        ("p0", &inputs, |generator, range| generator.inputs(range).p0),
        ("p1", &inputs, |generator, range| generator.inputs(range).p1),
        ("key0", &keys, |generator, range| generator.inputs(range).key0),
        ("key1", &keys, |generator, range| generator.inputs(range).key1),
    ];
    let arrays = &arrays[..if spec.is_keyed() { 7 } else { 5 }];

    let (mut archive, bar, total) = (ZipWriter::new(writer), Bar::new(), samples * pairs);
    for (index, (name, shape, values)) in arrays.iter().enumerate() {
        // The words are random, so compression would only cost time.
        let options =
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        archive.start_file(format!("{name}.npy"), options)?;
        let size = if *name == "y" { 1 } else { spec.word_bytes() };
        npy::write_header(&mut archive, &format!("<u{size}"), shape)?;
        for first in (0..total).step_by(WRITE_PAIRS as usize) {
            archive.write_all(&narrow(&values(generator, first..total.min(first + WRITE_PAIRS)), size))?;
            bar.show_steady((index as f64 + first as f64 / total as f64) / arrays.len() as f64, name);
        }
    }
    archive.finish()?;
    Ok(())
}

/// The low `size` bytes of each word.
fn narrow(words: &[u64], size: usize) -> Vec<u8> {
    match size {
        1 => words.iter().map(|word| *word as u8).collect(),
        2 => words.iter().flat_map(|word| (*word as u16).to_le_bytes()).collect(),
        4 => words.iter().flat_map(|word| (*word as u32).to_le_bytes()).collect(),
        _ => words.iter().flat_map(|word| word.to_le_bytes()).collect(),
    }
}

type Handle = ZipArchive<BufReader<File>>;

/// An archive, opened once for each of `c0`, `c1` and `y` so that they are read side by side.
pub struct Archive {
    path: PathBuf,
    handles: [Handle; 3],
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            ZipArchive::new(BufReader::new(file))
                .with_context(|| format!("{} is not a whole .npz archive", path.display()))
        };
        Ok(Self { path: path.into(), handles: [open()?, open()?, open()?] })
    }

    pub fn custom_target(&mut self, word_bits: Option<u32>) -> Result<&'static dyn Target> {
        let mut c0 = Array::open(&mut self.handles[0], "c0")?.values;
        let words = if c0.shape.len() > 1 { c0.shape[c0.shape.len() - 1] } else { 1 };
        if word_bits.is_none() && c0.is_default_type() {
            let first = c0.read(c0.shape.iter().product::<u64>().min(SURVEYED_VALUES) as usize)?;
            ensure!(
                first.iter().any(|word| word >> 63 == 1),
                "c0 holds int64, which does not tell how many bits a word has: give --word-bits, or name the target"
            );
        }
        Ok(target::custom(word_bits.unwrap_or(8 * c0.size as u32), usize::try_from(words)?)?)
    }

    /// Checks the arrays against `target`. `y` is read only if `labelled`.
    pub fn reader(&mut self, target: Spec, labelled: bool) -> Result<Reader<'_>> {
        Reader::new(&self.path, &mut self.handles, target, labelled)
            .with_context(|| self.path.display().to_string())
    }
}

/// The pairs and labels of an archive, in order.
pub struct Reader<'a> {
    /// Samples, and pairs in each.
    shape: [u64; 2],
    path: &'a Path,
    target: Spec,
    left: u64,
    outputs: [Array<'a>; 2],
    y: Option<Array<'a>>,
}

impl<'a> Reader<'a> {
    fn new(path: &'a Path, [c0, c1, y]: &'a mut [Handle; 3], target: Spec, labelled: bool) -> Result<Self> {
        let (c0, c1) = (Array::open(c0, "c0")?, Array::open(c1, "c1")?);
        let (name, words, shape) = (target.name, target.output_words as u64, &c0.values.shape);
        ensure!(*shape == c1.values.shape, "c0 is shaped {shape:?}, but c1 {:?}", c1.values.shape);
        let (samples, pairs) = match shape[..] {
            [samples, pairs, last] if last == words => (samples, pairs),
            [samples, last] if last == words => (samples, 1),
            [samples] if words == 1 => (samples, 1),
            _ => bail!("c0 is shaped {shape:?}, but {name} needs (samples, pairs, {words})"),
        };
        ensure!(samples > 0 && pairs > 0, "it holds no samples");
        ensure!(pairs <= MAX_PAIRS as u64, "a sample holds at most 2^20 pairs, not {pairs}");
        for array in [&c0, &c1] {
            let (bits, needed) = (8 * array.values.size as u32, target.word_bits);
            ensure!(
                bits >= needed,
                "{} holds {bits}-bit values, but {name} has {needed}-bit words",
                array.name
            );
        }
        let y = labelled.then(|| Array::open(y, "y")).transpose()?;
        if let Some(shape) = y.as_ref().map(|y| &y.values.shape) {
            ensure!(
                *shape == [samples] || *shape == [samples, 1],
                "y is shaped {shape:?}, but c0 holds {}",
                counted(samples, "sample")
            );
        }
        Ok(Self { path, target, shape: [samples, pairs], left: samples * pairs, outputs: [c0, c1], y })
    }
}

impl samples::Reader for Reader<'_> {
    fn shape(&self) -> [u64; 2] {
        self.shape
    }

    fn next_pairs(&mut self, count: usize) -> Result<Option<Pairs>> {
        let count = self.left.min(count as u64) as usize;
        if count == 0 {
            return Ok(None);
        }
        self.left -= count as u64;
        let Spec { name, word_bits, output_words: words, .. } = self.target;
        let [c0, c1] = self.outputs.each_mut().map(|array| {
            array
                .read(count * words, word_bits, || format!("the {word_bits}-bit words of {name}"))
                .with_context(|| self.path.display().to_string())
        });
        Ok(Some(Pairs { c0: c0?, c1: c1?, words }))
    }

    fn next_labels(&mut self, count: usize) -> Result<Vec<bool>> {
        let labels = self.y.as_mut().map(|y| y.read(count, 1, || "a label, which is 0 or 1".into()));
        let labels = labels.transpose().with_context(|| self.path.display().to_string())?;
        Ok(labels.into_iter().flatten().map(|label| label == 1).collect())
    }
}

struct Array<'a> {
    name: &'static str,
    values: Integers<'a>,
    read: u64,
}

impl<'a> Array<'a> {
    fn open(archive: &'a mut Handle, name: &'static str) -> Result<Self> {
        let index = archive.index_for_name(&format!("{name}.npy"));
        let index = index.with_context(|| {
            format!("it has no array {name}: save it as numpy.savez(file, c0=…, c1=…, y=…)")
        })?;
        let context = || format!("the array {name}");
        let file = archive.by_index(index).with_context(context)?;
        let len = file.size();
        ensure!(
            len <= MAX_ARRAY_BYTES,
            "the array {name} unpacks to {} GiB, past the limit of 256",
            len >> 30
        );
        ensure!(
            name == "y" || len <= MAX_COMPRESSION.1 || len / MAX_COMPRESSION.0 <= file.compressed_size(),
            "the array {name} unpacks to {} MiB, past the limit of 200 times its packed size",
            len >> 20
        );
        Ok(Self { name, values: Integers::new(file, len).with_context(context)?, read: 0 })
    }

    /// The next `count` values, which must each fit in `bits` bits, the size of `what`.
    fn read(&mut self, count: usize, bits: u32, what: impl Fn() -> String) -> Result<Vec<u64>> {
        let damaged = || format!("the array {} is damaged", self.name);
        let values = self.values.read(count).with_context(damaged)?;
        let total: u64 = self.values.shape.iter().product();
        if let Some(at) = values.iter().position(|value| *value > mask(bits)) {
            let sample = (self.read + at as u64) / (total / self.values.shape[0]);
            bail!(
                "{}[{sample}] holds {}, which does not fit {}",
                self.name,
                self.values.printed(values[at]),
                what()
            );
        }
        self.read += count as u64;
        if self.read == total {
            self.values.finish().with_context(damaged)?;
        }
        Ok(values)
    }
}
