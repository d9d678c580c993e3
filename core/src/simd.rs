//! Run-time choice of vector instructions.

/// Compiles an expression once for each instruction set, and runs the best that this CPU has.
///
/// Only code that is inlined into the expression gains, hence the `#[inline(always)]` on the
/// functions that it calls.
macro_rules! vectorised {
    ($body:expr) => {
        $crate::simd::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorised;

/// The `FnOnce` bound matters: any other closure is called through a shim, which is not inlined
/// and so runs without the wider instructions.
#[inline(always)]
pub(crate) fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(body)
}
