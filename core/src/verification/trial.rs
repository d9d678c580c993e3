//! The measurements of a verification.

use super::Report;
use crate::{
    Result,
    device::Device,
    distinguisher::{Architecture, Distinguisher},
    evaluation::{ERRORS, Figures, Scorer, Tally, Verdict},
    experiment::Experiment,
    model_file::Model,
    notation::Count,
    samples::Generator,
    training::{self, Control, Host, Job, Progress, TrainingSettings},
};

/// The default stays within these, which is a minute or two on a CPU.
const MAX_FLOPS: u64 = 1 << 44;
const MAX_WORDS: u64 = 1 << 30;
/// The table counts this many samples for each that it is tested on, and at most so many words.
const TABLE_FACTOR: u64 = 16;
const MAX_TABLE_WORDS: u64 = 1 << 28;

/// Enough fresh samples to tell the model's claim from chance, and to narrow the margin.
pub fn samples_to_decide(model: &Model) -> u64 {
    let (claim, architecture) = (&model.card.test, model.architecture());
    let to_beat_chance =
        if claim.verdict == Verdict::Chance { 0.0 } else { (ERRORS / (claim.accuracy - 0.5)).powi(2) };
    let affordable =
        (MAX_FLOPS / architecture.flops()).min(MAX_WORDS / output_words(architecture.experiment()));
    (to_beat_chance.min(4e6) as u64).max(claim.samples.clamp(40_000, 200_000)).min(affordable).max(1)
}

fn output_words(experiment: &Experiment) -> u64 {
    (experiment.pairs() * experiment.spec().output_words) as u64
}

/// Measures `model` on so many `samples` of `seed` that it cannot have seen, and each control on half as
/// many. After every step, `progress` hears what is being measured and how much of that is done.
pub async fn verify(
    model: &Model,
    device: &Device,
    seed: u64,
    samples: u64,
    progress: impl AsyncFnMut(&'static str, f64),
) -> Result<Report> {
    let (experiment, distinguisher) = (&model.card.experiment, model.distinguisher(device));
    experiment.check_runs()?;
    let spec = experiment.spec();
    let unreduced = experiment
        .with(|settings| (settings.rounds, settings.init_rounds) = (Some(spec.full_rounds.into()), None))?;
    let fresh = |experiment| model.card.test_samples(experiment, seed);
    let (mut trial, half) = (Trial { progress, part: "the claim" }, samples.div_ceil(2));

    let measured = trial.measure(&distinguisher, fresh(experiment), samples).await?;
    trial.part = "random against random";
    let random_control = trial.measure(&distinguisher, fresh(experiment).without_difference(), half).await?;
    trial.part = "the full rounds";
    let full_rounds_control = trial.measure(&distinguisher, fresh(&unreduced), half).await?;

    trial.part = "the table";
    let counted = (TABLE_FACTOR * samples).min(MAX_TABLE_WORDS / output_words(experiment)).max(2);
    let settings = TrainingSettings {
        samples: Some(Count(counted)),
        test_samples: Some(Count(samples)),
        seed: Some(seed),
        ..Default::default()
    };
    let baseline = match Architecture::baseline(experiment) {
        Ok(table) => {
            let job = Job::new(table, &settings)?.tested_on(model.card.lineage().test_stream());
            Some(training::train(&job, None, &Device::cpu(), &mut trial).await?.card.test)
        }
        Err(_) => None,
    };
    Ok(Report { claim: model.card.test.clone(), measured, random_control, full_rounds_control, baseline })
}

struct Trial<P> {
    progress: P,
    part: &'static str,
}

impl<P: AsyncFnMut(&'static str, f64)> Trial<P> {
    async fn measure(
        &mut self,
        distinguisher: &Distinguisher,
        generator: Generator,
        samples: u64,
    ) -> Result<Figures> {
        let (experiment, mut tally) = (generator.experiment().clone(), Tally::default());
        let mut scorer = Scorer::new(distinguisher, generator, 0..samples)?;
        while let Some(scored) = scorer.next().await? {
            tally.add(&scored.log_odds, &scored.labels);
            (self.progress)(self.part, tally.samples() as f64 / samples as f64).await;
        }
        Ok(tally.figures(&experiment))
    }
}

impl<P: AsyncFnMut(&'static str, f64)> Host for Trial<P> {
    /// A budget in samples needs no clock.
    fn seconds(&self) -> f64 {
        0.0
    }

    async fn after_step(&mut self, progress: Progress<'_>) -> Control {
        (self.progress)(self.part, progress.fraction).await;
        Control::Continue
    }
}
