use std::{io::Write, path::PathBuf};

use anyhow::Result;
use ndlab_core::{
    distinguisher::probability,
    evaluation::{Evidence, Scored},
    notation::counted,
};
use serde_json::json;

use crate::{
    files::{
        self, Output, npy,
        samples::{Reader, SampleFile},
    },
    options::{Force, Json, Machine},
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

    /// Hands `take` every sample's index and score.
    async fn for_each(
        &mut self,
        log_odds: bool,
        bar: Option<Bar>,
        mut take: impl FnMut(u64, f64) -> std::io::Result<()>,
    ) -> Result<()> {
        let mut indices = 0..;
        while let Some(scored) = self.next().await? {
            for (score, index) in scored.log_odds.into_iter().zip(&mut indices) {
                take(index, if log_odds { score } else { probability(score) })?;
            }
            bar.iter().for_each(|bar| bar.show_steady(self.fraction(), "scoring"));
        }
        Ok(())
    }
}

pub async fn run(args: Args) -> Result<()> {
    let model = files::read_model(&args.model)?;
    let mut file = SampleFile::open(&args.file)?;
    let reader = file.reader(model.card.experiment.spec(), false)?;
    let output = Output::check_optional(args.output.as_deref(), &["npy", "csv"], args.force)?;
    let device = args.machine.open().await?;
    let distinguisher = model.distinguisher(&device);
    let [samples, pairs] = reader.shape();
    let mut scorer = FileScorer::new(reader, Evidence::new(&distinguisher, pairs as usize)?);

    let kind = if args.log_odds { "log_odds" } else { "probability" };
    let mut object = json!({ "samples": samples, "pairs": pairs, "kind": kind, "device": device.api() });
    let done = format!("Scored {} of {} on {device}", counted(samples, "sample"), counted(pairs, "pair"));
    if let Some(output) = output {
        let mut draft = output.begin()?;
        let writer = &mut draft.writer;
        if files::extension(output.path(), &["npy", "csv"])? == "npy" {
            npy::write_header(&mut *writer, "<f8", &[samples])?;
            scorer
                .for_each(args.log_odds, Some(Bar::new()), |_, score| writer.write_all(&score.to_le_bytes()))
                .await?;
        } else {
            writeln!(writer, "sample,{kind}")?;
            scorer
                .for_each(args.log_odds, Some(Bar::new()), |index, score| {
                    writeln!(writer, "{index},{score:?}")
                })
                .await?;
        }
        draft.commit()?;
        object["output"] = json!(output.path().to_string_lossy());
        terminal::result(args.json, &object, format!("{done}, into {}", output.path().display()))
    } else if args.json.json {
        let mut scores = Vec::new();
        let collect = |_, score| {
            scores.push(score);
            Ok(())
        };
        scorer.for_each(args.log_odds, Some(Bar::new()), collect).await?;
        object["scores"] = scores.into();
        terminal::print(object)
    } else {
        let mut stdout = std::io::BufWriter::new(std::io::stdout());
        scorer.for_each(args.log_odds, None, |_, score| writeln!(stdout, "{score:?}")).await?;
        stdout.flush()?;
        terminal::note(done);
        Ok(())
    }
}
