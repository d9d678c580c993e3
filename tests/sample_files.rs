//! `data`, `predict` and `eval --data`.

use crate::support::{Sandbox, assert_close, numbers};

const MODEL: &str = "gohr-resnet.safetensors";

/// An `.npy` file, as NumPy would write it.
pub fn npy(dtype: &str, fortran: bool, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!(
        "{{'descr': '{dtype}', 'fortran_order': {}, 'shape': {shape}, }}\n",
        if fortran { "True" } else { "False" }
    );
    let start = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat();
    start.into_iter().chain(data).collect()
}

#[test]
fn data_holds_the_documented_arrays_whatever_the_threads() {
    let sandbox = Sandbox::new();
    let data = "data simon48-72 --rounds 5 --key-diff 0,0,0x40 --pairs 3 --samples 6000";
    sandbox.text(&format!("{data} --threads 1 -o one.npz"));
    sandbox.text(&format!("{data} --threads 3 -o three.npz"));
    assert!(sandbox.read("one.npz") == sandbox.read("three.npz"));

    let [c0, c1, p0, p1, key0, key1] =
        ["c0", "c1", "p0", "p1", "key0", "key1"].map(|name| sandbox.array::<u32>("one.npz", name));
    let (shape, y) = sandbox.array::<u8>("one.npz", "y");
    assert_eq!(
        [shape, c0.0, c1.0, p0.0, key0.0],
        [vec![6000], vec![6000, 3, 2], vec![6000, 3, 2], vec![6000, 3, 2], vec![6000, 1, 3]]
    );
    for (pair, (p0, p1)) in p0.1.chunks(2).zip(p1.1.chunks(2)).enumerate() {
        assert_eq!([p0[0] ^ p1[0], p0[1] ^ p1[1]] == [0, 0x40], y[pair / 3] == 1);
    }
    assert!(key0.1.iter().zip(&key1.1).map(|(a, b)| a ^ b).eq([0, 0, 0x40].repeat(6000)));
}

#[test]
fn predict_and_eval_agree_on_the_same_samples_in_every_output() {
    let sandbox = Sandbox::with_models();
    let scores = sandbox.scores(MODEL, 6, 500, "cpu");
    let (_, y) = sandbox.array::<u8>("samples.npz", "y");
    let right = scores.iter().zip(y).filter(|(score, y)| (**score > 0.5) == (*y == 1)).count();
    for flags in ["--seed 6 --samples 500", "--data samples.npz"] {
        assert_eq!(
            sandbox.json(&format!("eval {MODEL} --device cpu {flags}"))["accuracy"],
            right as f64 / 500.0
        );
    }

    let predict = |flags: &str| sandbox.text(&format!("predict {MODEL} samples.npz --device cpu {flags}"));
    let last_column = |text: &str| {
        text.lines().map(|line| line.rsplit(',').next().unwrap().parse().unwrap()).collect::<Vec<f64>>()
    };
    assert_eq!(last_column(&predict("")), scores);
    predict("-o s.npy");
    assert_eq!(npyz::NpyFile::new(&sandbox.read("s.npy")[..]).unwrap().into_vec::<f64>().unwrap(), scores);
    predict("-o s.csv");
    assert_eq!(
        last_column(
            String::from_utf8(sandbox.read("s.csv")).unwrap().strip_prefix("sample,probability\n").unwrap()
        ),
        scores
    );
}

#[test]
fn predict_reads_arrays_as_people_save_them_and_adds_up_pairs() {
    let sandbox = Sandbox::with_models();
    sandbox.write_samples_for(MODEL, 2, 12);
    let log_odds = |file: &str| {
        numbers(&sandbox.json(&format!("predict {MODEL} {file} --log-odds --device cpu"))["scores"])
    };
    let single = log_odds("samples.npz");
    let saved = |form: &dyn Fn(&[u16]) -> Vec<u8>| {
        sandbox.write_archive(
            "other.npz",
            &["c0", "c1"].map(|name| (name, form(&sandbox.array::<u16>("samples.npz", name).1))),
        );
        log_odds("other.npz")
    };
    assert_eq!(
        saved(&|words| npy(
            ">i8",
            false,
            "(12, 1, 2)",
            words.iter().flat_map(|word| i64::from(*word).to_be_bytes())
        )),
        single
    );
    assert_eq!(
        saved(&|words| npy("<i2", false, "(12, 2)", words.iter().flat_map(|word| word.to_le_bytes()))),
        single
    );

    let sums: Vec<f64> = single.chunks(3).map(|pairs| pairs.iter().sum()).collect();
    let fortran = |words: &[u16]| {
        npy(
            "<u2",
            true,
            "(4, 3, 2)",
            (0..24).flat_map(|at| words[at % 4 * 6 + at / 4 % 3 * 2 + at / 12].to_le_bytes()),
        )
    };
    assert_close(&saved(&fortran), &sums, 1e-9);
}

#[test]
fn a_bad_archive_is_refused_and_leaves_no_output() {
    let sandbox = Sandbox::with_models();
    let predict = format!("predict {MODEL} bad.npz --device cpu -o s.npy");
    for (array, cause) in [
        (npy("<f4", false, "(1, 1, 2)", [0; 8]), "not integers"),
        (npy("<u2", false, "(1, 1, 4)", [0; 8]), "needs (samples, pairs, 2)"),
        (npy("|u1", false, "(1, 1, 2)", [0; 2]), "holds 8-bit values"),
        (
            npy("<i4", false, "(2, 1, 2)", [0; 12].into_iter().chain([255; 4])),
            "c0[1] holds -1, which does not fit the 16-bit words",
        ),
        (npy("<u2", false, "(0, 1, 2)", []), "no samples"),
        (npy("<u2", false, "(1000000000000, 1, 2)", [0; 4]), "too short"),
        (b"text".to_vec(), "not a NumPy array"),
        (npy("<u2", false, &"{".repeat(99), []), "not a NumPy array"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{}".to_vec(), "not a NumPy array"),
    ] {
        sandbox.write_archive("bad.npz", &[("c0", array.clone()), ("c1", array)]);
        sandbox.refuses(&predict, cause);
    }
    let zeros = [npy("<u2", false, "(70000000, 1, 2)", []), vec![0; 280_000_000]].concat();
    sandbox.write_archive("bad.npz", &[("c0", zeros)]);
    sandbox.refuses(&predict, "past the limit of 200 times");
    let good = npy("<u2", false, "(1, 1, 2)", [0; 4]);
    sandbox.write_archive("bad.npz", &[("c0", good.clone())]);
    sandbox.refuses(&predict, "no array c1");
    sandbox.write_archive(
        "bad.npz",
        &[("c0", good.clone()), ("c1", good), ("y", npy("|u1", false, "(1,)", [2]))],
    );
    sandbox.refuses(&format!("eval {MODEL} --data bad.npz --device cpu"), "y[0] holds 2");

    sandbox.write_samples_for(MODEL, 0, 1000);
    let mut flipped = sandbox.read("samples.npz");
    flipped[1000] ^= 1;
    sandbox.write("bad.npz", &flipped);
    sandbox.refuses(&predict, "c0 is damaged");
    sandbox.write("bad.npz", &flipped[..5000]);
    sandbox.refuses(&predict, "not a whole .npz");
}
