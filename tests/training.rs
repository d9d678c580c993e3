//! `train` and `eval`: budgets, honesty, stages, sweeps and plots.

use serde_json::Value;

use crate::support::{QUICK, Sandbox, numbers};

fn accuracy(figures: &Value) -> f64 {
    figures["accuracy"].as_f64().unwrap()
}

#[test]
fn every_network_learns_and_eval_repeats_its_test() {
    let sandbox = Sandbox::new();
    for network in sandbox.json("list networks")["networks"].as_array().unwrap() {
        let name = network["name"].as_str().unwrap();
        let quick = if name == "table" { QUICK.replace("--filters 8", "") } else { QUICK.into() };
        let trained = sandbox
            .json(&format!("train {quick} --view diff --net {name} --seed 4 --test-samples 3000 -o {name}"));
        assert!(accuracy(&trained["test"]) > 0.8, "{trained}");
        assert_eq!((&trained["train_samples"], &trained["device"]), (&20_000.into(), &"cpu".into()));
        let evaluated = sandbox.json(&format!("eval {name} --seed 4 --samples 3000 --device cpu"));
        for key in ["accuracy", "tpr", "tnr", "interval", "samples", "pairs"] {
            assert!(!evaluated[key].is_null() && evaluated[key] == trained["test"][key], "{name}: {key}");
        }
    }
}

#[test]
fn the_full_rounds_give_chance_even_on_a_memorised_set() {
    let sandbox = Sandbox::new();
    let trained = sandbox.json("train sha3-256 --rounds 24 --net cbam-resnet --filters 8 --samples 500 --epochs 20 --batch 100 --test-samples 1e4 --device cpu -o m");
    assert!((accuracy(&trained["test"]) - 0.5).abs() < 4.0 * 0.005, "{trained}");
    let history = &sandbox.json("inspect m")["training"]["history"];
    assert!(history[20]["training_loss"].as_f64().unwrap() < 0.1, "{history}");
}

#[test]
fn the_saved_model_is_the_best_on_validation() {
    let sandbox = Sandbox::with_models();
    // So high a rate wrecks the network, so the best checkpoint is the one that it started from.
    sandbox.text("train --from gohr-resnet.safetensors --samples 2000 --batch 50 --lr 1 --device cpu -o m");
    let training = &sandbox.json("inspect m")["training"];
    let loss = |checkpoint: usize| training["history"][checkpoint]["validation_loss"].as_f64().unwrap();
    assert!(training["validation"]["checkpoint"] == 0 && loss(20) > loss(0), "{training}");
    assert_eq!(sandbox.weights("m"), sandbox.weights("gohr-resnet.safetensors"));
}

#[test]
fn a_time_budget_and_a_goal_each_end_a_run() {
    let sandbox = Sandbox::new();
    let timed = sandbox.json("train speck32-64 --rounds 2 --filters 8 --time 1s --device cpu -o timed");
    assert!(timed["train_samples"].as_u64() > Some(0) && timed["test"]["samples"].as_u64() > Some(0));

    let early = sandbox
        .json("train speck32-64 --rounds 2 --filters 8 --samples 1e6 --until 0.9 --device cpu -o early");
    assert!(early["train_samples"].as_u64() < Some(200_000) && accuracy(&early["test"]) > 0.89, "{early}");
    let missed = sandbox
        .run("train speck32-64 --rounds 22 --filters 8 --samples 2000 --until 0.9 --device cpu -o missed");
    assert!(missed.status.code() == Some(1) && sandbox.path("missed").exists());
}

#[test]
fn more_pairs_add_up_and_more_rounds_give_chance() {
    let sandbox = Sandbox::with_models();
    let eval = |flags: &str| sandbox.json(&format!("eval gohr-resnet.safetensors --device cpu {flags}"));
    let [one, eight] = ["", "--pairs 8"].map(|pairs| accuracy(&eval(&format!("--samples 2000 {pairs}"))));
    assert!(one < 0.95 && eight > 0.99, "{one} {eight}");
    assert_eq!(accuracy(&eval("--samples 4 --pairs 100003")), 1.0);
    assert!((accuracy(&eval("--samples 1e4 --rounds 22")) - 0.5).abs() < 0.02);
    sandbox.refuses("eval se-resnet.safetensors --pairs 3 --device cpu", "a multiple of 2, not 3");
}

#[test]
fn a_staged_run_is_recorded_and_reruns_to_the_same_weights() {
    let sandbox = Sandbox::new();
    let file = "target = 'speck32-64'\nrounds = 4\nfilters = 8\nsamples = 2e4\nbatch = 1000
        [[stages]]\nrounds = 3\n[[stages]]\nrounds = 1\ndiff = '0x8000,0x840a'\nlr = 1e-4\nsamples = 1000\nepochs = 2\n[[stages]]";
    sandbox.write("staged.toml", file);
    sandbox.text("train --config staged.toml --batch 200 --seed 3 --device cpu -o staged");
    sandbox.text("train --from staged --rounds 5 --samples 4000 --batch 100 --device cpu -o further");

    let card = sandbox.json("inspect further");
    let earlier = card["training"]["earlier"].as_array().unwrap();
    let column = |pointer| {
        earlier.iter().map(|stage| stage.pointer(pointer).unwrap().as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(
        [column("/experiment/rounds"), column("/samples"), column("/recipe/batch")],
        [[3, 1, 4], [20_000, 2000, 20_000], [200; 3]]
    );
    assert!(
        card["training"]["history"][0]["validation_accuracy"].as_f64() > Some(0.55),
        "the start is warm: {card}"
    );

    sandbox.write("again.toml", sandbox.text("inspect further --config"));
    sandbox.text("train --config again.toml --device cpu -o again");
    assert_eq!(sandbox.weights("again"), sandbox.weights("further"));
    sandbox.refuses("train --from staged --view diff -o other", "the view must stay");
}

#[test]
fn a_sweep_stops_at_chance_and_keeps_the_last_round_that_beat_it() {
    let sandbox = Sandbox::new();
    let result = sandbox.json(
        "train speck32-64 --rounds 4..12 --filters 8 --batch 200 --samples 2e4 --device cpu -o m.safetensors",
    );
    let rounds = result["rounds"].as_array().unwrap();
    let last = 3 + rounds.len();
    assert!((6..=8).contains(&last), "{result}");
    assert!(numbers(&rounds[rounds.len() - 1]["test"]["interval"])[0] < 0.52);
    assert_eq!(sandbox.read("m.safetensors"), sandbox.read(&format!("m-{}r.safetensors", last - 1)));
    assert_eq!(sandbox.files().len(), rounds.len() + 1);
}

#[test]
fn a_plot_has_its_three_panels() {
    let sandbox = Sandbox::new();
    sandbox.text(&format!("train {QUICK} -o m --plot train.svg"));
    sandbox.text("eval m --samples 1 --device cpu --plot eval.svg");
    for name in ["train.svg", "eval.svg"] {
        let svg = String::from_utf8(sandbox.read(name)).unwrap();
        assert!(
            svg.starts_with("<svg")
                && ["Learning curve", "Scores", "ROC curve"].iter().all(|title| svg.contains(title)),
            "{name}"
        );
    }
}
