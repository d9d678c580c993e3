//! A network with weights, on a device, giving log-odds.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use super::{
    Architecture, Calibration, FeatureMap, Recording, Trace, blueprint::Weights, cpu::Program, input::Input,
};
use crate::{
    Error, Result,
    device::{Device, Precision},
    error::require,
    notation::counted,
    parallel,
    samples::{Generator, Pairs, Stream},
};

/// Values in a layer's output for one CPU job.
const CPU_CHUNK_VALUES: usize = 1 << 18;
/// Samples on which half precision is compared with full.
const PROBE_SAMPLES: u64 = 128;
/// An answer is in doubt where half precision puts it within this many typical errors of zero.
const DOUBT_ERRORS: f64 = 5.0;
/// With a larger share in doubt, scoring twice saves nothing.
const MAX_DOUBT_SHARE: f64 = 0.25;

/// Tells real pairs from random ones.
#[derive(Debug)]
pub struct Distinguisher {
    architecture: Arc<Architecture>,
    calibration: Calibration,
    device: Device,
    engine: Engine,
    /// The log-odds within which half precision leaves an answer in doubt, if it is of use.
    doubt: OnceLock<Option<f64>>,
    /// Kept only where `auto` may move them to another device.
    weights: Option<Arc<Weights>>,
}

#[derive(Debug)]
enum Engine {
    Cpu {
        full: Program,
        half: Option<Program>,
    },
    #[cfg(feature = "wgpu")]
    Gpu(super::gpu::Network),
}

impl Distinguisher {
    /// Puts `weights`, which must fit the architecture's blueprint, on `device`.
    pub fn new(
        architecture: Arc<Architecture>,
        weights: &Weights,
        calibration: Calibration,
        device: &Device,
    ) -> Self {
        let is_table = architecture.is_table_alone(weights);
        let program = |precision| {
            let program = Program::new(architecture.blueprint(), weights, precision);
            if is_table { program.last_alone() } else { program }
        };
        // A table has no products, the errors of many groups would add up, and the probe needs samples.
        let has_no_use =
            is_table || architecture.groups() > 1 || !architecture.experiment().target().can_run();
        let doubt = if has_no_use || device.precision() == Precision::Full {
            OnceLock::from(None)
        } else {
            OnceLock::new()
        };
        let engine = match device.gpu() {
            #[cfg(feature = "wgpu")]
            Some(gpu) => Engine::Gpu(super::gpu::Network::new(weights, gpu)),
            _ => Engine::Cpu {
                full: program(Precision::Full),
                half: doubt.get().is_none().then(|| program(Precision::Half)),
            },
        };
        let weights = (device.is_auto() && !is_table).then(|| weights.clone().into());
        Self { architecture, calibration, device: device.clone(), engine, doubt, weights }
    }

    /// Makes this distinguisher on any other device, if `auto` may move it.
    pub(crate) fn mover(&self) -> Option<impl Fn(&Device) -> Self + Send + Sync + use<>> {
        let (architecture, weights, calibration) =
            (self.architecture.clone(), self.weights.clone()?, self.calibration);
        Some(move |device: &Device| Self::new(architecture.clone(), &weights, calibration, device))
    }

    /// Its structure and its experiment.
    pub fn architecture(&self) -> &Arc<Architecture> {
        &self.architecture
    }

    /// Where it runs.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The log-odds that each sample is real. A sample is as many pairs as the experiment has.
    pub async fn log_odds(&self, pairs: &Pairs) -> Result<Vec<f64>> {
        Ok(self.trace(pairs, Recording::Nothing).await?.log_odds)
    }

    /// The log-odds, with the attention maps or with every activation.
    pub async fn trace(&self, pairs: &Pairs, recording: Recording) -> Result<Trace> {
        self.run(pairs, Precision::Full, recording).await
    }

    /// Log-odds with the signs of [`Self::log_odds`], which is all that an accuracy needs, but sooner.
    ///
    /// They come from half precision where the device has it, and those near zero from full.
    pub async fn answers(&self, pairs: &Pairs) -> Result<Vec<f64>> {
        let Some(doubt) = self.doubt().await? else { return self.log_odds(pairs).await };
        let mut log_odds = self.run(pairs, Precision::Half, Recording::Nothing).await?.log_odds;
        let doubtful: Vec<usize> =
            (0..log_odds.len()).filter(|sample| log_odds[*sample].abs() <= doubt).collect();
        let again = pairs.select(&doubtful, self.architecture.experiment().pairs());
        for (sample, exact) in doubtful.into_iter().zip(self.log_odds(&again).await?) {
            log_odds[sample] = exact;
        }
        Ok(log_odds)
    }

    async fn doubt(&self) -> Result<Option<f64>> {
        if let Some(doubt) = self.doubt.get() {
            return Ok(*doubt);
        }
        let pairs = Generator::new(self.architecture.experiment(), 0, Stream::Validation)
            .samples(0..PROBE_SAMPLES)
            .pairs;
        let exact = self.log_odds(&pairs).await?;
        let doubt = match self.run(&pairs, Precision::Half, Recording::Nothing).await {
            // Rounding can push a very large value past the range.
            Err(Error::Overflow) => None,
            rough => {
                let squares: f64 =
                    exact.iter().zip(rough?.log_odds).map(|(exact, rough)| (exact - rough).powi(2)).sum();
                let doubt = DOUBT_ERRORS * (squares / PROBE_SAMPLES as f64).sqrt();
                let doubtful = exact.iter().filter(|exact| exact.abs() <= doubt).count();
                (doubtful as f64 <= MAX_DOUBT_SHARE * PROBE_SAMPLES as f64).then_some(doubt)
            }
        };
        Ok(*self.doubt.get_or_init(|| doubt))
    }

    /// For each bit that the network reads of one sample's first pair: whether it is set, and how far
    /// the log-odds drop when it is flipped.
    pub(crate) async fn flips(&self, sample: &Pairs) -> Result<Vec<(bool, f64)>> {
        let architecture = &*self.architecture;
        let copies = |count: usize, jobs| {
            architecture.encode(
                &sample.select(&vec![0; count], architecture.group_experiment().pairs()),
                0..count,
                jobs,
            )
        };
        let bits = architecture.input_words().len() * architecture.experiment().spec().word_bits as usize;
        // Copy i has bit i flipped, and one more copy has none.
        let flipped = |own: Range<usize>, jobs| {
            let mut input = copies(own.len(), jobs);
            own.take_while(|bit| *bit < bits)
                .zip(0..)
                .for_each(|(bit, copy)| _ = architecture.flip(&mut input, copy, bit));
            input
        };
        let raw =
            self.raw(bits + 1, flipped, Precision::Full, Recording::Nothing, &mut Trace::default()).await?;
        let mut input = copies(1, 1);
        let drop = |bit: usize| self.calibration.scale * f64::from(raw[bits] - raw[bit]);
        Ok((0..bits).map(|bit| (architecture.flip(&mut input, 0, bit), drop(bit))).collect())
    }

    async fn run(&self, pairs: &Pairs, precision: Precision, recording: Recording) -> Result<Trace> {
        let each = self.architecture.groups();
        let (groups, mut trace) = (self.samples_in(pairs)? * each, Trace::default());
        let architecture = &*self.architecture;
        let encode = |groups, jobs| architecture.encode(pairs, groups, jobs);
        if recording == Recording::Everything {
            let (shape, values) = (architecture.blueprint().input, encode(0..groups, 1).values());
            trace.append(FeatureMap { name: "input".into(), shape, values });
        }
        let raw = self.raw(groups, encode, precision, recording, &mut trace).await?;
        let sums = raw.chunks(each).map(|sample| sample.iter().map(|score| f64::from(*score)).sum());
        trace.log_odds = sums.map(|sum| self.calibration.log_odds(sum)).collect();
        trace.maps.iter_mut().for_each(|map| map.shape[0] *= each);
        Ok(trace)
    }

    /// The output for each of so many `groups`, whose inputs `encode` makes in so many jobs.
    async fn raw(
        &self,
        groups: usize,
        encode: impl Fn(Range<usize>, usize) -> Input + Sync,
        precision: Precision,
        recording: Recording,
        trace: &mut Trace,
    ) -> Result<Vec<f32>> {
        let mut raw = Vec::new();
        match &self.engine {
            Engine::Cpu { full, half } => {
                let program = half.as_ref().filter(|_| precision == Precision::Half).unwrap_or(full);
                // A whole network on each core beats each layer on all cores: nothing leaves the cache.
                let size =
                    (CPU_CHUNK_VALUES / self.architecture.widest()).min(groups.div_ceil(parallel::threads()));
                for (scores, part) in parallel::map(parallel::chunks(groups, size), |groups| {
                    let mut part = Trace::default();
                    (program.score(&encode(groups, 1), recording, &mut part), part)
                }) {
                    raw.extend(scores);
                    part.maps.into_iter().for_each(|map| trace.append(map));
                }
            }
            #[cfg(feature = "wgpu")]
            Engine::Gpu(network) => {
                for groups in parallel::chunks(groups, self.architecture.gpu_chunk()) {
                    let input = encode(groups, parallel::threads());
                    raw.extend(network.score(self.architecture.blueprint(), input, recording, trace).await?);
                }
            }
        }
        if raw.iter().all(|score| score.is_finite()) { Ok(raw) } else { Err(Error::Overflow) }
    }

    fn samples_in(&self, pairs: &Pairs) -> Result<usize> {
        let experiment = self.architecture.experiment();
        let (each, words) = (experiment.pairs(), experiment.spec().output_words);
        require!(
            pairs.words == words
                && pairs.c0.len() == pairs.c1.len()
                && pairs.c0.len().is_multiple_of(each * words),
            "this model takes samples of {}, with {words} words in each output",
            counted(each as u64, "pair")
        );
        Ok(pairs.len() / each)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Plan;

    fn untrained(samples: u64) -> (Distinguisher, Pairs) {
        let jobs = Plan::from_toml("target = 'sha3-256' \n rounds = 3 \n net = 'cbam-resnet'")
            .unwrap()
            .jobs(None)
            .unwrap();
        let architecture = jobs[0].architecture();
        let weights = architecture.blueprint().initial_weights(0);
        let pairs = Generator::new(architecture.experiment(), 0, Stream::Test).samples(0..samples).pairs;
        (Distinguisher::new(architecture.clone(), &weights, Calibration::NONE, &Device::half_cpu()), pairs)
    }

    #[test]
    fn a_trace_holds_the_maps_that_made_the_block_output() {
        // More samples than one chunk holds.
        let (distinguisher, pairs) = untrained(300);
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
        let plain = pollster::block_on(distinguisher.log_odds(&pairs)).unwrap();
        assert!(plain.iter().zip(map("head.logit")).all(|(plain, traced)| *plain == f64::from(*traced)));
    }

    #[test]
    fn answers_have_the_signs_of_the_exact_scores() {
        let (mut distinguisher, pairs) = untrained(4000);
        let mut sorted = pollster::block_on(distinguisher.log_odds(&pairs)).unwrap();
        sorted.sort_by(f64::total_cmp);
        // The threshold goes where the scores are densest.
        distinguisher.calibration.offset = -sorted[2000];
        let signs = |scores: Vec<f64>| scores.into_iter().map(|score| score > 0.0).collect::<Vec<_>>();
        let exact = signs(pollster::block_on(distinguisher.log_odds(&pairs)).unwrap());
        assert_eq!(signs(pollster::block_on(distinguisher.answers(&pairs)).unwrap()), exact);
        let rough =
            pollster::block_on(distinguisher.run(&pairs, Precision::Half, Recording::Nothing)).unwrap();
        assert!(signs(rough.log_odds) != exact && distinguisher.doubt.get().unwrap().is_some());
    }
}
