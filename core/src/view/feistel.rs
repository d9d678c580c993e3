//! Lu et al.'s views of Simon and Simeck, which undo the last two rounds with zero keys.
//!
//! For an output (l, r), u = f(r) ^ l and v = f(u) ^ r. The last round key cancels in u ^ u', so
//! that difference is exact; v ^ v' is exact only in some bits.

use super::View;
use crate::target::{Family, Spec};

pub const THREE: View = View {
    name: "feistel-3",
    summary: "r, r', u^u' (Simon and Simeck)",
    words: |target| is_feistel(target).then_some(3),
    apply: |target, c0, c1, words| {
        let [_, _, _, r0, _, r1, u, _] = eight_words(target, c0, c1);
        words.extend([r0, r1, u]);
    },
};

pub const SEVEN: View = View {
    name: "feistel-7",
    summary: "l^l', r^r', l, r, l', r', u^u' (Simon and Simeck)",
    words: |target| is_feistel(target).then_some(7),
    apply: |target, c0, c1, words| words.extend(&eight_words(target, c0, c1)[..7]),
};

pub const EIGHT: View = View {
    name: "feistel-8",
    summary: "l^l', r^r', l, r, l', r', u^u', v^v' (Simon and Simeck)",
    words: |target| is_feistel(target).then_some(8),
    apply: |target, c0, c1, words| words.extend(eight_words(target, c0, c1)),
};

fn is_feistel(target: &Spec) -> bool {
    matches!(target.family, Family::Feistel(_))
}

fn eight_words(target: &Spec, c0: &[u64], c1: &[u64]) -> [u64; 8] {
    let Family::Feistel(round) = target.family else {
        unreachable!("an experiment holds only a view that applies to its target");
    };
    let f = |x| round.f(x, target.word_bits);
    let (l0, r0, l1, r1) = (c0[0], c0[1], c1[0], c1[1]);
    let (u0, u1) = (f(r0) ^ l0, f(r1) ^ l1);
    [l0 ^ l1, r0 ^ r1, l0, r0, l1, r1, u0 ^ u1, f(u0) ^ r0 ^ f(u1) ^ r1]
}
