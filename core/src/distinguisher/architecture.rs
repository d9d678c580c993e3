//! A network laid out for one experiment's samples.

use std::{ops::Range, sync::Arc};

use super::{
    NetworkConfig, NetworkSettings,
    blueprint::Blueprint,
    cpu::padded,
    input::Input,
    networks::{self, Kind},
};
use crate::{Result, error::require, experiment::Experiment, notation::grouped, samples::Pairs};

const MAX_INPUT_BITS: u64 = 1 << 22;
const MAX_VALUES: usize = 100_000_000;
/// The most values in all the layers' outputs for one sample.
const MAX_ACTIVATIONS: u64 = 1 << 27;

/// The structure of a distinguisher, without its weights. One that exists is within every limit.
#[derive(Debug)]
pub struct Architecture {
    experiment: Experiment,
    config: NetworkConfig,
    kind: &'static Kind,
    blueprint: Blueprint,
}

impl Architecture {
    /// Checks `settings`, and lays their network out for `experiment`.
    pub fn new(experiment: &Experiment, settings: &NetworkSettings) -> Result<Arc<Self>> {
        let kind = networks::find(settings.net.as_deref(), &experiment.spec(), experiment.pairs())?;
        let config = kind.configure(settings, &experiment.spec())?;
        let [positions, channels] = kind.layout.shape(experiment);
        let advice = "train on fewer pairs, and add them up with `eval --pairs`";
        require!(
            positions * channels <= MAX_INPUT_BITS,
            "a sample of {} bits is past a network's limit of 2^22: {advice}",
            grouped(positions * channels)
        );
        let mut blueprint = Blueprint { input: [positions as usize, channels as usize], layers: Vec::new() };
        (kind.build)(&config, &mut blueprint);
        let architecture = Self { experiment: experiment.clone(), config, kind, blueprint };
        require!(
            architecture.blueprint.size() <= MAX_VALUES && architecture.activations() <= MAX_ACTIVATIONS,
            "this {} is past the limits of 1e8 weights and 2^27 activations: use fewer filters or blocks, or {advice}",
            kind.name
        );
        Ok(Arc::new(architecture))
    }

    /// The experiment whose samples it takes.
    pub fn experiment(&self) -> &Experiment {
        &self.experiment
    }

    /// The network's options.
    pub fn config(&self) -> &NetworkConfig {
        &self.config
    }

    /// The network's entry in the registry.
    pub fn kind(&self) -> &'static Kind {
        self.kind
    }

    /// Its layers.
    pub fn blueprint(&self) -> &Blueprint {
        &self.blueprint
    }

    /// Positions and channels of the input.
    pub fn input_shape(&self) -> [usize; 2] {
        self.blueprint.input
    }

    /// Checks that `next` can start from this network's weights.
    pub fn check_leads_to(&self, next: &Self) -> Result<()> {
        require!(self.config == next.config, "weights of ({}) cannot start ({})", self.config, next.config);
        let (own, other) = (&self.experiment, &next.experiment);
        require!(
            self.input_shape() == next.input_shape() && own.view().name == other.view().name,
            "weights for ({own}) cannot start ({other}): the word size, the pairs and the view must stay"
        );
        Ok(())
    }

    /// Values in all the layers' outputs for one sample.
    pub fn activations(&self) -> u64 {
        self.blueprint.layers.iter().map(|layer| layer.output[0] as u64 * layer.output[1] as u64).sum()
    }

    /// Values in the largest layer output for one sample, as the CPU pads it.
    pub(crate) fn widest(&self) -> usize {
        self.blueprint.layers.iter().map(|layer| layer.output[0] * padded(layer.output[1])).max().unwrap_or(1)
    }

    /// Samples that a GPU scores at once: a power of two, with no tensor past half of the 128 MiB
    /// that WebGPU guarantees for a buffer.
    #[cfg(feature = "wgpu")]
    pub(super) fn gpu_chunk(&self) -> usize {
        let [positions, channels] = self.input_shape();
        let largest = (self.widest() * self.config.kernel.unwrap_or(2)).max(2 * positions * padded(channels));
        1 << ((1 << 24) / largest).max(1).ilog2()
    }

    /// The network's input for the `samples` of `pairs`, made in so many parallel `jobs`.
    pub(crate) fn encode(&self, pairs: &Pairs, samples: Range<usize>, jobs: usize) -> Input {
        Input::Bits(self.kind.layout.pack(&self.experiment, pairs, samples, jobs))
    }
}
