//! An empty folder to run the command in, and the committed models.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

pub const NETWORKS: [&str; 6] = ["cbam-resnet", "se-resnet", "gohr-resnet", "dbitnet", "pooled", "table"];

/// A small job that learns within a second.
pub const QUICK: &str = "speck32-64 --rounds 3 --filters 8 --batch 200 --samples 2e4 --device cpu";

pub fn repository(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("..").join(path)
}

pub fn fixture(name: &str) -> PathBuf {
    repository("tests/fixtures").join(name)
}

pub fn numbers(array: &Value) -> Vec<f64> {
    array.as_array().unwrap().iter().map(|value| value.as_f64().unwrap()).collect()
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert!(
        !expected.is_empty() && actual.len() == expected.len(),
        "{} values for {}",
        actual.len(),
        expected.len()
    );
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance, "value {index} is {actual}, not {expected}");
    }
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With each committed model as `NETWORK.safetensors`.
    pub fn with_models() -> Self {
        let sandbox = Self::new();
        for name in NETWORKS.map(|network| format!("{network}.safetensors")) {
            std::fs::copy(fixture(&name), sandbox.path(&name)).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn files(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .0
            .path()
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ndlab"));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The standard output of a command that succeeds.
    #[track_caller]
    pub fn text(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "ndlab {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} --json"))).unwrap()
    }

    /// The exit code and the JSON of a command that may fail its check.
    #[track_caller]
    pub fn outcome(&self, arguments: &str) -> (Option<i32>, Value) {
        let output = self.run(&format!("{arguments} --json"));
        (output.status.code(), serde_json::from_slice(&output.stdout).unwrap_or_default())
    }

    pub fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    #[track_caller]
    pub fn python(&self, script: &Path, arguments: &str) {
        let mut command =
            Command::new(std::env::var_os("NDLAB_TEST_PYTHON").expect("`cargo xtask test` sets this"));
        let output =
            command.arg(script).args(arguments.split_whitespace()).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// Asserts one line that names the `cause`, exit code 2, and no new file.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, cause: &str) {
        let before = self.files();
        let output = self.run(arguments);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(
            (output.status.code(), message.lines().count(), output.stdout.len()),
            (Some(2), 1, 0),
            "ndlab {arguments}: {message}"
        );
        assert!(message.contains(cause), "ndlab {arguments}: {message}");
        assert_eq!(self.files(), before);
    }

    /// Writes `samples.npz` with a seed's first test samples for `model`.
    pub fn write_samples_for(&self, model: &str, seed: u64, count: usize) {
        let experiment = &self.json(&format!("inspect {model}"))["experiment"];
        let [target, rounds, diff, pairs] =
            ["target", "rounds", "diff", "pairs"].map(|key| experiment[key].to_string().replace('"', ""));
        let key_diff =
            experiment["key_diff"].as_str().map(|diff| format!("--key-diff {diff}")).unwrap_or_default();
        self.text(&format!("data {target} --rounds {rounds} --diff {diff} {key_diff} --pairs {pairs} --seed {seed} --samples {count} --force -o samples.npz"));
    }

    /// The probabilities that `model` gives a seed's first test samples.
    pub fn scores(&self, model: &str, seed: u64, count: usize, device: &str) -> Vec<f64> {
        self.write_samples_for(model, seed, count);
        let result = self.json(&format!("predict {model} samples.npz --device {device}"));
        assert_eq!(result["device"], device);
        numbers(&result["scores"])
    }

    /// An array of an archive, with its shape.
    pub fn array<T: npyz::Deserialize>(&self, archive: &str, name: &str) -> (Vec<u64>, Vec<T>) {
        let mut archive = zip::ZipArchive::new(File::open(self.path(archive)).unwrap()).unwrap();
        let array = npyz::NpyFile::new(archive.by_name(&format!("{name}.npy")).unwrap()).unwrap();
        (array.shape().to_vec(), array.into_vec().unwrap())
    }

    /// Writes a compressed archive of `.npy` files.
    pub fn write_archive(&self, name: &str, arrays: &[(&str, Vec<u8>)]) {
        let mut archive = zip::ZipWriter::new(File::create(self.path(name)).unwrap());
        for (name, bytes) in arrays {
            archive.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(bytes).unwrap();
        }
        archive.finish().unwrap();
    }

    /// A model's arrays by name, with their shapes.
    pub fn weights(&self, model: &str) -> std::collections::BTreeMap<String, (Vec<usize>, Vec<f32>)> {
        let floats =
            |bytes: &[u8]| bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect();
        let file = self.read(model);
        let tensors = safetensors::SafeTensors::deserialize(&file).unwrap();
        tensors
            .iter()
            .map(|(name, view)| (name.to_owned(), (view.shape().to_vec(), floats(view.data()))))
            .collect()
    }
}
