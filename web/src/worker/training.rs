//! The tasks that train.

use ndlab_core::{
    Error, Result,
    device::Device,
    distinguisher::{Distinguisher, networks::NETWORKS},
    explanation::Survey,
    notation::grouped,
    plan::Settings,
    samples::{Generator, Stream},
    training::{self, Control, Host, Job, Phase, Progress},
};

use super::{Line, explaining::cropped_survey};
use crate::protocol::{Flags, Greet, Prepare, Prepared, Sweep, Train, Training};

/// A phone's browser ends a page that takes much more.
const MAX_STEP_BYTES: u64 = 3 << 29;
const SURVEY_SAMPLES: u64 = 128;

pub fn greet(line: &Line) {
    line.send::<Greet>(1.0, &NETWORKS.iter().map(|kind| (kind.name.into(), kind.summary.into())).collect());
}

pub fn checked(flags: &Flags) -> Result<(Settings, Job)> {
    let settings = Settings::from_flags(flags.iter().map(|(name, value)| (name.as_str(), value.as_str())))?;
    let job = settings.job()?;
    if job.step_bytes() > MAX_STEP_BYTES {
        let advice = "take a smaller batch or network, or use the command";
        return Err(Error::Invalid(format!(
            "a step of this run is past the page's limit of 1.5 GiB: {advice}"
        )));
    }
    Ok((settings, job))
}

pub fn prepare(Prepare { flags }: Prepare, line: &Line) -> Result<()> {
    let (settings, job) = checked(&flags)?;
    let architecture = job.architecture();
    let (experiment, network, values) =
        (architecture.experiment(), architecture.config(), architecture.blueprint().size());
    let summary =
        format!("{experiment}. {network}: {} values. Budget: {}.", grouped(values as u64), job.budget());
    line.send::<Prepare>(1.0, &Prepared { command: settings.command(), summary });
    Ok(())
}

pub async fn train(Train { flags }: Train, device: &Device, line: &Line) -> Result<()> {
    let job = checked(&flags)?.1;
    let mut host = Reporter { line, shown: Some(Training::default()), seed: job.seed() };
    let model = training::train(&job, None, device, &mut host).await?;
    let last = Training {
        phase: "done".into(),
        seconds: line.seconds(),
        history: model.card.training.history.clone(),
        card: Some(model.card.clone()),
        ..host.shown.unwrap_or_default()
    };
    line.send_with_file::<Train>(1.0, &last, model.to_bytes());
    Ok(())
}

pub async fn sweep(Sweep { flags, last }: Sweep, device: &Device, line: &Line) -> Result<()> {
    let mut tests = Vec::new();
    for rounds in 1..=last {
        let job = checked(&[&flags[..], &[("rounds".into(), rounds.to_string())]].concat())?.1;
        let mut host = Reporter { line, shown: None, seed: job.seed() };
        tests.push(training::train(&job, None, device, &mut host).await?.card.test);
        line.send::<Sweep>(f64::from(rounds) / f64::from(last), &tests);
    }
    Ok(())
}

struct Reporter<'a> {
    line: &'a Line,
    /// What the page knows of the run, if it watches it.
    shown: Option<Training>,
    seed: u64,
}

impl Host for Reporter<'_> {
    fn seconds(&self) -> f64 {
        self.line.seconds()
    }

    async fn after_step(&mut self, progress: Progress<'_>) -> Control {
        if let Some(shown) = self.shown.as_mut().filter(|_| self.line.is_due(0.0)) {
            shown.phase = match progress.phase {
                Phase::Compiling => "compiling the GPU's kernels",
                Phase::Counting => "counting",
                Phase::Baseline => "measuring the table",
                Phase::Training | Phase::Validating => "training",
                Phase::Calibrating => "calibrating",
                Phase::Testing => "testing",
            }
            .into();
            (shown.seconds, shown.samples_per_second) = (self.line.seconds(), progress.samples_per_second);
            shown.history = progress.history.into();
            self.line.send::<Train>(progress.fraction, shown);
        }
        self.line.breathe().await;
        if self.line.must_finish.get() { Control::Stop } else { Control::Continue }
    }

    async fn at_checkpoint(&mut self, network: &Distinguisher) -> Result<()> {
        if let Some(shown) = &mut self.shown {
            let generator =
                Generator::new(network.architecture().experiment(), self.seed, Stream::Validation);
            let mut survey = Survey::default();
            while survey.extend(network, &generator, SURVEY_SAMPLES).await? {}
            shown.survey = cropped_survey(&survey, [1, 1]);
        }
        Ok(())
    }
}
