//! Records a step's launches once, and replays them for each later batch of that size.
//!
//! Preparing a launch takes the host longer than most of ours take a card.

use std::thread::ThreadId;

use burn::{cubecl::client::Graph, tensor::Tensor};

use super::{input::Packed, launch::primitive};
use crate::training::Batch;

#[derive(Debug)]
pub struct Replay {
    graph: Graph,
    /// Each thread has a stream of its own, and a graph runs on the one that recorded it.
    thread: ThreadId,
    input: Packed,
    output: Tensor<1>,
}

impl Replay {
    /// Runs `work` on `input`, and then records it if the device can.
    ///
    /// Whatever else `work` touches must be its own temporaries, or outlive the replay.
    pub fn record(input: Packed, work: impl Fn(&Packed) -> Tensor<1>) -> (Tensor<1>, Option<Self>) {
        let client = primitive(&input.words).client;
        if client.graph_prepare().is_err() {
            return (work(&input), None);
        }
        // This compiles the kernels and reserves the memory, neither of which a recording may do.
        drop(work(&input));
        let output = client.start_capture().map(|()| work(&input));
        match (output, client.stop_capture()) {
            (Ok(output), Ok(graph)) => {
                let replay = Self { graph, thread: std::thread::current().id(), input, output };
                (replay.launch(), Some(replay))
            }
            _ => (work(&input), None),
        }
    }

    pub fn fits(&self, batch: &Batch) -> bool {
        self.input.samples == batch.labels.len() && self.thread == std::thread::current().id()
    }

    /// The output for a batch that fits. The next call overwrites it.
    pub fn run(&self, batch: &Batch) -> Tensor<1> {
        self.input.refill(&batch.input, &batch.labels);
        self.launch()
    }

    fn launch(&self) -> Tensor<1> {
        // SAFETY: the graph holds the pages of its temporaries, `self` holds the input and the output,
        // and the caller of `record` the rest. `fits` keeps every use on the recording's stream.
        #[expect(unsafe_code)]
        let launched = unsafe { self.graph.replay() };
        // A failure marks all that the graph writes, so the next read reports it.
        drop(launched);
        self.output.clone()
    }
}
