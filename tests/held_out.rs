//! A model is never tested on samples that it has learnt from. The cipher has its full rounds, so
//! whatever is above chance here is memory.

use serde_json::Value;

use crate::support::{Sandbox, fixture, numbers};

const FULL: &str = "speck32-64 --rounds 22";
/// Enough to learn a few hundred samples by heart.
const BY_HEART: &str = "--filters 8 --epochs 25 --batch 50 --no-baseline --device cpu --threads 1";
const OVERLAP: &str = "has learnt from some of these samples";

fn is_chance(figures: &Value) -> bool {
    (figures["accuracy"].as_f64().unwrap() - 0.5).abs() < 2.0 / figures["samples"].as_f64().unwrap().sqrt()
}

/// Writes these rows of a seed's test stream, without their numbers.
fn write_rows(sandbox: &Sandbox, name: &str, seed: u64, chosen: impl Iterator<Item = usize> + Clone) {
    let count = chosen.clone().max().unwrap() + 1;
    sandbox.text(&format!("data {FULL} --samples {count} --seed {seed} --force -o {name}"));
    let file = sandbox.read_text(name);
    let rows: Vec<_> = file.lines().skip(1).map(|row| row.split_once(',').unwrap().1).collect();
    let chosen: Vec<_> = chosen.map(|row| rows[row]).collect();
    sandbox.write(name, format!("c0,c1,y\n{}", chosen.join("\n")));
}

/// The model `m`, which has learnt `full.npz` by heart.
fn memorised(sandbox: &Sandbox, seed: u64) -> Value {
    sandbox.text(&format!("data {FULL} --samples 500 --seed {seed} --force -o full.npz"));
    sandbox.json(&format!("train {FULL} --data full.npz --seed {seed} {BY_HEART} --force -o m"))
}

/// The share of `full.npz` that `model` gets right.
fn recall(sandbox: &Sandbox, model: &str) -> f64 {
    let scores = numbers(&sandbox.json(&format!("predict {model} full.npz --device cpu"))["scores"]);
    let answers = scores.iter().zip(sandbox.array::<u8>("full.npz", "y").1);
    answers.filter(|(score, real)| (**score > 0.5) == (*real == 1)).count() as f64 / scores.len() as f64
}

fn assert_generated_tests_give_chance(sandbox: &Sandbox, seed: u64) {
    assert!(recall(sandbox, "m") > 0.7);
    let flags = format!("--seed {seed} --device cpu");
    for other in ["", "--diff 0x1,0x0", "--pairs 2"] {
        assert!(is_chance(&sandbox.json(&format!("eval m --samples 500 {other} {flags}"))), "{other}");
    }
    let report = sandbox.outcome(&format!("verify m --samples 500 {flags}")).1;
    assert!(["measured", "random_control", "full_rounds_control"].iter().all(|key| is_chance(&report[key])));

    let further = sandbox
        .json(&format!("train --from m --samples 200 --lr 1e-6 --test-samples 500 {flags} -o further"));
    let repeated = sandbox.json(&format!("eval further --samples 500 {flags}"));
    assert!(is_chance(&further["test"]) && repeated["accuracy"] == further["test"]["accuracy"]);
}

#[test]
fn a_generated_test_keeps_clear_of_any_file() {
    let sandbox = Sandbox::new();
    memorised(&sandbox, 7);
    assert_generated_tests_give_chance(&sandbox, 7);
}

#[test]
fn a_file_that_overlaps_the_training_file_is_refused_and_a_new_one_is_not() {
    let sandbox = Sandbox::new();
    let first = memorised(&sandbox, 0);
    sandbox.text("train --from m --samples 200 --device cpu -o further");
    sandbox.text(&format!("data {FULL} --samples 5000 -o longer.npz"));
    sandbox.text(&format!("data {FULL} --samples 500 --diff 0x1,0x0 -o other-difference.npz"));
    write_rows(&sandbox, "partly.csv", 0, 480..2000);
    sandbox.write("swapped.csv", sandbox.read_text("partly.csv").replacen("c0,c1", "c1,c0", 1));
    for file in ["full.npz", "longer.npz", "other-difference.npz", "partly.csv", "swapped.csv"] {
        ["m", "further"]
            .iter()
            .for_each(|model| sandbox.refuses(&format!("eval {model} --data {file}"), OVERLAP));
    }
    let refused = sandbox.run("train --from m --data longer.npz --device cpu -o next");
    assert!(refused.status.code() == Some(2) && String::from_utf8(refused.stderr).unwrap().contains(OVERLAP));

    write_rows(&sandbox, "new.csv", 0, 500..2000);
    assert!(is_chance(&sandbox.json("eval m --data new.csv --device cpu")));
    sandbox.text("train --from m --data new.csv --epochs 1 --device cpu -o both");
    ["full.npz", "new.csv"]
        .iter()
        .for_each(|file| sandbox.refuses(&format!("eval both --data {file}"), OVERLAP));
    // The same file has the same test part.
    let again = sandbox.json("train --from both --data full.npz --epochs 1 --device cpu -o again");
    assert!(is_chance(&again["test"]) && again["test"]["samples"] == first["test"]["samples"]);
}

/// The model must never be made again: it stands for those that version 0.1.0 trained on a file.
#[test]
fn a_model_without_a_sketch_is_safe_too() {
    const UNSUPPORTED: &str = "higher on these samples than its own test bears out";
    let sandbox = Sandbox::new();
    sandbox.write("m", std::fs::read(fixture("on-files/memorised.safetensors")).unwrap());
    for (file, flags) in [("full", "1000"), ("copy", "1000"), ("longer", "2000"), ("new", "1000 --seed 1")] {
        sandbox.text(&format!("data {FULL} --samples {flags} -o {file}.npz"));
    }
    assert_generated_tests_give_chance(&sandbox, 0);
    sandbox.refuses("eval m --data full.npz", "a file of this name");
    for command in ["eval m --data copy.npz", "eval m --data longer.npz", "eval further --data copy.npz"] {
        sandbox.refuses(command, UNSUPPORTED);
    }
    sandbox.text(&format!("data {FULL} --samples 1100 -o shifted.npz"));
    let refused = sandbox.run("train --from m --data shifted.npz --device cpu -o next");
    assert!(
        refused.status.code() == Some(2) && String::from_utf8(refused.stderr).unwrap().contains(UNSUPPORTED)
    );

    assert!(is_chance(&sandbox.json("eval m --data new.npz --device cpu")));
    assert!(is_chance(
        &sandbox.json("train --from m --data full.npz --epochs 1 --device cpu -o same")["test"]
    ));
}

#[test]
fn about_one_run_in_40_is_called_significant_by_any_route() {
    const ROUTES: u64 = 8;
    let (sandbox, mut significant) = (Sandbox::new(), Vec::new());
    for seed in 0..200 {
        let (flags, trained) = (format!("--seed {seed} --device cpu --threads 1"), memorised(&sandbox, seed));
        let further = |source: &str| {
            sandbox.outcome(&format!("train --from m {source} --lr 1e-6 {flags} --force -o n"))
        };
        let eval_file = |rows: std::ops::Range<usize>| {
            write_rows(&sandbox, "e.csv", seed, rows);
            sandbox.outcome("eval m --data e.csv --device cpu").1
        };
        // A refusal has no verdict.
        let figures = match seed % ROUTES {
            0 => trained["test"].clone(),
            1 => sandbox.json(&format!("eval m --samples 500 {flags}")),
            2 => further("--samples 200 --test-samples 500").1["test"].take(),
            3 => sandbox.outcome(&format!("verify m --samples 500 {flags}")).1["measured"].take(),
            4 => eval_file(500..1000),
            5 => eval_file(500 - seed as usize / 4..1000),
            6 => {
                write_rows(&sandbox, "e.csv", seed, 500 - seed as usize..1000);
                further("--data e.csv --epochs 1").1["test"].take()
            }
            _ => {
                write_rows(&sandbox, "e.csv", seed, (0..500).chain(0..500));
                sandbox.json(&format!("train {FULL} --data e.csv {BY_HEART} --force -o n"))["test"].take()
            }
        };
        assert!(!figures.is_null() || [5, 6].contains(&(seed % ROUTES)), "seed {seed}");
        significant.extend(
            figures["verdict"].as_str().filter(|verdict| *verdict != "no better than chance").map(|_| seed),
        );
    }
    // More than 12 would come by chance once in 500 times.
    assert!(significant.len() <= 12, "{significant:?}");
}
