//! The library's sample generator beside NumPy, which has one thread.

use ndlab_core::{
    experiment::{Experiment, ExperimentSettings},
    samples::{Generator, Stream},
};

use crate::{header, peers, rounded, seconds, support::Sandbox};

const CASES: [(&str, u32); 4] = [("sha3-256", 3), ("ascon-p", 4), ("simon32-64", 9), ("speck32-64", 5)];
const CHUNK: u64 = 1 << 15;
const CHUNKS: u64 = 256;

pub fn run() {
    header(&["Generation", "One thread", "All threads", "NumPy, whole", "Ratio", "NumPy, in cache", "Ratio"]);
    for (target, rounds) in CASES {
        let settings = ExperimentSettings {
            target: Some(target.into()),
            rounds: Some(rounds.into()),
            ..Default::default()
        };
        let generator = Generator::new(&Experiment::new(&settings).unwrap(), 0, Stream::Test);
        let [one, all] = [1, 0].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let generate = || {
                (0..CHUNKS)
                    .map(|chunk| generator.samples(chunk * CHUNK..(chunk + 1) * CHUNK).labels.len())
                    .sum::<usize>()
            };
            (CHUNK * CHUNKS) as f64 / seconds(|| pool.install(generate))
        });

        let sandbox = Sandbox::new();
        sandbox.text(&format!("data {target} --rounds {rounds} --samples 100 -o check.npz"));
        let numpy = peers::python(
            "numpy_peer.py",
            &[target, &rounds.to_string(), sandbox.path("check.npz").to_str().unwrap()],
        );
        let numpy = numpy.unwrap();
        let against = |arrays: &str| {
            numpy[arrays].as_f64().map(|speed| format!("{} | {:.1}", rounded(speed), all / speed)).unwrap()
        };
        println!(
            "| {target}, {rounds} rounds | {} | {} | {} |",
            [one, all].map(rounded).join(" | "),
            against("whole"),
            against("cached")
        );
    }
}
