//! Ascon's output difference before the last linear layer.
//!
//! That layer is public and acts on each word alone, so it can be undone on a digest too. This is
//! classical differential-linear analysis.

use super::{View, for_any_lane};
use crate::target::{Family, Lane, Spec, undo_ascon_diffusion};

pub const UNMIXED: View = View {
    name: "unmixed",
    summary: "c0^c1, with the last linear layer undone (Ascon)",
    words: |target| (target.family == Family::Ascon).then_some(target.output_words),
    function: for_any_lane!(unmixed),
};

#[inline(always)]
fn unmixed<L: Lane>(target: &Spec, c0: &[L], c1: &[L], words: &mut Vec<L>) {
    // Each of a digest's words is squeezed from S0.
    let is_digest = target.init_rounds.is_some();
    for (index, (a, b)) in c0.iter().zip(c1).enumerate() {
        words.push(undo_ascon_diffusion(*a ^ *b, if is_digest { 0 } else { index }));
    }
}
