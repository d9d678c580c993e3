//! Speck (Beaulieu et al., 2013).

use super::{Family, Lane, Observer, Primitive, Reduction, Spec, first_key_first, slide};

/// One size of Speck.
pub struct Speck(Spec);

impl Speck {
    pub const fn new(name: &'static str, bits: u32, key_words: usize, rounds: u32) -> Self {
        Self(Spec::block_cipher(name, Family::Other, bits, key_words, rounds))
    }
}

impl Primitive for Speck {
    fn describe(&self) -> Spec {
        self.0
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
        let (n, m) = (self.0.word_bits, self.0.key_words);
        let mut block = [input[0], input[1]];
        let mut k = key[m - 1];
        let mut l = first_key_first(&key[..m - 1]);
        for i in 0..reduction.rounds {
            block = round(block, k, n);
            observe(i, "round", &block);

            // The key schedule is the round itself, with the round's number for its key.
            let [next_l, next_k] = round([l[0], k], L::splat(i.into()), n);
            (l, k) = (slide(l, m - 1, next_l), next_k);
        }
        output.copy_from_slice(&block);
    }
}

#[inline(always)]
fn round<L: Lane>([x, y]: [L; 2], key: L, n: u32) -> [L; 2] {
    let (alpha, beta) = if n == 16 { (7, 2) } else { (8, 3) };
    let x = x.rotr(alpha, n).add_mod(y, n) ^ key;
    [x, y.rotl(beta, n) ^ x]
}
