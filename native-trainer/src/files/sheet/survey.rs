//! The first pass over a CSV file, which checks all of it and counts it, so that no work is spent on
//! a file with a fault near its end.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use ndlab_core::{
    experiment::MAX_PAIRS,
    notation::counted,
    samples::Pairs,
    target::{HexOrder, HexReader, Spec},
};

use super::rows::{Column, Rows};

pub fn label(cell: &str) -> Result<bool> {
    let is_any = |forms: [&str; 4]| forms.iter().any(|form| cell.eq_ignore_ascii_case(form));
    match cell.replace(',', ".").parse() {
        Ok(1.0) => Ok(true),
        Ok(0.0) => Ok(false),
        _ if is_any(["true", "real", "yes", "y"]) => Ok(true),
        _ if is_any(["false", "random", "no", "n"]) => Ok(false),
        _ => bail!(
            "{:?} is not a label, which is 1 for real and 0 for random",
            cell.chars().take(24).collect::<String>()
        ),
    }
}

/// The names in the column `sample` so far. Counting up, as most files do, takes no memory.
#[derive(Default)]
struct Names {
    counted: Option<std::ops::RangeInclusive<u64>>,
    others: HashSet<String>,
    last: String,
}

impl Names {
    /// Whether this row's `name` starts another sample.
    fn starts_sample(&mut self, name: &str) -> Result<bool> {
        ensure!(!name.is_empty(), "it is empty");
        if name == self.last {
            return Ok(false);
        }
        name.clone_into(&mut self.last);
        let is_new = match (name.parse::<u64>(), &self.counted) {
            (Ok(number), None) if self.others.is_empty() => self.counted.replace(number..=number).is_none(),
            (Ok(number), Some(range)) if range.contains(&number) => false,
            (Ok(number), Some(range))
                if self.others.is_empty() && number.checked_sub(1) == Some(*range.end()) =>
            {
                self.counted.replace(*range.start()..=number).is_some()
            }
            _ => self.others.insert(name.into()),
        };
        ensure!(
            is_new,
            "this sample has earlier rows too: sort the rows by sample, so that its pairs stand together"
        );
        Ok(true)
    }
}

/// Checks every row, and returns the number of samples and of pairs in each.
pub fn survey(mut rows: Rows, target: &Spec, order: Option<HexOrder>, labelled: bool) -> Result<[u64; 2]> {
    ensure!(!labelled || rows.has(Column::Y), "it has no column y, with 1 for real and 0 for random");
    ensure!(
        order != Some(HexOrder::Bytes) || target.is_sponge(),
        "--hex bytes is for Keccak and Ascon: an output of {} is its words, each with its highest digit first",
        target.name
    );
    let (mut names, mut pair, mut last_label) = (Names::default(), Pairs::default(), None);
    let mut hex = HexReader::new(*target);
    let (mut samples, mut pairs, mut each) = (0, 0, None);
    let mut end_sample = |pairs: u64| {
        let first = *each.get_or_insert(pairs);
        ensure!(
            pairs == first,
            "the sample above this row has {}, but the first sample has {first}: all need as many",
            counted(pairs, "pair")
        );
        Ok(first)
    };
    while rows.advance()? {
        if !rows.has(Column::Sample) || rows.cell(Column::Sample, |_| names.starts_sample(&rows.name()))? {
            if samples > 0 {
                rows.cell(Column::Sample, |_| end_sample(pairs))?;
            }
            (samples, pairs, last_label) = (samples + 1, 0, None);
        }
        pairs += 1;
        ensure!(pairs <= MAX_PAIRS as u64, "a sample holds at most 2^20 pairs");
        rows.read_pair(&mut hex, order, &mut pair)?;
        [&mut pair.c0, &mut pair.c1].into_iter().for_each(Vec::clear);
        if labelled {
            rows.cell(Column::Y, |cell| {
                let real = label(cell)?;
                ensure!(
                    *last_label.get_or_insert(real) == real,
                    "the sample's earlier rows have the other label"
                );
                Ok(())
            })?;
        }
    }
    ensure!(samples > 0, "it holds no samples");
    hex.finish()?;
    // A number after 0x may lack its leading zeros, but hardly all of them would.
    let (widest, needed) = (hex.widest(), target.output_digits());
    ensure!(
        widest + 1 >= needed,
        "its outputs have at most {widest} hex digits, but those of {} have {needed}",
        target.name
    );
    let first = end_sample(pairs)
        .ok()
        .with_context(|| format!("the last sample has {}, unlike the others", counted(pairs, "pair")))?;
    Ok([samples, first])
}
