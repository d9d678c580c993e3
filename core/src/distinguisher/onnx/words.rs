//! A view's words and a grid's cells, from the circuits that their own code records.

use super::{
    graph::{Value, int},
    messages::INT64,
};
use crate::{
    distinguisher::Architecture,
    experiment::Experiment,
    target::{Circuit, Family, Gate, Spec, Wire},
};

/// Each is shaped (groups, pairs in a group, cells).
pub struct Cells<'a> {
    pub patterns: Value<'a>,
    pub links: Option<Links<'a>>,
}

/// Which bits of a Feistel pair's difference the key hides, as in [`crate::distinguisher::cells::Link`].
#[derive(Clone, Copy)]
pub struct Links<'a> {
    pub signs: Value<'a>,
    /// The bits that each kind of unknown flips, and how far to the left of its own place they lie.
    pub kinds: [(Value<'a>, u32); 3],
}

/// The words that `function` computes from the two outputs, each shaped (samples, pairs, 1, bits).
fn computed<'a>(
    spec: &Spec,
    outputs: [Value<'a>; 2],
    function: impl for<'c> FnOnce(&[Wire<'c>], &[Wire<'c>]) -> Vec<Wire<'c>>,
) -> Vec<Value<'a>> {
    let (circuit, graph, words, bits) =
        (Circuit::default(), outputs[0].graph, spec.output_words, spec.word_bits as usize);
    let inputs: Vec<_> = (0..2 * words).map(|input| circuit.add(Gate::Input(input))).collect();
    let results: Vec<_> =
        function(&inputs[..words], &inputs[words..]).into_iter().map(|wire| circuit.gate(wire)).collect();
    let mut values: Vec<Value> = Vec::new();
    for gate in circuit.0.take() {
        values.push(match gate {
            Gate::Input(input) => outputs[input / words].pick(2, [input % words].into_iter()),
            Gate::Constant(word) => graph.floats(&[bits], (0..bits).map(|bit| (word >> bit & 1) as f32)),
            Gate::Xor(a, b) => (values[a] - values[b]).apply("Abs"),
            Gate::And(a, b) => values[a] * values[b],
            Gate::Rotate(a, by) => values[a].rotated(by, bits),
        });
    }
    results.into_iter().map(|gate| values[gate]).collect()
}

/// (samples, pairs, the view's words, bits)
pub fn viewed<'a>(experiment: &Experiment, outputs: [Value<'a>; 2]) -> Value<'a> {
    let (spec, view) = (experiment.spec(), experiment.view());
    let words = computed(&spec, outputs, |c0, c1| {
        let mut words = Vec::new();
        view.record(&spec, c0, c1, &mut words);
        words
    });
    outputs[0].graph.concat(2, &words)
}

pub fn cells<'a>(architecture: &Architecture, outputs: [Value<'a>; 2]) -> Cells<'a> {
    let (grid, experiment, graph) = (architecture.grid(), architecture.experiment(), outputs[0].graph);
    let (spec, shape) = (experiment.spec(), architecture.blueprint().input);
    let mut words = computed(&spec, outputs, |c0, c1| {
        let mut words = Vec::new();
        let hiding = grid.list_words(
            |c0, c1, words| experiment.view().record(&spec, c0, c1, words),
            c0,
            c1,
            &mut words,
        );
        words.extend(
            hiding.into_iter().flat_map(|[by_a, by_b, dv]| [by_a & !by_b, by_b & !by_a, by_a & by_b, dv]),
        );
        words
    });
    let links = match spec.family {
        Family::Feistel(round) if grid.has_links() => {
            let hiding = words.split_off(words.len() - 4);
            let ([only_a, only_b, both, dv], [a, b, _]) =
                ([0, 1, 2, 3].map(|word| hiding[word].reshape(&shape)), round.rotations());
            Some(Links {
                signs: (only_a + only_b + both) * (dv * 2.0 - 1.0),
                kinds: [(only_a, b), (only_b, a), (both, 0)],
            })
        }
        _ => None,
    };
    let pattern =
        |group: &[Value<'a>]| group.iter().rev().copied().reduce(|pattern, word| pattern * 2.0 + word);
    let patterns = graph.concat(2, &words.chunks(grid.pattern_bits).filter_map(pattern).collect::<Vec<_>>());
    Cells { patterns: graph.node("Cast", &[patterns.reshape(&shape)], vec![int("to", INT64.into())]), links }
}
