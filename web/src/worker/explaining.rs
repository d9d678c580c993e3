//! The tasks that look inside a model, and at the bits that it reads.

use ndlab_core::{
    Result,
    analysis::{BiasCount, Census},
    device::Device,
    distinguisher::Recording,
    explanation::{Attended, Occlusion, Survey},
    model_file::Model,
    samples::Generator,
};

use super::Line;
use crate::protocol::{Average, Biases, CountBits, Follow, Occlude, Pathway};

/// The most positions and channels of a layer that the page draws.
const DRAWN: [usize; 2] = [64, 128];
/// A very deep network shows so many layers from its start, and so many from its end.
const LAYERS: [usize; 2] = [16, 8];
/// Occlusion takes one pass for each bit of each sample. This is some seconds of them.
const OCCLUSION_FLOPS: u64 = 40_000_000_000;
/// Pairs grow by this factor from one picture to the next, and the count is held back to show each.
const GROWTH: f64 = 1.3;
const PICTURE_MILLISECONDS: u32 = 70;
const MAX_STEP_PAIRS: u64 = 1 << 17;

fn test_stream(model: &Model, seed: u64) -> Generator {
    model.card.test_samples(&model.card.experiment, seed)
}

fn cropped(attended: Attended, most: [usize; 2]) -> Attended {
    Attended { before: attended.before.corner(most), after: attended.after.corner(most), ..attended }
}

/// `survey` with its features cut to at most so many positions and channels.
pub fn cropped_survey(survey: &Survey, most: [usize; 2]) -> Survey {
    Survey { means: survey.means.clone().map(|mean| mean.map(|mean| cropped(mean, most))), ..*survey }
}

pub async fn follow(
    Follow { seed, sample }: Follow,
    model: &Model,
    device: &Device,
    line: &Line,
) -> Result<()> {
    let samples = test_stream(model, seed).samples(sample..sample + 1);
    let trace = model.distinguisher(device).trace(&samples.pairs, Recording::Everything).await?;
    let outputs =
        trace.maps.iter().filter(|map| !map.name.ends_with(".channel") && !map.name.ends_with(".spatial"));
    let mut layers: Vec<_> = outputs.map(|map| (map.shape, map.corner(DRAWN))).collect();
    let skipped = layers.len().saturating_sub(LAYERS[0] + LAYERS[1]);
    if skipped > 0 {
        layers.drain(LAYERS[0]..LAYERS[0] + skipped);
    }
    let attended = Attended::of(&trace, 0).map(|attended| cropped(attended, DRAWN));
    line.send::<Follow>(
        1.0,
        &Pathway { real: samples.labels[0], log_odds: trace.log_odds[0], layers, skipped, attended },
    );
    Ok(())
}

pub async fn average(
    Average { seed, samples }: Average,
    model: &Model,
    device: &Device,
    line: &Line,
) -> Result<()> {
    let (distinguisher, generator, mut survey) =
        (model.distinguisher(device), test_stream(model, seed), Survey::default());
    while survey.extend(&distinguisher, &generator, samples).await? {
        if line.is_due(0.0) {
            let fraction = survey.counts.iter().sum::<u64>() as f64 / samples as f64;
            line.send::<Average>(fraction, &cropped_survey(&survey, DRAWN));
        }
        line.breathe().await;
    }
    line.send::<Average>(1.0, &cropped_survey(&survey, DRAWN));
    Ok(())
}

pub async fn occlude(Occlude { seed }: Occlude, model: &Model, device: &Device, line: &Line) -> Result<()> {
    let (distinguisher, generator, architecture) =
        (model.distinguisher(device), test_stream(model, seed), model.architecture());
    let bits = architecture.input_words().len() as u64 * u64::from(model.card.experiment.spec().word_bits);
    // An activation costs about as much as 50 of the products' operations.
    let pass = architecture.blueprint().flops() + 50 * architecture.activations();
    let (total, mut occlusion) = ((OCCLUSION_FLOPS / (bits * pass)).clamp(4, 64), Occlusion::default());
    let samples = (0..).map(|index| generator.samples(index..index + 1));
    for sample in samples.filter(|sample| sample.labels[0]).take(total as usize) {
        occlusion.add(&distinguisher, &sample.pairs).await?;
        let fraction = occlusion.samples as f64 / total as f64;
        if line.is_due(fraction) {
            line.send::<Occlude>(fraction, &occlusion);
        }
        line.breathe().await;
    }
    Ok(())
}

pub async fn count_bits(CountBits { experiment, seed, pairs }: CountBits, line: &Line) -> Result<()> {
    let mut count = BiasCount::new(&experiment, seed)?;
    while count.pairs() < pairs {
        let grown = ((count.pairs() as f64 * GROWTH) as u64).max(Census::BLOCK_PAIRS);
        let is_early = grown < count.pairs() + MAX_STEP_PAIRS;
        count.reach(grown.min(count.pairs() + MAX_STEP_PAIRS).min(pairs));
        let fraction = count.pairs() as f64 / pairs as f64;
        if is_early || line.is_due(fraction) {
            let bias = count.bias();
            line.send::<CountBits>(
                fraction,
                &Biases { summary: bias.summary(), pairs: bias.pairs, bits: bias.bits },
            );
        }
        line.wait(if is_early { PICTURE_MILLISECONDS } else { 0 }).await;
    }
    Ok(())
}
