//! Keccak-p\[1600\] and one block of SHA3-256, in the names of FIPS 202. Lane (x, y) is word x + 5y.

use super::{Family, Lane, Observer, Primitive, Reduction, Spec};

const ROUNDS: u32 = 24;

/// The bare permutation.
pub const KECCAK_P: Keccak = Keccak(Spec::sponge("keccak-p", Family::Keccak, 25, 25, ROUNDS));
/// One unpadded block of 1088 bits in, the digest out (§6.1).
pub const SHA3_256: Keccak = Keccak(Spec::sponge("sha3-256", Family::Keccak, 17, 4, ROUNDS));

/// The permutation on a state whose other lanes are zero, with its first lanes as the output.
pub struct Keccak(Spec);

impl Primitive for Keccak {
    fn describe(&self) -> Spec {
        self.0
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
        let mut a = [L::splat(0); 25];
        a[..input.len()].copy_from_slice(input);
        // §3.3: fewer rounds are the last ones.
        for (round, rc) in (0..).zip(&RC[(ROUNDS - reduction.rounds) as usize..]) {
            theta(&mut a);
            observe(round, "θ", &a);
            rho(&mut a);
            observe(round, "ρ", &a);
            pi(&mut a);
            observe(round, "π", &a);
            chi(&mut a);
            observe(round, "χ", &a);
            a[0] = a[0] ^ L::splat(*rc);
            observe(round, "ι", &a);
        }
        output.copy_from_slice(&a[..output.len()]);
    }
}

/// A loop over 0..5 that is always unrolled, so that the state stays in registers.
macro_rules! for_5 {
    ($i:ident => $body:expr) => {
        for_5!($i => $body; 0 1 2 3 4)
    };
    ($i:ident => $body:expr; $($value:literal)+) => {{
        $({ let $i: usize = $value; $body; })+
    }};
}

/// §3.2.1
#[inline(always)]
fn theta<L: Lane>(a: &mut [L; 25]) {
    let mut c = [a[0]; 5];
    for_5!(x => c[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20]);
    for_5!(x => {
        let d = c[(x + 4) % 5] ^ c[(x + 1) % 5].rotl(1, 64);
        for_5!(y => a[x + 5 * y] = a[x + 5 * y] ^ d)
    });
}

/// §3.2.2
#[inline(always)]
fn rho<L: Lane>(a: &mut [L; 25]) {
    for_5!(y => for_5!(x => a[x + 5 * y] = a[x + 5 * y].rotl(OFFSETS[x + 5 * y], 64)));
}

/// §3.2.3
#[inline(always)]
fn pi<L: Lane>(a: &mut [L; 25]) {
    let b = *a;
    for_5!(y => for_5!(x => a[x + 5 * y] = b[(x + 3 * y) % 5 + 5 * x]));
}

/// §3.2.4
#[inline(always)]
fn chi<L: Lane>(a: &mut [L; 25]) {
    let b = *a;
    for_5!(y => for_5!(x => {
        a[x + 5 * y] = b[x + 5 * y] ^ (!b[(x + 1) % 5 + 5 * y] & b[(x + 2) % 5 + 5 * y])
    }));
}

/// The rotation of each lane in ρ (Algorithm 2).
const OFFSETS: [u32; 25] = {
    let (mut offsets, mut x, mut y, mut t) = ([0; 25], 1, 0, 0);
    while t < 24 {
        offsets[x + 5 * y] = (t + 1) * (t + 2) / 2 % 64;
        (x, y, t) = (y, (2 * x + 3 * y) % 5, t + 1);
    }
    offsets
};

/// The round constants of ι (Algorithms 5 and 6).
const RC: [u64; ROUNDS as usize] = {
    let (mut constants, mut register, mut t) = ([0; ROUNDS as usize], 1u64, 0);
    while t < 7 * constants.len() {
        constants[t / 7] |= (register & 1) << ((1 << (t % 7)) - 1);
        register = (register << 1) ^ ((register >> 7) * 0x171);
        t += 1;
    }
    constants
};
