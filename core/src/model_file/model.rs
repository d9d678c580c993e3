//! A card with its weights, to and from bytes.

use std::sync::Arc;

use safetensors::{Dtype, SafeTensors, tensor::TensorView};

use super::{Card, FORMAT, Training, card::METADATA_KEY};
use crate::{
    Error, Result,
    device::Device,
    distinguisher::{
        Architecture, Calibration, Distinguisher,
        blueprint::{Role, Weights},
    },
    evaluation::Figures,
};

/// A trained distinguisher, on the host. One that exists has finite weights that fit its network.
#[derive(Debug, Clone)]
pub struct Model {
    /// What it says about itself.
    pub card: Card,
    architecture: Arc<Architecture>,
    weights: Weights,
}

impl Card {
    /// The card of a model of this architecture, in the current format.
    pub fn new(
        architecture: &Architecture,
        calibration: Calibration,
        training: Training,
        test: Figures,
    ) -> Self {
        let (experiment, network) = (architecture.experiment().clone(), architecture.config().clone());
        Self { format: FORMAT, experiment, network, calibration, training, test }
    }
}

impl Training {
    /// An empty record from this version, on `device`.
    pub fn on(device: &Device) -> Self {
        Self {
            device: device.api().to_string(),
            threads: device.is_cpu().then(|| crate::parallel::threads() as u16),
            precision: Some(device.precision().to_string()),
            version: env!("CARGO_PKG_VERSION").into(),
            ..Self::default()
        }
    }
}

impl Model {
    /// Checks the values of `weights`, which must fit the architecture's blueprint.
    pub fn new(card: Card, architecture: Arc<Architecture>, weights: Weights) -> Result<Self> {
        for (name, array, values) in architecture.blueprint().split(&weights) {
            let least = if array.role == Role::Variance { 0.0 } else { f32::MIN };
            if let Some(value) = values.iter().find(|value| !(least..=f32::MAX).contains(value)) {
                return Err(Error::Model(format!("the array {name} holds {value}")));
            }
        }
        let Calibration { scale, offset } = card.calibration;
        if !(scale > 0.0 && scale < 1e30 && offset.abs() < 1e30) {
            return Err(Error::Model(format!(
                "its calibration has the scale {scale:e} and the offset {offset:e}"
            )));
        }
        Ok(Self { card, architecture, weights })
    }

    /// Reads a model file. Nothing in it is run, and nothing is allocated beyond its own size.
    pub fn from_bytes(file: &[u8]) -> Result<Self> {
        let card = Card::from_bytes(file)?;
        let unusable = |error: &dyn std::fmt::Display| Error::Model(error.to_string());
        let architecture =
            Architecture::new(&card.experiment, &(&card.network).into()).map_err(|error| unusable(&error))?;
        let tensors = SafeTensors::deserialize(file).map_err(|error| unusable(&error))?;
        let mut weights = Weights::default();
        for (name, array) in architecture.blueprint().arrays() {
            let tensor =
                tensors.tensor(&name).map_err(|_| Error::Model(format!("the array {name} is missing")))?;
            let (dtype, shape, expected) = (tensor.dtype(), tensor.shape(), &array.shape);
            if dtype != Dtype::F32 || shape != expected {
                return Err(Error::Model(format!(
                    "the array {name} is {dtype} {shape:?}, where its network has F32 {expected:?}"
                )));
            }
            weights
                .push(array.role, tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)));
        }
        if tensors.len() != architecture.blueprint().arrays().count() {
            return Err(Error::Model(format!(
                "it holds arrays that its network ({}) lacks",
                architecture.config()
            )));
        }
        Self::new(card, architecture, weights)
    }

    /// The model file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let arrays = self.architecture.blueprint().split(&self.weights);
        let arrays: Vec<_> = arrays
            .map(|(name, array, values)| {
                (name, array, values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
            })
            .collect();
        let views = arrays.iter().map(|(name, array, bytes)| {
            (name, TensorView::new(Dtype::F32, array.shape.clone(), bytes).expect("the bytes fit the shape"))
        });
        let card = serde_json::to_string(&self.card).expect("a card is plain data");
        safetensors::serialize(views, Some([(METADATA_KEY.into(), card)].into()))
            .expect("the header is small")
    }

    /// Its structure.
    pub fn architecture(&self) -> &Arc<Architecture> {
        &self.architecture
    }

    /// Its values.
    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// The model on `device`, ready to score.
    pub fn distinguisher(&self, device: &Device) -> Distinguisher {
        Distinguisher::new(self.architecture.clone(), &self.weights, self.card.calibration, device)
    }
}
