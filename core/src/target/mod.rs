//! The round-reduced primitives. To add one, implement [`Primitive`] and list it in [`TARGETS`].

mod ascon;
#[cfg_attr(not(feature = "onnx"), allow(dead_code))]
mod circuit;
mod feistel;
mod foreign;
mod keccak;
mod lane;
mod printed;
mod simeck;
mod simon;
mod speck;
#[cfg(test)]
mod tests;

pub(crate) use ascon::undo_diffusion as undo_ascon_diffusion;
pub(crate) use circuit::Wire;
#[cfg(feature = "onnx")]
pub(crate) use circuit::{Circuit, Gate};
pub use feistel::AndRotate;
pub(crate) use foreign::foreign;
pub use foreign::{Sizes, custom};
pub use lane::{Lane, Wide, mask};
pub use printed::{HexOrder, HexReader, hex_width};

use crate::{Error, Result, simd::vectorised};
use {simeck::Simeck, simon::Simon, speck::Speck};

/// Every built-in target.
pub static TARGETS: &[&dyn Target] = &[
    &keccak::KECCAK_P,
    &keccak::SHA3_256,
    &ascon::AsconP,
    &ascon::AsconHash256,
    // The name, the bits in a word, the words in a key, the full rounds, and the constants.
    &Simon::new("simon32-64", 16, 4, 32, 0),
    &Simon::new("simon48-72", 24, 3, 36, 0),
    &Simon::new("simon48-96", 24, 4, 36, 1),
    &Simon::new("simon64-96", 32, 3, 42, 2),
    &Simon::new("simon64-128", 32, 4, 44, 3),
    &Simon::new("simon96-96", 48, 2, 52, 2),
    &Simon::new("simon96-144", 48, 3, 54, 3),
    &Simon::new("simon128-128", 64, 2, 68, 2),
    &Simon::new("simon128-192", 64, 3, 69, 3),
    &Simon::new("simon128-256", 64, 4, 72, 4),
    &Simeck::new("simeck32-64", 16, 4, 32, 0),
    &Simeck::new("simeck48-96", 24, 4, 36, 0),
    &Simeck::new("simeck64-128", 32, 4, 44, 1),
    &Speck::new("speck32-64", 16, 4, 22),
    &Speck::new("speck48-72", 24, 3, 22),
    &Speck::new("speck48-96", 24, 4, 23),
    &Speck::new("speck64-96", 32, 3, 26),
    &Speck::new("speck64-128", 32, 4, 27),
    &Speck::new("speck96-96", 48, 2, 28),
    &Speck::new("speck96-144", 48, 3, 29),
    &Speck::new("speck128-128", 64, 2, 32),
    &Speck::new("speck128-192", 64, 3, 33),
    &Speck::new("speck128-256", 64, 4, 34),
];

/// The built-in target of this name.
pub fn find(name: &str) -> Result<&'static dyn Target> {
    let found = TARGETS.iter().find(|target| target.spec().name == name);
    let names = TARGETS.iter().map(|target| target.spec().name);
    found.copied().ok_or_else(|| Error::unknown("target", name, names))
}

/// A target's name and sizes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spec {
    /// The name in commands and files.
    pub name: &'static str,
    /// What views may assume about it.
    pub family: Family,
    /// Bits in every word, at most 64.
    pub word_bits: u32,
    /// Words in an input.
    pub input_words: usize,
    /// Words in an output.
    pub output_words: usize,
    /// Words in a key; 0 for a keyless target.
    pub key_words: usize,
    /// Rounds of the unreduced primitive.
    pub full_rounds: u32,
    /// Rounds of the standard initialisation, where there is one to reduce.
    pub init_rounds: Option<u32>,
    /// The input difference used where none is given.
    pub default_diff: &'static str,
}

impl Spec {
    /// Whether the target is a block cipher.
    pub fn is_keyed(&self) -> bool {
        self.key_words > 0
    }

    /// Whether nothing is known of it but its outputs.
    pub fn is_custom(&self) -> bool {
        self.full_rounds == 0
    }

    /// Bytes in the smallest of `u8`, `u16`, `u32` and `u64` that holds a word.
    pub fn word_bytes(&self) -> usize {
        (self.word_bits.div_ceil(8) as usize).next_power_of_two()
    }

    const fn block_cipher(
        name: &'static str,
        family: Family,
        word_bits: u32,
        key_words: usize,
        full_rounds: u32,
    ) -> Self {
        let default_diff = if matches!(family, Family::Feistel(_)) { "0x0,0x40" } else { "0x40,0x0" };
        Self {
            name,
            family,
            word_bits,
            input_words: 2,
            output_words: 2,
            key_words,
            full_rounds,
            init_rounds: None,
            default_diff,
        }
    }

    const fn sponge(
        name: &'static str,
        family: Family,
        input_words: usize,
        output_words: usize,
        full_rounds: u32,
    ) -> Self {
        Self {
            name,
            family,
            word_bits: 64,
            input_words,
            output_words,
            key_words: 0,
            full_rounds,
            init_rounds: None,
            default_diff: "0:0x1",
        }
    }
}

/// The public structure of a target's last round.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Family {
    /// Keccak-p and SHA3-256.
    Keccak,
    /// Ascon-p and Ascon-Hash256.
    Ascon,
    /// Simon and Simeck, with their round function.
    Feistel(AndRotate),
    /// Anything else, such as Speck.
    Other,
}

/// How far a target is reduced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reduction {
    /// Rounds of the cipher, or of each permutation call.
    pub rounds: u32,
    /// Rounds of the initialisation; `None` is the standard's.
    pub init_rounds: Option<u32>,
}

/// Sees the state after each named step of each round, counted from 0.
pub trait Observer<L>: FnMut(u32, &'static str, &[L]) {}
impl<L, F: FnMut(u32, &'static str, &[L])> Observer<L> for F {}

/// A primitive, written once for every lane type.
pub trait Primitive: Send + Sync {
    /// Its name and sizes.
    fn describe(&self) -> Spec;

    /// Computes `output` from `input` and `key`, whose last word is the first round key.
    /// Mark it `#[inline(always)]`, so that it is compiled for each instruction set.
    fn apply<L: Lane>(
        &self,
        reduction: Reduction,
        input: &[L],
        key: &[L],
        output: &mut [L],
        observe: &mut impl Observer<L>,
    );
}

/// The state after one step of one round.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    /// The round, from 0. It starts again at each permutation call of a hash.
    pub round: u32,
    /// The step's name in the specification.
    pub name: &'static str,
    /// The whole state.
    pub state: Vec<u64>,
}

/// Any [`Primitive`], behind a pointer.
pub trait Target: Send + Sync {
    /// Its name and sizes.
    fn spec(&self) -> Spec;
    /// Whether the methods below work. A target that is known only from a file has no code.
    fn can_run(&self) -> bool {
        true
    }
    /// The output for one input.
    fn run(&self, reduction: Reduction, input: &[u64], key: &[u64]) -> Vec<u64>;
    /// The outputs for [`Wide::INPUTS`] inputs at once.
    fn run_wide(&self, reduction: Reduction, input: &[Wide], key: &[Wide], output: &mut [Wide]);
    /// Every state that one input passes through.
    fn trace(&self, reduction: Reduction, input: &[u64], key: &[u64]) -> Vec<Step>;
}

impl<P: Primitive> Target for P {
    fn spec(&self) -> Spec {
        self.describe()
    }

    fn run(&self, reduction: Reduction, input: &[u64], key: &[u64]) -> Vec<u64> {
        let mut output = vec![0; self.describe().output_words];
        self.apply(reduction, input, key, &mut output, &mut unobserved);
        output
    }

    fn run_wide(&self, reduction: Reduction, input: &[Wide], key: &[Wide], output: &mut [Wide]) {
        vectorised!(self.apply(reduction, input, key, output, &mut unobserved));
    }

    fn trace(&self, reduction: Reduction, input: &[u64], key: &[u64]) -> Vec<Step> {
        let mut steps = Vec::new();
        let mut output = vec![0; self.describe().output_words];
        self.apply(reduction, input, key, &mut output, &mut |round, name, state: &[u64]| {
            steps.push(Step { round, name, state: state.to_vec() });
        });
        steps
    }
}

impl std::fmt::Debug for dyn Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.spec().name)
    }
}

#[inline(always)]
fn unobserved<L>(_round: u32, _step: &'static str, _state: &[L]) {}

/// A key's words with the first round key first, as the key schedules number them.
#[inline(always)]
fn first_key_first<L: Lane>(key: &[L]) -> [L; 4] {
    let mut words = [L::splat(0); 4];
    for (word, written) in words.iter_mut().zip(key.iter().rev()) {
        *word = *written;
    }
    words
}

/// Drops the oldest of a key schedule's `len` words, and appends `next`.
#[inline(always)]
fn slide<L: Lane>([_, b, c, d]: [L; 4], len: usize, next: L) -> [L; 4] {
    match len {
        1 => [next; 4],
        2 => [b, next, next, next],
        3 => [b, c, next, next],
        _ => [b, c, d, next],
    }
}
