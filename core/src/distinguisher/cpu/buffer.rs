//! Aligned buffers that are used again. A fresh one of many megabytes costs a page fault every
//! 4 KiB, which takes longer than the arithmetic on it.

use std::{
    mem::MaybeUninit,
    ops::{Deref, DerefMut},
    sync::{Mutex, MutexGuard, PoisonError},
};

use burn::{
    backend::flex::{FlexTensor, Layout},
    tensor::{DType, TensorData},
};
use burn_std::{AccessError, AccessPolicy, AllocationController, AllocationProperty, Bytes};

/// A cache line, in bytes.
const ALIGNMENT: usize = 64;
const SLACK: usize = ALIGNMENT / size_of::<f32>();

static IDLE: Mutex<Vec<Vec<f32>>> = Mutex::new(Vec::new());

fn idle() -> MutexGuard<'static, Vec<Vec<f32>>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Frees the buffers that are not in use, as when a training run is over.
pub fn release_idle_buffers() {
    idle().clear();
}

/// Floats that start on a cache line, and hold whatever their last user left.
#[derive(Debug)]
pub struct Buffer {
    memory: Vec<f32>,
    start: usize,
    len: usize,
}

impl Buffer {
    pub fn new(len: usize) -> Self {
        // Eight sizes for each power of two, so that nearly equal requests share buffers.
        let size = (len + SLACK).next_multiple_of((len + SLACK).next_power_of_two() / 16);
        let reused = {
            let mut idle = idle();
            // The one freed last is the likeliest to be in cache.
            idle.iter().rposition(|memory| memory.len() == size).map(|index| idle.remove(index))
        };
        let memory = reused.unwrap_or_else(|| vec![0.0; size]);
        let start = memory.as_ptr().addr().wrapping_neg() % ALIGNMENT / size_of::<f32>();
        Self { memory, start, len }
    }

    /// A tensor that gives the memory back when it is dropped.
    #[expect(unsafe_code)]
    pub fn into_tensor(self, shape: [usize; 3]) -> FlexTensor {
        assert_eq!(shape.iter().product::<usize>(), self.len);
        let len = size_of_val(&*self);
        // SAFETY: the controller's memory is exactly these `len` bytes, all initialised.
        let bytes = unsafe { Bytes::from_controller(Box::new(self), len) };
        FlexTensor::new(bytes, Layout::contiguous(shape.into()), DType::F32)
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

impl Drop for Buffer {
    fn drop(&mut self) {
        idle().push(std::mem::take(&mut self.memory));
    }
}

#[expect(unsafe_code)]
impl AllocationController for Buffer {
    fn alloc_align(&self) -> usize {
        ALIGNMENT
    }

    fn property(&self) -> AllocationProperty {
        AllocationProperty::Other
    }

    fn memory(&self, _: AccessPolicy) -> Result<&[MaybeUninit<u8>], AccessError> {
        // SAFETY: the same bytes under the same borrow, and any byte is a valid `MaybeUninit`.
        Ok(unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), size_of_val(&**self)) })
    }

    unsafe fn memory_mut(&mut self, _: AccessPolicy) -> Result<&mut [MaybeUninit<u8>], AccessError> {
        let len = size_of_val(&**self);
        // SAFETY: as above. The caller promises to leave the bytes initialised, and any
        // initialised bytes are valid floats.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.as_mut_ptr().cast(), len) })
    }
}

/// A dense tensor's values.
pub fn values(tensor: &FlexTensor) -> &[f32] {
    tensor.as_slice().expect("kernels are given dense f32 tensors")
}

/// A small one-dimensional tensor.
pub fn vector(values: Vec<f32>) -> FlexTensor {
    let len = values.len();
    FlexTensor::from_data(TensorData::new(values, [len]))
}
