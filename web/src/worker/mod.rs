//! Runs tasks away from the page's thread.

mod explaining;
mod line;
mod scoring;
mod training;
mod trial;

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeMap,
    pin::pin,
    rc::Rc,
    task::Poll,
};

use line::Line;
use ndlab_core::{
    Error, Result,
    device::{Device, DeviceChoice},
    model_file::Model,
};

use crate::protocol::{Failure, Notice, Order, Request};

thread_local! {
    static DEVICE: OnceCell<Device> = const { OnceCell::new() };
    static JOBS: RefCell<BTreeMap<u32, Rc<Line>>> = RefCell::default();
}

/// Carries out an order about the `job` of this number.
pub fn obey(job: u32, order: Order) {
    JOBS.with_borrow_mut(|jobs| match (order, jobs.get(&job)) {
        (Order::Start(request, model), _) => {
            let line = Rc::new(Line::new(job));
            jobs.insert(job, line.clone());
            wasm_bindgen_futures::spawn_local(attend(job, line, request, model));
        }
        (Order::Pause(is_paused), Some(line)) => line.is_paused.set(is_paused),
        (Order::Finish, Some(line)) => line.must_finish.set(true),
        _ => drop(jobs.remove(&job)),
    });
}

/// Runs a job to its end, or drops it at its first pause after it has been cancelled.
async fn attend(job: u32, line: Rc<Line>, request: String, model: Vec<u8>) {
    let request = serde_json::from_str(&request).map_err(|error| Error::Invalid(error.to_string()));
    let mut work = pin!(async { perform(request?, &model, &line).await });
    let outcome = std::future::poll_fn(|context| match JOBS.with_borrow(|jobs| jobs.contains_key(&job)) {
        true => work.as_mut().poll(context).map(Some),
        false => Poll::Ready(None),
    });
    if let Some(outcome) = outcome.await {
        JOBS.with_borrow_mut(|jobs| jobs.remove(&job));
        line.post(Notice::Ended(outcome.map_err(|error| Failure {
            of_device: matches!(error, Error::Device(_) | Error::OutOfMemory),
            message: error.to_string(),
        })));
    }
}

async fn perform(request: Request, model: &[u8], line: &Line) -> Result<()> {
    // A job that the next keystroke has already replaced ends here.
    line.wait(0).await;
    let (device, any_model) = (&device().await?, || Model::from_bytes(model));
    let model = || any_model().and_then(|model| model.card.experiment.check_runs().map(|()| model));
    match request {
        Request::Greet(_) => training::greet(line),
        Request::Inspect(_) => scoring::inspect(&any_model()?, line),
        Request::Score(task) => scoring::score(task, &model()?, device, line).await?,
        Request::Judge(task) => scoring::judge(task, &any_model()?, device, line).await?,
        Request::Test(task) => scoring::test(task, &model()?, device, line).await?,
        Request::Walk(task) => scoring::walk(task, &model()?, device, line).await?,
        Request::Verify(task) => scoring::verify(task, &model()?, device, line).await?,
        Request::Follow(task) => explaining::follow(task, &model()?, device, line).await?,
        Request::Average(task) => explaining::average(task, &model()?, device, line).await?,
        Request::Occlude(task) => explaining::occlude(task, &model()?, device, line).await?,
        Request::CountBits(task) => explaining::count_bits(task, line).await?,
        Request::Trial(task) => trial::run(task, model, device, line).await?,
        Request::Prepare(task) => training::prepare(task, line)?,
        Request::Train(task) => training::train(task, device, line).await?,
        Request::Sweep(task) => training::sweep(task, device, line).await?,
    }
    Ok(())
}

async fn device() -> Result<Device> {
    if let Some(device) = DEVICE.with(|cell| cell.get().cloned()) {
        return Ok(device);
    }
    let device =
        Device::open(if cfg!(feature = "webgpu") { DeviceChoice::Wgpu } else { DeviceChoice::Cpu }).await?;
    Ok(DEVICE.with(|cell| cell.get_or_init(|| device).clone()))
}
