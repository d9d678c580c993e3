//! Ascon-p and one block of Ascon-Hash256, in the names of NIST SP 800-232.

use super::{Family, Lane, Observer, Primitive, Reduction, Spec, unobserved};

const ROUNDS: u32 = 12;
/// The two rotations of each word in the linear layer.
const ROTATIONS: [(u32, u32); 5] = [(19, 28), (61, 39), (1, 6), (10, 17), (7, 41)];
const HASH_IV: u64 = 0x0000_0801_00cc_0002;

/// The bare permutation.
pub struct AsconP;

impl Primitive for AsconP {
    fn describe(&self) -> Spec {
        Spec::sponge("ascon-p", Family::Ascon, 5, 5, ROUNDS)
    }

    #[inline(always)]
    fn apply<L: Lane>(
        &self,
        reduction: Reduction,
        input: &[L],
        _key: &[L],
        output: &mut [L],
        observe: &mut impl Observer<L>,
    ) {
        let state = [input[0], input[1], input[2], input[3], input[4]];
        output.copy_from_slice(&permute(state, reduction.rounds, observe));
    }
}

/// One unpadded block in, four squeezed words out.
pub struct AsconHash256;

impl Primitive for AsconHash256 {
    fn describe(&self) -> Spec {
        Spec { init_rounds: Some(ROUNDS), ..Spec::sponge("ascon-hash256", Family::Ascon, 1, 4, ROUNDS) }
    }

    #[inline(always)]
    fn apply<L: Lane>(
        &self,
        reduction: Reduction,
        input: &[L],
        _key: &[L],
        output: &mut [L],
        observe: &mut impl Observer<L>,
    ) {
        let mut s = STARTS[reduction.init_rounds.unwrap_or(ROUNDS) as usize].map(L::splat);
        s[0] = s[0] ^ input[0];
        for word in output {
            s = permute(s, reduction.rounds, observe);
            *word = s[0];
        }
    }
}

/// The hash's state before the message, for each number of initialisation rounds.
static STARTS: std::sync::LazyLock<[[u64; 5]; ROUNDS as usize + 1]> = std::sync::LazyLock::new(|| {
    std::array::from_fn(|rounds| permute([HASH_IV, 0, 0, 0, 0], rounds as u32, &mut unobserved))
});

#[inline(always)]
fn permute<L: Lane>(mut s: [L; 5], rounds: u32, observe: &mut impl Observer<L>) -> [L; 5] {
    for round in 0..rounds {
        // Fewer rounds take the last constants.
        let i = u64::from(ROUNDS - rounds + round);
        s[2] = s[2] ^ L::splat((15 - i) << 4 | i);
        observe(round, "constant", &s);
        s = substitute(s);
        observe(round, "substitution", &s);
        for (word, (a, b)) in s.iter_mut().zip(ROTATIONS) {
            *word = *word ^ word.rotr(a, 64) ^ word.rotr(b, 64);
        }
        observe(round, "diffusion", &s);
    }
    s
}

/// Inverts the linear layer on the state's word of this `index`.
///
/// The layer's 64th power is the identity, and squaring it doubles its rotations.
#[inline(always)]
pub fn undo_diffusion<L: Lane>(mut word: L, index: usize) -> L {
    let (a, b) = ROTATIONS[index];
    for power in 0..6 {
        word = word
            ^ word.rotl((a << power).wrapping_neg() % 64, 64)
            ^ word.rotl((b << power).wrapping_neg() % 64, 64);
    }
    word
}

/// The 5-bit S-box on all 64 columns: Keccak's χ between two affine maps.
#[inline(always)]
fn substitute<L: Lane>([x0, x1, x2, x3, x4]: [L; 5]) -> [L; 5] {
    let (x0, x2, x4) = (x0 ^ x4, x2 ^ x1, x4 ^ x3);
    let y0 = x0 ^ (!x1 & x2);
    let y1 = x1 ^ (!x2 & x3);
    let y2 = x2 ^ (!x3 & x4);
    let y3 = x3 ^ (!x4 & x0);
    let y4 = x4 ^ (!x0 & x1);
    [y0 ^ y4, y1 ^ y0, !y2, y3 ^ y2, y4]
}
