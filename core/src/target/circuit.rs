//! A lane that records its operations, so that an export can hold a view without a second copy of it.

use std::{
    cell::RefCell,
    ops::{BitAnd, BitOr, BitXor, Not},
};

use super::Lane;

/// One operation on whole words, whose operands are earlier gates.
#[derive(Debug, Clone, Copy)]
pub enum Gate {
    /// The circuit's input of this number.
    Input(usize),
    Constant(u64),
    Xor(usize, usize),
    And(usize, usize),
    /// To the left, by so many bits.
    Rotate(usize, u32),
}

#[derive(Debug, Default)]
pub struct Circuit(pub RefCell<Vec<Gate>>);

impl Circuit {
    pub fn add(&self, gate: Gate) -> Wire<'_> {
        self.0.borrow_mut().push(gate);
        Wire::Gate(self, self.0.borrow().len() - 1)
    }

    /// The number of the gate that gives `wire`.
    pub fn gate(&self, wire: Wire) -> usize {
        match wire {
            Wire::Constant(word) => self.gate(self.add(Gate::Constant(word))),
            Wire::Gate(_, gate) => gate,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Wire<'a> {
    Constant(u64),
    Gate(&'a Circuit, usize),
}

impl Wire<'_> {
    fn join(self, other: Self, gate: fn(usize, usize) -> Gate, fold: fn(u64, u64) -> u64) -> Self {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(fold(a, b)),
            (Self::Gate(circuit, _), _) | (_, Self::Gate(circuit, _)) => {
                circuit.add(gate(circuit.gate(self), circuit.gate(other)))
            }
        }
    }
}

impl Lane for Wire<'_> {
    fn splat(word: u64) -> Self {
        Self::Constant(word)
    }

    fn rotl(self, by: u32, bits: u32) -> Self {
        match self {
            Self::Constant(word) => Self::Constant(word.rotl(by, bits)),
            Self::Gate(circuit, gate) => circuit.add(Gate::Rotate(gate, by)),
        }
    }

    /// Each pass moves the carries one bit on.
    fn add_mod(self, other: Self, bits: u32) -> Self {
        (0..bits)
            .fold((self, other), |(sum, carry), _| {
                (sum ^ carry, (sum & carry).rotl(1, bits) & Self::splat(!1))
            })
            .0
    }
}

impl BitXor for Wire<'_> {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        self.join(other, Gate::Xor, u64::bitxor)
    }
}

impl BitAnd for Wire<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.join(other, Gate::And, u64::bitand)
    }
}

impl BitOr for Wire<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self ^ other ^ (self & other)
    }
}

impl Not for Wire<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ Self::splat(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gates_add_as_words_do() {
        let sum = Wire::splat(0xffff).add_mod(Wire::splat(0x1235), 16);
        assert!(matches!(sum, Wire::Constant(0x1234)));
    }
}
