//! Results to standard output, and notes to standard error.

use std::{fmt::Display, io::Write, path::Path, sync::LazyLock};

use anyhow::Result;
use indicatif::MultiProgress;
use serde_json::Value;

use crate::options::Json;

/// The progress bars, which make way for a note.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a command's result as `object` or as `text`.
pub fn result(format: Json, object: &Value, text: impl Display) -> Result<()> {
    print(if format.json { json(object) } else { plain_lines(text) })
}

/// Unlike `println!`, this does not panic on a closed pipe.
pub fn print(text: impl Display) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

pub fn note(text: impl Display) {
    // A run is worth more than its commentary.
    _ = BARS.suspend(|| writeln!(std::io::stderr(), "{}", plain_lines(text)));
}

/// Text from a file, with control characters made visible so that a terminal cannot act on them.
pub fn plain(text: &str) -> String {
    escaped(text, |c| c.escape_debug().to_string())
}

/// A file's name, likewise.
pub fn path(path: &Path) -> String {
    plain(&path.to_string_lossy())
}

fn plain_lines(text: impl Display) -> String {
    text.to_string().split('\n').map(plain).collect::<Vec<_>>().join("\n")
}

/// JSON lets DEL and the C1 controls stand as they are.
fn json(object: &Value) -> String {
    escaped(&object.to_string(), |c| format!("\\u{:04x}", u32::from(c)))
}

fn escaped(text: &str, escape: fn(char) -> String) -> String {
    text.chars().map(|c| if c.is_control() { escape(c) } else { c.into() }).collect()
}

/// Labelled lines. A value's later lines stay under its first.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let lines = fields
        .into_iter()
        .map(|(label, value)| format!("{label:<12}{}", value.replace('\n', "\n            ")));
    lines.collect::<Vec<_>>().join("\n")
}

/// Rows of left-aligned columns, each as wide as its widest cell.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("  {cell:<width$}")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// `42 s`, `17 min`, `3.5 h` or `12 days`.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..10.0 => format!("{seconds:.1} s"),
        ..600.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.1} h", seconds / 3600.0),
        _ => format!("{:.0} days", seconds / 86400.0),
    }
}
