//! Whole commands from start to exit.

use crate::{header, networks::cases, peers, seconds, support::Sandbox};

/// Compiling would cost a peer more than it saves on these files.
const SETTINGS: [&str; 3] = ["keras-fp32", "torch-fp32", "torch-bf16"];

pub fn train(sandbox: &Sandbox, flags: &str) {
    sandbox.text(&format!("train {flags} --samples 1e4 --device cpu -o m"));
}

pub fn run() {
    let sandbox = Sandbox::new();
    train(&sandbox, cases()[0].1);
    let case = sandbox.json("inspect m").to_string();
    header(&["`predict`, sha3-3r", "ndlab", "Faster peer", "Ratio", "Its setting"]);
    for (name, samples) in [("1 sample: start-up", 1), ("500,000 samples", 500_000)] {
        sandbox.write_samples_for("m", 0, samples);
        let ours = seconds(|| sandbox.text("predict m samples.npz --force -o scores.npy"));
        let file = sandbox.path("samples.npz");
        let theirs = SETTINGS.map(|setting| {
            (
                seconds(|| peers::python("peer.py", &[setting, &case, file.to_str().unwrap()]).unwrap()),
                setting,
            )
        });
        let (best, setting) = theirs.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!("| {name} | {ours:.3} s | {best:.1} s | {:.1} | {setting} |", best / ours);
    }
}
