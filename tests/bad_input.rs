//! Bad input gets one line and exit code 2, before any work is spent.

use crate::support::{QUICK, Sandbox};

#[test]
fn a_bad_experiment_is_refused() {
    let sandbox = Sandbox::new();
    for (arguments, cause) in [
        ("sha3-265 --rounds 3", r#"unknown target "sha3-265": did you mean "sha3-256"?"#),
        ("--rounds 3", "name a target"),
        ("sha3-256", "give the rounds"),
        ("sha3-256 --rounds 25", "sha3-256 takes 1 to 24 rounds, not 25"),
        ("sha3-256 --rounds 0", "not 0"),
        ("sha3-256 --rounds -1", "--rounds"),
        ("speck32-64 --rounds 20..4000000000", "not 23"),
        ("sha3-256 --rounds 3 --diff 0x0", "the difference is zero"),
        ("simon32-64 --rounds 9 --diff 0x10000,0x0", "too large for the 16-bit words"),
        ("simon32-64 --rounds 9 --diff 0x40", "is ambiguous"),
        ("ascon-p --rounds 3 --key-diff 0x1", "has no key"),
        ("ascon-p --rounds 3 --init-rounds 3", "has no initialisation"),
        ("ascon-p --rounds 3 --view feistel-8", "does not apply to ascon-p"),
        ("ascon-p --rounds 3 --pairs 2^21", "1 to 2^20 pairs"),
        ("ascon-p --rounds 3 --pairs 2^20", "past pooled's limit"),
        ("ascon-p --rounds 3 --net cbam", r#"did you mean "cbam-resnet"?"#),
        ("ascon-p --rounds 3 --filters 0", "--filters takes 1 to 1024"),
        ("ascon-p --rounds 3 --net dbitnet --depth 2", "dbitnet has no --depth"),
        ("ascon-p --rounds 3 --batch 1e9", "past the limit of 16 GiB"),
        ("ascon-p --rounds 3 --lr 1e-2..1e-4", "rising range"),
        ("ascon-p --rounds 3 --l2 nan", "not a number"),
        ("ascon-p --rounds 3 --until 88", "such as 0.88"),
        ("ascon-p --rounds 3 --samples 1e4 --time 5s", "not both"),
        ("ascon-p --rounds 3 --epochs 2", "give its size with --samples"),
        ("--preset lu-simon32-64-9", r#"did you mean "lu-simon32-64-9r"?"#),
        ("--config absent.toml", "cannot read absent.toml"),
    ] {
        sandbox.refuses(&format!("train {arguments}"), cause);
    }
}

#[test]
fn an_output_that_cannot_be_written_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "");
    std::fs::create_dir(sandbox.path("folder")).unwrap();
    let train = "train sha3-256 --rounds 3 --time 1h";
    sandbox.refuses(&format!("{train} -o absent/m.safetensors"), "the folder absent does not exist");
    sandbox.refuses(&format!("{train} -o file/m.safetensors"), "cannot write file/m.safetensors");
    sandbox.refuses(&format!("{train} -o folder --force"), "it is a folder");
    sandbox.refuses(&format!("{train} --plot absent/curve.svg"), "cannot write absent/curve.svg");
    sandbox.refuses("data sha3-256 --rounds 3 --samples 5 -o samples.txt", "must end in .npz");
    if cfg!(target_os = "linux") {
        sandbox.refuses(&format!("{train} -o /proc/m.safetensors"), "is not writable");
    }
}

#[test]
fn only_force_replaces_a_file() {
    let sandbox = Sandbox::with_models();
    sandbox.write_samples_for("gohr-resnet.safetensors", 0, 5);
    for (command, name) in [
        (&*format!("train {QUICK} -o"), "m.safetensors"),
        ("data ascon-p --rounds 3 --samples 5 -o", "d.npz"),
        ("predict gohr-resnet.safetensors samples.npz -o", "s.npy"),
        ("export gohr-resnet.safetensors -o", "m.onnx"),
        ("eval gohr-resnet.safetensors --samples 100 --plot", "p.svg"),
    ] {
        sandbox.write(name, "precious");
        sandbox.refuses(&format!("{command} {name}"), "--force");
        assert_eq!(sandbox.read(name), b"precious");
        sandbox.text(&format!("{command} {name} --force"));
        assert_ne!(sandbox.read(name), b"precious");
    }
}

#[test]
fn every_command_has_help_with_examples() {
    let sandbox = Sandbox::new();
    for command in [
        "list",
        "train",
        "eval",
        "predict",
        "data",
        "inspect",
        "reproduce",
        "tune",
        "import",
        "serve",
        "verify",
        "export",
    ] {
        assert!(
            sandbox.text(&format!("{command} --help")).contains(&format!("Examples:\n  ndlab {command}")),
            "{command}"
        );
    }
}
