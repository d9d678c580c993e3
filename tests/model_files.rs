//! Stored models keep their scores, and damaged ones are refused.

use serde_json::{Value, json};

use crate::support::{NETWORKS, Sandbox, assert_close, fixture, numbers};

/// Neither the models nor the scores may ever be made again: they stand for users' files.
#[test]
fn every_network_has_a_format_1_model_that_keeps_its_scores() {
    let sandbox = Sandbox::with_models();
    let expected: Value = serde_json::from_slice(&std::fs::read(fixture("scores.json")).unwrap()).unwrap();
    for network in sandbox.json("list networks")["networks"].as_array().unwrap() {
        let name = network["name"].as_str().unwrap();
        assert!(NETWORKS.contains(&name), "{name} needs a fixture");
        assert_close(
            &sandbox.scores(&format!("{name}.safetensors"), 1, 32, "cpu"),
            &numbers(&expected[name]),
            1e-5,
        );
    }
}

/// `file` with its header's JSON changed.
fn with_header(file: &[u8], change: impl FnOnce(&mut Value)) -> Vec<u8> {
    let end = 8 + u64::from_le_bytes(file[..8].try_into().unwrap()) as usize;
    let mut header: Value = serde_json::from_slice(&file[8..end]).unwrap();
    change(&mut header);
    let header = header.to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &file[end..]].concat()
}

/// `file` with one value of its card changed.
pub fn with_card(file: &[u8], pointer: &str, value: Value) -> Vec<u8> {
    with_header(file, |header| {
        let mut card: Value =
            serde_json::from_str(header["__metadata__"]["ndlab"].as_str().unwrap()).unwrap();
        *card.pointer_mut(pointer).unwrap() = value;
        header["__metadata__"]["ndlab"] = card.to_string().into();
    })
}

#[test]
fn a_damaged_model_is_refused() {
    let sandbox = Sandbox::with_models();
    let good = sandbox.read("cbam-resnet.safetensors");
    for (file, cause) in [
        (Vec::new(), "it is damaged"),
        (b"plain text, and no model".to_vec(), "it is damaged"),
        (good[..good.len() - 1].to_vec(), "it is damaged"),
        ([&good[..good.len() - 4], &f32::NAN.to_le_bytes()].concat(), "holds NaN"),
        (with_header(&good, |header| header["__metadata__"] = json!({})), "another program wrote it"),
        (
            with_card(&good, "/format", json!(2)),
            "it is in format 2, and this version of ndlab reads format 1",
        ),
        (with_card(&good, "/test/accuracy", json!(7)), "is no accuracy"),
        (with_card(&good, "/training/recipe/batch", json!(0)), "is not a count"),
        (with_card(&good, "/training/version", json!("v".repeat(1 << 20))), "header is past the limit"),
        (with_card(&good, "/experiment/rounds", json!(99)), "1 to 24 rounds"),
        (with_card(&good, "/experiment/view", json!("pair")), "the array stem.conv.kernel is"),
        (with_card(&good, "/network/depth", json!(2)), "is missing"),
        (with_card(&good, "/network/attention", json!("none")), "lacks"),
        (with_card(&good, "/network/filters", json!(1u64 << 50)), "1 to 1024"),
        (with_card(&good, "/calibration/scale", json!(-1)), "calibration"),
        (with_card(&good, "/test", json!(null)), "metadata is damaged"),
    ] {
        sandbox.write("bad", file);
        for command in [
            "inspect bad",
            "eval bad",
            "predict bad samples.npz",
            "train --from bad",
            "serve bad",
            "verify bad",
            "export bad",
        ] {
            sandbox.refuses(command, cause);
        }
    }
}

#[test]
fn a_models_text_cannot_drive_the_terminal() {
    let sandbox = Sandbox::with_models();
    let mut file = sandbox.read("gohr-resnet.safetensors");
    for pointer in ["/training/device", "/training/version", "/training/imported_from", "/test/view"] {
        file = with_card(&file, pointer, json!("\u{1b}[2J\nrounds = 1"));
    }
    sandbox.write("m", file);
    for text in [sandbox.text("inspect m"), sandbox.text("inspect m --config")] {
        assert!(text.contains("[2J") && !text.contains('\u{1b}') && !text.contains("\nrounds = 1"), "{text}");
    }
}
