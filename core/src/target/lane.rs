//! The value that a round function computes on: one word, or the same word of several inputs.

use std::ops::{BitAnd, BitOr, BitXor, Not};

/// A word of up to 64 bits, possibly for many inputs at once.
pub trait Lane:
    Copy + BitXor<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
    /// The same word for every input.
    fn splat(word: u64) -> Self;

    /// Rotates a `bits`-bit word towards its most significant bit, by less than `bits`.
    fn rotl(self, by: u32, bits: u32) -> Self;

    /// Rotates a `bits`-bit word towards bit 0, by 1 to `bits`.
    #[inline(always)]
    fn rotr(self, by: u32, bits: u32) -> Self {
        self.rotl(bits - by, bits)
    }

    /// Adds modulo 2^`bits`.
    fn add_mod(self, other: Self, bits: u32) -> Self;
}

/// The word with its low `bits` bits set.
#[inline(always)]
pub const fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

impl Lane for u64 {
    #[inline(always)]
    fn splat(word: u64) -> Self {
        word
    }

    #[inline(always)]
    fn rotl(self, by: u32, bits: u32) -> Self {
        match bits {
            64 => self.rotate_left(by),
            _ => (self << by | self >> (bits - by)) & mask(bits),
        }
    }

    #[inline(always)]
    fn add_mod(self, other: Self, bits: u32) -> Self {
        self.wrapping_add(other) & mask(bits)
    }
}

/// One word of each of [`Wide::INPUTS`] inputs, laid out so that it compiles to vector registers.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub struct Wide(pub [u64; Wide::INPUTS]);

impl Wide {
    /// How many inputs advance together.
    pub const INPUTS: usize = 8;

    /// Combines two lanes, input by input.
    #[inline(always)]
    pub fn zip(mut self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        for i in 0..Self::INPUTS {
            self.0[i] = combine(self.0[i], other.0[i]);
        }
        self
    }
}

impl Lane for Wide {
    #[inline(always)]
    fn splat(word: u64) -> Self {
        Self([word; Self::INPUTS])
    }

    #[inline(always)]
    fn rotl(self, by: u32, bits: u32) -> Self {
        self.zip(self, |x, _| x.rotl(by, bits))
    }

    #[inline(always)]
    fn add_mod(self, other: Self, bits: u32) -> Self {
        self.zip(other, |x, y| x.add_mod(y, bits))
    }
}

macro_rules! bitwise {
    ($($trait:ident $method:ident),+) => {$(
        impl $trait for Wide {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, u64::$method)
            }
        }
    )+};
}
bitwise!(BitXor bitxor, BitAnd bitand, BitOr bitor);

impl Not for Wide {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::splat(u64::MAX)
    }
}
