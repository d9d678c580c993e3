//! Simon (Beaulieu et al., 2013).

use super::{AndRotate, Family, Lane, Observer, Primitive, Reduction, Spec, first_key_first, mask, slide};

const F: AndRotate = AndRotate { a: 8, b: 1, c: 2 };

/// The constant sequences z0 to z4, of period 62, first bit leftmost.
const Z: [u64; 5] = [
    0b11111010001001010110000111001101111101000100101011000011100110,
    0b10001110111110010011000010110101000111011111001001100001011010,
    0b10101111011100000011010010011000101000010001111110010110110011,
    0b11011011101011000110010111100000010010001010011100110100001111,
    0b11010001111001101011011000100000010111000011001010010011101111,
];

/// One size of Simon.
pub struct Simon {
    spec: Spec,
    z: u64,
}

impl Simon {
    pub const fn new(name: &'static str, bits: u32, key_words: usize, rounds: u32, z: usize) -> Self {
        Self { spec: Spec::block_cipher(name, Family::Feistel(F), bits, key_words, rounds), z: Z[z] }
    }
}

impl Primitive for Simon {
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
        let (n, m) = (self.spec.word_bits, self.spec.key_words);
        let mut block = [input[0], input[1]];
        let mut k = first_key_first(key);
        for i in 0..reduction.rounds {
            block = F.round(block, k[0], n);
            observe(i, "round", &block);

            let t = match m {
                2 => k[1].rotr(3, n),
                3 => k[2].rotr(3, n),
                _ => k[3].rotr(3, n) ^ k[1],
            };
            let constant = mask(n) ^ 3 ^ (self.z >> (61 - i % 62) & 1);
            k = slide(k, m, k[0] ^ t ^ t.rotr(1, n) ^ L::splat(constant));
        }
        output.copy_from_slice(&block);
    }
}
