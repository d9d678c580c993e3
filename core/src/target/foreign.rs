//! A target that ndlab cannot run, and knows only by its sizes: one whose samples came from a file,
//! or that a program implemented for itself.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::{Family, Reduction, Spec, Step, Target, Wide};
use crate::{Result, error::require};

const MAX_WORDS: usize = 4096;
const MAX_NAME: usize = 64;

/// What a model file records of a target that is not built in. One that is known only by its
/// outputs has no input, key or rounds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Sizes {
    /// Bits in every word.
    pub word_bits: u32,
    /// Words in an output.
    pub output_words: usize,
    /// Words in an input.
    pub input_words: usize,
    /// Words in a key.
    pub key_words: usize,
    /// Rounds of the unreduced primitive.
    pub full_rounds: u32,
}

impl Sizes {
    pub(crate) fn of(spec: &Spec) -> Self {
        let Spec { word_bits, output_words, input_words, key_words, full_rounds, .. } = *spec;
        Self { word_bits, output_words, input_words, key_words, full_rounds }
    }

    pub(crate) fn check(self, name: &str) -> Result<()> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        require!(
            is_plain && (1..=MAX_NAME).contains(&name.len()) && super::find(name).is_err(),
            "a target of your own needs a name of its own, in at most {MAX_NAME} letters, digits and dashes"
        );
        require!((1..=64).contains(&self.word_bits), "a word has 1 to 64 bits, not {}", self.word_bits);
        let most = self.output_words.max(self.input_words).max(self.key_words);
        require!(
            self.output_words > 0 && most <= MAX_WORDS,
            "an output, an input or a key has 1 to {MAX_WORDS} words, not {most}"
        );
        Ok(())
    }
}

/// The target of samples from an unknown cipher.
pub fn custom(word_bits: u32, output_words: usize) -> Result<&'static dyn Target> {
    foreign("custom", Sizes { word_bits, output_words, ..Sizes::default() })
}

/// A target with this name and these sizes, which cannot run.
pub(crate) fn foreign(name: &str, sizes: Sizes) -> Result<&'static dyn Target> {
    // Targets are static, so each distinct one is allocated once and never freed.
    static KNOWN: Mutex<Vec<&Foreign>> = Mutex::new(Vec::new());
    sizes.check(name)?;
    let mut known = KNOWN.lock().expect("nothing below panics");
    if let Some(target) = known.iter().find(|target| target.0.name == name && Sizes::of(&target.0) == sizes) {
        return Ok(*target);
    }
    let Sizes { word_bits, output_words, input_words, key_words, full_rounds } = sizes;
    let (name, family, init_rounds, default_diff) = (&*name.to_owned().leak(), Family::Other, None, "0:0x1");
    let spec = Spec {
        name,
        family,
        word_bits,
        input_words,
        output_words,
        key_words,
        full_rounds,
        init_rounds,
        default_diff,
    };
    known.push(Box::leak(Box::new(Foreign(spec))));
    Ok(known[known.len() - 1])
}

struct Foreign(Spec);

const CHECKED: &str = "Experiment::check_runs comes before making samples";

impl Target for Foreign {
    fn spec(&self) -> Spec {
        self.0
    }

    fn can_run(&self) -> bool {
        false
    }

    fn run(&self, _: Reduction, _: &[u64], _: &[u64]) -> Vec<u64> {
        unreachable!("{CHECKED}")
    }

    fn run_wide(&self, _: Reduction, _: &[Wide], _: &[Wide], _: &mut [Wide]) {
        unreachable!("{CHECKED}")
    }

    fn trace(&self, _: Reduction, _: &[u64], _: &[u64]) -> Vec<Step> {
        unreachable!("{CHECKED}")
    }
}
