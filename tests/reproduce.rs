//! `reproduce`: estimates, resuming, repeats, shards and tables.

use crate::support::{Sandbox, assert_close, numbers};

const ROWS: &str = "reproduce cbam-sha3-256-?r --samples 600 --device cpu";

#[test]
fn an_estimate_runs_nothing() {
    let sandbox = Sandbox::new();
    let estimate = sandbox.json("reproduce lu-simeck32-64-1 --time 10s --repeats 2 --estimate --device cpu");
    assert_eq!(estimate["runs"].as_array().unwrap().len(), 2 * 6);
    assert_close(&[estimate["seconds"].as_f64().unwrap()], &[120.0], 1e-6);
    assert!(
        sandbox.json("reproduce gohr-speck32-64-5r --estimate --device cpu")["seconds"].as_f64() > Some(0.0)
    );
    assert!(sandbox.files().is_empty());
    sandbox.refuses("reproduce des-56", "unknown preset");
}

#[test]
fn shards_merge_and_a_second_run_only_fills_the_gaps() {
    let sandbox = Sandbox::new();
    sandbox.text(&format!("{ROWS} --repeats 2 --shard 0/3"));
    let first = "reproduced/cbam-sha3-256-1r_600-samples_seed0.safetensors";
    let before = sandbox.read(first);
    assert_eq!(sandbox.json("reproduce --report")["rows"].as_array().unwrap().len(), 3);

    let all = sandbox.json(&format!("{ROWS} --repeats 2"));
    assert!(sandbox.read(first) == before);
    assert_eq!(all, sandbox.json("reproduce --report"));
    let row = &all["rows"][2];
    let [a, b] = numbers(&row["accuracies"])[..] else { panic!("{row}") };
    let figures = ["published", "accuracy", "spread", "budget_share"].map(|key| row[key].as_f64().unwrap());
    assert_close(&figures, &[0.8891, (a + b) / 2.0, (a - b).abs() / 2f64.sqrt(), 600.0 / 1e7], 1e-12);

    for (format, start) in [
        ("markdown", "| cbam-sha3-256-3r | 1 | triplet | 88.91 |"),
        ("csv", "cbam-sha3-256-3r,1,triplet,0.8891,"),
        ("latex", "cbam-sha3-256-3r & 1 & triplet & 88.91 &"),
    ] {
        let table = sandbox.text(&format!("reproduce --report --format {format}"));
        assert!(table.lines().any(|line| line.starts_with(start)), "{table}");
    }

    sandbox.write("reproduced/cbam-sha3-256-4r_600-samples_seed0.safetensors", before);
    sandbox.refuses("reproduce --report", "is not a model of the preset cbam-sha3-256-4r");
}
