//! A network laid out for one experiment's samples.

use std::{ops::Range, sync::Arc};

use super::{
    NetworkConfig, NetworkSettings,
    blueprint::{Blueprint, Weights},
    cells::Grid,
    cpu::padded,
    input::Input,
    networks::{self, Kind, Reading},
};
use crate::{
    Result,
    error::require,
    experiment::Experiment,
    notation::{Count, grouped},
    samples::Pairs,
};

const MAX_INPUT_BITS: u64 = 1 << 22;
/// The same for a network that takes a sample in groups, and so holds only its words.
const MAX_GROUPED_BITS: u64 = 1 << 24;
const MAX_VALUES: usize = 100_000_000;
/// The most values in all the layers' outputs for one sample.
const MAX_ACTIVATIONS: u64 = 1 << 27;
/// The most pairs that vote on a key together.
const MAX_VOTERS: usize = 16;
const ADVICE: &str = "train on fewer pairs, and add them up with `eval --pairs`";

/// The structure of a distinguisher, without its weights. One that exists is within every limit.
///
/// A network that reads cells takes a sample in *groups* of pairs, and their scores add up. A group
/// is one pair, unless its pairs have a key to guess. For any other network it is the whole sample.
#[derive(Debug)]
pub struct Architecture {
    experiment: Experiment,
    /// The experiment whose samples are one group.
    group: Experiment,
    config: NetworkConfig,
    kind: &'static Kind,
    blueprint: Blueprint,
    grid: Grid,
}

impl Architecture {
    /// Checks `settings`, and lays their network out for `experiment`.
    pub fn new(experiment: &Experiment, settings: &NetworkSettings) -> Result<Arc<Self>> {
        let (spec, pairs) = (experiment.spec(), experiment.pairs());
        let kind = networks::find(settings, &spec, pairs)?;
        let config = kind.configure(settings, &spec)?;
        let check_bits = |bits: u64, most: u64| {
            require!(
                bits <= most,
                "a sample of {} bits is past {}'s limit of 2^{}: {ADVICE}",
                grouped(bits),
                kind.name,
                most.ilog2()
            );
            Ok(())
        };
        let grid = Grid::new(experiment);
        let (group, blueprint) = match kind.reading {
            Reading::Bits(layout, build) => {
                let input = layout.shape(experiment);
                check_bits(input[0] * input[1], MAX_INPUT_BITS)?;
                let mut blueprint = Blueprint { input: input.map(|size| size as usize), layers: Vec::new() };
                build(&config, &mut blueprint);
                (pairs, blueprint)
            }
            Reading::Cells(build) => {
                check_bits(pairs as u64 * spec.output_words as u64 * 128, MAX_GROUPED_BITS)?;

                let most = if grid.has_links() && config.filters > 0 { MAX_VOTERS } else { 1 };
                let group = (1..=most).rfind(|group| pairs.is_multiple_of(*group)).unwrap_or(1);
                let mut blueprint = Blueprint { input: [group, grid.cells()], layers: Vec::new() };
                build(&config, &grid, &mut blueprint);
                (group, blueprint)
            }
        };
        let group = experiment.with(|settings| settings.pairs = Some(Count(group as u64)))?;
        let architecture = Self { experiment: experiment.clone(), group, config, kind, blueprint, grid };
        require!(
            architecture.blueprint.size() <= MAX_VALUES && architecture.activations() <= MAX_ACTIVATIONS,
            "this {} is past the limits of 1e8 weights and 2^27 activations: use fewer filters or blocks, or {ADVICE}",
            kind.name
        );
        Ok(Arc::new(architecture))
    }

    /// The table for `experiment`.
    pub(crate) fn baseline(experiment: &Experiment) -> Result<Arc<Self>> {
        Self::new(experiment, &NetworkSettings { net: Some(networks::BASELINE.into()), ..Default::default() })
    }

    /// The experiment whose samples it takes.
    pub fn experiment(&self) -> &Experiment {
        &self.experiment
    }

    /// The experiment that it trains on, whose samples are one group.
    pub fn group_experiment(&self) -> &Experiment {
        &self.group
    }

    /// Groups in a sample.
    pub fn groups(&self) -> usize {
        self.experiment.pairs() / self.group.pairs()
    }

    /// Floating-point operations in the products for one sample.
    pub fn flops(&self) -> u64 {
        self.blueprint.flops() * self.groups() as u64
    }

    /// The network's options.
    pub fn config(&self) -> &NetworkConfig {
        &self.config
    }

    /// Names a `task` of this network, so that two with one name cost a device the same.
    pub(crate) fn work(&self, task: &str) -> String {
        format!("{task}, {}, {:?}", self.config, self.blueprint.input)
    }

    /// The network's entry in the registry.
    pub fn kind(&self) -> &'static Kind {
        self.kind
    }

    /// Its layers, which score one group.
    pub fn blueprint(&self) -> &Blueprint {
        &self.blueprint
    }

    /// How its table, or the baseline's, reads a pair.
    pub(crate) fn grid(&self) -> Grid {
        self.grid
    }

    /// Whether it has more than a table, and so takes steps of gradient descent.
    pub fn learns(&self) -> bool {
        self.blueprint.layers.len() > 1
    }

    /// Whether its last layer is a table of counts.
    pub(crate) fn has_table(&self) -> bool {
        matches!(self.kind.reading, Reading::Cells(_))
    }

    /// `weights` with these log-odds in their table, and the network beside it switched on.
    pub(crate) fn with_table(&self, weights: &Weights, log_odds: &[f32]) -> Weights {
        let mut weights = weights.clone();
        let is_off = self.is_table_alone(&weights);
        weights
            .statistics
            .rchunks_mut(log_odds.len())
            .take(1)
            .for_each(|table| table.copy_from_slice(log_odds));
        weights.trained.last_mut().filter(|_| is_off).into_iter().for_each(|gain| *gain = 1.0);
        weights
    }

    /// The same with the network switched off.
    pub(crate) fn table_alone(&self, weights: &Weights, log_odds: &[f32]) -> Weights {
        let mut weights = self.with_table(weights, log_odds);
        if let [.., table_gain, network_gain] = &mut weights.trained[..] {
            (*table_gain, *network_gain) = (1.0, 0.0);
        }
        weights
    }

    /// Whether only the table of these `weights` has a say.
    pub fn is_table_alone(&self, weights: &Weights) -> bool {
        self.has_table() && (!self.learns() || weights.trained.last() == Some(&0.0))
    }

    /// Checks that `next` can start from this network's weights.
    pub fn check_leads_to(&self, next: &Self) -> Result<()> {
        require!(self.config == next.config, "weights of ({}) cannot start ({})", self.config, next.config);
        let (own, other) = (&self.experiment, &next.experiment);
        // The pairs of a group share their weights, so their number may change.
        let shapes =
            |of: &Self| of.blueprint.arrays().map(|(_, array)| array.shape.clone()).collect::<Vec<_>>();
        let fits = if self.has_table() {
            shapes(self) == shapes(next)
        } else {
            self.blueprint.input == next.blueprint.input
        };
        require!(
            fits && own.view() == other.view(),
            "weights for ({own}) cannot start ({other}): the word size, the pairs and the view must stay"
        );
        Ok(())
    }

    /// Values in all the layers' outputs for one group.
    pub fn activations(&self) -> u64 {
        self.blueprint.layers.iter().map(|layer| layer.output[0] as u64 * layer.output[1] as u64).sum()
    }

    /// Values in the largest layer output for one group, as the CPU pads it.
    pub(crate) fn widest(&self) -> usize {
        let outputs = self
            .blueprint
            .layers
            .iter()
            .map(|layer| layer.output)
            .chain(self.has_table().then_some(self.blueprint.input));
        outputs.map(|[positions, channels]| positions * padded(channels)).max().unwrap_or(1)
    }

    /// Groups that a GPU scores at once, with no tensor past half of the 128 MiB that WebGPU
    /// guarantees for a buffer.
    #[cfg(feature = "wgpu")]
    pub(super) fn gpu_chunk(&self) -> usize {
        let [positions, channels] = self.blueprint.input;
        (1 << 24) / self.widest().max(positions * padded(channels) / 32)
    }

    /// The names of the words that it reads of a pair.
    pub fn input_words(&self) -> Vec<String> {
        match self.kind.reading {
            Reading::Bits(..) => self.experiment.view().word_names(&self.experiment.spec()),
            Reading::Cells(_) => self.grid.word_names(),
        }
    }

    /// Flips a bit of those words, counted through them all, in one `group`'s first pair. Returns
    /// whether it was set.
    pub(super) fn flip(&self, input: &mut Input, group: usize, index: usize) -> bool {
        let bits = self.experiment.spec().word_bits as usize;
        let (word, bit) = (index / bits, index % bits);
        match (input, self.kind.reading) {
            (Input::Bits(input), Reading::Bits(layout, _)) => {
                input.flip(group, layout.place(word, bit, bits))
            }
            (Input::Cells(input), _) => self.grid.flip(input, group, word, bit),
            _ => unreachable!("a network reads either bits or cells"),
        }
    }

    /// The network's input for these `groups` of `pairs`, made in so many parallel `jobs`.
    pub(crate) fn encode(&self, pairs: &Pairs, groups: Range<usize>, jobs: usize) -> Input {
        match self.kind.reading {
            Reading::Bits(layout, _) => Input::Bits(layout.pack(&self.experiment, pairs, groups, jobs)),
            Reading::Cells(_) => Input::Cells(self.grid.read(pairs, groups, self.group.pairs(), jobs)),
        }
    }
}
