//! Puts a kernel and its backward pass on burn's autodiff tape.

use std::sync::Arc;

use burn::{
    backend::{
        Autodiff, Cube,
        autodiff::{
            checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
            grads::Gradients,
            ops::{Backward, Ops},
        },
    },
    tensor::Tensor,
};

use super::launch::primitive;

/// From the gradient of an output to those of its `N` inputs, where they have one.
#[derive(Clone)]
struct Pullback<const N: usize>(Arc<dyn Fn(Tensor<1>) -> [Option<Tensor<1>>; N] + Send + Sync>);

impl<const N: usize> std::fmt::Debug for Pullback<N> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Pullback")
    }
}

impl<const N: usize> Backward<Cube, N> for Pullback<N> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let dy = Tensor::from_primitive::<Cube>(gradients.consume::<Cube>(&ops.node));
        for (input, dx) in ops.parents.into_iter().zip(self.0(dy)) {
            if let (Some(input), Some(dx)) = (input, dx) {
                gradients.register::<Cube>(input.id, primitive(&dx));
            }
        }
    }
}

/// A tensor's values, off the tape, as kernels take them.
pub fn values(tensor: &Tensor<1>) -> Tensor<1> {
    tensor.clone().without_autodiff()
}

/// Returns `output`, which joins the tape if its `inputs` are on it.
pub fn record<const N: usize>(
    inputs: [Tensor<1>; N],
    output: Tensor<1>,
    backward: impl Fn(Tensor<1>) -> [Option<Tensor<1>>; N] + Send + Sync + 'static,
) -> Tensor<1> {
    if !inputs[0].device().is_autodiff() {
        return output;
    }
    let nodes = inputs.map(|input| {
        input.try_into_primitive::<Autodiff<Cube>>().expect("all inputs are on the tape, or none").node()
    });
    let step = Pullback(Arc::new(backward)).prepare::<NoCheckpointing>(nodes).compute_bound();
    Tensor::from_primitive::<Autodiff<Cube>>(step.stateless(primitive(&output)))
}
