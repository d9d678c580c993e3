//! The Feistel round that Simon and Simeck share.

use super::Lane;

/// The round function f(x) = (x ⋘ a & x ⋘ b) ⊕ x ⋘ c.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AndRotate {
    pub(super) a: u32,
    pub(super) b: u32,
    pub(super) c: u32,
}

impl AndRotate {
    /// a, b and c.
    pub fn rotations(self) -> [u32; 3] {
        [self.a, self.b, self.c]
    }

    /// f(x), on `bits`-bit words.
    #[inline(always)]
    pub fn f<L: Lane>(self, x: L, bits: u32) -> L {
        (x.rotl(self.a, bits) & x.rotl(self.b, bits)) ^ x.rotl(self.c, bits)
    }

    /// One round on the (left, right) words.
    #[inline(always)]
    pub fn round<L: Lane>(self, [left, right]: [L; 2], key: L, bits: u32) -> [L; 2] {
        [right ^ self.f(left, bits) ^ key, left]
    }
}
