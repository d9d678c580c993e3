//! Starting a kernel on burn's tensors, which here are all flat.

use burn::{
    backend::{Cube, wgpu::CubeTensor},
    cubecl::prelude::*,
    tensor::Tensor,
};

/// The most threads in a workgroup that WebGPU guarantees.
pub const THREADS: usize = 256;
/// The most workgroups along one dimension that it guarantees.
const MAX_GROUPS: usize = 65_535;

/// `launch!(client, kernel[groups, threads](arguments))`
///
/// It may start a few more workgroups than asked. Each kernel must write nothing from those, or
/// repeat the work of another.
macro_rules! launch {
    ($client:expr, $kernel:ident[$groups:expr, $threads:expr]($($argument:expr),* $(,)?)) => {{
        let (count, dim) = ($crate::distinguisher::gpu::launch::grid($groups), CubeDim::new_1d($threads as u32));
        // SAFETY: a kernel bounds its indices by the shapes that it is given, and the function that
        // launches it sizes each tensor from the same shapes. Patterns and links come from a `Grid`,
        // which also sized the arrays that they index.
        #[expect(unsafe_code)]
        unsafe {
            $kernel::launch_unchecked(&$client, count, dim, $($argument),*)
        }
    }};
}
pub(super) use launch;

pub fn grid(groups: usize) -> CubeCount {
    let rows = groups.div_ceil(MAX_GROUPS);
    CubeCount::Static(groups.div_ceil(rows) as u32, rows as u32, 1)
}

/// What burn holds of a tensor that is not on the tape.
pub fn primitive(tensor: &Tensor<1>) -> CubeTensor {
    tensor.clone().try_into_primitive::<Cube>().expect("a GPU's tensors are CubeCL's")
}

pub fn arg(tensor: &Tensor<1>) -> BufferArg {
    primitive(tensor).into_buffer_arg()
}
