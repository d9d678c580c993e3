//! The views that apply to every target.

use super::{View, for_any_lane};
use crate::target::{Lane, Spec};

pub const PAIR: View = View {
    name: "pair",
    summary: "c0, c1",
    words: |target| Some(2 * target.output_words),
    function: for_any_lane!(pair),
};

pub const DIFF: View = View {
    name: "diff",
    summary: "c0^c1",
    words: |target| Some(target.output_words),
    function: for_any_lane!(diff),
};

pub const TRIPLET: View = View {
    name: "triplet",
    summary: "c0, c1, c0^c1",
    words: |target| Some(3 * target.output_words),
    function: for_any_lane!(triplet),
};

#[inline(always)]
fn pair<L: Lane>(_: &Spec, c0: &[L], c1: &[L], words: &mut Vec<L>) {
    words.extend(c0.iter().chain(c1));
}

#[inline(always)]
fn diff<L: Lane>(_: &Spec, c0: &[L], c1: &[L], words: &mut Vec<L>) {
    for (a, b) in c0.iter().zip(c1) {
        words.push(*a ^ *b);
    }
}

#[inline(always)]
fn triplet<L: Lane>(target: &Spec, c0: &[L], c1: &[L], words: &mut Vec<L>) {
    pair(target, c0, c1, words);
    diff(target, c0, c1, words);
}
