//! The tasks that score with a model.

use ndlab_core::{
    Error, Result,
    device::Device,
    distinguisher::{FeatureMap, Recording, probability},
    evaluation::{Evidence, Scored, Scorer},
    model_file::Model,
    notation::{Count, counted},
    samples::{Generator, Pairs, Stream},
    target::HexReader,
    verification,
};

use super::Line;
use crate::protocol::{Description, Inspect, Judge, Score, Scores, Test, Tested, Verification, Verify, Walk};

const BINS: usize = 48;
const FIRST_SAMPLES: usize = 32;
/// The most samples whose maps go in one message, which the page's thread must parse.
const PART_SAMPLES: usize = 1000;

pub fn inspect(model: &Model, line: &Line) {
    let (architecture, card) = (model.architecture(), &model.card);
    let run = <[_; 1]>::try_from(card.lineage().earlier)
        .ok()
        .filter(|[run]| run.data.is_none() && !card.commands().is_empty());
    let description = Description {
        card: model.card.clone(),
        values: architecture.blueprint().size() as u64,
        flops: architecture.flops(),
        rerun: run.map(|[run]| run.settings(card)).map(|settings| (settings.flags(), settings.command())),
    };
    line.send::<Inspect>(1.0, &description);
}

fn test_stream(model: &Model, seed: u64, pairs: u64) -> Result<Generator> {
    let experiment = model.card.experiment.with(|settings| settings.pairs = Some(Count(pairs)))?;
    Ok(model.card.test_samples(&experiment, seed))
}

pub async fn score(
    Score { seed, first, end }: Score,
    model: &Model,
    device: &Device,
    line: &Line,
) -> Result<()> {
    let (distinguisher, pairs) = (model.distinguisher(device), model.card.experiment.pairs());
    // These are the samples that `ndlab data` writes, with its labels, whatever the model has learnt from.
    let generator = Generator::new(&model.card.experiment, seed, Stream::Test);
    let step = (Evidence::new(&distinguisher, pairs)?.step_pairs() / pairs).min(PART_SAMPLES);
    let rows = |map: &FeatureMap| map.samples().map(<[f32]>::to_vec).collect();
    for start in (first..end).step_by(step) {
        let samples = generator.samples(start.into()..end.min(start + step as u32).into());
        let trace = distinguisher.trace(&samples.pairs, Recording::Attention).await?;
        let part = Scores {
            scores: trace.log_odds.iter().copied().map(probability).collect(),
            spatial: trace.spatial_attention().map(rows),
            channel: trace.channel_attention().map(rows),
        };
        line.send::<Score>(f64::from(start - first) / f64::from(end - first), &part);
        line.breathe().await;
    }
    Ok(())
}

pub async fn judge(Judge { c0, c1 }: Judge, model: &Model, device: &Device, line: &Line) -> Result<()> {
    let spec = model.card.experiment.spec();
    let mut hex = HexReader::new(spec);
    let mut read = |side: &str, text: &str| {
        let mut words = Vec::new();
        for (number, output) in (1..).zip(text.lines()).filter(|(_, output)| !output.trim().is_empty()) {
            let failed = |error| Error::Invalid(format!("line {number} of the {side} outputs: {error}"));
            hex.read(output, None, &mut words).map_err(failed)?;
        }
        Ok(words)
    };
    let pairs = Pairs { c0: read("first", &c0)?, c1: read("second", &c1)?, words: spec.output_words };
    hex.finish()?;
    if pairs.c0.len() != pairs.c1.len() {
        let (first, second) = (counted(pairs.len() as u64, "first output"), pairs.c1.len() / pairs.words);
        return Err(Error::Invalid(format!(
            "every pair needs both outputs, and here are {first} and {second} second"
        )));
    }
    let log_odds = Evidence::new(&model.distinguisher(device), pairs.len())?.add(&pairs).await?;
    line.send::<Judge>(1.0, &log_odds[0]);
    Ok(())
}

pub async fn test(
    Test { seed, samples, pairs }: Test,
    model: &Model,
    device: &Device,
    line: &Line,
) -> Result<()> {
    let (distinguisher, generator) = (model.distinguisher(device), test_stream(model, seed, pairs)?);
    let (experiment, mut all, mut first) =
        (generator.experiment().clone(), Scored::default(), Scored::default());
    let mut scorer = Scorer::new(&distinguisher, generator, 0..samples)?;
    scorer.keep_scores_exact();
    while let Some(scored) = scorer.next().await? {
        all.keep(&scored, usize::MAX);
        first.keep(&scored, FIRST_SAMPLES);
        let fraction = all.labels.len() as f64 / samples as f64;
        if fraction > 0.0 && line.is_due(fraction) {
            let (figures, histogram) = (all.tally().figures(&experiment), all.histogram(BINS));
            line.send::<Test>(fraction, &Tested { figures, histogram, first: first.clone() });
        }
        line.breathe().await;
    }
    Ok(())
}

pub async fn walk(
    Walk { seed, samples, pairs }: Walk,
    model: &Model,
    device: &Device,
    line: &Line,
) -> Result<()> {
    let (distinguisher, generator) = (model.distinguisher(device), test_stream(model, seed, pairs)?);
    let mut walks = Vec::new();
    for index in 0..samples {
        let (sample, mut sum) = (generator.samples(index..index + 1), 0.0);
        let sums = distinguisher.log_odds(&sample.pairs).await?.into_iter().map(|log_odds| {
            sum += log_odds;
            sum
        });
        walks.push((sample.labels[0], sums.collect()));
        line.breathe().await;
    }
    line.send::<Walk>(1.0, &walks);
    Ok(())
}

pub async fn verify(
    Verify { seed, samples }: Verify,
    model: &Model,
    device: &Device,
    line: &Line,
) -> Result<()> {
    let progress = async |part: &'static str, fraction: f64| {
        if line.is_due(0.0) {
            line.send::<Verify>(fraction, &Verification::Measuring(part.into()));
        }
        line.breathe().await;
    };
    let report = verification::verify(model, device, seed, samples, progress).await?;
    line.send::<Verify>(1.0, &Verification::Done(report.into()));
    Ok(())
}
