//! `window.ndlab.score`, and the choice between the CPU and WebGPU.

use serde_json::{Value, json};

use super::{CBAM, Visit};
use crate::{
    browser::{Browser, Server},
    support::{NETWORKS, Sandbox, assert_close, numbers},
};

fn serve_all(sandbox: &Sandbox) -> Server {
    Server::ndlab(sandbox, &NETWORKS.map(|network| format!("{network}.safetensors")).join(" "))
}

fn score(browser: &Browser, model: usize, seed: u64, count: usize) -> Value {
    browser.evaluate(&format!("window.ndlab.score(await (await fetch('models/{model}.safetensors')).arrayBuffer(), {seed}n, {count})"))
}

fn flat(maps: &Value) -> Vec<f64> {
    maps.as_array().unwrap().iter().flat_map(numbers).collect()
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn without_webgpu_the_page_scores_on_the_cpu_as_the_command_does() {
    let sandbox = Sandbox::with_models();
    let (server, browser) = (serve_all(&sandbox), Browser::start(false));
    browser.open(&server.url);
    // Enough for two workers, in unequal shares.
    let (seed, count) = ((1 << 60) + 3, 1201);
    for (index, network) in NETWORKS.iter().enumerate() {
        let answer = score(&browser, index, seed, count);
        assert_eq!(answer["device"], "cpu");
        assert_close(
            &numbers(&answer["scores"]),
            &sandbox.scores(&format!("{network}.safetensors"), seed, count, "cpu"),
            1e-4,
        );
        let sizes = ["spatial", "channel"]
            .map(|map| (!answer[map].is_null()).then(|| flat(&answer[map]).len() / count));
        assert_eq!(
            sizes,
            *[[Some(64), Some(8)], [None, Some(16)]].get(index).unwrap_or(&[None; 2]),
            "{network}"
        );
    }
    let refusal =
        browser.evaluate("window.ndlab.score(new Uint8Array(9), 0, 1).catch(error => error.message)");
    assert!(refusal.as_str().unwrap().starts_with("not a usable model file"), "{refusal}");

    browser.open(&format!("{}?device=webgpu", server.url));
    browser.wait_for("[role=alert]", "offers no WebGPU");
    browser.settle();
    browser.assert_no_console_errors();
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn webgpu_gives_the_commands_scores_and_the_cpus_attention() {
    let sandbox = Sandbox::with_models();
    let (server, browser) = (serve_all(&sandbox), Browser::start(true));
    let [cpu, gpu] = [("cpu", "CPU"), ("webgpu", "WebGPU")].map(|(device, label)| {
        browser.open(&format!("{}?page=flip&device={device}", server.url));
        let answer = score(&browser, 0, 7, 32);
        browser.wait_for("#device b", label);
        assert_eq!(answer["device"], device);
        answer
    });
    assert_close(&numbers(&gpu["scores"]), &sandbox.scores(CBAM, 7, 32, "cpu"), 1e-4);
    for map in ["spatial", "channel"] {
        assert_close(&flat(&gpu[map]), &flat(&cpu[map]), 1e-4);
    }

    let is_software = browser.evaluate("(await navigator.gpu.requestAdapter()).info.isFallbackAdapter");
    browser.open(&format!("{}?page=flip", server.url));
    assert_eq!(score(&browser, 0, 7, 1)["device"], "cpu", "the first job does not wait for WebGPU");
    browser.wait_for("#device", if is_software == true { "CPU · WebGPU is only emulated" } else { "CPU" });
    browser.assert_no_console_errors();
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn webgpu_trains_as_the_command_does_and_the_cpu_takes_over_when_it_is_lost() {
    let visit = Visit::with(Browser::start(true), "");
    let page = &visit.browser;
    visit.open("page=lab&device=webgpu&target=speck32-64&rounds=2&net=gohr-resnet&filters=4&kernel=1&batch=128&samples=256&test-samples=256");
    page.click("#train");
    page.wait_for("#progress", "done");
    assert!(page.text("#progress").ends_with("on WebGPU"));
    let command = page.text(".command code").replace("ndlab ", "");
    visit.sandbox.text(&format!("{command} --device cpu --precision full -o m"));
    let history = visit.sandbox.json("inspect m")["training"]["history"].take();
    let losses: Vec<_> =
        history.as_array().unwrap().iter().filter_map(|point| point["training_loss"].as_f64()).collect();
    assert_close(&visit.column("loss", "training", 2), &losses, 1e-3);
    page.assert_no_console_errors();

    page.devtools("Browser.crashGpuProcess", json!({}));
    page.click("#train");
    page.wait_for("[role=alert]", "The page goes on with the CPU");
    page.wait_for("#progress", "on CPU");
    page.wait_for("#progress", "done");
    assert_eq!(page.text("#device b"), "CPU");
}

/// A software adapter that passes for a real one is a GPU that is far slower than the CPU.
#[test]
#[ignore = "needs the built page and Chromium"]
fn auto_measures_a_gpu_and_keeps_the_work_from_a_slow_one() {
    let visit = Visit::with(Browser::start(true), "");
    let page = &visit.browser;
    let source = "for (const key of ['isFallbackAdapter', 'architecture']) Object.defineProperty(GPUAdapterInfo.prototype, key, { get: () => '' })";
    page.devtools("Page.addScriptToEvaluateOnNewDocument", json!({ "source": source }));
    visit
        .open("page=lab&target=speck32-64&rounds=2&net=gohr-resnet&filters=4&kernel=1&batch=128&samples=1e9");
    page.click("#train");
    page.wait_for("#device", "WebGPU is no faster here");
    page.click("#restart");
    page.wait_for("#progress", "on CPU");
    page.assert_no_console_errors();
}
