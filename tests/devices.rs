//! Choosing a device, and wgpu against the CPU.

use serde_json::Value;

use crate::support::{NETWORKS, Sandbox, assert_close};

#[test]
fn list_gives_each_kind_by_name() {
    let list = Sandbox::new().json("list");
    let names = |kind: &str| {
        list[kind].as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(names("targets").len(), 27);
    for (kind, name) in [
        ("views", "triplet"),
        ("networks", "cbam-resnet"),
        ("presets", "gohr-speck32-64-5r"),
        ("devices", "cpu"),
    ] {
        assert!(names(kind).contains(&name), "{kind}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn without_an_adapter_auto_takes_the_cpu_and_wgpu_is_an_error() {
    let sandbox = Sandbox::with_models();
    let eval = |device| {
        let mut command =
            sandbox.command(&format!("eval gohr-resnet.safetensors --samples 10 --json --device {device}"));
        command
            .envs(["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, sandbox.path("absent.json"))))
            .output()
            .unwrap()
    };
    assert_eq!(serde_json::from_slice::<Value>(&eval("auto").stdout).unwrap()["device"], "cpu");
    for device in ["wgpu", "cuda"] {
        let output = eval(device);
        assert_eq!(output.status.code(), Some(2));
        assert!(
            String::from_utf8(output.stderr)
                .unwrap()
                .contains(&format!("the device {device} is not available"))
        );
    }
}

#[test]
#[ignore = "needs a wgpu adapter"]
fn auto_passes_over_a_software_adapter() {
    let sandbox = Sandbox::with_models();
    let is_software =
        sandbox.json("list devices")["devices"][1]["summary"].as_str().unwrap().contains("software");
    assert_eq!(
        sandbox.json("eval gohr-resnet.safetensors --samples 10")["device"],
        if is_software { "cpu" } else { "wgpu" }
    );
}

#[test]
#[ignore = "needs a wgpu adapter"]
fn wgpu_scores_as_the_cpu_does() {
    let sandbox = Sandbox::with_models();
    for model in NETWORKS.map(|network| format!("{network}.safetensors")) {
        assert_close(&sandbox.scores(&model, 5, 24, "wgpu"), &sandbox.scores(&model, 5, 24, "cpu"), 1e-4);
    }
}

/// Each checkpoint's training loss, over a few steps of a small network.
fn losses(task: &str, machine: &str) -> Vec<f64> {
    let (sandbox, flags) =
        (Sandbox::new(), "--filters 8 --samples 128 --batch 32 --lr 1e-3 --test-samples 32 --no-baseline");
    let trained = sandbox.json(&format!("train {task} {flags} --device {machine} -o m"));
    assert!(machine.starts_with(trained["device"].as_str().unwrap()));
    let history = &sandbox.json("inspect m")["training"]["history"];
    history.as_array().unwrap().iter().filter_map(|checkpoint| checkpoint["training_loss"].as_f64()).collect()
}

#[test]
#[ignore = "needs a wgpu adapter"]
fn wgpu_trains_as_the_cpu_does() {
    for task in ["speck32-64 --rounds 2 --net cbam-resnet", "simon32-64 --rounds 9 --pairs 2 --net pooled"] {
        assert_close(&losses(task, "wgpu --precision full"), &losses(task, "cpu --precision full"), 1e-3);
    }
}
