//! What a distinguisher sees of a pair. To add a view, write its function and list it in [`VIEWS`].
//!
//! A view reads the two outputs alone, never inputs or keys, and never undoes a nonlinear step of
//! a keyless target.

mod feistel;
mod plain;
mod unmixed;

#[cfg(feature = "networks")]
pub(crate) use feistel::EIGHT as FEISTEL_8;

use crate::{
    Error, Result,
    error::require,
    target::{Spec, Wide, Wire},
};

/// Every view.
pub static VIEWS: &[View] = &[
    plain::PAIR,
    plain::DIFF,
    plain::TRIPLET,
    unmixed::UNMIXED,
    feistel::THREE,
    feistel::SEVEN,
    feistel::EIGHT,
];

/// A function from a pair of outputs to words.
#[derive(Debug)]
pub struct View {
    /// The name in commands and files.
    pub name: &'static str,
    /// Its words in order, with commas between. `c0`, `c1` and `c0^c1` stand for a word of each output word.
    pub summary: &'static str,
    /// The number of words for a target, or `None` where the view does not apply.
    pub words: fn(&Spec) -> Option<usize>,
    function: (Function<u64>, Function<Wide>, Recorder),
}

type Function<L> = fn(&Spec, c0: &[L], c1: &[L], &mut Vec<L>);

type Recorder = for<'a> fn(&Spec, &[Wire<'a>], &[Wire<'a>], &mut Vec<Wire<'a>>);

/// A view's `function`, from one that is generic over the lane.
macro_rules! for_any_lane {
    ($function:ident) => {
        (
            $function,
            |target, c0, c1, words| $crate::simd::vectorised!($function(target, c0, c1, words)),
            |target, c0, c1, words| $function(target, c0, c1, words),
        )
    };
}
use for_any_lane;

impl View {
    /// Appends the words for the outputs `c0` and `c1`.
    pub fn apply(&self, target: &Spec, c0: &[u64], c1: &[u64], words: &mut Vec<u64>) {
        self.function.0(target, c0, c1, words);
    }

    /// The same for [`Wide::INPUTS`] pairs at once.
    pub fn apply_wide(&self, target: &Spec, c0: &[Wide], c1: &[Wide], words: &mut Vec<Wide>) {
        self.function.1(target, c0, c1, words);
    }

    /// The same as a circuit.
    #[cfg_attr(not(feature = "onnx"), allow(dead_code))]
    pub(crate) fn record<'a>(
        &self,
        target: &Spec,
        c0: &[Wire<'a>],
        c1: &[Wire<'a>],
        words: &mut Vec<Wire<'a>>,
    ) {
        self.function.2(target, c0, c1, words);
    }

    /// The name of each of its words for `target`, from its summary.
    pub fn word_names(&self, target: &Spec) -> Vec<String> {
        let parts = self.summary.split([',', '(']).map(str::trim);
        let of_part = |part: &str| match part {
            "c0" | "c1" | "c0^c1" => (0..target.output_words).map(|word| format!("{part}[{word}]")).collect(),
            _ => vec![part.to_owned()],
        };
        parts.flat_map(of_part).take((self.words)(target).unwrap_or_default()).collect()
    }

    /// Whether its words are the two outputs as they are, and at most their difference beside.
    pub(crate) fn holds_both_outputs(&self) -> bool {
        [&plain::PAIR, &plain::TRIPLET].contains(&self)
    }

    /// The view in which to look at single bits: those of one output never show the input difference.
    pub fn for_single_bits(&'static self) -> &'static Self {
        if self.holds_both_outputs() { &plain::DIFF } else { self }
    }
}

impl PartialEq for View {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// The view of this name, or without a name the best that we know for `target`.
pub fn find(name: Option<&str>, target: &Spec) -> Result<&'static View> {
    let name = name.unwrap_or(match target {
        _ if (feistel::EIGHT.words)(target).is_some() => feistel::EIGHT.name,
        _ if (unmixed::UNMIXED.words)(target).is_some() => unmixed::UNMIXED.name,
        _ if target.is_keyed() => plain::PAIR.name,
        _ => plain::TRIPLET.name,
    });
    let view = VIEWS.iter().find(|view| view.name == name);
    let view = view.ok_or_else(|| Error::unknown("view", name, VIEWS.iter().map(|view| view.name)))?;
    let usable: Vec<_> = applicable(target).map(|view| view.name).collect();
    require!(
        usable.contains(&name),
        "the view {name} does not apply to {}: choose from {}",
        target.name,
        usable.join(", ")
    );
    Ok(view)
}

/// The views that apply to `target`.
pub fn applicable(target: &Spec) -> impl Iterator<Item = &'static View> {
    VIEWS.iter().filter(|view| (view.words)(target).is_some())
}
