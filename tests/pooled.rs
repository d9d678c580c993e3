//! The table, the `pooled` network on top of it, and the baseline beside a network.

use serde_json::Value;

use crate::support::{QUICK, Sandbox, assert_close, numbers};

fn accuracy(figures: &Value) -> f64 {
    figures["accuracy"].as_f64().unwrap()
}

#[test]
fn the_table_beats_chance_on_every_target_and_view() {
    let sandbox = Sandbox::new();
    for target in sandbox.json("list targets")["targets"].as_array().unwrap() {
        let name = target["name"].as_str().unwrap();
        // The other sizes differ only in their words, which the default view covers.
        let is_first = name.ends_with("32-64") || target["key_words"] == 0;
        for view in target["views"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|view| is_first || **view == target["default_view"])
        {
            let flags = format!(
                "--view {} --net table --samples 2e4 --test-samples 1000 --device cpu --force -o m",
                view.as_str().unwrap()
            );
            let trained = sandbox.json(&format!("train {name} --rounds 2 {flags}"));
            assert!(accuracy(&trained["test"]) > 0.95 && trained["baseline"].is_null(), "{trained}");
        }
    }
}

#[test]
fn the_unmixed_view_is_the_default_that_breaks_four_rounds_of_ascon() {
    let sandbox = Sandbox::new();
    let train = |flags: &str| {
        sandbox
            .json(&format!("train ascon-p --rounds 4 --net table --samples 1e5 --device cpu --force {flags}"))
    };
    let (unmixed, plain) = (train(""), train("--view diff"));
    assert!(
        unmixed["test"]["view"] == "unmixed"
            && accuracy(&unmixed["test"]) > 0.95
            && accuracy(&plain["test"]) < 0.52
    );
    sandbox.refuses("train sha3-256 --rounds 3 --view unmixed", "does not apply");
    sandbox.refuses("train ascon-p --rounds 3 --net table --filters 8", "table has no --filters");
}

#[test]
fn a_network_stands_beside_the_table_unless_told_not_to() {
    let sandbox = Sandbox::new();
    let trained = sandbox.json(&format!("train {QUICK} -o m"));
    assert!(accuracy(&trained["baseline"]) > 0.8 && trained["baseline"] != trained["test"], "{trained}");
    assert!(sandbox.text("inspect m").contains("\ntable  "));
    assert!(sandbox.json(&format!("train {QUICK} --no-baseline -o alone"))["baseline"].is_null());
    assert_eq!(sandbox.weights("alone"), sandbox.weights("m"));
}

#[test]
fn a_network_that_adds_nothing_is_switched_off() {
    let sandbox = Sandbox::new();
    let task = "ascon-hash256 --rounds 4 --samples 5e4 --device cpu";
    let pooled = sandbox.json(&format!("train {task} --filters 4 --lr 1 -o pooled"));
    assert_eq!(pooled["network"]["name"], "pooled");
    assert_eq!(pooled["test"], sandbox.json(&format!("train {task} --net table -o table"))["test"]);
    assert_eq!(pooled["test"], pooled["baseline"]);
}

#[test]
fn sharing_a_key_beats_the_table_and_the_sum_of_single_pairs() {
    let sandbox = Sandbox::new();
    let train = |flags: &str| {
        sandbox.json(&format!(
            "train simon32-64 --rounds 8 --filters 64 --test-samples 1e5 --device cpu {flags}"
        ))
    };
    let together = train("--pairs 4 --samples 4e5 -o together");
    train("--samples 16e5 -o single");
    let summed = sandbox.json("eval single --pairs 4 --samples 1e5 --device cpu");
    let [low, _] = numbers(&together["test"]["interval"])[..] else { panic!("{together}") };
    assert!(
        low > numbers(&summed["interval"])[1] && low > accuracy(&together["baseline"]),
        "{together} {summed}"
    );
}

#[test]
fn the_order_of_the_pairs_does_not_matter() {
    let sandbox = Sandbox::with_models();
    sandbox.write_samples_for("pooled.safetensors", 2, 50);
    let turned = ["c0", "c1"].map(|name| {
        let (_, mut words) = sandbox.array::<u16>("samples.npz", name);
        words.chunks_mut(8).for_each(|sample| sample.rotate_left(2));
        (
            name,
            crate::sample_files::npy(
                "<u2",
                false,
                "(50, 4, 2)",
                words.into_iter().flat_map(u16::to_le_bytes),
            ),
        )
    });
    sandbox.write_archive("turned.npz", &turned);
    let [plain, turned] = ["samples", "turned"].map(|name| numbers(&sandbox.json(&format!("predict pooled.safetensors {name}.npz --log-odds --device cpu"))["scores"]));
    assert_close(&turned, &plain, 1e-4);
}

#[test]
fn a_warm_start_may_change_the_rounds_and_the_pairs() {
    let sandbox = Sandbox::with_models();
    let trained = sandbox.json("train --from pooled.safetensors --rounds 9 --pairs 48 --samples 3000 --test-samples 500 --device cpu -o m");
    assert!(
        accuracy(&trained["test"]) > 0.95
            && trained["test"]["pairs"] == 48
            && trained["train_samples"] == 3000,
        "{trained}"
    );
}
