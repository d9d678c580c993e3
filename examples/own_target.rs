//! Trains a distinguisher for a cipher that ndlab lacks: `cargo run --release --example own_target`.

use ndlab_core::{
    device::Device,
    distinguisher::Architecture,
    experiment::Experiment,
    model_file::Model,
    plan::Settings,
    target::{Family, Lane, Observer, Primitive, Reduction, Spec},
    training::{self, Job, Stopwatch},
};

/// A Feistel network on two 16-bit words.
struct Toy;

impl Primitive for Toy {
    fn describe(&self) -> Spec {
        Spec {
            name: "toy",
            family: Family::Other,
            word_bits: 16,
            input_words: 2,
            output_words: 2,
            key_words: 2,
            full_rounds: 24,
            init_rounds: None,
            default_diff: "0x0,0x1",
        }
    }

    // A lane is one word, or the same word of eight inputs.
    #[inline(always)]
    fn apply<L: Lane>(
        &self,
        to: Reduction,
        input: &[L],
        key: &[L],
        output: &mut [L],
        see: &mut impl Observer<L>,
    ) {
        let [mut left, mut right] = [input[0], input[1]];
        for round in 0..to.rounds {
            (left, right) =
                (right ^ left.rotl(3, 16).add_mod(left.rotr(5, 16), 16) ^ key[round as usize % 2], left);
            see(round, "round", &[left, right]);
        }
        output.copy_from_slice(&[left, right]);
    }
}

/// The settings are the flags of `ndlab train`.
pub fn train() -> ndlab_core::Result<Model> {
    let settings = Settings::from_flags([("rounds", "5"), ("samples", "2e5")])?;
    let experiment = Experiment::on(&Toy, &settings.experiment)?;
    let job = Job::new(Architecture::new(&experiment, &settings.network)?, &settings.training)?;
    pollster::block_on(training::train(&job, None, &Device::cpu(), &mut Stopwatch::start()))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = train()?;
    println!("{}\n{}", model.card.experiment, model.card.test);
    Ok(std::fs::write("toy.safetensors", model.to_bytes())?)
}
