//! A network with weights, on a device, giving log-odds.

use std::{ops::Range, sync::Arc};

use super::{
    Architecture, Calibration,
    blueprint::Weights,
    pass::{Body, Parameters, Pass, Recording, download, upload},
};
use crate::{Error, Result, device::Device, error::require, notation::counted, parallel, samples::Pairs};

/// Values in a layer's output for one CPU job, which then stays in its core's cache.
const CPU_CHUNK_VALUES: usize = 1 << 17;
/// Values in one GPU tensor: half of the 128 MiB that WebGPU guarantees for a buffer.
const GPU_CHUNK_VALUES: usize = 1 << 24;

/// Tells real pairs from random ones.
#[derive(Debug, Clone)]
pub struct Distinguisher {
    pub(crate) architecture: Arc<Architecture>,
    pub(crate) parameters: Parameters,
    pub(crate) calibration: Calibration,
    pub(crate) device: Device,
}

/// What a network computed at one point, for some samples.
#[derive(Debug, Clone, PartialEq)]
pub struct FeatureMap {
    /// `input`, a layer's name, or that name with `.channel` or `.spatial` for its attention.
    pub name: String,
    /// Positions and channels of one sample.
    pub shape: [usize; 2],
    /// Sample after sample, position after position.
    pub values: Vec<f32>,
}

impl FeatureMap {
    /// Each sample's values.
    pub fn samples(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.shape[0] * self.shape[1])
    }
}

/// Scores, and how the network came to them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Trace {
    /// Each sample's log-odds of being real.
    pub log_odds: Vec<f64>,
    /// What was recorded, in the order in which it was computed.
    pub maps: Vec<FeatureMap>,
}

impl Trace {
    /// The last block's weight for each filter, from CBAM or squeeze-and-excitation.
    pub fn channel_attention(&self) -> Option<&FeatureMap> {
        self.maps.iter().rfind(|map| map.name.ends_with(".channel"))
    }

    /// The last block's weight for each position, from CBAM.
    pub fn spatial_attention(&self) -> Option<&FeatureMap> {
        self.maps.iter().rfind(|map| map.name.ends_with(".spatial"))
    }
}

impl Distinguisher {
    /// Puts `weights`, which must fit the architecture's blueprint, on `device`.
    pub fn new(
        architecture: Arc<Architecture>,
        weights: &Weights,
        calibration: Calibration,
        device: &Device,
    ) -> Self {
        let trained = upload(weights.trained.clone(), device.burn());
        let statistics = upload(weights.statistics.clone(), device.burn());
        let parameters = Parameters::split(architecture.blueprint(), &trained, &statistics);
        Self { architecture, parameters, calibration, device: device.clone() }
    }

    /// Its structure and its experiment.
    pub fn architecture(&self) -> &Arc<Architecture> {
        &self.architecture
    }

    /// The log-odds that each sample is real. A sample is as many pairs as the experiment has.
    pub async fn log_odds(&self, pairs: &Pairs) -> Result<Vec<f64>> {
        if !self.device.is_cpu() {
            return Ok(self.trace(pairs, Recording::Nothing).await?.log_odds);
        }
        // A whole network on each core beats each layer on all cores: nothing leaves the cache.
        let size = (CPU_CHUNK_VALUES / self.architecture.widest()).max(1);
        let outputs = parallel::map(self.chunks(pairs, size)?, |samples| {
            self.architecture.forward(pairs, samples, &mut self.pass(Body::Fused { jobs: 1 }))
        });
        let mut log_odds = Vec::new();
        for output in outputs {
            self.calibrate(&download(output).await?, &mut log_odds)?;
        }
        Ok(log_odds)
    }

    /// The log-odds, with the attention maps or with every activation.
    pub async fn trace(&self, pairs: &Pairs, recording: Recording) -> Result<Trace> {
        let [positions, channels] = self.architecture.input_shape();
        let unfolded = self.architecture.widest() * self.architecture.config().kernel.unwrap_or(2);
        let limit = if self.device.is_cpu() { 8 * CPU_CHUNK_VALUES } else { GPU_CHUNK_VALUES };
        let mut trace = Trace::default();
        for samples in self.chunks(pairs, (limit / unfolded.max(2 * positions * channels)).max(1))? {
            let mut pass = Pass { recording, ..self.pass(self.device.body()) };
            let output = self.architecture.forward(pairs, samples, &mut pass);
            self.calibrate(&download(output).await?, &mut trace.log_odds)?;
            for (index, (name, tensor)) in pass.recorded.into_iter().enumerate() {
                let [_, shape @ ..] = tensor.dims();
                if index == trace.maps.len() {
                    trace.maps.push(FeatureMap { name, shape, values: Vec::new() });
                }
                trace.maps[index].values.extend(download(tensor).await?);
            }
        }
        Ok(trace)
    }

    fn pass(&self, body: Body) -> Pass<'_> {
        Pass::new(self.architecture.blueprint(), &self.parameters, body)
    }

    fn chunks(&self, pairs: &Pairs, size: usize) -> Result<impl Iterator<Item = Range<usize>> + use<>> {
        let experiment = self.architecture.experiment();
        let (each, words) = (experiment.pairs(), experiment.spec().output_words);
        require!(
            pairs.words == words
                && pairs.c0.len() == pairs.c1.len()
                && pairs.c0.len().is_multiple_of(each * words),
            "this model takes samples of {}, with {words} words in each output",
            counted(each as u64, "pair")
        );
        let samples = pairs.len() / each;
        Ok((0..samples).step_by(size).map(move |first| first..samples.min(first + size)))
    }

    fn calibrate(&self, raw: &[f32], log_odds: &mut Vec<f64>) -> Result<()> {
        if !raw.iter().all(|value| value.is_finite()) {
            return Err(Error::Overflow);
        }
        log_odds.extend(raw.iter().map(|raw| self.calibration.log_odds(*raw)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        plan::Plan,
        samples::{Generator, Stream},
    };

    #[test]
    fn a_trace_holds_the_maps_that_made_the_block_output() {
        let jobs = Plan::from_toml("target = 'sha3-256' \n rounds = 3").unwrap().jobs(None).unwrap();
        let architecture = jobs[0].architecture();
        let weights = architecture.blueprint().initial_weights(0);
        let distinguisher =
            Distinguisher::new(architecture.clone(), &weights, Calibration::NONE, &Device::cpu());
        // More samples than one chunk holds.
        let pairs = Generator::new(architecture.experiment(), 0, Stream::Test).samples(0..300).pairs;
        let trace = pollster::block_on(distinguisher.trace(&pairs, Recording::Everything)).unwrap();

        let map = |name: &str| &trace.maps.iter().find(|map| map.name == name).unwrap().values;
        let (x, f, y) = (map("stem.conv"), map("block1.conv2"), map("block1.attention"));
        let (channel, spatial) = (trace.channel_attention().unwrap(), trace.spatial_attention().unwrap());
        assert_eq!(
            (y.len(), map("input").len(), channel.shape, spatial.shape),
            (300 * 4096, 300 * 768, [1, 64], [64, 1])
        );
        for i in 0..y.len() {
            let attended = f[i] * channel.values[i / 4096 * 64 + i % 64] * spatial.values[i / 64];
            assert!((y[i] - (x[i] + f[i] + attended)).abs() < 1e-5);
        }
        let fused = pollster::block_on(distinguisher.log_odds(&pairs)).unwrap();
        assert!(
            fused
                .iter()
                .zip(map("head.logit"))
                .all(|(fused, traced)| (fused - f64::from(*traced)).abs() < 1e-5)
        );
    }
}
