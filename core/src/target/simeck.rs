//! Simeck (Yang et al., 2015).

use super::{AndRotate, Family, Lane, Observer, Primitive, Reduction, Spec, first_key_first, mask};

const F: AndRotate = AndRotate { a: 5, b: 0, c: 1 };

/// The constant sequences z0 and z1, first bit least significant, as far as the rounds use them.
const Z: [u64; 2] = [0x9a42_bb1f, 0x938_bca3_083f];

/// One size of Simeck.
pub struct Simeck {
    spec: Spec,
    z: u64,
}

impl Simeck {
    pub const fn new(name: &'static str, bits: u32, key_words: usize, rounds: u32, z: usize) -> Self {
        Self { spec: Spec::block_cipher(name, Family::Feistel(F), bits, key_words, rounds), z: Z[z] }
    }
}

impl Primitive for Simeck {
    fn describe(&self) -> Spec {
        self.spec
    }

    #[inline(always)]
    fn apply<L: Lane>(
        &self,
        reduction: Reduction,
        input: &[L],
        key: &[L],
        output: &mut [L],
        observe: &mut impl Observer<L>,
    ) {
        let n = self.spec.word_bits;
        let mut block = [input[0], input[1]];
        let [mut k, mut t0, mut t1, mut t2] = first_key_first(key);
        for i in 0..reduction.rounds {
            block = F.round(block, k, n);
            observe(i, "round", &block);

            // The key schedule is the round itself, with a constant for its key.
            let constant = mask(n) ^ 3 ^ (self.z >> i & 1);
            let [t3, next] = F.round([t0, k], L::splat(constant), n);
            [k, t0, t1, t2] = [next, t1, t2, t3];
        }
        output.copy_from_slice(&block);
    }
}
