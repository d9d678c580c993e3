//! A small piece of a run, which compiles a GPU's kernels and shows whether `auto` should take it.

use super::{Batch, Host, Job, Learner, Phase, Run};
use crate::{
    Result,
    device::{self, Device, Measurement, Probe},
    distinguisher::{Calibration, Distinguisher, blueprint::Weights},
    evaluation,
    samples::{Source, Stream},
};

/// A run scores about one sample for every four that it trains on.
const SCORED_SHARE: f64 = 0.25;
const SCORED_SAMPLES: u64 = 128;
/// A GPU is tried once a run has shown its pace for so long, if so much of it is left.
const SECONDS_BEFORE_TRIAL: f64 = 1.0;
const SECONDS_WORTH_A_TRIAL: f64 = 15.0;

/// Takes steps of `job` from `weights`, and scores with them.
pub async fn measure(
    job: &Job,
    weights: &Weights,
    device: &Device,
    clock: &dyn Fn() -> f64,
) -> Result<Measurement> {
    let architecture = job.architecture();
    let first = |source: Source, count: u64| source.samples(0..source.limit().unwrap_or(count).min(count));
    let pairs = first(job.source(architecture.experiment(), Stream::Validation), SCORED_SAMPLES).pairs;
    let distinguisher = Distinguisher::new(architecture.clone(), weights, Calibration::NONE, device);
    let scoring = evaluation::measure(&distinguisher, &pairs, true, clock).await?;
    if !architecture.learns() {
        return Ok(scoring);
    }

    let samples = first(job.source(architecture.group_experiment(), Stream::Training(0)), job.recipe().batch);
    let (batch, mut learner) =
        (Batch::new(architecture, samples), Learner::new(architecture, weights, job.recipe(), device));
    learner.step(&batch, 0.0);
    // After one step, Adam's mean is a fixed share of the gradient.
    let [gradient, _] = learner.optimiser().await?.moments;
    let step = device::time(clock, async |repeats| {
        (0..repeats).for_each(|_| learner.step(&batch, 0.0));
        learner.take_losses().await.map(drop)
    });
    let training = step.await? * architecture.groups() as f64 / batch.labels.len() as f64;
    Ok(Measurement { gradient, seconds: training + SCORED_SHARE * scoring.seconds, ..scoring })
}

/// The name under which `auto` remembers its trial of `job`.
pub(super) fn work(job: &Job) -> String {
    job.architecture().work(&format!("batches of {}", job.recipe().batch))
}

pub(super) fn probe(job: Job, weights: Weights) -> Probe {
    device::probe(async move |device, clock| measure(&job, &weights, device, clock).await)
}

impl Run {
    /// Has a GPU compile its kernels, in time that the budget does not count.
    pub(super) async fn compile(&mut self, host: &mut impl Host) -> Result<()> {
        if self.device.is_cpu() {
            return Ok(());
        }
        let began = host.seconds();
        self.report(Phase::Compiling, None, host).await;
        // With this clock, nothing is repeated for the sake of its timing.
        let ticks = std::cell::Cell::new(0.0);
        measure(&self.job, &self.start, &self.device, &|| ticks.replace(ticks.get() + 1.0)).await?;
        self.record.pace.delay(host.seconds() - began);
        Ok(())
    }

    /// The GPU that `auto` has found faster at this run, whose descent began with these `weights`.
    pub(super) fn faster_device(&self, weights: &Weights, now: f64) -> Option<Device> {
        self.device.faster(&work(&self.job), |_| {
            let (spent, fraction) = (now - self.record.pace.started, self.record.fraction);
            let is_worth_it =
                spent >= SECONDS_BEFORE_TRIAL && spent * (1.0 - fraction) >= SECONDS_WORTH_A_TRIAL * fraction;
            is_worth_it.then(|| probe(self.job.clone(), weights.clone()))
        })
    }
}

#[cfg(all(test, feature = "native-gpu"))]
mod tests {
    use pollster::block_on;

    use super::*;
    use crate::{
        Error,
        evaluation::Evidence,
        model_file::Model,
        training::{Stopwatch, tests::job, train},
    };

    type Distortion = fn(&mut Measurement);

    const SMALL: &str =
        "net = 'gohr-resnet' \n filters = 4 \n samples = 2000 \n batch = 100 \n no-baseline = true";

    fn auto(distort: Distortion) -> Device {
        let job = job(SMALL);
        let weights = job.architecture().blueprint().initial_weights(0);
        Device::after_trial(&work(&job), probe(job, weights), distort)
    }

    fn trained(device: &Device) -> Model {
        block_on(train(&job(SMALL), None, device, &mut Stopwatch::start())).unwrap()
    }

    fn on_cpu() -> Model {
        trained(&Device::cpu().with_precision(device::Precision::Full).unwrap())
    }

    #[test]
    #[ignore = "needs a wgpu adapter"]
    fn auto_keeps_a_run_from_a_slow_gpu_and_from_a_wrong_one() {
        let distortions: [Distortion; 5] = [
            |gpu| gpu.seconds = 3.0,
            |gpu| gpu.seconds = 0.9,
            |gpu| (gpu.seconds, gpu.scores[7]) = (0.01, gpu.scores[7] + 0.01),
            |gpu| (gpu.seconds, gpu.gradient[0]) = (0.01, f32::NAN),
            |gpu| (gpu.seconds, _) = (0.01, gpu.gradient.reverse()),
        ];
        for distort in distortions {
            let model = trained(&auto(distort));
            assert!(model.card.training.device == "cpu" && model.weights() == on_cpu().weights());
        }
    }

    #[test]
    #[ignore = "needs a wgpu adapter"]
    fn auto_moves_a_run_to_a_gpu_that_is_right_and_faster() {
        let device = auto(|gpu| gpu.seconds = 0.5);
        let (card, expected) = (trained(&device).card, on_cpu().card);
        assert!(card.training.device == "wgpu" && !device.in_use().is_cpu());
        let losses = [card, expected].map(|card| card.training.history[20].validation_loss);
        assert!((losses[0] - losses[1]).abs() < 0.01 && losses[0] < 0.6, "{losses:?}");
    }

    #[test]
    #[ignore = "needs a wgpu adapter"]
    fn a_run_goes_back_to_the_cpu_when_the_gpu_that_auto_chose_fails() {
        let (device, mut host) = (auto(|gpu| gpu.seconds = 0.5), Stopwatch::start());
        let mut run = Run::new(&job(SMALL), None, &device).unwrap();
        block_on(run.fit(&mut host)).unwrap();
        assert!(!run.retreat_from(&Error::Invalid("not the GPU's fault".into())) && !run.device.is_cpu());
        assert!(run.retreat_from(&Error::Device("lost".into())));
        let card = block_on(run.complete(&mut host)).unwrap().card;
        assert!(card.training.device == "cpu" && card.training.samples == 2000 && device.in_use().is_cpu());
        assert_eq!(trained(&device).card.training.device, "cpu");
    }

    #[test]
    #[ignore = "needs a wgpu adapter"]
    fn auto_moves_scoring_by_the_same_rule() {
        let model = on_cpu();
        let pairs = job(SMALL).source(&model.card.experiment, Stream::Test).samples(0..50).pairs;
        let cases: [(Distortion, bool); 3] = [
            (|gpu| gpu.seconds = 0.5, true),
            (|gpu| gpu.seconds = 2.0, false),
            (|gpu| (gpu.seconds, gpu.scores[0]) = (0.5, -gpu.scores[0]), false),
        ];
        for (distort, is_moved) in cases {
            let (own, probed) = (model.clone(), pairs.clone());
            let probe = device::probe(async move |device, clock| {
                evaluation::measure(&own.distinguisher(device), &probed, false, clock).await
            });
            let device = Device::after_trial(&model.architecture().work("scoring"), probe, distort);
            let scores =
                block_on(Evidence::new(&model.distinguisher(&device), 1).unwrap().add(&pairs)).unwrap();
            let on_cpu = block_on(model.distinguisher(&Device::cpu()).log_odds(&pairs)).unwrap();
            assert_eq!([!device.in_use().is_cpu(), scores != on_cpu], [is_moved; 2]);
        }
    }
}
