//! `bias`, `search` and `results`.

use crate::support::Sandbox;

#[test]
fn bias_finds_the_bits_that_a_file_of_pairs_shows() {
    let sandbox = Sandbox::new();
    let found = sandbox.json("bias speck32-64 --rounds 4 --samples 1e5 --plot bias.svg");
    assert_eq!(found["experiment"]["view"], "diff");
    sandbox.text("data speck32-64 --rounds 4 --samples 4e4 --seed 9 -o s.npz");
    let ([c0, c1], labels) =
        (["c0", "c1"].map(|name| sandbox.array::<u16>("s.npz", name).1), sandbox.array::<u8>("s.npz", "y").1);
    let real: Vec<usize> = (0..labels.len()).filter(|sample| labels[*sample] == 1).collect();
    for (index, bit) in found["bits"].as_array().unwrap().iter().enumerate() {
        let ones = real.iter().filter(|sample| {
            (c0[2 * *sample + index / 16] ^ c1[2 * *sample + index / 16]) >> (index % 16) & 1 == 1
        });
        let bias = ones.count() as f64 / real.len() as f64 - 0.5;
        assert!(
            (bit["bias"].as_f64().unwrap() - bias).abs() < 0.02
                && (bias.abs() < 0.03 || bit["significant"] == true),
            "{bit}"
        );
    }
    assert!(String::from_utf8(sandbox.read("bias.svg")).unwrap().contains("set more often"));
    assert!(sandbox.text("bias speck32-64 --rounds 4 --samples 1e5").contains('█'));
    assert!(sandbox.text("bias speck32-64 --rounds 22 --samples 1e5").contains("none of the 32 bits"));
}

#[test]
fn search_gives_flags_that_train_takes_or_says_that_it_found_nothing() {
    let sandbox = Sandbox::new();
    let best = &sandbox.json("search simeck32-64 --rounds 6 --related-key --time 0.5s")["candidates"][0];
    let [diff, key_diff] = ["diff", "key_diff"].map(|key| best[key].as_str().unwrap());
    let flags = "--net table --samples 1e4 --device cpu";
    let trained =
        sandbox.json(&format!("train simeck32-64 --rounds 6 --diff {diff} --key-diff {key_diff} {flags}"));
    assert!(trained["test"]["accuracy"].as_f64() > Some(0.99), "{trained}");
    sandbox.refuses("search sha3-256 --rounds 3 --related-key", "has no key");
    sandbox.refuses("search sha3-256", "give the rounds");
}

#[test]
fn results_keep_what_is_measured_and_mark_what_is_not() {
    let sandbox = Sandbox::new();
    let rows = sandbox
        .json("results ascon-p-2r simon32-64-10r-rk --time 0.3s --models . --device cpu -o r.md")["rows"]
        .clone();
    let measured: Vec<_> = rows
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| !row["test"].is_null())
        .map(|row| &row["name"])
        .collect();
    assert_eq!(measured, ["ascon-p-2r", "simon32-64-10r-rk"]);
    let page = String::from_utf8(sandbox.read("r.md")).unwrap();
    assert!(
        page.contains("`ascon-p -r 2 --diff 0:0x1 --time 0.3s`") && page.contains("| not run |"),
        "{page}"
    );

    // Chance leaves the counts unsettled, so no network is trained.
    sandbox.text("results sha3-256-4r --time 0.3s --device cpu -o chance.md");
    assert!(sandbox.read_text("chance.md").contains("| table, triplet | `sha3-256 -r 4 --diff 0:0x1 "));
    assert!(
        page.contains("50.27, called chance")
            && page.contains("have 53 tasks")
            && page.contains("51 not run")
    );

    // With no more time than before, nothing runs again.
    assert_eq!(sandbox.json("results ascon-p-2r --time 0.3s --device cpu -o r.md")["rows"], rows);
    sandbox.refuses("results aes -o r.md", "no task matches");
    sandbox.write("r.md", "My notes");
    sandbox.refuses("results -o r.md", "--force");
}

#[test]
fn the_manuals_results_are_what_its_ledger_gives() {
    let (sandbox, docs) = (Sandbox::new(), crate::support::fixture("../../docs"));
    std::fs::copy(docs.join("results.jsonl"), sandbox.path("results.jsonl")).unwrap();
    sandbox.text("results --device cpu -o results.md");
    assert!(sandbox.read("results.md") == std::fs::read(docs.join("results.md")).unwrap());
}
