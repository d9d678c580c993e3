//! A student with a cipher of their own: samples in a file, or a target in Rust.

#[path = "../examples/own_target.rs"]
#[expect(dead_code, reason = "its main only saves the model")]
mod own_target;

use ndlab_core::samples::{Generator, Stream};
use serde_json::json;

use crate::{
    sample_files::npy,
    support::{Sandbox, assert_close, numbers, repository},
};

const MODEL: &str = "gohr-resnet.safetensors";
const SMALL: &str = "--filters 8 --epochs 2 --device cpu";

#[test]
#[ignore = "needs Python with NumPy and ONNX Runtime"]
fn the_numpy_script_gives_a_model_that_every_command_takes() {
    let sandbox = Sandbox::new();
    sandbox.python(&repository("examples/own_cipher.py"), "");
    let trained = sandbox.json("train --data own.npz --epochs 2 --device cpu");
    assert!(
        trained["test"]["accuracy"].as_f64() > Some(0.6) && trained["test"]["samples"] == 20_000,
        "{trained}"
    );
    assert_eq!(trained["experiment"]["sizes"]["word_bits"], 16);

    sandbox.text("export own.safetensors");
    sandbox.python(&repository("examples/use_onnx.py"), "own.onnx own.npz onnx.npy");
    let exported = npyz::NpyFile::new(&sandbox.read("onnx.npy")[..]).unwrap().into_vec::<f32>().unwrap();
    let scores = numbers(&sandbox.json("predict own.safetensors own.npz --device cpu")["scores"]);
    assert_close(&exported.into_iter().map(f64::from).collect::<Vec<_>>(), &scores, 1e-4);
    for command in ["eval own.safetensors", "verify own.safetensors", "train --from own.safetensors"] {
        sandbox.refuses(command, "custom");
    }
}

#[test]
fn the_rust_example_gives_a_model_that_the_command_reads() {
    let (sandbox, model) = (Sandbox::new(), own_target::train().unwrap());
    assert!(model.card.test.accuracy > 0.8, "{}", model.card.test);
    sandbox.write("toy", model.to_bytes());
    assert_eq!(sandbox.json("inspect toy")["experiment"], json!(model.card.experiment));

    let (samples, spec) = (
        Generator::new(&model.card.experiment, 0, Stream::Test).samples(0..500),
        model.card.experiment.spec(),
    );
    let rows = samples.pairs.iter(0..500).zip(samples.labels);
    let rows =
        rows.map(|((c0, c1), real)| format!("{},{},{real}\n", spec.print_output(c0), spec.print_output(c1)));
    sandbox.write("toy.csv", format!("c0,c1,y\n{}", rows.collect::<String>()));
    assert!(sandbox.json("eval toy --data toy.csv --device cpu")["accuracy"].as_f64() > Some(0.8));
}

#[test]
fn an_archive_and_a_sheet_train_alike_and_the_rerun_command_repeats_it() {
    let sandbox = Sandbox::new();
    for file in ["d.npz", "d.csv"] {
        sandbox.text(&format!("data speck48-72 --rounds 3 --pairs 2 --samples 5000 -o {file}"));
    }
    sandbox.refuses("train --data d.csv", "give --word-bits");
    sandbox.refuses("train --data d.npz --rounds 3 --word-bits 24", "have no rounds");
    sandbox.refuses("train --data d.npz --word-bits 16", "does not fit the 16-bit words");
    sandbox.refuses("train speck48-72 --rounds 3..4 --data d.npz", "one experiment");
    sandbox.refuses("train --data d.npz --word-bits 24 --samples 5000", "holds 4,000 samples");
    for (file, model) in [("d.npz", "a"), ("d.csv", "b")] {
        let test =
            sandbox.json(&format!("train --data {file} --word-bits 24 {SMALL} -o {model}"))["test"].take();
        assert!(
            test["accuracy"].as_f64() > Some(0.9) && test["pairs"] == 2 && test["samples"] == 500,
            "{test}"
        );
    }
    sandbox.text(&sandbox.json("inspect b")["commands"][0].as_str().unwrap().replace("ndlab ", ""));
    assert!(
        sandbox.weights("a") == sandbox.weights("b")
            && sandbox.weights("b") == sandbox.weights("again.safetensors")
    );

    // With its target named, a model from a file can be checked on fresh samples.
    sandbox.text(&format!("train speck48-72 --rounds 3 --pairs 1 --data d.csv {SMALL} -o known"));
    assert_eq!(sandbox.json("verify known --device cpu")["verdict"], "consistent");
}

#[test]
fn training_warns_of_duplicates_unbalanced_labels_and_unused_bits() {
    let sandbox = Sandbox::new();
    sandbox.text("data speck32-64 --rounds 3 --samples 1000 -o d.csv");
    let file = sandbox.read_text("d.csv");
    let (real, random): (Vec<_>, Vec<_>) =
        file.lines().skip(1).map(|row| row.split_once(',').unwrap().1).partition(|row| row.ends_with('1'));
    let warnings = |rows: &[&[&str]], flags: &str| {
        sandbox.write("e.csv", format!("c0,c1,y\n{}", rows.concat().join("\n")));
        let output = sandbox.run(&format!("train {flags} {SMALL} --force"));
        assert!(output.status.success());
        String::from_utf8(output.stderr)
            .unwrap()
            .lines()
            .filter(|line| line.starts_with("warning"))
            .collect::<String>()
    };
    let sheet = "--data e.csv --word-bits 16";
    assert_eq!(warnings(&[&real, &random], sheet), "", "sorted by label, which the split must undo");
    assert!(sandbox.json("inspect e.safetensors")["test"]["tnr"].is_number());
    assert!(warnings(&[&real, &random, &real[..99], &random[..99]], sheet).contains("duplicates"));
    assert!(warnings(&[&real, &random[..100]], sheet).contains("unbalanced"));
    sandbox.text("data speck48-72 --rounds 3 --samples 1000 -o d.npz");
    assert!(warnings(&[], "--data d.npz").contains("none needs more than 24"));

    sandbox.write("e.csv", format!("c0,c1,y\n{}", real.join("\n")));
    sandbox.refuses(&format!("train {sheet} -o m"), "all its labels are equal");
    let words = npy("<i8", false, "(200, 2)", [0; 3200]);
    sandbox.write_archive("wide.npz", &[("c0", words.clone()), ("c1", words)]);
    sandbox.refuses("train --data wide.npz", "int64, which does not tell");
}

#[test]
fn a_sheet_reads_alike_however_it_was_saved() {
    let sandbox = Sandbox::with_models();
    let expected = sandbox.scores(MODEL, 0, 40, "cpu");
    let rounds = sandbox.json(&format!("inspect {MODEL}"))["experiment"]["rounds"].take();
    sandbox.text(&format!("data speck32-64 --rounds {rounds} --samples 40 -o d.csv"));
    let clean = sandbox.read_text("d.csv");
    let each_row = |change: &dyn Fn(Vec<&str>) -> String| {
        clean.lines().map(|row| change(row.split(',').collect()) + "\n").collect::<String>()
    };
    let number = |cell: &str| {
        if cell.len() == 8 { format!("0x{}", cell.trim_start_matches('0')) } else { cell.into() }
    };
    let forms = [
        clean.clone(),
        format!("\u{feff}{}", clean.replace(',', ";").replace('\n', "\r\n")),
        clean.replace(',', "\t").replace('\n', "\r").to_uppercase(),
        format!("My samples, 2nd try\n\n{}\n,,,\n", clean.replace('\n', "\n\n").replace(',', " , ")),
        each_row(&|row| format!("{},\"a note, quoted\",\"{}\",{},", row[3], row[2], row[1])),
        each_row(&|row| format!("{},{}", number(row[1]), number(row[2]))),
        format!("# {}", each_row(&|row| row[1..].join(","))),
    ];
    let wide = forms[1].encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (index, form) in forms.map(String::into_bytes).into_iter().chain([wide]).enumerate() {
        sandbox.write("form.csv", form);
        assert_eq!(
            numbers(&sandbox.json(&format!("predict {MODEL} form.csv --device cpu"))["scores"]),
            expected,
            "form {index}"
        );
    }
}

#[test]
fn a_damaged_cell_is_named_by_its_row_and_column() {
    let sandbox = Sandbox::with_models();
    for (rows, cause) in [
        ("1,1.23E+07,0000ffff,1", "row 5, column c0: \"1.23E+07\" is a number as a spreadsheet makes"),
        ("1,0000ffff,123456,1", "row 5, column c1: \"123456\" has 6 hex digits"),
        ("1,0000ffff,10000ffff,1", "row 5, column c1: \"10000ffff\" has 9 hex digits, and does not fit"),
        ("1,0000ffff,,1", "row 5, column c1: it is empty"),
        ("1,0000ffff,0000ffff,2", "row 5, column y"),
        ("1,1,23E+07,0000ffff,1", "row 5 has 5 cells"),
        ("0,0000ffff,0000ffff,0", "row 5, column y: the sample's earlier rows have the other label"),
        (
            "1,0000ffff,0000ffff,1\r\n0,0000ffff,0000ffff,1",
            "row 6, column sample: this sample has earlier rows",
        ),
        ("1,0000ffff,0000ffff,1\r\n1,0000ffff,0000ffff,1", "the last sample has 2 pairs"),
    ] {
        sandbox.write("bad.csv", format!("title\r\nsample,c0,c1,y\r\n0,0000ffff,0000ffff,1\r\n\r\n{rows}"));
        sandbox.refuses(&format!("eval {MODEL} --data bad.csv"), cause);
    }
    for (file, cause) in [
        ("", "no header"),
        ("c0,c1\n", "no samples"),
        ("c0,c1,C0\n", "two columns c0"),
        ("c0,c1\n0xffff,0xffff\n", "at most 4 hex digits"),
        (&format!("c0,c1\n{}", "f".repeat(3 << 20)), "past the limit of 1 MiB"),
    ] {
        sandbox.write("bad.csv", file);
        sandbox.refuses(&format!("predict {MODEL} bad.csv -o s.npy"), cause);
    }
}

#[test]
fn a_state_is_read_as_words_or_as_bytes_only_where_that_is_known() {
    let sandbox = Sandbox::new();
    sandbox.write("m", std::fs::read(repository("static/gallery/ascon-p-4r.safetensors")).unwrap());
    let expected = sandbox.scores("m", 0, 200, "cpu");
    let [c0, c1] = ["c0", "c1"].map(|name| sandbox.array::<u64>("samples.npz", name).1);
    let labels = sandbox.array::<u8>("samples.npz", "y").1;
    let write = |between: &str, order: fn(u64) -> u64| {
        let hex = |words: &[u64]| {
            words.iter().map(|word| format!("{:016x}", order(*word))).collect::<Vec<_>>().join(between)
        };
        let rows = c0
            .chunks(5)
            .zip(c1.chunks(5))
            .zip(&labels)
            .map(|((c0, c1), y)| format!("{},{},{y}\n", hex(c0), hex(c1)));
        sandbox.write("d.csv", format!("c0,c1,y\n{}", rows.collect::<String>()));
    };
    let scores =
        |flags: &str| numbers(&sandbox.json(&format!("predict m d.csv {flags} --device cpu"))["scores"]);
    write(" ", |word| word);
    assert_eq!(scores(""), expected);
    write("", u64::swap_bytes);
    assert_eq!(scores("--hex bytes"), expected);
    write("", |word| word);
    assert_eq!(scores("--hex words"), expected);
    for command in ["predict m d.csv", "eval m --data d.csv", "train ascon-p -r 4 --data d.csv"] {
        sandbox.refuses(command, "--hex words or --hex bytes");
    }
    sandbox.text("train ascon-p -r 4 --data d.csv --hex words --net table --device cpu -o t");
    sandbox.text(&sandbox.json("inspect t")["commands"][0].as_str().unwrap().replace("ndlab ", ""));
    assert!(sandbox.weights("again.safetensors") == sandbox.weights("t"));

    sandbox.text("data ascon-p -r 4 --samples 200 --force -o d.csv");
    assert_eq!(scores(""), expected);
    sandbox.refuses("predict m d.csv --hex words", "it says bytes");
}

#[test]
fn binary_never_passes_as_hex() {
    let sandbox = Sandbox::with_models();
    let rows = (0..200u32).map(|row| format!("{:032b},{:032b},{}\n", row * 77_777, row * 999_331, row % 2));
    sandbox.write("d.csv", format!("c0,c1,y\n{}", rows.collect::<String>()));
    sandbox.refuses("train --data d.csv --word-bits 16", "may be binary");
    sandbox.refuses("train simon128-128 -r 9 --data d.csv", "may be binary");
    sandbox.refuses(&format!("predict {MODEL} d.csv"), "is in binary");
}

#[test]
fn scores_keep_their_samples_names_as_text() {
    let sandbox = Sandbox::with_models();
    let names = ["1", "-2", "007", "\"run 4, left\"", "=1+1", "é"];
    let rows = names.iter().flat_map(|name| vec![format!("{name},0000ffff,1234abcd\n"); 2]);
    sandbox.write("d.csv", format!("sample,c0,c1\n{}", rows.collect::<String>()));
    sandbox.text(&format!("predict {MODEL} d.csv --device cpu -o s.csv"));
    let written = sandbox.read_text("s.csv");
    assert_eq!(
        written.lines().map(|row| row.rsplit_once(',').unwrap().0).collect::<Vec<_>>(),
        ["sample", "1", "-2", "007", "\"run 4, left\"", "\"'=1+1\"", "\"é\""]
    );
}
