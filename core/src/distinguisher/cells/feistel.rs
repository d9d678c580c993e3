//! What a pair of Simon or Simeck outputs tells of its last three rounds, and what the key hides.

use crate::{
    experiment::Experiment,
    samples::{Generator, Stream},
    target::{AndRotate, Lane, mask},
};

/// How one bit of the difference two rounds back depends on the last round key.
#[derive(Debug, Clone, Copy, Default)]
pub struct Link {
    /// The key bit that flips it, or from the word size on, the sum of two key bits that does.
    pub unknown: u8,
    /// Its value under the zero key, as +1 for set and -1 for clear; 0 where no key bit flips it.
    pub sign: i8,
}

/// The bits in which the last three round keys nearly always differ. They follow from the public key
/// difference: exactly for Simon, whose key schedule is linear, and in part for Simeck.
pub fn last_key_differences(experiment: &Experiment, round: AndRotate) -> [u64; 3] {
    const KEYS: usize = 64;
    let (spec, Some(key_diff)) = (experiment.spec(), experiment.key_diff()) else { return [0; 3] };
    let round_keys = |key: &[u64]| {
        let states = experiment
            .target()
            .trace(experiment.reduction(), &[0, 0], key)
            .into_iter()
            .map(|step| step.state);
        let states: Vec<_> = [vec![0, 0]].into_iter().chain(states).collect();
        let keys = states
            .array_windows()
            .map(|[before, after]| after[0] ^ before[1] ^ round.f(before[0], spec.word_bits));
        keys.rev().chain([0; 2]).take(3).collect::<Vec<_>>()
    };
    let single = experiment.with(|settings| settings.pairs = None).expect("one pair is always valid");
    let [_, _, keys] = Generator::new(&single, 0, Stream::Validation).draws(0..KEYS as u64);
    let of_key = |key: &[u64]| {
        let related: Vec<u64> = key.iter().zip(key_diff.words()).map(|(word, diff)| word ^ diff).collect();
        round_keys(key).into_iter().zip(round_keys(&related)).map(|(a, b)| a ^ b).collect::<Vec<_>>()
    };
    let differences: Vec<_> = keys.chunks(spec.key_words).map(of_key).collect();
    let is_usual = |back: usize, bit: u32| {
        4 * differences.iter().filter(|keys| keys[back] >> bit & 1 == 1).count() >= 3 * KEYS
    };
    std::array::from_fn(|back| (0..spec.word_bits).map(|bit| u64::from(is_usual(back, bit)) << bit).sum())
}

/// Each bit's link, from `u^u'` rotated by a and by b, and from `v^v'`.
///
/// Bit j of the last is exact unless the first sets an input of the AND at j. If it sets the one
/// at j - a, the bit flips with the other input, and so with the last round key's bit j - b.
#[inline(always)]
pub fn link(round: AndRotate, [by_a, by_b, dv]: [u64; 3], links: &mut [Link]) {
    let ([a, b, _], bits) = (round.rotations(), links.len() as u32);
    for (link, j) in links.iter_mut().zip(0..bits) {
        let (has_a, has_b) = (by_a >> j & 1 == 1, by_b >> j & 1 == 1);
        let back = j + bits - if has_a { b } else { a };
        let unknown = if has_a & has_b { bits + j } else { back.min(back.wrapping_sub(bits)) };
        *link =
            Link { unknown: unknown as u8, sign: i8::from(has_a | has_b) * (2 * (dv >> j & 1) as i8 - 1) };
    }
}

/// From the right half's differences one and two rounds back, `u^u'` and `v^v'`, and the
/// difference of the round key before those.
#[inline(always)]
pub fn feistel_words<L: Lane>(round: AndRotate, bits: u32, [du, dv, dk]: [L; 3]) -> [L; 8] {
    let ([a, b, c], left) = (round.rotations(), |word: L, by| word.rotl(by, bits));
    let (by_a, by_b) = (left(du, a), left(du, b));
    let (hidden, exact) = (by_a | by_b, dv & !(by_a | by_b));
    // Two bits that flip with the same key bit have an exact sum.
    let partner = |word: L| left(word, (a + bits - b) % bits);
    let tied = by_b & !by_a & partner(by_a & !by_b) & (dv ^ partner(dv));
    // One round further back, the difference is known where nothing can reach an AND.
    let unclear = left(hidden | exact, a) | left(hidden | exact, b) | left(hidden, c);
    [
        du,
        by_a,
        by_b,
        exact,
        tied,
        unclear,
        (du ^ dk ^ left(exact, c)) & !unclear & L::splat(mask(bits)),
        left(exact, c),
    ]
}
