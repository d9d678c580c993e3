//! Training in the browser.

use std::time::Duration;

use super::{Visit, percent};
use crate::support::assert_close;

#[test]
#[ignore = "needs the built page and Chromium"]
fn a_model_goes_from_the_page_to_the_command_and_back() {
    let visit = Visit::new();
    let (page, sandbox) = (&visit.browser, &visit.sandbox);
    visit.open("page=lab&seed=9");
    page.click(".starts a");
    page.wait_for(".command", "ascon-p --rounds 3");
    page.click("#train");
    page.wait_for("#progress", "done");
    visit.check();
    let (shown, curve) = (page.text(".accuracy strong"), visit.column("learning-curve", "", 2));
    assert_eq!((curve.len(), visit.column("spatial-attention", "real", 2).len()), (21, 64));

    sandbox.write("page.safetensors", page.download("#download", "ascon-p-3r-lab1.safetensors"));
    let test = sandbox.json("eval page.safetensors --seed 9 --samples 1e4 --device cpu");
    assert!(percent(&test) == shown && test["accuracy"].as_f64() > Some(0.95), "{test}");

    // The command sees the same samples from the same first weights, and only rounds otherwise.
    page.click(".command button");
    page.wait_for(".command button", "Copied");
    let command = page.text(".command code").replace("ndlab ", "");
    sandbox.text(&format!("{command} --device cpu --precision full -o command.safetensors"));
    let history = sandbox.json("inspect command.safetensors")["training"]["history"].take();
    let expected: Vec<_> = history
        .as_array()
        .unwrap()
        .iter()
        .map(|point| 100.0 * point["validation_accuracy"].as_f64().unwrap())
        .collect();
    assert_close(&curve, &expected, 0.5);

    page.click("#train");
    page.wait_for("#progress", "done");
    sandbox.write("again.safetensors", page.download("#download", "ascon-p-3r-lab2.safetensors"));
    assert!(sandbox.weights("again.safetensors") == sandbox.weights("page.safetensors"));

    let longer = sandbox.json("train --from page.safetensors --samples 1e4 --device cpu -o back.safetensors");
    page.choose_file(&sandbox.path("back.safetensors"));
    page.wait_for("h1", "back.safetensors");
    page.wait_for(".accuracy", &percent(&longer["test"]));
    visit.check();
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn a_run_pauses_goes_on_outlives_a_visit_elsewhere_and_ends_on_demand() {
    let visit = Visit::new();
    let page = &visit.browser;
    visit.open("page=lab&samples=1e6&filters=8");
    page.click("#train");
    page.wait_for("#progress", "training");
    page.click("#train");
    page.wait_for("#train", "Go on");
    let done = || page.evaluate("document.querySelector('.meter progress').value").as_f64().unwrap();
    let mut paused = -1.0;
    // An update may have been on its way.
    while done() != std::mem::replace(&mut paused, done()) {
        std::thread::sleep(Duration::from_millis(600));
    }

    page.click("header a");
    page.wait_for("h1", "Flip a bit");
    page.click("header a:nth-child(2)");
    page.wait_for("#train", "Go on");
    assert_eq!(done(), paused);
    page.click("#train");
    page.wait_until(&format!("document.querySelector('.meter progress').value > {paused}"));
    page.click("#finish");
    page.wait_for(".accuracy", "95% interval");

    // Other settings are another run, and this one's figures go.
    page.click("[name=view] [value=diff]");
    page.wait_for(".command", "--view diff");
    assert_eq!(page.evaluate("document.querySelectorAll('.accuracy').length"), 0);
    page.click("#train");
    page.wait_for("#progress", "samples a second");
    page.click("#cancel");
    page.wait_for("#progress", "cancelled");
    visit.check();
}
