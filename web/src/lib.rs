//! The ndlab page. The interface has no networks: it sends all heavy work to workers.

#[cfg(all(target_arch = "wasm32", not(target_feature = "simd128")))]
compile_error!(
    "the page needs SIMD: build it with `cargo xtask site`, or add `-C target-feature=+simd128` to RUSTFLAGS"
);

#[cfg(feature = "interface")]
pub mod interface;
pub mod protocol;
#[cfg(feature = "worker")]
pub mod worker;
