//! `import`, on Keras files made here from the committed models' weights.

use hdf5_pure::{AttrValue, FileBuilder};
use serde_json::{Value, json};

use crate::support::{Sandbox, assert_close, numbers};

/// A Keras layer's name, and its arrays' names, shapes and values.
type Layer = (String, Vec<(&'static str, Vec<usize>, Vec<f32>)>);

/// The layers of a committed model, as Keras would hold them.
fn layers(sandbox: &Sandbox, model: &str) -> Vec<Layer> {
    let weights = sandbox.weights(model);
    let parts: [(&str, &[(&str, &str)]); 4] = [
        ("linear", &[("kernel", "kernel"), ("bias", "bias")]),
        (
            "norm",
            &[("gamma", "gamma"), ("beta", "beta"), ("mean", "moving_mean"), ("variance", "moving_variance")],
        ),
        ("squeeze", &[("reduce", "kernel")]),
        ("excite", &[("expand", "kernel")]),
    ];
    let mut layers = Vec::new();
    for (index, layer) in
        sandbox.json(&format!("inspect {model}"))["layers"].as_array().unwrap().iter().enumerate()
    {
        for (kind, names) in parts {
            let array = |(ours, keras): &(&str, &'static str)| {
                let (shape, values) =
                    weights.get(&format!("{}.{ours}", layer["name"].as_str().unwrap()))?.clone();
                Some((*keras, shape, values))
            };
            layers.extend(
                names
                    .iter()
                    .map(array)
                    .collect::<Option<_>>()
                    .map(|arrays| (format!("{kind}_{index}"), arrays)),
            );
        }
    }
    layers
}

/// A whole saved model if there is a `config` of its layers, else weights alone.
fn keras_file(layers: &[Layer], config: Option<Value>) -> Vec<u8> {
    let mut file = FileBuilder::new();
    let mut groups = Vec::new();
    for (name, arrays) in layers {
        let (mut outer, mut inner) = (file.create_group(name), file.create_group(name));
        for (array, shape, values) in arrays {
            inner
                .create_dataset(&format!("{array}:0"))
                .with_f32_data(values)
                .with_shape(&shape.iter().map(|axis| *axis as u64).collect::<Vec<_>>());
        }
        outer.add_group(inner.finish());
        outer.set_attr(
            "weight_names",
            AttrValue::StringArray(arrays.iter().map(|(array, ..)| format!("{name}/{array}:0")).collect()),
        );
        groups.push(outer.finish());
    }
    let names = AttrValue::StringArray(layers.iter().map(|(name, _)| name.clone()).collect());
    if let Some(config) = config {
        let mut weights = file.create_group("model_weights");
        weights.set_attr("layer_names", names);
        groups.into_iter().for_each(|group| weights.add_group(group));
        file.add_group(weights.finish());
        file.set_attr(
            "model_config",
            AttrValue::String(json!({ "config": { "layers": config } }).to_string()),
        );
    } else {
        file.set_attr("layer_names", names);
        groups.into_iter().for_each(|group| file.add_group(group));
    }
    file.finish().unwrap()
}

const LU: &str =
    "import in.h5 --target simon32-64 --rounds 9 --key-diff 0,0,0,0x40 --test-samples 2e4 --device cpu";
const GOHR: &str = "import in.h5 --target speck32-64 --rounds 5 --test-samples 2e4 --device cpu";

#[test]
fn both_layouts_come_in_with_their_view_pairs_and_accuracy() {
    let sandbox = Sandbox::with_models();
    for (model, config, import) in
        [("se-resnet.safetensors", Some(json!([])), LU), ("gohr-resnet.safetensors", None, GOHR)]
    {
        sandbox.write("in.h5", keras_file(&layers(&sandbox, model), config));
        let (imported, original) =
            (sandbox.json(&format!("{import} --force -o out")), sandbox.json(&format!("inspect {model}")));
        assert_eq!(
            [&imported["experiment"], &imported["network"]],
            [&original["experiment"], &original["network"]]
        );
        assert_eq!(sandbox.weights("out"), sandbox.weights(model));
        assert_close(&numbers(&imported["test"]["interval"]), &numbers(&original["test"]["interval"]), 0.02);
        assert_eq!(sandbox.json("inspect out")["training"]["imported_from"], "in.h5");
    }
}

#[test]
fn a_misfit_or_another_layout_names_the_layer() {
    let sandbox = Sandbox::with_models();
    let (lu, gohr) = (layers(&sandbox, "se-resnet.safetensors"), layers(&sandbox, "gohr-resnet.safetensors"));
    let layer = |class: &str, activation: &str| {
        Some(json!([{ "class_name": class, "config": { "name": "odd", "activation": activation } }]))
    };
    let without_norm = [&gohr[..3], &gohr[4..]].concat();
    for (layers, config, import, cause) in [
        (&lu[..], None, "import in.h5 --target simon64-128 --rounds 9", "the layer linear_0 takes 128 bits"),
        (&lu, None, "import in.h5 --target speck32-64 --rounds 5", "the layer linear_0 takes 128 bits"),
        (&lu, None, &format!("{LU} --pairs 4"), "the layer linear_6 has a kernel shaped"),
        (&lu, layer("Activation", "tanh"), LU, r#"the layer odd has the activation "tanh""#),
        (&lu, layer("LSTM", "relu"), LU, "the layer odd is a LSTM"),
        (
            &gohr,
            None,
            "import in.h5 --target speck64-128 --rounds 5",
            "the layer linear_4 has a kernel shaped",
        ),
        (&gohr[6..], None, GOHR, "the first layer, linear_4,"),
        (&gohr[..8], None, GOHR, "it ends with the layer norm_4"),
        (&without_norm, None, GOHR, "the layer linear_2 has a kernel where"),
    ] {
        sandbox.write("in.h5", keras_file(layers, config));
        sandbox.refuses(&format!("{import} -o out"), cause);
    }
    sandbox.write("in.h5", "no HDF5");
    sandbox.refuses(&format!("{GOHR} -o out"), "not in the HDF5 format");
}
