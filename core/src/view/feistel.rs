//! Lu et al.'s views of Simon and Simeck, which undo the last two rounds with zero keys.
//!
//! For an output (l, r), u = f(r) ^ l and v = f(u) ^ r. The last round key cancels in u ^ u', so
//! that difference is exact; v ^ v' is exact only in some bits.

use super::{View, for_any_lane};
use crate::target::{Family, Lane, Spec};

pub const THREE: View = View {
    name: "feistel-3",
    summary: "r, r', u^u' (Simon and Simeck)",
    words: |target| is_feistel(target).then_some(3),
    function: for_any_lane!(three),
};

pub const SEVEN: View = View {
    name: "feistel-7",
    summary: "l^l', r^r', l, r, l', r', u^u' (Simon and Simeck)",
    words: |target| is_feistel(target).then_some(7),
    function: for_any_lane!(seven),
};

pub const EIGHT: View = View {
    name: "feistel-8",
    summary: "l^l', r^r', l, r, l', r', u^u', v^v' (Simon and Simeck)",
    words: |target| is_feistel(target).then_some(8),
    function: for_any_lane!(eight),
};

fn is_feistel(target: &Spec) -> bool {
    matches!(target.family, Family::Feistel(_))
}

#[inline(always)]
fn three<L: Lane>(target: &Spec, c0: &[L], c1: &[L], words: &mut Vec<L>) {
    let [_, _, _, r0, _, r1, u, _] = eight_words(target, c0, c1);
    words.extend([r0, r1, u]);
}

#[inline(always)]
fn seven<L: Lane>(target: &Spec, c0: &[L], c1: &[L], words: &mut Vec<L>) {
    words.extend(&eight_words(target, c0, c1)[..7]);
}

#[inline(always)]
fn eight<L: Lane>(target: &Spec, c0: &[L], c1: &[L], words: &mut Vec<L>) {
    words.extend(eight_words(target, c0, c1));
}

#[inline(always)]
fn eight_words<L: Lane>(target: &Spec, c0: &[L], c1: &[L]) -> [L; 8] {
    let Family::Feistel(round) = target.family else {
        unreachable!("an experiment holds only a view that applies to its target");
    };
    let bits = target.word_bits;
    let (l0, r0, l1, r1) = (c0[0], c0[1], c1[0], c1[1]);
    let (u0, u1) = (round.f(r0, bits) ^ l0, round.f(r1, bits) ^ l1);
    [l0 ^ l1, r0 ^ r1, l0, r0, l1, r1, u0 ^ u1, round.f(u0, bits) ^ r0 ^ round.f(u1, bits) ^ r1]
}
