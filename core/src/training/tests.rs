use std::sync::Arc;

use pollster::block_on;

use super::*;
use crate::{
    Error,
    device::Device,
    model_file::{EarlyEnd, Model},
    plan::Plan,
    samples::{Dataset, Generator, Stream},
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

fn job(settings: &str) -> Job {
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
    let card = spoilt(51).unwrap().card;
    assert_eq!(
        (card.training.early_end, &card.training.history[..]),
        (Some(EarlyEnd::Diverged), &whole.card.training.history[..11])
    );
    assert!(card.test.accuracy > 0.6);
    assert_eq!(spoilt(0).unwrap_err(), Error::Overflow);
}

/// With labels that mean nothing, only a test sample that had been trained on could be known.
#[test]
fn a_files_test_part_is_never_trained_on() {
    let generator = Generator::new(job("").architecture().experiment(), 0, Stream::Test).without_difference();
    let learn = |copies: usize| {
        let mut parts = std::iter::repeat_n(generator.samples(0..2000 / copies as u64), copies);
        let data =
            Dataset::collect::<Error>(
                "noise",
                target::custom(16, 2).unwrap(),
                [2000, 1],
                || Ok(parts.next()),
            )
            .unwrap();
        let warnings = data.warnings().len();
        let jobs = Plan::from_toml("filters = 16").unwrap().jobs_on(None, Some(&Arc::new(data))).unwrap();
        (block_on(train(&jobs[0], None, &Device::cpu(), &mut Keeper::default())).unwrap().card.test, warnings)
    };
    let ((honest, quiet), (leaky, warnings)) = (learn(1), learn(10));
    assert!(honest.samples == 200 && honest.accuracy < 0.6 && quiet == 0, "{honest}");
    assert!(leaky.accuracy > 0.9 && warnings > 0, "{leaky}");
}
