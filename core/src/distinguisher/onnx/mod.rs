//! A model as an ONNX graph, from the two outputs' bits to the probability and the log-odds of real.
//!
//! It is a third statement of each layer, after `cpu` and `gpu`. A test runs it in ONNX Runtime.

mod graph;
mod layers;
mod messages;
mod words;

use graph::{Graph, Value};

use super::{Architecture, bits::Layout, networks::Reading};
use crate::model_file::Model;

impl Model {
    /// The `.onnx` file. Its inputs `c0` and `c1` are bits as floats, shaped (samples, pairs, words,
    /// bits) with bit 0 first, and its outputs `probability` and `log_odds` are shaped (samples,).
    pub fn to_onnx(&self) -> Vec<u8> {
        let (architecture, graph) = (self.architecture(), Graph::default());
        let (experiment, spec) = (architecture.experiment(), architecture.experiment().spec());
        let shape = [experiment.pairs(), spec.output_words, spec.word_bits as usize];
        let outputs = ["c0", "c1"].map(|name| graph.input(name, &shape));

        let input = match architecture.kind().reading {
            Reading::Bits(layout, _) => {
                layers::Input::Bits(arranged(words::viewed(experiment, outputs), layout, architecture))
            }
            Reading::Cells(_) => layers::Input::Cells(words::cells(architecture, outputs)),
        };
        let raw = layers::run(architecture, self.weights(), &input).reshape(&[architecture.groups()]).sum(1);
        let log_odds =
            (raw * self.card.calibration.scale as f32 + self.card.calibration.offset as f32).reshape(&[]);
        let card = serde_json::to_string(&self.card).expect("a card is plain data");
        let outputs = [("probability", log_odds.apply("Sigmoid")), ("log_odds", log_odds)];
        graph.finish(&outputs, &experiment.to_string(), card)
    }
}

/// (samples, pairs, words, bits) to the network's (samples, positions, channels).
fn arranged<'a>(words: Value<'a>, layout: Layout, architecture: &Architecture) -> Value<'a> {
    let ([positions, channels], bits) =
        (architecture.blueprint().input, architecture.experiment().spec().word_bits as usize);
    let reversed = || words.pick(3, (0..bits).rev());
    match layout {
        Layout::BitSliced { high_first } => {
            if high_first { reversed() } else { words }.reshape(&[channels, positions]).transposed()
        }
        Layout::PairByPair => reversed().reshape(&[positions, channels]),
        Layout::Line => reversed().reshape(&[positions, channels]) * 2.0 + -1.0,
    }
}
