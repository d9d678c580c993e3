//! Fetches a training sweep's next tile from memory while the products work on this one.
//!
//! A tile is unpacked in a burst, far faster than memory delivers it, and the products that follow
//! leave memory idle. The hardware's own prefetcher does not look a whole tile ahead.

use std::{cell::RefCell, collections::VecDeque, ops::Range};

/// No sweep touches more arrays than this. Any older wish is out of date.
const MAX_WISHES: usize = 8;
const LINE_BYTES: usize = 64;
/// Cache lines for each block of a product.
const LINES: usize = 32;

thread_local! {
    static WISHES: RefCell<VecDeque<Range<usize>>> = const { RefCell::new(VecDeque::new()) };
}

/// Asks for as much of `all` again as `part`, from its end on.
pub fn wish_next(all: &[f32], part: Range<usize>) {
    let next = all[part.end..all.len().min(part.end + part.len())].as_ptr_range();
    let addresses = next.start.addr()..next.end.addr();
    WISHES.with_borrow_mut(|wishes| {
        if wishes.iter().all(|wish| wish.end != addresses.end) {
            wishes.drain(..wishes.len().saturating_sub(MAX_WISHES - 1));
            wishes.push_back(addresses);
        }
    });
}

/// Fetches a little of what is wished for.
pub fn fetch() {
    WISHES.with_borrow_mut(|wishes| {
        let Some(wish) = wishes.front_mut() else { return };
        for _address in wish.clone().step_by(LINE_BYTES).take(LINES) {
            #[cfg(target_arch = "x86_64")]
            if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
                sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(std::ptr::without_provenance(
                    _address,
                ));
            }
        }
        wish.start += LINES * LINE_BYTES;
        wishes.pop_front_if(|wish| wish.start >= wish.end);
    });
}
