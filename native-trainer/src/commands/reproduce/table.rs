//! The results as Markdown, CSV or LaTeX. Every cell is a number or one of ndlab's own names.

use anyhow::Result;

use super::results::Row;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "md")]
    Markdown,
    Csv,
    Latex,
}

const HEADER: [&str; 10] = [
    "Preset",
    "Pairs",
    "View",
    "Published %",
    "Ours %",
    "95% interval",
    "Runs",
    "Spread",
    "Test samples",
    "Budget used %",
];

impl Format {
    pub fn render(self, rows: &[Row]) -> Result<String> {
        let lines = |line: fn(&[String]) -> String| {
            (line(&HEADER.map(String::from)), rows.iter().map(|row| line(&cells(row))).collect::<String>())
        };
        Ok(match self {
            Self::Markdown => {
                let (header, body) = lines(|cells| format!("| {} |\n", cells.join(" | ")));
                format!("{header}|---|--:|---|--:|--:|---|--:|--:|--:|--:|\n{body}")
            }
            Self::Latex => {
                let (header, body) =
                    lines(|cells| format!("{} \\\\\n", cells.join(" & ").replace('%', "\\%")));
                format!(
                    "\\begin{{tabular}}{{lrlrrlrrrr}}\n\\hline\n{header}\\hline\n{body}\\hline\n\\end{{tabular}}"
                )
            }
            Self::Csv => csv(rows)?,
        })
    }
}

fn cells(row: &Row) -> [String; 10] {
    let percent = |fraction: f64| format!("{:.2}", 100.0 * fraction);
    let share = 100.0 * row.budget_share;
    // Two significant digits, since a short run can use a millionth of a paper's budget.
    let decimals = (1.0 - share.log10().floor()).clamp(0.0, 8.0) as usize;
    [
        row.preset.into(),
        row.experiment.pairs().to_string(),
        row.experiment.view().name.into(),
        percent(row.published),
        percent(row.accuracy),
        row.interval.map(percent).join(" to "),
        row.accuracies.len().to_string(),
        row.spread.map(percent).unwrap_or_default(),
        row.test_samples.to_string(),
        format!("{share:.decimals$}"),
    ]
}

/// For programs: unrounded fractions, and a column for each end of the interval.
fn csv(rows: &[Row]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record([
        "preset",
        "pairs",
        "view",
        "published",
        "accuracy",
        "low",
        "high",
        "runs",
        "spread",
        "test_samples",
        "budget_share",
    ])?;
    for row in rows {
        let (pairs, view, [low, high]) = (row.experiment.pairs(), row.experiment.view().name, row.interval);
        writer.serialize((
            row.preset,
            pairs,
            view,
            row.published,
            row.accuracy,
            low,
            high,
            row.accuracies.len(),
            row.spread,
            row.test_samples,
            row.budget_share,
        ))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
