//! Someone whose long run was stopped, killed, or out of disk.

use std::{
    io::{BufRead, BufReader, PipeReader, Write},
    os::unix::process::ExitStatusExt,
    process::{Child, Command, Output, Stdio},
    time::Duration,
};

use serde_json::Value;

use crate::support::{Sandbox, fixture};

const LONG: &str = "train speck32-64 --rounds 5 --filters 8 --batch 500 --test-samples 1e4 --device cpu --threads 2 --precision full";
/// What a pipe holds.
const PIPE_BYTES: usize = 1 << 16;
/// Bytes of progress that let a run describe itself and no more, and that let it through some checkpoints.
const AT_ONCE: usize = 0;
const MIDWAY: usize = 700;

fn wait_until(mut holds: impl FnMut() -> bool) {
    assert!((0..60_000).any(|_| holds() || (std::thread::sleep(Duration::from_millis(2)), false).1));
}

fn signal(child: &Child, name: &str) {
    assert!(Command::new("kill").args(["-s", name, &child.id().to_string()]).status().unwrap().success());
}

/// A run that cannot end, however fast the machine is: its progress goes to a pipe that is all but full.
struct Held(Child, PipeReader);

impl Held {
    /// Returns once the run has used up its `room` and waits.
    fn start(sandbox: &Sandbox, arguments: &str, room: usize) -> Self {
        let (progress, mut filler) = std::io::pipe().unwrap();
        filler.write_all(&vec![b' '; PIPE_BYTES - room]).unwrap();
        let child = sandbox.command(arguments).stdout(Stdio::piped()).stderr(filler).spawn().unwrap();
        // The call that the main thread waits in, whose first argument is the file that it writes to.
        let call = || std::fs::read_to_string(format!("/proc/{}/syscall", child.id())).unwrap();
        wait_until(|| call().starts_with(if cfg!(target_arch = "x86_64") { "1 0x2 " } else { "64 0x2 " }));
        Self(child, progress)
    }

    fn end(self, name: &str) -> Output {
        signal(&self.0, name);
        let stderr = std::io::read_to_string(self.1).unwrap().trim_start().into();
        Output { stderr, ..self.0.wait_with_output().unwrap() }
    }
}

/// Interrupts a command, which must end by that signal, and returns its JSON.
fn stopped(sandbox: &Sandbox, arguments: &str, room: usize, name: &str) -> Value {
    let output = Held::start(sandbox, &format!("{arguments} --json"), room).end(name);
    let number = if name == "INT" { 2 } else { 15 };
    assert_eq!(output.status.signal(), Some(number), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn a_signal_leaves_a_tested_model_and_a_run_that_goes_on_to_the_same_weights() {
    let (sandbox, train) = (Sandbox::new(), format!("{LONG} --samples 1e5 --epochs 2"));
    sandbox.text(&format!("{train} -o whole"));
    let [bare, repeated] = ["train --resume --device cpu --precision full", &format!("{train} --resume")];
    for (name, room, resume) in [
        ("INT", MIDWAY, bare),
        ("TERM", MIDWAY, repeated),
        ("INT", AT_ONCE, repeated),
        ("TERM", AT_ONCE, bare),
    ] {
        let cut = stopped(&sandbox, &format!("{train} -o m"), room, name);
        let trained = cut["train_samples"].as_u64().unwrap();
        assert!(
            cut["early_end"] == "interrupted" && trained < 200_000 && (trained > 500) == (room > 0),
            "{cut}"
        );
        let samples = &cut["test"]["samples"];
        assert_eq!(
            sandbox.json(&format!("eval m --samples {samples} --device cpu --precision full"))["accuracy"],
            cut["test"]["accuracy"]
        );

        sandbox.refuses(&format!("{train} -o m"), "--resume goes on");
        sandbox.refuses(&format!("{train} --seed 1 --resume -o m"), "other settings");
        sandbox.text(&format!("{resume} -o m"));
        assert!(sandbox.weights("m") == sandbox.weights("whole") && sandbox.files() == ["m", "whole"]);
        std::fs::remove_file(sandbox.path("m")).unwrap();
    }
}

#[test]
fn an_interrupted_run_says_so_and_replaces_no_model_but_its_own() {
    let (sandbox, train) = (Sandbox::new(), format!("{LONG} --samples 1e5 -o m"));
    let summary = String::from_utf8(Held::start(&sandbox, &train, MIDWAY).end("INT").stdout).unwrap();
    assert!(
        summary.contains("was interrupted") && summary.contains("ndlab train --resume -o m"),
        "{summary}"
    );
    sandbox.write("m", std::fs::read(fixture("gohr-resnet.safetensors")).unwrap());
    sandbox.refuses("train --resume -o m", "it exists");
}

#[test]
fn repeating_a_finished_run_succeeds_and_changes_nothing() {
    for (flags, files) in [("--rounds 5", 2), ("--rounds 3..4", 4), ("--rounds 21..22", 3)] {
        let sandbox = Sandbox::new();
        let train = format!("{} --samples 1e4 --resume --plot p.svg -o m", LONG.replace("--rounds 5", flags));
        let state = || {
            let changed = |name: &String| sandbox.path(name).metadata().unwrap().modified().unwrap();
            sandbox.files().iter().map(|name| (sandbox.read(name), changed(name))).collect::<Vec<_>>()
        };
        let (first, before) = (sandbox.json(&train), state());
        let again = sandbox.json(&train);
        assert!(again["test"] == first["test"] && again["rounds"] == first["rounds"], "{flags}");
        assert_eq!(sandbox.json("train --resume -o m")["test"], first["test"]);
        sandbox.refuses(&format!("{train} --seed 1"), "it exists");
        assert!(state() == before && before.len() == files, "{flags}");
    }
}

#[test]
fn a_second_run_with_the_same_output_is_refused_at_once() {
    let (sandbox, train) = (Sandbox::new(), format!("{LONG} --samples 1e5 -o m"));
    let first = Held::start(&sandbox, &train, MIDWAY);
    for flags in ["--seed 1", "--force", "--resume"] {
        sandbox.refuses(&format!("{train} {flags}"), "another ndlab is writing it");
    }
    assert!(first.end("CONT").status.success() && sandbox.files() == ["m"]);
}

#[test]
fn a_stopped_command_leaves_no_draft_and_the_next_removes_a_killed_ones() {
    let sandbox = Sandbox::new();
    for (name, number, left) in [("INT", 2, 0), ("TERM", 15, 0), ("KILL", 9, 1)] {
        let mut child = sandbox.command("data speck32-64 -r 5 --samples 1e11 -o d.csv").spawn().unwrap();
        wait_until(|| {
            sandbox.files().iter().any(|name| sandbox.path(name).metadata().is_ok_and(|file| file.len() > 0))
        });
        signal(&child, name);
        assert_eq!((child.wait().unwrap().signal(), sandbox.files().len()), (Some(number), left));
    }
    sandbox.text("data speck32-64 -r 5 --samples 1 -o d.csv");
    assert_eq!(sandbox.files(), ["d.csv"]);
}

#[test]
fn a_saved_run_goes_on_from_another_folder_and_without_the_model_that_it_started_from() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("night")).unwrap();
    sandbox.text("data speck32-64 --rounds 5 --samples 5e4 -o night/d.npz");
    sandbox.text(&format!("{LONG} --samples 1e3 -o first"));
    let train = "train --from first --data night/d.npz --epochs 10 --device cpu --threads 2";
    sandbox.text(&format!("{train} --plot whole.svg -o whole"));
    stopped(&sandbox, &format!("{train} --plot night/p.svg -o night/m"), MIDWAY, "INT");
    assert!(sandbox.read("night/p.svg") != sandbox.read("whole.svg"));

    std::fs::remove_file(sandbox.path("first")).unwrap();
    std::fs::rename(sandbox.path("night"), sandbox.path("morning")).unwrap();
    sandbox.text("train --resume --device cpu -o morning/m");
    assert!(sandbox.weights("morning/m") == sandbox.weights("whole"));
    assert!(sandbox.read("morning/p.svg") == sandbox.read("whole.svg"));
}

#[test]
fn a_sweep_that_is_stopped_or_killed_in_its_second_round_goes_on_to_the_same_weights() {
    let (sandbox, train) = (Sandbox::new(), LONG.replace("--rounds 5", "--rounds 4..5 --samples 1e5"));
    sandbox.text(&format!("{train} -o whole"));
    for name in ["INT", "KILL"] {
        Held::start(&sandbox, &format!("{train} -o {name}"), 2500).end(name);
        let first = sandbox.read(&format!("{name}-4r.safetensors"));
        let result = sandbox.json(&format!("{train} --resume -o {name}"));
        assert!(
            result["rounds"].as_array().unwrap().len() == 2
                && sandbox.weights(name) == sandbox.weights("whole")
        );
        assert!(sandbox.read(&format!("{name}-4r.safetensors")) == first);
    }
    assert!(sandbox.files().iter().all(|name| !name.starts_with('.') && !name.ends_with(".resume")));
}

#[test]
fn a_run_saves_itself_as_it_goes() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command(&format!("{LONG} --time 1h -o m")).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| sandbox.path("m.resume").exists());
    child.kill().and_then(|()| child.wait()).unwrap();

    let mut command = sandbox.command("train --resume --device cpu -o m");
    let (mut child, mut note) = (command.stderr(Stdio::piped()).spawn().unwrap(), String::new());
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut note).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(note.starts_with("Going on after") && !note.contains("after 0.0 s"), "{note}");
}

#[test]
fn a_full_disk_leaves_the_last_good_files_and_the_run_can_still_be_finished() {
    let (sandbox, train) = (Sandbox::new(), format!("{LONG} --samples 4e5 -o m --plot p.svg"));
    stopped(&sandbox, &train, MIDWAY, "INT");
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

/// The same for one that version 0.1.0 began on unbroken hex, with copies in it.
#[test]
fn a_saved_run_on_a_file_goes_on_and_is_tested_without_the_copies() {
    let sandbox = Sandbox::new();
    sandbox.write("m.resume", std::fs::read(fixture("on-files/sheet.resume")).unwrap());
    sandbox.text("data ascon-p -r 2 --samples 600 -o d.csv");
    let file = sandbox.read_text("d.csv");
    let rows: Vec<_> =
        file.lines().map(|row| row.split_once(',').unwrap().1.rsplit_once(',').unwrap().0).collect();
    sandbox.write("state.csv", [&rows[..], &rows[1..=300]].concat().join("\n"));
    let result = sandbox.json("train --resume -o m --device cpu");
    assert!(result["train_samples"] == 72_000 && result["test"]["accuracy"] == 1.0, "{result}");
    assert!((20..60).contains(&result["test"]["samples"].as_u64().unwrap()), "{result}");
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
