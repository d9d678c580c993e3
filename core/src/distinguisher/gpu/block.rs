//! A convolution or dense layer, batch norm, and an activation.

use burn::tensor::{Tensor, activation::relu};

use super::{
    norm::normalise,
    pass::Context,
    product::{Goal, Product},
    sum::{sum_parts, sum_parts_into},
    tape::{record, values},
};
use crate::distinguisher::layers::{ConvolutionShape, Order};

/// A layer's kernel and bias.
pub struct Convolution {
    pub layer: Context,
    pub shape: ConvolutionShape,
    /// Where it reads the packed bits, the value of a clear one.
    pub clear: Option<i8>,
}

impl Convolution {
    fn product(&self, goal: Goal) -> Product {
        Product::new(goal, self.shape, self.clear)
    }

    /// The product of `x` and the weights.
    pub fn apply(&self, goal: Goal, x: &Tensor<1>) -> Tensor<1> {
        let (layer, product) = (&self.layer, self.product(goal));
        sum_parts(&product.run(layer, x, &layer.trained), product.len(layer.input.samples))
    }

    /// Writes the gradient of the kernel, and of the bias if it has one.
    pub fn write_gradient(&self, x: &Tensor<1>, dy: &Tensor<1>, has_bias: bool) {
        let (layer, product) = (&self.layer, self.product(Goal::KernelGradient { has_bias }));
        sum_parts_into(
            &product.run(layer, x, dy),
            product.len(layer.input.samples),
            layer.gradient(),
            layer.at,
        );
    }
}

/// (samples, positions, channels) to (samples, output positions, filters).
pub fn block(layer: Context, shape: ConvolutionShape, order: Order, x: Tensor<1>) -> Tensor<1> {
    let filters = shape.output[1];
    let norm = layer.after((shape.kernel_rows() + 1) * filters);
    let clear = layer.input.clear.filter(|_| layer.is_first);
    let features = if layer.is_first { layer.input.words.clone() } else { values(&x) };
    let (is_training, samples) = (layer.gradient.is_some(), layer.input.samples);
    let convolution = Convolution { layer, shape, clear };
    if let Order::NormThen(activation) = order
        && !is_training
        && convolution.product(Goal::Output).parts(samples) == 1
    {
        return convolution.apply(Goal::Activated(activation), &features);
    }
    let z = record([x.clone()], convolution.apply(Goal::Output, &features), move |dz| {
        // Batch norm takes a bias straight out again, so its gradient stays zero.
        convolution.write_gradient(&features, &dz, !matches!(order, Order::NormThen(_)));
        [(!convolution.layer.is_first).then(|| convolution.apply(Goal::InputGradient, &dz))]
    });
    match order {
        Order::Linear => z,
        Order::NormThen(activation) => normalise(norm, filters, Some(activation), z),
        Order::ReluThenNorm { add_input: false } => normalise(norm, filters, None, relu(z)),
        Order::ReluThenNorm { add_input: true } => normalise(norm, filters, None, relu(z) + x),
    }
}
