use std::{
    io::{IsTerminal, Write},
    path::PathBuf,
};

use anyhow::Result;
use ndlab_core::{
    distinguisher::probability,
    evaluation::{Evidence, Scored},
    notation::{counted, csv_text},
};
use serde_json::json;

use crate::{
    files::{
        self, Output, npy,
        samples::{Reader, SampleFile},
    },
    options::{Force, Hex, Json, Machine},
    progress::Bar,
    terminal,
};

const EXAMPLES: &str = "Examples:
  ndlab predict sha3.safetensors samples.npz
  ndlab predict sha3.safetensors samples.npz -o scores.npy
  ndlab predict sha3.safetensors samples.npz --log-odds -o scores.csv";

/// Score each sample of a file with the probability that it is real
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    model: PathBuf,
    /// An .npz or CSV file of outputs c0 and c1, whose samples have any multiple of the model's pairs
    file: PathBuf,
    /// Give log-odds instead of probabilities
    #[arg(long)]
    log_odds: bool,
    /// Write the scores to a .npy or .csv file instead of printing them
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    hex: Hex,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    force: Force,
}

/// Scores a file in short steps.
pub struct FileScorer<'a> {
    reader: Box<dyn Reader + 'a>,
    evidence: Evidence<'a>,
    /// The pairs so far.
    read: u64,
}

impl<'a> FileScorer<'a> {
    pub fn new(reader: Box<dyn Reader + 'a>, evidence: Evidence<'a>) -> Self {
        Self { reader, evidence, read: 0 }
    }

    /// The share of the pairs that has been read.
    pub fn fraction(&self) -> f64 {
        self.read as f64 / self.reader.shape().map(|size| size as f64).iter().product::<f64>()
    }

    /// The samples that one more step completes, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Scored>> {
        let Some(pairs) = self.reader.next_pairs(self.evidence.step_pairs())? else {
            return Ok(None);
        };
        self.read += pairs.len() as u64;
        let log_odds = self.evidence.add(&pairs).await?;
        Ok(Some(Scored { labels: self.reader.next_labels(log_odds.len())?, log_odds }))
    }

    /// Hands `take` every sample's index, its name if the file gives one, and its score.
    async fn for_each(
        &mut self,
        log_odds: bool,
        bar: Bar,
        mut take: impl FnMut(u64, Option<String>, f64) -> std::io::Result<()>,
    ) -> Result<()> {
        let mut indices = 0..;
        while let Some(scored) = self.next().await? {
            let mut names = self.reader.next_names(scored.log_odds.len()).into_iter();
            for (score, index) in scored.log_odds.into_iter().zip(&mut indices) {
                take(index, names.next(), if log_odds { score } else { probability(score) })?;
            }
            bar.show_steady(self.fraction(), "scoring");
        }
        Ok(())
    }
}

/// A sample's name as a field of CSV.
fn field(name: String) -> String {
    if name.parse().is_ok_and(f64::is_finite) { name } else { csv_text(&name) }
}

pub async fn run(args: Args) -> Result<()> {
    let model = files::read_model(&args.model)?;
    let mut file = SampleFile::open(&args.file, args.hex.hex)?;
    let reader = file.reader(model.card.experiment.spec(), false)?;
    args.output.iter().try_for_each(|output| files::check_apart(output, [&args.file, &args.model]))?;
    let output = Output::check_optional(args.output.as_deref(), &["npy", "csv"], args.force)?;
    let device = args.machine.open().await?;
    let distinguisher = model.distinguisher(&device);
    let [samples, pairs] = reader.shape();
    let mut scorer = FileScorer::new(reader, Evidence::new(&distinguisher, pairs as usize)?);

    let kind = if args.log_odds { "log_odds" } else { "probability" };
    let bar = Bar::on(&device);
    let object =
        || json!({ "samples": samples, "pairs": pairs, "kind": kind, "device": device.in_use().api() });
    let done = || {
        format!("Scored {} of {} on {}", counted(samples, "sample"), counted(pairs, "pair"), device.in_use())
    };
    if let Some(output) = output {
        let mut draft = output.begin()?;
        let writer = &mut draft.writer;
        if files::extension(output.path(), &["npy", "csv"])? == "npy" {
            npy::write_header(&mut *writer, "<f8", &[samples])?;
            scorer.for_each(args.log_odds, bar, |_, _, score| writer.write_all(&score.to_le_bytes())).await?;
        } else {
            writeln!(writer, "sample,{kind}")?;
            let row = |index: u64, name: Option<String>, score: f64| {
                writeln!(writer, "{},{score:?}", name.map_or_else(|| index.to_string(), field))
            };
            scorer.for_each(args.log_odds, bar, row).await?;
        }
        draft.commit()?;
        let mut object = object();
        object["output"] = json!(output.path().to_string_lossy());
        return terminal::result(
            args.json,
            &object,
            format!("{}, into {}", done(), terminal::path(output.path())),
        );
    }

    let mut stdout = std::io::BufWriter::new(std::io::stdout());
    let bar = if std::io::stdout().is_terminal() { bar.hidden() } else { bar };
    if args.json.json {
        // The scores come first and are never held, so a file may have any size.
        let item = |index: u64, _, score: f64| {
            write!(stdout, "{}{score:?}", if index == 0 { r#"{"scores":["# } else { "," })
        };
        scorer.for_each(args.log_odds, bar, item).await?;
        writeln!(stdout, "],{}", &object().to_string()[1..])?;
        Ok(stdout.flush()?)
    } else {
        scorer.for_each(args.log_odds, bar, |_, _, score| writeln!(stdout, "{score:?}")).await?;
        stdout.flush()?;
        terminal::note(done());
        Ok(())
    }
}
