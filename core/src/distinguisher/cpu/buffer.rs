//! Floats that start on a cache line, and scratch space that a thread uses again.

use std::{
    cell::RefCell,
    ops::{Deref, DerefMut},
};

/// Floats in a cache line.
pub const LINE: usize = 16;

thread_local! {
    static IDLE: RefCell<Vec<Buffer>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug, Default)]
pub struct Buffer {
    memory: Vec<f32>,
    start: usize,
    len: usize,
}

impl Buffer {
    pub fn zeroed(len: usize) -> Self {
        let memory = vec![0.0; len + LINE];
        let start = (memory.as_ptr().addr() / size_of::<f32>()).wrapping_neg() % LINE;
        Self { memory, start, len }
    }

    /// Sets the length. The values are then whatever was left in the memory.
    pub fn reuse(&mut self, len: usize) {
        if len + LINE > self.memory.len() {
            *self = Self::zeroed(len);
        }
        self.len = len;
    }
}

impl Deref for Buffer {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.memory[self.start..][..self.len]
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.memory[self.start..][..self.len]
    }
}

/// A buffer that goes back to its thread when dropped. It holds whatever its last user left.
pub struct Scratch(Buffer);

impl Scratch {
    pub fn new(len: usize) -> Self {
        // The one freed last is the likeliest to be in cache.
        let mut buffer = IDLE.with_borrow_mut(Vec::pop).unwrap_or_default();
        buffer.reuse(len);
        Self(buffer)
    }
}

impl Deref for Scratch {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.0
    }
}

impl DerefMut for Scratch {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        IDLE.with_borrow_mut(|idle| idle.push(std::mem::take(&mut self.0)));
    }
}
