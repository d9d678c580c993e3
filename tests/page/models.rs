//! A model's card, its claim, and scores for pasted outputs.

use serde_json::json;

use super::{CBAM, Visit, percent};
use crate::{
    browser::Browser,
    model_files::with_card,
    support::{assert_close, fixture},
};

#[test]
#[ignore = "needs the built page and Chromium"]
fn a_served_model_is_verified_and_scores_pasted_outputs_as_the_command_does() {
    const MODEL: &str = "gohr-resnet.safetensors";
    let visit = Visit::with(Browser::start(false), MODEL);
    let (page, sandbox) = (&visit.browser, &visit.sandbox);
    visit.open("");
    page.click(".offer a");
    page.wait_for("h1", MODEL);
    page.wait_for(".accuracy", &percent(&sandbox.json(&format!("inspect {MODEL}"))["test"]));

    page.click("#verify");
    page.wait_for("#verdict", "margin");
    let command = page.evaluate("[...document.querySelectorAll('.command code')].at(-1).textContent");
    let report =
        sandbox.outcome(&format!("{} --device cpu", command.as_str().unwrap().replace("ndlab ", ""))).1;
    assert_eq!(page.text("#verdict strong"), report["verdict"]);
    let expected = ["claim", "measured", "random_control", "full_rounds_control", "baseline"]
        .map(|key| 100.0 * report[key]["accuracy"].as_f64().unwrap());
    assert_close(&visit.column("claim", "", 1), &expected, 0.02);

    let score = sandbox.scores(MODEL, 8, 1, "cpu");
    for name in ["c0", "c1"] {
        let words = sandbox.array::<u16>("samples.npz", name).1;
        page.press(&format!("[name={name}]"), &format!("{:04X} {:04x}", words[0], words[1]));
    }
    page.wait_for("#score", "probability");
    assert_close(&[page.text("#score strong").parse().unwrap()], &score, 1e-4);
    visit.check();
    page.press("[name=c1]", "0");
    page.wait_for("[role=alert]", "line 1 of the second outputs");
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn the_page_tests_no_model_on_its_training_file_and_guesses_at_no_states_order() {
    let visit = Visit::new();
    let page = &visit.browser;
    visit.open("page=models&model=ascon-p-4r");
    page.click("#example-real");
    page.wait_for("#score", "probability");
    visit.open("page=models&model=ascon-p-4r");
    ["c0", "c1"].iter().for_each(|name| page.press(&format!("[name={name}]"), &"7e".repeat(40)));
    page.wait_for("[role=alert]", "as words, each with its highest digit first, or as bytes");

    // The model knows 72% of seed 0's first 1,000 test samples.
    visit.sandbox.write("memorised", std::fs::read(fixture("on-files/memorised.safetensors")).unwrap());
    page.choose_file(&visit.sandbox.path("memorised"));
    page.wait_for("h1", "memorised");
    page.evaluate(
        "[history.pushState(null, '', location.search + '&test-seed=0'), dispatchEvent(new Event('popstate'))]",
    );
    page.wait_for("#verdict", "margin");
    let expected =
        visit.sandbox.json("eval memorised --samples 2e4 --device cpu")["accuracy"].as_f64().unwrap();
    assert_close(&visit.column("claim", "measured", 1), &[100.0 * expected], 0.02);
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn a_models_text_stays_text_a_false_claim_is_refuted_and_a_bad_file_changes_nothing() {
    let visit = Visit::new();
    let (page, sandbox) = (&visit.browser, &visit.sandbox);
    visit.open("");
    page.evaluate("{
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([await (await fetch('gallery/speck32-64-5r.safetensors')).blob()], 'dropped'));
        document.querySelector('h1').dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
    }");
    page.wait_for("h1", "dropped");
    let mut file = with_card(&sandbox.read(CBAM), "/test/accuracy", json!(0.999));
    for pointer in ["/training/device", "/test/view"] {
        file = with_card(&file, pointer, json!("=1+1<img src=x>"));
    }
    sandbox.write("boast.safetensors", &file);
    page.choose_file(&sandbox.path("boast.safetensors"));
    page.wait_for(".facts", "<img src=x>");
    page.click("#verify");
    page.wait_for("#verdict", "refuted");
    let data = String::from_utf8(page.download("#claim figcaption button:last-child", "claim.csv")).unwrap();
    assert!(data.contains("\"'=1+1"), "{data}");
    assert_eq!(page.evaluate("document.images.length"), 0);

    for (bad, cause) in [
        (with_card(&file, "/network/name", json!("<b>bold</b>")), "unknown network \"<b>bold</b>\""),
        (file[..file.len() - 9].to_vec(), "it is damaged"),
        ([&file[..file.len() - 4], &f32::NAN.to_le_bytes()].concat(), "holds NaN"),
        (with_card(&file, "/format", json!(2)), "format 2"),
    ] {
        sandbox.write("bad.safetensors", bad);
        page.choose_file(&sandbox.path("bad.safetensors"));
        page.wait_for("[role=alert]", cause);
        assert!(page.text("h1") == "boast.safetensors" && page.text("#verdict").contains("refuted"));
    }
    page.assert_accessible();
    page.assert_no_console_errors();
}
