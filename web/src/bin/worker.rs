//! Scores samples away from the page's thread. Built with `webgpu` it uses that, else the CPU.

use std::cell::OnceCell;

use ndlab_core::{
    Result,
    device::{Device, DeviceChoice},
    distinguisher::{FeatureMap, Recording, probability},
    evaluation::Evidence,
    model_file::Model,
    samples::{Generator, Stream},
};
use ndlab_web::protocol::{Request, Scores};
use serde::Serialize;
use wasm_bindgen::prelude::*;

thread_local! {
    static DEVICE: OnceCell<Device> = const { OnceCell::new() };
}

fn main() {
    console_error_panic_hook::set_once();
}

/// Answers one [`Request`] with [`Scores`]. `worker.js` calls it for one request at a time.
#[wasm_bindgen]
pub async fn answer(request: JsValue) -> Result<JsValue, JsError> {
    let scores = score(serde_wasm_bindgen::from_value(request)?).await?;
    Ok(scores.serialize(&serde_wasm_bindgen::Serializer::json_compatible())?)
}

async fn device() -> Result<Device> {
    if let Some(device) = DEVICE.with(|cell| cell.get().cloned()) {
        return Ok(device);
    }
    let device =
        Device::open(if cfg!(feature = "webgpu") { DeviceChoice::Wgpu } else { DeviceChoice::Cpu }).await?;
    Ok(DEVICE.with(|cell| cell.get_or_init(|| device).clone()))
}

async fn score(request: Request) -> Result<Scores> {
    let model = Model::from_bytes(&request.model)?;
    let (device, experiment) = (device().await?, &model.card.experiment);
    let distinguisher = model.distinguisher(&device);
    let generator = Generator::new(experiment, request.seed(), Stream::Test);
    let step = Evidence::new(&distinguisher, experiment.pairs())?.step_pairs() / experiment.pairs();

    let mut answer =
        Scores { device: if device.is_cpu() { "cpu" } else { "webgpu" }.into(), ..Scores::default() };
    let count = u64::from(request.count);
    for first in (0..count).step_by(step) {
        let samples = generator.samples(first..count.min(first + step as u64));
        let trace = distinguisher.trace(&samples.pairs, Recording::Attention).await?;
        answer.scores.extend(trace.log_odds.iter().copied().map(probability));
        append(&mut answer.spatial, trace.spatial_attention());
        append(&mut answer.channel, trace.channel_attention());
    }
    Ok(answer)
}

fn append(maps: &mut Option<Vec<Vec<f32>>>, more: Option<&FeatureMap>) {
    if let Some(more) = more {
        maps.get_or_insert_default().extend(more.samples().map(<[f32]>::to_vec));
    }
}
