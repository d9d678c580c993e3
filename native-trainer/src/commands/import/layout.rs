//! Recognises the two published Keras layouts, and fits their weights to a target.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use ndlab_core::{
    distinguisher::{
        Architecture, NetworkSettings,
        blueprint::{Role, Weights},
    },
    experiment::{Experiment, ExperimentSettings},
    notation::Count,
    view,
};
use serde_json::{Value, json};

use crate::files::keras::{Array, Keras};

const KNOWN: &str = "ndlab imports the networks of Lu et al. and of Gohr";
/// The bits of one pair in Lu et al.'s models, which all use `feistel-8`.
const PUBLISHED_PAIR_BITS: [usize; 2] = [8 * 16, 8 * 32];

/// The network that `keras` holds, laid out for the experiment, and its weights.
pub fn recognise(keras: &Keras, settings: &ExperimentSettings) -> Result<(Arc<Architecture>, Weights)> {
    keras.layers.iter().try_for_each(check_layer)?;
    let first = keras.arrays.first().context("it holds no weights")?;
    let [1, channels, filters @ (1..)] = first.shape[..] else {
        bail!("the first layer, {}, is not a convolution of size 1: {KNOWN}", first.layer);
    };
    let kernels: Vec<&Array> = keras.arrays.iter().filter(|array| array.name == "kernel").collect();
    let convolutions: Vec<_> = kernels.iter().skip(1).filter(|kernel| kernel.shape.len() == 3).collect();
    // Only Lu et al. have a dense layer straight after the first convolution.
    let is_lu = kernels.get(1).is_some_and(|second| second.shape.len() == 2);
    let network = NetworkSettings {
        net: Some(if is_lu { "se-resnet" } else { "gohr-resnet" }.into()),
        filters: Some(filters),
        kernel: convolutions.first().map(|kernel| kernel.shape[0]),
        depth: Some(convolutions.len().div_ceil(2).max(1)),
        attention: None,
    };

    let mut settings = settings.clone();
    let experiment = Experiment::new(&settings)?;
    let pair_bits = if is_lu {
        let flattened = kernels
            .iter()
            .nth_back(2)
            .and_then(|head| head.shape.first())
            .map_or(0, |inputs| inputs / filters);
        settings.pairs = settings.pairs.or(Some(Count(flattened.max(1) as u64)));
        channels
    } else {
        channels / experiment.pairs() * experiment.spec().word_bits as usize
    };
    if settings.view.is_none() {
        settings.view = Some(infer_view(&experiment, first, pair_bits, is_lu)?.into());
    }
    let architecture = Architecture::new(&Experiment::new(&settings)?, &network)?;
    let weights = fit(&keras.arrays, &architecture)?;
    Ok((architecture, weights))
}

fn infer_view(experiment: &Experiment, first: &Array, pair_bits: usize, is_lu: bool) -> Result<&'static str> {
    let (spec, layer) = (experiment.spec(), &first.layer);
    let fits = |view: &&view::View| {
        (view.words)(&spec).is_some_and(|words| words * spec.word_bits as usize == pair_bits)
    };
    let Some(view) = view::applicable(&spec).find(fits) else {
        bail!(
            "the layer {layer} takes {pair_bits} bits of each pair, and no view of {} has that many: check --target",
            spec.name
        );
    };
    // A published model given the wrong word size would otherwise pass as another view.
    ensure!(
        !is_lu || view.name == "feistel-8" || !PUBLISHED_PAIR_BITS.contains(&pair_bits),
        "the layer {layer} takes {pair_bits} bits of each pair, as feistel-8 gives for {}-bit words, but {} has {}-bit words: check --target, or give --view {}",
        pair_bits / 8,
        spec.name,
        spec.word_bits,
        view.name
    );
    Ok(view.name)
}

/// Takes the arrays in order. Keras and ndlab lay each one out alike.
fn fit(arrays: &[Array], architecture: &Architecture) -> Result<Weights> {
    let (network, experiment) = (&architecture.config().name, architecture.experiment());
    let (mut given, mut weights) = (arrays.iter(), Weights::default());
    for (place, wanted) in architecture.blueprint().arrays() {
        let last = arrays.last().map_or("", |array| &array.layer);
        let Array { layer, name, shape, values } = given.next().with_context(|| {
            format!("it ends with the layer {last}, where {network} goes on with {place}: {KNOWN}")
        })?;
        let keras_name = match wanted.role {
            Role::Kernel | Role::FreeKernel => "kernel",
            Role::Mean => "moving_mean",
            Role::Variance => "moving_variance",
            Role::Bias | Role::Scale | Role::Table => wanted.name,
        };
        ensure!(
            name.starts_with(keras_name),
            "the layer {layer} has a {name} where {network} has {place}: {KNOWN}"
        );
        ensure!(
            *shape == wanted.shape,
            "the layer {layer} has a {name} shaped {shape:?}, but {network} needs {:?} for {experiment}",
            wanted.shape
        );
        ensure!(
            values.iter().all(|value| value.is_finite()),
            "the layer {layer} has a {name} that is not finite"
        );
        weights.push(wanted.role, values.iter().copied());
    }
    match given.next() {
        Some(extra) => bail!("the layer {} comes after the end of {network}: {KNOWN}", extra.layer),
        None => Ok(weights),
    }
}

/// Refuses a layer that would compute something else with weights of the same shapes.
fn check_layer(layer: &Value) -> Result<()> {
    let (class, config) = (layer["class_name"].as_str().unwrap_or_default(), &layer["config"]);
    let name = config["name"].as_str().unwrap_or_default();
    let rules = match class {
        "Conv1D" => {
            json!({ "activation": ["linear"], "padding": ["same"], "strides": [[1]], "dilation_rate": [[1]] })
        }
        "Dense" => json!({ "activation": ["linear", "relu", "sigmoid"] }),
        "Activation" => json!({ "activation": ["relu"] }),
        "BatchNormalization" => json!({ "epsilon": [0.001] }),
        "InputLayer"
        | "Reshape"
        | "Permute"
        | "Flatten"
        | "Dropout"
        | "Add"
        | "Multiply"
        | "GlobalAveragePooling1D" => json!({}),
        _ => bail!("the layer {name} is a {class}: {KNOWN}"),
    };
    for (key, allowed) in rules.as_object().into_iter().flatten() {
        let value = &config[key];
        ensure!(
            value.is_null() || allowed.as_array().is_some_and(|allowed| allowed.contains(value)),
            "the layer {name} has the {key} {value}: {KNOWN}"
        );
    }
    Ok(())
}
