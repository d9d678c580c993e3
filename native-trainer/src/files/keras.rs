//! The weights of a Keras `.h5` file: a whole saved model, or weights alone.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use hdf5_pure::{File, Group};
use ndlab_core::model_file::MAX_FILE_BYTES;
use serde_json::Value;

pub struct Keras {
    /// Every layer's arrays, in the order of the file's `layer_names`.
    pub arrays: Vec<Array>,
    /// Each layer's class and settings, unless the file holds weights alone.
    pub layers: Vec<Value>,
}

pub struct Array {
    pub layer: String,
    /// `kernel`, `bias`, `gamma`, `beta`, `moving_mean` or `moving_variance`.
    pub name: String,
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

pub fn read(path: &Path) -> Result<Keras> {
    let bytes = super::read(path, MAX_FILE_BYTES)?;
    let parse = || {
        let mut room = bytes.len() as u64;
        let file = File::from_bytes(bytes)
            .map_err(|error| anyhow!("it is damaged, or not in the HDF5 format ({error})"))?;
        let root = file.root();
        let weights = root.group("model_weights").unwrap_or_else(|_| file.root());
        let mut arrays = Vec::new();
        for layer in
            names(&weights, "layer_names").context("it has no layer_names, so Keras did not save it")?
        {
            read_layer(&weights, &layer, &mut arrays, &mut room)
                .with_context(|| format!("the layer {layer}"))?;
        }
        let config = root
            .attrs()?
            .get("model_config")
            .and_then(|config| config.as_str())
            .map(serde_json::from_str::<Value>);
        let config = config.transpose().context("its model_config is damaged")?.unwrap_or_default();
        anyhow::Ok(Keras {
            arrays,
            layers: config["config"]["layers"].as_array().cloned().unwrap_or_default(),
        })
    };
    parse().with_context(|| path.display().to_string())
}

/// `room` is the number of values that the file could still hold.
fn read_layer(weights: &Group, layer: &str, arrays: &mut Vec<Array>, room: &mut u64) -> Result<()> {
    let group = weights.group(layer)?;
    // A layer without weights has an empty list of another type.
    for path in names(&group, "weight_names").unwrap_or_default() {
        let dataset = group.dataset(&path)?;
        let shape = dataset.shape()?;
        let size = shape.iter().fold(1, |size: u64, axis| size.saturating_mul(*axis));
        *room =
            room.checked_sub(size).with_context(|| format!("its shape {shape:?} is larger than the file"))?;
        let values = dataset.read_f32()?;
        ensure!(values.len() as u64 == size, "its values do not fill the shape {shape:?}");
        let name = path.rsplit('/').next().unwrap_or_default().trim_end_matches(":0").into();
        arrays.push(Array {
            layer: layer.into(),
            name,
            shape: shape.iter().map(|axis| *axis as usize).collect(),
            values,
        });
    }
    Ok(())
}

fn names(group: &Group, attribute: &str) -> Option<Vec<String>> {
    Some(group.attrs().ok()?.get(attribute)?.as_strings()?.to_vec())
}
