//! Sums across threads, and across workgroups.
//!
//! No thread loops over a batch. A kernel leaves one partial sum for each part of it, and a second
//! launch adds those up, always in the same order.

use burn::{
    cubecl::{self, prelude::*},
    tensor::Tensor,
};

use super::launch::{THREADS, arg, launch, primitive};

/// Loads that one thread has in flight.
const UNROLL: usize = 4;

/// The sum of the `value`s of so many threads of the workgroup, `step` apart from this one on.
///
/// Every thread must call it. One that does not need a sum asks for a `count` of zero.
#[cube]
pub fn sum_threads(value: f32, step: usize, count: usize) -> f32 {
    let mut values = Shared::<[f32]>::new_slice(THREADS);
    values[UNIT_POS as usize] = value;
    sync_cube();
    let mut sum = 0.0f32;
    for other in 0..count {
        sum += values[UNIT_POS as usize + other * step];
    }
    sum
}

/// Adds up the consecutive parts of `len` values, and writes their sum to `sums` from `at` on.
pub fn sum_parts_into(parts: &Tensor<1>, len: usize, sums: &Tensor<1>, at: usize) {
    let count = parts.dims()[0] / len;
    // With many parts, 8 neighbouring columns still fill a sector of memory.
    let lanes = count.div_ceil(UNROLL).next_power_of_two().min(THREADS / 8);
    let columns = (THREADS / lanes).min(len.next_power_of_two());
    launch!(
        primitive(parts).client,
        sum_columns[len.div_ceil(columns), THREADS](arg(parts), arg(sums), count, len, columns, at)
    );
}

pub fn sum_parts(parts: &Tensor<1>, len: usize) -> Tensor<1> {
    if parts.dims() == [len] {
        return parts.clone();
    }
    let sums = Tensor::empty([len], &parts.device());
    sum_parts_into(parts, len, &sums, 0);
    sums
}

#[cube(launch_unchecked)]
fn sum_columns(parts: &[f32], sums: &mut [f32], count: usize, len: usize, columns: usize, at: usize) {
    let (lane, lanes) = (UNIT_POS as usize / columns, THREADS / columns);
    let column = CUBE_POS * columns + UNIT_POS as usize % columns;
    let mut own = 0.0f32;
    for first in range_stepped(lane, count, lanes * UNROLL) {
        #[unroll]
        for next in 0..UNROLL {
            let part = first + next * lanes;
            own += select(part < count, parts[min(part, count - 1) * len + min(column, len - 1)], 0.0);
        }
    }
    let sum = sum_threads(own, columns, select(lane == 0, lanes, 0));
    if lane == 0 && column < len {
        sums[at + column] = sum;
    }
}
