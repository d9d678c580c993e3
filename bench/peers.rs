//! Runs the Python peers.

use std::{env, path::Path, process::Command};

use serde_json::Value;

/// Each framework with every choice of precision and compiler.
pub const SETTINGS: [&str; 8] = [
    "keras-fp32",
    "keras-bf16",
    "keras-fp32-compiled",
    "keras-bf16-compiled",
    "torch-fp32",
    "torch-bf16",
    "torch-fp32-compiled",
    "torch-bf16-compiled",
];

/// The JSON that a script of this folder prints, or its last words if it fails.
pub fn python(script: &str, arguments: &[&str]) -> Result<Value, String> {
    let folder = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("../bench");
    let interpreter = env::var_os("NDLAB_BENCH_PYTHON").expect("`cargo xtask bench` installs the peers");
    let output =
        Command::new(interpreter).arg("-B").arg(folder.join(script)).args(arguments).output().unwrap();
    let last_line =
        |bytes: &[u8]| String::from_utf8_lossy(bytes).lines().last().unwrap_or_default().to_owned();
    serde_json::from_str(&last_line(&output.stdout)).map_err(|_| last_line(&output.stderr))
}
