//! What a distinguisher sees of a pair. To add a view, write its function and list it in [`VIEWS`].
//!
//! A view reads the two outputs alone, never inputs or keys, and never undoes a nonlinear step of
//! a keyless target.

mod feistel;
mod plain;

use crate::{Error, Result, error::require, target::Spec};

/// Every view.
pub static VIEWS: &[View] =
    &[plain::PAIR, plain::DIFF, plain::TRIPLET, feistel::THREE, feistel::SEVEN, feistel::EIGHT];

/// A function from a pair of outputs to words.
#[derive(Debug)]
pub struct View {
    /// The name in commands and files.
    pub name: &'static str,
    /// Its words, in order.
    pub summary: &'static str,
    /// The number of words for a target, or `None` where the view does not apply.
    pub words: fn(&Spec) -> Option<usize>,
    /// Appends the words for the outputs `c0` and `c1`.
    pub apply: fn(&Spec, c0: &[u64], c1: &[u64], &mut Vec<u64>),
}

/// The view of this name, or without a name the best that we know for `target`.
pub fn find(name: Option<&str>, target: &Spec) -> Result<&'static View> {
    let name = name.unwrap_or(match target {
        _ if (feistel::EIGHT.words)(target).is_some() => feistel::EIGHT.name,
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
