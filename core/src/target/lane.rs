//! The value that a round function computes on: one word, or the same word of several inputs.

use std::ops::{BitAnd, BitXor, Not};

/// A word of up to 64 bits, possibly for many inputs at once.
pub trait Lane: Copy + BitXor<Output = Self> + BitAnd<Output = Self> + Not<Output = Self> {
    /// The same word for every input.
    fn splat(word: u64) -> Self;

    /// Combines two lanes, input by input.
    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self;

    /// Rotates a `bits`-bit word towards its most significant bit, by less than `bits`.
    #[inline(always)]
    fn rotl(self, by: u32, bits: u32) -> Self {
        self.zip(self, |x, _| match bits {
            64 => x.rotate_left(by),
            _ => (x << by | x >> (bits - by)) & mask(bits),
        })
    }

    /// Rotates a `bits`-bit word towards bit 0, by 1 to `bits`.
    #[inline(always)]
    fn rotr(self, by: u32, bits: u32) -> Self {
        self.rotl(bits - by, bits)
    }

    /// Adds modulo 2^`bits`.
    #[inline(always)]
    fn add_mod(self, other: Self, bits: u32) -> Self {
        self.zip(other, |x, y| x.wrapping_add(y) & mask(bits))
    }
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
    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        combine(self, other)
    }
}

/// One word of each of [`Wide::INPUTS`] inputs, laid out so that it compiles to vector registers.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub struct Wide(pub [u64; Wide::INPUTS]);

impl Wide {
    /// How many inputs advance together.
    pub const INPUTS: usize = 8;
}

impl Lane for Wide {
    #[inline(always)]
    fn splat(word: u64) -> Self {
        Self([word; Self::INPUTS])
    }

    #[inline(always)]
    fn zip(mut self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        for i in 0..Self::INPUTS {
            self.0[i] = combine(self.0[i], other.0[i]);
        }
        self
    }
}

impl BitXor for Wide {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        self.zip(other, u64::bitxor)
    }
}

impl BitAnd for Wide {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        self.zip(other, u64::bitand)
    }
}

impl Not for Wide {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::splat(u64::MAX)
    }
}
