//! Someone whose long run was stopped, killed, or out of disk.

use std::{
    io::{BufRead, BufReader, Read},
    process::{Child, Command, Stdio},
    time::Duration,
};

use serde_json::Value;

use crate::support::{Sandbox, fixture};

const LONG: &str = "train speck32-64 --rounds 5 --filters 8 --batch 500 --test-samples 1e4 --device cpu --threads 2 --precision full";

fn signal(child: &Child, name: &str) {
    assert!(Command::new("kill").args(["-s", name, &child.id().to_string()]).status().unwrap().success());
}

/// Starts a command, and sends it a signal once its progress has shown so many `lines` that contain `text`.
fn stopped(sandbox: &Sandbox, arguments: &str, (lines, text): (usize, &str), name: &str) -> Value {
    let mut child = sandbox
        .command(&format!("{arguments} --json"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap());
    progress
        .by_ref()
        .lines()
        .filter(|line| line.as_ref().unwrap().contains(text))
        .nth(lines - 1)
        .unwrap()
        .unwrap();
    signal(&child, name);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", std::io::read_to_string(progress).unwrap());
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_signal_leaves_a_tested_model_and_a_run_that_goes_on_to_the_same_weights() {
    let (sandbox, train) = (Sandbox::new(), format!("{LONG} --samples 1e5 --epochs 4"));
    sandbox.text(&format!("{train} -o whole"));
    for (name, resume) in
        [("INT", "train --resume --device cpu --precision full"), ("TERM", &format!("{train} --resume"))]
    {
        let cut = stopped(&sandbox, &format!("{train} --force -o m"), (3, "validation"), name);
        assert!(cut["early_end"] == "interrupted" && cut["train_samples"].as_u64() < Some(400_000), "{cut}");
        let samples = &cut["test"]["samples"];
        assert_eq!(
            sandbox.json(&format!("eval m --samples {samples} --device cpu --precision full"))["accuracy"],
            cut["test"]["accuracy"]
        );

        sandbox.refuses(&format!("{train} -o m"), "--resume goes on");
        sandbox.refuses(&format!("{train} --seed 1 --resume -o m"), "other settings");
        sandbox.text(&format!("{resume} -o m"));
        assert!(sandbox.weights("m") == sandbox.weights("whole") && sandbox.files() == ["m", "whole"]);
    }
}

#[test]
fn a_saved_run_goes_on_from_another_folder_and_without_the_model_that_it_started_from() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("night")).unwrap();
    sandbox.text("data speck32-64 --rounds 5 --samples 5e4 -o night/d.npz");
    sandbox.text(&format!("{LONG} --samples 1e3 -o first"));
    let train = "train --from first --data night/d.npz --epochs 10 --device cpu --threads 2";
    sandbox.text(&format!("{train} --plot whole.svg -o whole"));
    stopped(&sandbox, &format!("{train} --plot night/p.svg -o night/m"), (3, "validation"), "INT");
    assert!(sandbox.read("night/p.svg") != sandbox.read("whole.svg"));

    std::fs::remove_file(sandbox.path("first")).unwrap();
    std::fs::rename(sandbox.path("night"), sandbox.path("morning")).unwrap();
    sandbox.text("train --resume --device cpu -o morning/m");
    assert!(sandbox.weights("morning/m") == sandbox.weights("whole"));
    assert!(sandbox.read("morning/p.svg") == sandbox.read("whole.svg"));
}

#[test]
fn a_killed_sweep_goes_on_to_the_same_weights() {
    let (sandbox, train) = (Sandbox::new(), LONG.replace("--rounds 5", "--rounds 4..5 --samples 2e5"));
    sandbox.text(&format!("{train} -o whole.safetensors"));
    let mut child =
        sandbox.command(&format!("{train} -o m.safetensors")).stderr(Stdio::null()).spawn().unwrap();
    // Holding the process lets a save fall due, however fast the machine is.
    while !sandbox.path("m-4r.safetensors").exists() {
        std::thread::sleep(Duration::from_millis(2));
    }
    let saved = || std::fs::read(sandbox.path("m.safetensors.resume")).ok();
    signal(&child, "STOP");
    let before = saved();
    std::thread::sleep(Duration::from_secs(3));
    signal(&child, "CONT");
    while saved() == before && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(2));
    }
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success() && !sandbox.path("m.safetensors").exists());

    assert_eq!(
        sandbox.json("train --resume --device cpu --precision full -o m.safetensors")["rounds"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert!(sandbox.weights("m.safetensors") == sandbox.weights("whole.safetensors"));
}

#[test]
fn a_full_disk_leaves_the_last_good_files_and_the_run_can_still_be_finished() {
    let (sandbox, train) = (Sandbox::new(), format!("{LONG} --samples 4e5 -o m --plot p.svg"));
    stopped(&sandbox, &train, (3, "validation"), "INT");
    let good = [sandbox.read("m"), sandbox.read("m.resume")];

    // No file can grow past 2 KiB or so.
    let script =
        format!("trap '' XFSZ; ulimit -f 4; exec '{}' {train} --resume", env!("CARGO_BIN_EXE_ndlab"));
    let output = Command::new("sh").args(["-c", &script]).current_dir(sandbox.path("")).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(2)
            && message.contains("cannot write m:")
            && message.contains("--resume -o m"),
        "{message}"
    );
    assert!(
        good == [sandbox.read("m"), sandbox.read("m.resume")]
            && sandbox.files() == ["m", "m.resume", "p.svg"]
    );

    let mut damaged = good[1].clone();
    damaged[good[1].len() / 2] ^= 1;
    sandbox.write("m.resume", damaged);
    sandbox.refuses(&format!("{train} --resume"), "it is damaged");
    sandbox.write("m.resume", &good[1]);
    assert_eq!(sandbox.json(&format!("{train} --resume"))["train_samples"], 400_000);
}

/// The file must never be made again: it stands for users' unfinished runs.
#[test]
fn a_saved_run_in_format_1_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.write("m.resume", std::fs::read(fixture("run.resume")).unwrap());
    let result = sandbox.json("train --resume -o m --device cpu");
    assert!(
        result["train_samples"] == 300_000 && result["test"]["accuracy"].as_f64() > Some(0.9),
        "{result}"
    );
}

#[test]
fn a_loss_that_is_no_number_saves_the_last_good_model_and_says_what_to_do() {
    let sandbox = Sandbox::with_models();
    // These statistics tame the first layer's output when scoring, but training takes the batch's own.
    let mut file = sandbox.read("gohr-resnet.safetensors");
    let (start, header) = safetensors::SafeTensors::read_metadata(&file).unwrap();
    for (name, value) in [("stem.conv.kernel", 1e37f32), ("stem.conv.variance", 3e38)] {
        let (from, to) = header.info(name).unwrap().data_offsets;
        file[8 + start..][from..to].as_chunks_mut().0.fill(value.to_le_bytes());
    }
    sandbox.write("huge", file);
    let output = sandbox.run("train --from huge --samples 1e4 --device cpu -o m");
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && message.contains("a lower --lr"), "{message}");
    assert!(
        sandbox.weights("m") == sandbox.weights("huge") && sandbox.text("inspect m").contains("diverged")
    );
}
