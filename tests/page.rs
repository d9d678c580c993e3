//! The page, against the command.

use serde_json::{Value, json};

use crate::{
    browser::{Browser, Server, http},
    model_files::with_card,
    support::{NETWORKS, Sandbox, assert_close, numbers},
};

const CBAM: &str = "cbam-resnet.safetensors";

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
fn serve_offers_the_site_and_the_named_models_alone() {
    let sandbox = Sandbox::with_models();
    sandbox.refuses("serve --site absent", "cargo xtask site");
    std::fs::create_dir(sandbox.path("site")).unwrap();
    sandbox.write("site/index.html", "page");
    let server = Server::ndlab(&sandbox, &format!("--site site {CBAM}"));
    assert!(server.url.starts_with("http://127.0.0.1:"));
    let get = |path: &str| http().get(format!("{}{path}", server.url));
    assert_eq!(get("").call().unwrap().body_mut().read_to_string().unwrap(), "page");
    assert!(
        get("models/0.safetensors").call().unwrap().body_mut().read_to_vec().unwrap() == sandbox.read(CBAM)
    );
    for path in [
        "dbitnet.safetensors",
        "../dbitnet.safetensors",
        "%2e%2e/dbitnet.safetensors",
        "models/1.safetensors",
    ] {
        assert_eq!(get(path).call().unwrap().status(), 404, "{path}");
    }
    assert_eq!(get("models.json").header("Host", "elsewhere.example").call().unwrap().status(), 403);
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn without_webgpu_the_page_scores_on_the_cpu_as_the_command_does() {
    let sandbox = Sandbox::with_models();
    let (server, browser) = (serve_all(&sandbox), Browser::start(false));
    browser.open(&server.url);
    let seed = (1 << 60) + 3;
    for (index, network) in NETWORKS.iter().enumerate() {
        let answer = score(&browser, index, seed, 200);
        assert_eq!(answer["device"], "cpu");
        assert_close(
            &numbers(&answer["scores"]),
            &sandbox.scores(&format!("{network}.safetensors"), seed, 200, "cpu"),
            1e-4,
        );
        let sizes = ["spatial", "channel"]
            .map(|map| (!answer[map].is_null()).then(|| flat(&answer[map]).len() / 200));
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
    browser.wait_for("[role=alert]", "offers none");
    browser.assert_no_console_errors();
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn webgpu_gives_the_commands_scores_and_the_cpus_attention() {
    let sandbox = Sandbox::with_models();
    let (server, browser) = (serve_all(&sandbox), Browser::start(true));
    let [cpu, gpu] = [("cpu", "CPU"), ("webgpu", "WebGPU")].map(|(device, label)| {
        browser.open(&format!("{}?device={device}", server.url));
        browser.wait_for("#device b", label);
        let answer = score(&browser, 0, 7, 32);
        assert_eq!(answer["device"], device);
        answer
    });
    assert_close(&numbers(&gpu["scores"]), &sandbox.scores(CBAM, 7, 32, "cpu"), 1e-4);
    for map in ["spatial", "channel"] {
        assert_close(&flat(&gpu[map]), &flat(&cpu[map]), 1e-4);
    }

    let is_software = browser.evaluate("(await navigator.gpu.requestAdapter()).info.isFallbackAdapter");
    browser.open(&server.url);
    assert_eq!(score(&browser, 0, 7, 1)["device"], if is_software == true { "cpu" } else { "webgpu" });
    browser.assert_no_console_errors();
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn the_page_draws_the_commands_sample_and_survives_a_bad_file() {
    let sandbox = Sandbox::with_models();
    let (server, browser) = (Server::ndlab(&sandbox, ""), Browser::start(false));
    browser.open(&server.url);
    browser.wait_for("h1", "Can a network");
    browser.choose_file(&sandbox.path(CBAM));
    browser.wait_for("h1", "sha3-256, 3 of 24 rounds");
    browser.click(".seed button");

    let scores = sandbox.scores(CBAM, 1, 128, "cpu");
    let [c0, c1] = ["c0", "c1"].map(|name| sandbox.array::<u64>("samples.npz", name).1);
    let labels = sandbox.array::<u8>("samples.npz", "y").1;
    let real: Vec<_> = (0..128).filter(|index| labels[*index] == 1).collect();
    let shows = |index: usize| {
        let differing: u32 = (4 * index..4 * index + 4).map(|word| (c0[word] ^ c1[word]).count_ones()).sum();
        browser.wait_for(".panel.real .score", &format!("{:.4}", scores[index])[..5]);
        browser.wait_for(".panel.real .difference", &format!("{differing} of 256 bits differ"));
        let cells = browser.evaluate(
            "document.querySelector('.panel.real path.differs').getAttribute('d').split('M').length - 1",
        );
        assert_eq!(cells, differing);
    };
    shows(real[0]);
    browser.click("[aria-label='Next real sample']");
    shows(real[1]);
    let bars = browser.evaluate(
        "['spatial', 'channel'].map(map => document.querySelectorAll(`.panel.real .${map} rect`).length)",
    );
    assert_eq!(bars, json!([64, 8]));

    sandbox.write("bad.safetensors", with_card(&sandbox.read(CBAM), "/network/name", json!("<b>bold</b>")));
    browser.choose_file(&sandbox.path("bad.safetensors"));
    browser.wait_for("[role=alert]", "unknown network \"<b>bold</b>\"");
    shows(real[1]);
    browser.assert_no_console_errors();
}
