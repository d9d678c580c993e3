//! The views that apply to every target.

use super::View;

pub const PAIR: View = View {
    name: "pair",
    summary: "c0, c1",
    words: |target| Some(2 * target.output_words),
    apply: |_, c0, c1, words| words.extend(c0.iter().chain(c1)),
};

pub const DIFF: View = View {
    name: "diff",
    summary: "c0^c1",
    words: |target| Some(target.output_words),
    apply: |_, c0, c1, words| words.extend(c0.iter().zip(c1).map(|(a, b)| a ^ b)),
};

pub const TRIPLET: View = View {
    name: "triplet",
    summary: "c0, c1, c0^c1",
    words: |target| Some(3 * target.output_words),
    apply: |target, c0, c1, words| {
        (PAIR.apply)(target, c0, c1, words);
        (DIFF.apply)(target, c0, c1, words);
    },
};
