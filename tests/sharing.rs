//! A reviewer who was sent a model: `verify`, `inspect` and `export`.

use serde_json::{Value, json};

use crate::{
    model_files::with_card,
    support::{NETWORKS, QUICK, Sandbox, assert_close, numbers, repository},
};

#[test]
fn a_true_claim_stands_on_a_fresh_seed_and_a_false_one_falls() {
    let sandbox = Sandbox::new();
    let claim = sandbox.json(&format!("train {QUICK} -o m"))["test"]["accuracy"].as_f64().unwrap();
    let [first, second] = [(); 2].map(|()| sandbox.outcome("verify m --samples 100 --device cpu").1);
    assert!(first["seed"].is_u64() && first["seed"] != second["seed"]);
    assert_eq!(
        sandbox.outcome(&format!("verify m --samples 100 --device cpu --seed {}", first["seed"])).1,
        first
    );

    let report = sandbox.json("verify m --seed 1 --device cpu");
    let accuracy = |key: &str| report[key]["accuracy"].as_f64().unwrap();
    assert_eq!(report["verdict"], "consistent");
    assert_close(
        &["measured", "random_control", "full_rounds_control"].map(accuracy),
        &[claim, 0.5, 0.5],
        0.015,
    );
    assert!(accuracy("baseline") > 0.9);
    assert_eq!(sandbox.outcome("verify m --seed 1 --samples 10 --device cpu").1["verdict"], "inconclusive");

    sandbox.write("boast", with_card(&sandbox.read("m"), "/experiment/rounds", json!(6)));
    let output = sandbox.run("verify boast --seed 1 --device cpu --json");
    assert_eq!(
        (output.status.code(), serde_json::from_slice::<Value>(&output.stdout).unwrap()["verdict"].take()),
        (Some(1), json!("refuted"))
    );
}

#[test]
fn the_commands_that_inspect_shows_train_the_same_weights() {
    let sandbox = Sandbox::new();
    sandbox.text(&format!("train {QUICK} --seed 18446744073709551615 --threads 3 -o first"));
    sandbox.text("train --from first --rounds 4 --samples 3000 --epochs 2 --lr 1e-3 --device cpu --threads 3 -o second");
    let commands: Vec<String> =
        serde_json::from_value(sandbox.json("inspect second")["commands"].take()).unwrap();
    assert!(commands.len() == 2 && sandbox.text("inspect second").contains(&commands[1]));
    commands.iter().for_each(|command| _ = sandbox.text(&command.replace("ndlab ", "")));
    assert!(sandbox.weights("again.safetensors") == sandbox.weights("second"));
}

#[test]
#[ignore = "needs Python with NumPy and ONNX Runtime"]
fn onnx_runtime_gives_our_scores_for_every_network_and_view() {
    let sandbox = Sandbox::with_models();
    let mut models = NETWORKS.map(|network| format!("{network}.safetensors")).to_vec();
    for (index, flags) in [
        "ascon-hash256 --rounds 4 --net cbam-resnet --filters 8 --kernel 4 --depth 2 --pairs 2",
        "ascon-p --rounds 4 --view diff --net table --pairs 3",
        "keccak-p --rounds 2 --filters 8",
        "simon48-72 --rounds 7 --view feistel-3 --net se-resnet --filters 8 --depth 1 --attention none",
        "simeck32-64 --rounds 7 --view feistel-7 --net dbitnet --filters 4",
        "simeck48-96 --rounds 11 --key-diff 0,0,0,0x40 --pairs 24 --filters 16",
    ]
    .into_iter()
    .enumerate()
    {
        models.push(format!("{index}.safetensors"));
        sandbox.text(&format!("train {flags} --samples 4000 --batch 100 --test-samples 100 --no-baseline --device cpu -o {index}.safetensors"));
    }
    // These two keep their networks, with the votes on the key.
    for name in ["simon32-64-11r-related", "simeck32-64-10r"].map(|name| format!("{name}.safetensors")) {
        sandbox.write(&name, std::fs::read(repository(&format!("static/gallery/{name}"))).unwrap());
        models.push(name);
    }
    for (model, count) in models.iter().zip([1, 37, 200].into_iter().cycle()) {
        let expected = sandbox.scores(model, 2, count, "cpu");
        sandbox.text(&format!("export {model} -o m.onnx --force"));
        sandbox.python(&repository("examples/use_onnx.py"), "m.onnx samples.npz onnx.npy");
        let scores = npyz::NpyFile::new(&sandbox.read("onnx.npy")[..]).unwrap().into_vec::<f32>().unwrap();
        println!("{model}");
        assert_close(&scores.into_iter().map(f64::from).collect::<Vec<_>>(), &expected, 1e-4);
    }
}

#[test]
#[ignore = "needs Python with NumPy and ONNX Runtime"]
fn the_exports_log_odds_add_up_where_its_probability_has_reached_1() {
    let sandbox = Sandbox::new();
    sandbox.write("m", std::fs::read(repository("static/gallery/ascon-p-4r.safetensors")).unwrap());
    sandbox.text("export m");
    sandbox.text("data ascon-p -r 4 --samples 300 -o d.npz");
    sandbox.python(&repository("examples/use_onnx.py"), "m.onnx d.npz p.npy");
    sandbox.python(&repository("examples/use_onnx.py"), "m.onnx d.npz z.npy log_odds");
    let read = |name| npyz::NpyFile::new(&sandbox.read(name)[..]).unwrap().into_vec::<f32>().unwrap();
    assert!(read("p.npy").contains(&1.0));
    let expected = numbers(&sandbox.json("predict m d.npz --log-odds --device cpu")["scores"]);
    assert_close(&read("z.npy").into_iter().map(f64::from).collect::<Vec<_>>(), &expected, 1e-3);
}
