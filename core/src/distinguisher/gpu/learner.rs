//! One training step on a GPU. A step reads nothing back, so the device works on while the next
//! batch is made.

use burn::{
    cubecl::{self, prelude::*},
    tensor::Tensor,
};

use super::{
    activation::{sigmoid, softplus},
    input::{Packed, field},
    launch::{THREADS, arg, launch, primitive},
    pass::Context,
    replay::Replay,
    sum::sum_parts_into,
    tape::{record, values},
    upload,
};
use crate::{
    Result,
    device::Gpu,
    distinguisher::{
        Recording,
        blueprint::{Blueprint, Weights},
    },
    training::{Batch, Loss, Optimiser, Update},
};

/// Steps whose losses share a tensor, and so come back in one read.
const LOSSES: usize = 256;
/// A replay keeps its memory to itself. Past this many activations in a batch that is too dear, and
/// the host keeps up without one.
const MAX_REPLAYED_VALUES: usize = 1 << 27;
/// The batches of a fixed set of samples have two sizes.
const MAX_REPLAYS: usize = 2;

#[derive(Debug)]
pub struct Learner {
    gpu: Gpu,
    /// Each batch size's replay. It comes first, so that it is dropped before what it uses.
    replays: Vec<Replay>,
    /// How many more replays it may try to record.
    attempts: usize,
    /// The trained values and the statistics, each as one vector, so that Adam is one kernel.
    weights: [Tensor<1>; 2],
    /// The last batch's gradient and statistics.
    seen: [Tensor<1>; 2],
    /// The L2 penalty's gradient, for each unit of each weight.
    decay: Tensor<1>,
    /// Adam's running means of the gradient and of its square.
    moments: [Tensor<1>; 2],
    /// The losses of the steps since they were last read, and how many those are.
    losses: Vec<Tensor<1>>,
    unread: usize,
}

impl Learner {
    pub fn new(Optimiser { weights, moments, .. }: Optimiser, decay: Vec<f32>, gpu: &Gpu) -> Self {
        let upload = |values| upload(values, &gpu.burn);
        Self {
            gpu: gpu.clone(),
            replays: Vec::new(),
            // Recording waits for the device's thread, and a page may not wait.
            attempts: if cfg!(target_family = "wasm") { 0 } else { MAX_REPLAYS },
            // No step writes a table's log-odds, so they are always seen as they are.
            seen: [vec![0.0; decay.len()], weights.statistics.clone()].map(upload),
            weights: [weights.trained, weights.statistics].map(upload),
            decay: upload(decay),
            moments: moments.map(upload),
            losses: Vec::new(),
            unread: 0,
        }
    }

    /// Every step of one learner must have the same `blueprint` and `loss`.
    pub fn step(&mut self, blueprint: &Blueprint, batch: &Batch, loss: Loss, update: Update) {
        let losses = self.differentiate(blueprint, batch, loss);
        if self.unread.is_multiple_of(LOSSES) {
            self.losses.push(Tensor::empty([LOSSES], &self.gpu.burn));
        }
        sum_parts_into(&losses, 1, &self.losses[self.unread / LOSSES], self.unread % LOSSES);
        self.unread += 1;

        let ([trained, statistics], [gradient, seen], [mean, square]) =
            (&self.weights, &self.seen, &self.moments);
        let [weights, running] = [trained, statistics].map(|values| values.dims()[0]);
        launch!(
            primitive(trained).client,
            adam[weights.max(running).div_ceil(THREADS), THREADS](
                arg(gradient),
                arg(&self.decay),
                arg(seen),
                arg(trained),
                arg(mean),
                arg(square),
                arg(statistics),
                weights,
                running,
                update.rate,
                update.statistics_rate,
            )
        );
    }

    /// Sets what is `seen`, and returns each sample's share of the loss.
    fn differentiate(&mut self, blueprint: &Blueprint, batch: &Batch, loss: Loss) -> Tensor<1> {
        if let Some(replay) = self.replays.iter().find(|replay| replay.fits(batch)) {
            return replay.run(batch);
        }
        let input = Packed::upload(&batch.input, &batch.labels, &self.gpu.burn);
        let [gradient, seen] = &self.seen;
        let both_passes = |input: &Packed| {
            let context =
                Context::new(input.clone(), [self.weights[0].clone(), seen.clone()], Some(gradient.clone()));
            let (logits, _) = context.clone().run(blueprint, Recording::Nothing);
            let losses = take_loss(&context, loss, logits);
            losses.backward();
            values(&losses)
        };
        let activations: usize = blueprint.layers.iter().map(|layer| layer.output[0] * layer.output[1]).sum();
        if self.attempts == 0 || activations > MAX_REPLAYED_VALUES / input.samples {
            return both_passes(&input);
        }
        let (losses, replay) = Replay::record(input, both_passes);
        self.attempts -= 1;
        self.replays.extend(replay);
        losses
    }

    /// The last batch's gradient and statistics.
    #[cfg(all(test, feature = "native-gpu"))]
    pub(super) async fn seen(&self) -> Result<Weights> {
        let [trained, statistics] = self.download(&self.seen).await?;
        Ok(Weights { trained, statistics })
    }

    /// Waits for the device, and returns the loss of each step since the last call.
    pub async fn take_losses(&mut self) -> Result<Vec<f32>> {
        let (mut losses, steps) = (Vec::new(), std::mem::take(&mut self.unread));
        for part in std::mem::take(&mut self.losses) {
            losses.extend(self.gpu.download(part).await?);
        }
        losses.truncate(steps);
        Ok(losses)
    }

    pub async fn moments(&self) -> Result<[Vec<f32>; 2]> {
        self.download(&self.moments).await
    }

    pub async fn weights(&self) -> Result<Weights> {
        let [trained, statistics] = self.download(&self.weights).await?;
        Ok(Weights { trained, statistics })
    }

    async fn download(&self, [first, second]: &[Tensor<1>; 2]) -> Result<[Vec<f32>; 2]> {
        Ok([self.gpu.download(first.clone()).await?, self.gpu.download(second.clone()).await?])
    }
}

/// Each sample's share of the mean loss. The tape ends here, so their own gradients are all one.
fn take_loss(context: &Context, loss: Loss, logits: Tensor<1>) -> Tensor<1> {
    let Packed { samples, ref words, labels_at, .. } = context.input;
    let [losses, slopes] = [(); 2].map(|()| context.empty(samples));
    launch!(
        context.client,
        loss_and_slope[samples.div_ceil(THREADS), THREADS](
            arg(&values(&logits)),
            arg(words),
            arg(&losses),
            arg(&slopes),
            samples,
            labels_at,
            loss == Loss::Bce,
        )
    );
    record([logits], losses, move |_| [Some(slopes.clone())])
}

#[cube(launch_unchecked)]
fn loss_and_slope(
    logits: &[f32],
    words: &[u32],
    losses: &mut [f32],
    slopes: &mut [f32],
    samples: usize,
    labels_at: usize,
    #[comptime] is_cross_entropy: bool,
) {
    let sample = min(ABSOLUTE_POS, samples - 1);
    // The log-odds of the wrong answer, and its probability.
    let sign = select(field(words, labels_at + sample, 8usize) == 1, -1.0f32, 1.0f32);
    let logit = sign * logits[sample];
    let wrong = sigmoid(logit);
    let (loss, slope) = if is_cross_entropy {
        (softplus(logit), wrong)
    } else {
        (wrong * wrong, 2.0 * wrong * wrong * sigmoid(-logit))
    };
    losses[sample] = loss / samples as f32;
    slopes[sample] = sign * slope / samples as f32;
}

/// Adam's step on so many `weights`, and that of so many `running` statistics.
#[cube(launch_unchecked)]
fn adam(
    gradient: &[f32],
    decay: &[f32],
    seen: &[f32],
    trained: &mut [f32],
    means: &mut [f32],
    squares: &mut [f32],
    statistics: &mut [f32],
    weights: usize,
    running: usize,
    rate: f32,
    statistics_rate: f32,
) {
    let at = ABSOLUTE_POS;
    if at < weights {
        let slope = gradient[at] + trained[at] * decay[at];
        let mean = means[at] + comptime!(Update::MEAN_RATE) * (slope - means[at]);
        let square = squares[at] + comptime!(Update::SQUARE_RATE) * (slope * slope - squares[at]);
        trained[at] -= rate * mean / (square.sqrt() + comptime!(Update::EPSILON));
        means[at] = mean;
        squares[at] = square;
    }
    if at < running {
        let old = statistics[at];
        statistics[at] = old + statistics_rate * (seen[at] - old);
    }
}
