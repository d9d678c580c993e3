use std::{assert_matches, sync::Arc};

use pollster::block_on;

use super::*;
use crate::{
    Error,
    device::Device,
    model_file::{EarlyEnd, Model},
    plan::Plan,
    samples::{Dataset, Generator, Origin, Stream},
    target,
};

/// Takes a snapshot at every step, and interrupts the run at one of them.
#[derive(Default)]
struct Keeper {
    snapshots: Vec<Snapshot>,
    stops_after: Option<usize>,
}

impl Host for Keeper {
    fn seconds(&self) -> f64 {
        0.0
    }

    async fn after_step(&mut self, _: Progress<'_>) -> Control {
        if self.stops_after.is_some_and(|count| self.snapshots.len() >= count) {
            Control::Stop
        } else {
            Control::Continue
        }
    }

    fn wants_snapshot(&mut self) -> bool {
        true
    }

    fn keep(&mut self, snapshot: Snapshot) {
        self.snapshots.push(snapshot);
    }
}

pub(super) fn job(settings: &str) -> Job {
    Plan::from_toml(&format!("target = 'simon32-64' \n rounds = 6 \n test-samples = 500 \n {settings}"))
        .unwrap()
        .jobs(None)
        .unwrap()
        .remove(0)
}

fn resumed(job: &Job, snapshot: &Snapshot) -> Model {
    let mut run = Run::new(job, None, &Device::cpu()).unwrap();
    run.resume(snapshot.clone()).unwrap();
    block_on(run.complete(&mut Keeper::default())).unwrap()
}

#[test]
fn a_run_that_goes_on_from_any_snapshot_ends_as_an_unbroken_one() {
    for settings in [
        "net = 'gohr-resnet' \n filters = 4 \n samples = 2000 \n epochs = 3 \n batch = 130",
        "filters = 8 \n pairs = 4 \n samples = 2e4 \n batch = 700",
        "net = 'table' \n samples = 3e5",
    ] {
        let (job, mut keeper) = (job(settings), Keeper::default());
        let whole = block_on(train(&job, None, &Device::cpu(), &mut keeper)).unwrap();
        let count = keeper.snapshots.len();
        for index in [0, 1, count / 2, count - 2, count - 1] {
            assert!(
                resumed(&job, &keeper.snapshots[index]).to_bytes() == whole.to_bytes(),
                "{settings}: {index} of {count}"
            );
        }

        let mut keeper = Keeper { stops_after: Some(count / 2), ..Keeper::default() };
        let cut = block_on(train(&job, None, &Device::cpu(), &mut keeper)).unwrap();
        assert!(
            cut.card.training.early_end == Some(EarlyEnd::Interrupted) && cut.card.test.accuracy > 0.6,
            "{settings}"
        );
        assert!(resumed(&job, keeper.snapshots.last().unwrap()).to_bytes() == whole.to_bytes(), "{settings}");
    }
}

#[test]
fn a_loss_that_is_no_number_ends_the_run_with_the_last_good_checkpoint() {
    let (job, mut keeper) =
        (job("net = 'gohr-resnet' \n filters = 4 \n samples = 1e4 \n batch = 100"), Keeper::default());
    let whole = block_on(train(&job, None, &Device::cpu(), &mut keeper)).unwrap();
    let spoilt = |step: usize| {
        let mut run = Run::new(&job, None, &Device::cpu()).unwrap();
        run.resume(keeper.snapshots[step].clone()).unwrap();
        let snapshot::Place::Descending(_, optimiser) = &mut run.place else { panic!("the run is training") };
        optimiser.moments[0].fill(f32::INFINITY);
        block_on(run.complete(&mut Keeper::default()))
    };
    let card = spoilt(52).unwrap().card;
    assert_eq!(
        (card.training.early_end, &card.training.history[..]),
        (Some(EarlyEnd::Diverged), &whole.card.training.history[..11])
    );
    assert!(card.test.accuracy > 0.6);
    assert_matches!(spoilt(1), Err(Error::Overflow));
}

/// Stops the run at one of its reports, whatever it is doing then, and keeps only what a command would.
struct Interrupter {
    reports_left: usize,
    last: Option<Snapshot>,
}

impl Host for Interrupter {
    fn seconds(&self) -> f64 {
        0.0
    }

    async fn after_step(&mut self, _: Progress<'_>) -> Control {
        self.reports_left = self.reports_left.saturating_sub(1);
        if self.reports_left == 0 { Control::Stop } else { Control::Continue }
    }

    fn keep(&mut self, snapshot: Snapshot) {
        self.last = Some(snapshot);
    }
}

#[test]
fn a_run_that_is_stopped_at_any_moment_says_so_and_goes_on_to_the_same_model() {
    for settings in ["net = 'gohr-resnet' \n filters = 2", "filters = 4", "net = 'table'"] {
        let job = job(&format!("{settings} \n samples = 300 \n batch = 100"));
        let mut counter = Interrupter { reports_left: usize::MAX, last: None };
        let whole = block_on(train(&job, None, &Device::cpu(), &mut counter)).unwrap();
        for reports_left in 1..=usize::MAX - counter.reports_left {
            let mut host = Interrupter { reports_left, last: None };
            assert!(block_on(train(&job, None, &Device::cpu(), &mut host)).unwrap().card.is_interrupted());
            assert!(
                resumed(&job, &host.last.unwrap()).to_bytes() == whole.to_bytes(),
                "{settings}: {reports_left}"
            );
        }
    }
}

/// With labels that mean nothing, only a test sample that had been trained on could be known.
#[test]
fn a_files_test_part_is_never_trained_on_however_many_copies_it_holds() {
    let generator = Generator::new(job("").architecture().experiment(), 0, Stream::Test).without_difference();
    for copies in [1, 10] {
        let mut parts = std::iter::repeat_n(generator.samples(0..2000), copies);
        let (target, shape) = (target::custom(16, 2).unwrap(), [2000 * copies as u64, 1]);
        let data = Dataset::collect::<Error>(Origin::default(), target, shape, || Ok(parts.next())).unwrap();
        assert_eq!(data.warnings().len(), usize::from(copies > 1));
        let jobs = Plan::from_toml("filters = 16").unwrap().jobs_on(None, Some(&Arc::new(data))).unwrap();
        let card = block_on(train(&jobs[0], None, &Device::cpu(), &mut Keeper::default())).unwrap().card;
        assert!(card.test.samples == 200 && card.test.accuracy < 0.6, "{}", card.test);
        assert!(card.training.history[20].training_loss < Some(0.3), "it must have learnt the rest by heart");
    }
}

/// A clock that moves only as work is reported: so many seconds for each step, and for each sample scored.
struct FakeClock {
    now: f64,
    costs: [f64; 2],
    /// What the first use of a GPU takes, and whether that is under way.
    compiling: (f64, bool),
    /// The time spent in each phase.
    spent: Vec<(Phase, f64)>,
}

impl Host for FakeClock {
    fn seconds(&self) -> f64 {
        self.now + if self.compiling.1 { self.compiling.0 } else { 0.0 }
    }

    async fn after_step(&mut self, Progress { phase, scored, .. }: Progress<'_>) -> Control {
        self.compiling.1 |= phase == Phase::Compiling;
        let cost = scored.map_or(self.costs[0], |scored| self.costs[1] * scored.labels.len() as f64);
        if phase != Phase::Compiling {
            self.now += cost;
            self.spent.push((phase, cost));
        }
        Control::Continue
    }
}

fn timed(settings: &str, costs: [f64; 2], device: &Device) -> (Model, FakeClock) {
    let plan = format!("target = 'speck32-64' \n filters = 2 \n batch = 16 \n time = '100s' \n {settings}");
    let job = Plan::from_toml(&plan).unwrap().jobs(None).unwrap().remove(0);
    let mut clock = FakeClock { now: 0.0, costs, compiling: (500.0, false), spent: Vec::new() };
    (block_on(train(&job, None, device, &mut clock)).unwrap(), clock)
}

#[test]
fn a_time_budget_is_used_up_and_shared_out_as_the_manual_says() {
    for (settings, scoring) in
        [("rounds = 2", 1e-4), ("rounds = 22", 1e-4), ("rounds = 22 \n no-baseline = true", 3e-4)]
    {
        let (model, clock) = timed(settings, [0.2, scoring], &Device::cpu());
        let spent =
            |phase| clock.spent.iter().filter(|(of, _)| *of == phase).map(|(_, cost)| cost).sum::<f64>();
        let shares = [Phase::Training, Phase::Validating, Phase::Calibrating, Phase::Testing].map(spent);
        assert!((85.0..=100.0).contains(&clock.now), "{settings}: {} s", clock.now);
        assert!(
            shares[0] > 65.0 && shares[1] < 4.5 && shares[2] < 12.5 && shares[3] <= 7.0,
            "{settings}: {shares:?}"
        );
        assert_eq!((model.card.test.samples, model.card.training.history.len()), (10_000, 21), "{settings}");
    }
}

#[test]
#[cfg(feature = "native-gpu")]
#[ignore = "needs a wgpu adapter"]
fn the_time_that_a_gpu_takes_to_compile_shrinks_nothing() {
    let [(on_cpu, _), (on_gpu, clock)] = [Device::cpu(), Device::for_tests().clone()]
        .map(|device| timed("rounds = 2 \n no-baseline = true", [2.0, 1e-4], &device));
    let sizes = |Model { card, .. }: &Model| {
        (card.training.samples, card.training.history[1].validation_samples, card.test.samples)
    };
    assert!(clock.seconds() > 500.0);
    assert_eq!(sizes(&on_gpu), sizes(&on_cpu));
}
