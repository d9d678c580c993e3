//! Run-time choice of vector instructions.

/// Compiles an expression once for each instruction set, and runs the best that this CPU has.
///
/// Only code that is inlined into the expression gains, hence the `#[inline(always)]` on the
/// functions that it calls.
macro_rules! vectorised {
    ($body:expr) => {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorised;
