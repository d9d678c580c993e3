//! What the commands write, and what they must not write over.

use crate::support::{QUICK, Sandbox};

#[test]
fn no_command_writes_over_its_own_input() {
    let sandbox = Sandbox::with_models();
    for file in ["a.npz", "a.csv"] {
        sandbox.text(&format!("data speck32-64 -r 3 --samples 200 -o {file}"));
    }
    std::fs::copy(sandbox.path("a.csv"), sandbox.path("a.svg")).unwrap();
    let before = ["a.npz", "a.csv", "a.svg"].map(|file| sandbox.read(file));
    for command in [
        "train --data a.npz -o a.npz",
        "train --data a.npz -o ./a.npz --force",
        "train speck32-64 -r 3 --data a.svg --plot a.svg --force",
        "predict gohr-resnet.safetensors a.csv -o a.csv --force",
        "eval gohr-resnet.safetensors --data a.svg --plot a.svg --force",
    ] {
        sandbox.refuses(command, "this command reads it");
    }
    assert!(before == ["a.npz", "a.csv", "a.svg"].map(|file| sandbox.read(file)));
}

#[test]
fn default_names_differ_by_seed() {
    let sandbox = Sandbox::new();
    sandbox.text("data speck32-64 -r 3 --samples 200 -o d.npz");
    for seed in [0, 3] {
        sandbox.text(&format!("train {QUICK} --seed {seed}"));
        sandbox.text(&format!("train --data d.npz --epochs 1 --device cpu --seed {seed}"));
    }
    let stems: Vec<_> = sandbox.files().iter().map(|name| name.replace(".safetensors", "")).collect();
    assert_eq!(stems, ["d-seed3", "d.npz", "d", "speck32-64-3r-seed3", "speck32-64-3r"]);
}

#[test]
#[cfg(unix)]
fn a_files_name_cannot_drive_the_terminal_or_pass_for_a_flag() {
    let (sandbox, name) = (Sandbox::new(), "-x\u{1b}[2J\u{9b}\u{7}");
    for command in [
        format!("data speck32-64 -r 3 --samples 200 -o ./{name}.npz"),
        format!("data speck32-64 -r 3 --samples 200 --seed 1 --json -o ./{name}.csv"),
        format!("train speck32-64 -r 3 --data ./{name}.npz --epochs 1 --device cpu -o ./{name}"),
        format!("eval ./{name} --data ./{name}.csv --device cpu"),
        format!("predict ./{name} ./{name}.npz --device cpu -o ./{name}.npy"),
        format!("export ./{name}"),
        format!("inspect ./{name}"),
    ] {
        let output = sandbox.run(&command);
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success() && text.contains("[2J"), "{text}");
        assert!(text.chars().all(|c| c == '\n' || !c.is_control()), "{text:?}");
    }

    sandbox.text("data speck32-64 -r 3 --samples 200 -o ./-x.npz");
    sandbox.text("train --data ./-x.npz --epochs 1 --device cpu -o m");
    sandbox.text(&sandbox.json("inspect m")["commands"][0].as_str().unwrap().replace("ndlab ", ""));
    assert!(sandbox.weights("again.safetensors") == sandbox.weights("m"));
}

#[cfg(target_os = "linux")]
fn limited(sandbox: &Sandbox, limit: &str, arguments: &str) -> std::process::Output {
    let script = format!(
        "ulimit {limit}; exec '{}' {arguments} --device cpu --threads 1",
        env!("CARGO_BIN_EXE_ndlab")
    );
    std::process::Command::new("sh").args(["-c", &script]).current_dir(sandbox.path("")).output().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn a_batch_too_large_for_memory_is_refused_with_one_that_fits() {
    let (sandbox, train) = (Sandbox::new(), "train speck32-64 -r 3 --test-samples 10 --no-baseline");
    let output = limited(&sandbox, "-v 3000000", &format!("{train} --batch 5e5 --samples 5e5"));
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(2) && message.lines().count() == 1, "{message}");
    let batch = message.split("--batch ").nth(1).unwrap().trim_end_matches(" fits\n");
    let output = limited(&sandbox, "-v 3000000", &format!("{train} --batch {batch} --samples {batch}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn predict_prints_its_json_as_it_goes() {
    use std::{io::Read, process::Stdio};

    let sandbox = Sandbox::with_models();
    sandbox.text("data speck32-64 -r 3 --samples 1e6 -o d.npz");
    let mut file = sandbox.read("d.npz");
    // The end of c0, where the archive checks its checksum.
    file[3_999_000] ^= 1;
    sandbox.write("d.npz", file);
    let mut command = sandbox.command("predict gohr-resnet.safetensors d.npz --device cpu --json");
    let (mut child, mut start) =
        (command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap(), [0; 11]);
    child.stdout.as_mut().unwrap().read_exact(&mut start).unwrap();
    assert_eq!(&start, br#"{"scores":["#);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.code() == Some(2) && !output.stdout.ends_with(b"}\n"));
}
