//! Each layer as ONNX operators, on features of (samples, positions, channels).

use std::f32::consts::LN_2;

use super::{
    graph::{Graph, Value, ints},
    words::{Cells, Links},
};
use crate::distinguisher::{
    Architecture,
    blueprint::{Layer, Weights},
    layers::{Activation, ConvolutionShape, EPSILON, Operation, Order, SPATIAL_KERNEL, Taps},
};

pub enum Input<'a> {
    Bits(Value<'a>),
    Cells(Cells<'a>),
}

/// One layer's arrays.
struct Arrays<'a> {
    graph: &'a Graph,
    layer: &'a Layer,
    values: Vec<&'a [f32]>,
}

impl<'a> Arrays<'a> {
    fn get(&self, index: usize) -> Value<'a> {
        self.graph.floats(&self.layer.arrays[index].shape, self.values[index].iter().copied())
    }
}

/// The raw output of each group, shaped (groups, 1, 1).
pub fn run<'a>(architecture: &'a Architecture, weights: &'a Weights, input: &Input<'a>) -> Value<'a> {
    let (graph, mut x, cells) = match input {
        Input::Bits(bits) => (bits.graph, Some(*bits), None),
        Input::Cells(cells) => (cells.patterns.graph, None, Some(cells)),
    };
    let (blueprint, mut outputs) = (architecture.blueprint(), Vec::new());
    let (mut all_values, [pairs, count]) =
        (blueprint.split(weights).map(|(_, _, values)| values), blueprint.input);
    for layer in &blueprint.layers {
        let arrays = Arrays { graph, layer, values: all_values.by_ref().take(layer.arrays.len()).collect() };
        let y = match (layer.operation, x, cells) {
            (Operation::Table, x, Some(cells)) => table(&arrays, cells.patterns, [pairs, count], x),
            _ if architecture.is_table_alone(weights) => continue,
            (Operation::Embed, _, Some(cells)) => {
                arrays.get(0).gather(0, cells.patterns).reshape(&layer.output)
            }
            (Operation::Block(shape, order), Some(x), _) => block(&arrays, shape, order, x),
            (Operation::Sum, Some(x), _) => x,
            (Operation::Attention(shape), Some(f), _) if shape.is_cbam => {
                f + cbam(&arrays, shape.positions, f)
            }
            (Operation::Attention(_), Some(f), _) => {
                f * f.mean(1).matmul(arrays.get(0)).apply("Relu").matmul(arrays.get(1)).apply("Sigmoid")
            }
            (Operation::Guess, Some(x), Some(Cells { links: Some(links), .. })) => {
                guess(*links, [count, layer.output[1]], x)
            }
            (Operation::Pool, Some(x), Some(Cells { links: Some(links), .. })) => pool(*links, count, x),
            _ => unreachable!("a blueprint gives each layer what it reads"),
        };
        x = Some(layer.skip.map_or(y, |skip| y + outputs[skip]));
        outputs.extend(x);
    }
    x.expect("a network has a layer")
}

/// `kernel` is shaped (taps, channels, filters).
fn convolve<'a>(x: Value<'a>, shape: ConvolutionShape, kernel: &[f32]) -> Value<'a> {
    let (ConvolutionShape { input: [length, channels], output: [positions, filters], taps }, graph) =
        (shape, x.graph);
    if taps.first == 0 && taps.step == 1 && taps.count * positions == length {
        let rows = shape.kernel_rows();
        return x.reshape(&[positions, rows]).matmul(graph.floats(&[rows, filters], kernel.iter().copied()));
    }
    let places = itertools::iproduct!(0..filters, 0..channels, 0..taps.count);
    let kernel = graph.floats(
        &[filters, channels, taps.count],
        places.map(|(filter, channel, tap)| kernel[(tap * channels + channel) * filters + filter]),
    );
    let after = (positions + taps.offset(taps.count - 1).unsigned_abs()).saturating_sub(length);
    let attributes =
        vec![ints("pads", &[-taps.first as i64, after as i64]), ints("dilations", &[taps.step as i64])];
    graph.node("Conv", &[x.transposed(), kernel], attributes).transposed()
}

fn block<'a>(arrays: &Arrays<'a>, shape: ConvolutionShape, order: Order, x: Value<'a>) -> Value<'a> {
    let z = convolve(x, shape, arrays.values[0]) + arrays.get(1);
    let norm = |z: Value<'a>| {
        let scale = arrays.values[2]
            .iter()
            .zip(arrays.values[5])
            .map(|(gamma, variance)| gamma / (variance + EPSILON).sqrt());
        (z - arrays.get(4)) * arrays.graph.floats(&[shape.output[1]], scale) + arrays.get(3)
    };
    match order {
        Order::Linear => z,
        Order::NormThen(Activation::Relu) => norm(z).apply("Relu"),
        Order::NormThen(Activation::Swish) => {
            let z = norm(z);
            z * z.apply("Sigmoid")
        }
        Order::ReluThenNorm { add_input: false } => norm(z.apply("Relu")),
        Order::ReluThenNorm { add_input: true } => norm(z.apply("Relu") + x),
    }
}

fn cbam<'a>(arrays: &Arrays<'a>, positions: usize, f: Value<'a>) -> Value<'a> {
    let [reduce, expand, reduce_bias, expand_bias] = [0, 1, 2, 3].map(|index| arrays.get(index));
    let perceptron =
        |pooled: Value<'a>| (pooled.matmul(reduce) + reduce_bias).apply("Relu").matmul(expand) + expand_bias;
    let g = f * (perceptron(f.mean(1)) + perceptron(f.max(1))).apply("Sigmoid");
    let shape = ConvolutionShape {
        input: [positions, 2],
        output: [positions, 1],
        taps: Taps::centred(SPATIAL_KERNEL),
    };
    g * (convolve(arrays.graph.concat(2, &[g.mean(2), g.max(2)]), shape, arrays.values[4]) + arrays.get(5))
        .apply("Sigmoid")
}

fn table<'a>(
    arrays: &Arrays<'a>,
    patterns: Value<'a>,
    [pairs, cells]: [usize; 2],
    x: Option<Value<'a>>,
) -> Value<'a> {
    let (graph, gains, log_odds) = (arrays.graph, arrays.values[0], arrays.values[1]);
    let places = patterns + graph.integers((0..cells).map(|cell| (cell * log_odds.len() / cells) as i64));
    let sum = graph
        .floats(&[log_odds.len()], log_odds.iter().copied())
        .gather(0, places)
        .reshape(&[1, pairs * cells])
        .sum(2)
        * gains[0];
    x.map_or(sum, |x| sum + x * gains[1])
}

/// Each pair's votes, and their totals on the key's single bits and on its sums of two.
fn ballot<'a>(links: Links<'a>, bits: usize, x: Value<'a>) -> (Value<'a>, [Value<'a>; 2]) {
    let votes = x.pick(2, 0..bits) * links.signs;
    let [only_a, only_b, both] = links
        .kinds
        .map(|(hidden, by)| (votes * hidden).sum(1).rotated((bits as u32 - by) % bits as u32, bits));
    (votes, [only_a + only_b, both])
}

fn guess<'a>(links: Links<'a>, [bits, channels]: [usize; 2], x: Value<'a>) -> Value<'a> {
    let (votes, totals) = ballot(links, bits, x);
    let [only_a, only_b, both] =
        [0, 1, 2].map(|kind| totals[kind / 2].rotated(links.kinds[kind].1, bits) * links.kinds[kind].0);
    x.graph
        .concat(2, &[(only_a + only_b + both - votes).apply("Tanh") * links.signs, x.pick(2, bits..channels)])
}

fn pool<'a>(links: Links<'a>, bits: usize, x: Value<'a>) -> Value<'a> {
    let (votes, [singles, sums]) = ballot(links, bits, x);
    let log_cosh = |x: Value<'a>| (x.apply("Abs") + (x.apply("Abs") * -2.0).apply("Softplus") - LN_2).sum(2);
    (x.pick(2, bits..bits + 1) - log_cosh(votes)).sum(1) + log_cosh(singles) + log_cosh(sums)
}
