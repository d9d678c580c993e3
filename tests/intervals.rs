//! Intervals and verdicts mean what they say.

use serde_json::json;

use crate::{
    model_files::with_card,
    support::{Sandbox, numbers, repository},
};

#[test]
fn pairs_that_share_a_key_count_by_their_samples() {
    let (sandbox, mut covered) = (Sandbox::new(), 0);
    for seed in 0..10 {
        sandbox
            .text(&format!("data speck32-64 -r 5 --pairs 4096 --samples 100 --seed {seed} --force -o d.npz"));
        let train = "train speck32-64 -r 5 --data d.npz --pairs 1 --net table --device cpu --force -o m";
        let test = sandbox.json(train)["test"].take();
        let truth = sandbox.json("eval m --samples 1e5 --device cpu")["accuracy"].as_f64().unwrap();
        let interval = numbers(&test["interval"]);
        assert!(truth > 0.8 && test["verdict"] == "practical", "{truth}: {test}");
        assert!(test["samples"] == 40_960 && test["effective_samples"].as_u64() < Some(200), "{test}");
        covered += u32::from((interval[0]..=interval[1]).contains(&truth));
    }
    assert!(covered >= 9, "{covered}");
    assert_ne!(sandbox.outcome("verify m --seed 0 --device cpu").1["verdict"], "refuted");
}

#[test]
fn verify_refutes_a_card_that_contradicts_itself_and_passes_only_what_it_confirms() {
    let sandbox = Sandbox::new();
    sandbox.text("train speck32-64 -r 22 --net table --samples 1e4 --device cpu -o coin");
    let verify = |changes: &[(&str, serde_json::Value)]| {
        let edit =
            |file: Vec<u8>, (key, value): &(&str, _)| with_card(&file, &format!("/test/{key}"), json!(value));
        sandbox.write("m", changes.iter().fold(sandbox.read("coin"), edit));
        let (code, report) = sandbox.outcome("verify m --seed 1 --device cpu");
        (code.unwrap(), report["verdict"].as_str().unwrap().to_owned())
    };
    assert_eq!(verify(&[]), (0, "consistent".into()));
    assert_eq!(verify(&[("accuracy", json!(0.99)), ("samples", json!(4))]), (1, "refuted".into()));
    let lucky = [("accuracy", 1.0), ("tpr", 1.0), ("tnr", 1.0)].map(|(key, value)| (key, json!(value)));
    let counts = [("samples", json!(4)), ("interval", json!(ndlab_core::evaluation::wilson(1.0, 4.0)))];
    assert_eq!(verify(&[&lucky[..], &counts].concat()), (1, "inconclusive".into()));
}

#[test]
fn another_task_gets_a_calibration_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.text("train speck32-64 -r 5 --net table --samples 2e5 --device cpu -o m");
    let own = sandbox.json("inspect m")["calibration"].take();
    let deeper = sandbox.json("eval m -r 6 --pairs 64 --samples 2000 --device cpu");
    assert!(["tpr", "tnr"].iter().all(|rate| deeper[rate].as_f64() > Some(0.7)), "{deeper}");
    assert!(deeper["calibration"] != own);
    // This network's scores are lower for real pairs at 6 rounds.
    sandbox.write("net", std::fs::read(repository("static/gallery/speck32-64-5r.safetensors")).unwrap());
    let turned = sandbox.json("eval net -r 6 --pairs 64 --samples 1000 --device cpu");
    assert!(["tpr", "tnr"].iter().all(|rate| turned[rate].as_f64() > Some(0.7)), "{turned}");
    assert_eq!(sandbox.json("eval m --pairs 64 --samples 10 --device cpu")["calibration"], own);
}

#[test]
fn chance_comes_with_what_could_have_been_missed_and_progress_with_its_interval() {
    let sandbox = Sandbox::new();
    let output =
        sandbox.run("train speck32-64 -r 21..22 --filters 4 --samples 2e4 --device cpu --plot p.svg");
    let [result, notes] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    // (3 + 0.84) and (1.96 + 0.84) standard errors, on 10,000 and 20,000 samples.
    assert!(notes.contains("Its 10,000 samples can miss an accuracy below 51.92%"), "{notes}");
    assert!(result.contains("can miss an accuracy below 50.99%"), "{result}");
    let lines: Vec<_> = notes.lines().filter(|line| line.contains("%  validation")).collect();
    assert!(
        lines.len() > 10 && lines.iter().all(|line| line.contains("% (") && line.contains(" to ")),
        "{notes}"
    );
    assert!(sandbox.read_text("p.svg").contains("with 95% intervals"));
}
