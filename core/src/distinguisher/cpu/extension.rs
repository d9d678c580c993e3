//! The burn backend extension that runs a [`Kernel`], and ties its backward pass into autodiff.

use std::{fmt::Debug, sync::Arc};

use burn::{
    backend::{
        Autodiff, Backend, Dispatch, ExtensionType, Flex,
        autodiff::{
            checkpoint::{base::Checkpointer, strategy::CheckpointStrategy},
            grads::Gradients as Tape,
            ops::{Backward, Ops, OpsKind},
        },
        backend_extension,
        flex::FlexTensor,
        tensor::FloatTensor,
    },
    tensor::Tensor,
};

/// A fused layer.
pub trait Kernel: Debug + Send + Sync {
    fn forward(&self, operands: &Operands) -> Outputs;

    /// `input_gradient` is what other users of the input have found so far. The kernel adds to it.
    fn backward(
        &self,
        operands: &Operands,
        saved: &[FlexTensor],
        gradient: FlexTensor,
        input_gradient: Option<FlexTensor>,
    ) -> Gradients;
}

#[derive(Debug, Clone)]
pub struct Operands {
    pub weights: FlexTensor,
    /// Absent where the kernel reads packed bits.
    pub input: Option<FlexTensor>,
    /// Added to the output as it is, so its gradient is the output's.
    pub skip: Option<FlexTensor>,
    /// Batch norm's running statistics; absent in training.
    pub running: Option<FlexTensor>,
}

pub struct Outputs {
    pub output: FlexTensor,
    pub batch_statistics: Option<FlexTensor>,
    /// What the backward pass needs beside the operands.
    pub saved: Vec<FlexTensor>,
}

pub struct Gradients {
    pub weights: FlexTensor,
    pub input: Option<FlexTensor>,
}

/// Runs `kernel` on tensors of the CPU device. Returns its output and its batch statistics.
pub fn run(
    kernel: impl Kernel + 'static,
    weights: Tensor<1>,
    input: Option<Tensor<3>>,
    skip: Option<Tensor<3>>,
    running: Option<Tensor<1>>,
) -> (Tensor<3>, Option<Tensor<1>>) {
    let (output, batch_statistics) = Dispatch::fused(
        Arc::new(kernel),
        weights.into_dispatch(),
        Operand::new(input),
        Operand::new(skip),
        Operand::new(running),
    );
    (Tensor::from_dispatch(output), batch_statistics.map(Tensor::from_dispatch))
}

/// An `Option` that burn can route to a backend.
#[derive(ExtensionType)]
enum Operand<B: Backend> {
    Present(FloatTensor<B>),
    Absent,
}

impl Operand<Dispatch> {
    fn new<const D: usize>(tensor: Option<Tensor<D>>) -> Self {
        tensor.map_or(Self::Absent, |tensor| Self::Present(tensor.into_dispatch()))
    }
}

impl<B: Backend> Operand<B> {
    fn tensor(self) -> Option<FloatTensor<B>> {
        match self {
            Self::Present(tensor) => Some(tensor),
            Self::Absent => None,
        }
    }
}

#[backend_extension(Flex, Autodiff)]
trait FusedOps: Backend {
    fn fused(
        kernel: Arc<dyn Kernel>,
        weights: FloatTensor<Self>,
        #[extension_type] input: Operand<Self>,
        #[extension_type] skip: Operand<Self>,
        #[extension_type] running: Operand<Self>,
    ) -> (FloatTensor<Self>, Option<FloatTensor<Self>>);
}

impl Operands {
    fn new(weights: &FlexTensor, others: [Option<FlexTensor>; 3]) -> Self {
        // A layer's weights are a slice of a longer tensor, which is dense already.
        let dense = |tensor: FlexTensor| if tensor.is_contiguous() { tensor } else { tensor.to_contiguous() };
        let [input, skip, running] = others.map(|tensor| tensor.map(dense));
        Self { weights: dense(weights.clone()), input, skip, running }
    }
}

impl FusedOps for Flex {
    fn fused(
        kernel: Arc<dyn Kernel>,
        weights: FlexTensor,
        input: Operand<Self>,
        skip: Operand<Self>,
        running: Operand<Self>,
    ) -> (FlexTensor, Option<FlexTensor>) {
        let outputs = kernel.forward(&Operands::new(&weights, [input, skip, running].map(Operand::tensor)));
        (outputs.output, outputs.batch_statistics)
    }
}

type Tracked = FloatTensor<Autodiff<Flex>>;

impl<C: CheckpointStrategy> FusedOps for Autodiff<Flex, C> {
    fn fused(
        kernel: Arc<dyn Kernel>,
        weights: Tracked,
        input: Operand<Self>,
        skip: Operand<Self>,
        running: Operand<Self>,
    ) -> (Tracked, Option<Tracked>) {
        let others = [input, skip, running].map(Operand::tensor);
        let operands = Operands::new(
            weights.primitive(),
            others.clone().map(|tensor| tensor.map(Tracked::into_primitive)),
        );
        let Outputs { output, batch_statistics, saved } = kernel.forward(&operands);

        // The number of parents is fixed, so the weights stand in for an absent operand.
        let [input, skip, _] = others;
        let parents =
            [Some(&weights), input.as_ref(), skip.as_ref()].map(|tensor| tensor.unwrap_or(&weights).node());
        let output = match FusedBackward.prepare::<C>(parents).compute_bound().stateful() {
            OpsKind::Tracked(step) => {
                let (has_skip, operands) = (skip.is_some(), Operands { skip: None, ..operands });
                step.finish(State { kernel, operands, saved, input, has_skip }, output)
            }
            OpsKind::UnTracked(step) => step.finish(output),
        };
        (output, batch_statistics.map(Tracked::new))
    }
}

#[derive(Debug)]
struct FusedBackward;

#[derive(Debug, Clone)]
struct State {
    kernel: Arc<dyn Kernel>,
    operands: Operands,
    saved: Vec<FlexTensor>,
    input: Option<Tracked>,
    has_skip: bool,
}

impl Backward<Flex, 3> for FusedBackward {
    type State = State;

    fn backward(self, ops: Ops<State, 3>, tape: &mut Tape, _: &mut Checkpointer) {
        let State { kernel, operands, saved, input, has_skip } = ops.state;
        let gradient = tape.consume::<Flex>(&ops.node).to_contiguous();
        // Adding within the kernel saves the pass over memory that the tape would make.
        let so_far = input.and_then(|input| tape.remove::<Flex>(&input)).map(|sum| sum.to_contiguous());
        let skip = has_skip.then(|| gradient.clone());
        let Gradients { weights, input } = kernel.backward(&operands, &saved, gradient, so_far);
        for (parent, gradient) in ops.parents.into_iter().zip([Some(weights), input, skip]) {
            if let (Some(parent), Some(gradient)) = (parent, gradient) {
                tape.register::<Flex>(parent.id, gradient);
            }
        }
    }
}
