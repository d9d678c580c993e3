//! The page's other two bundles. Built with `webgpu` it computes on that, else on the CPU.

use wasm_bindgen::prelude::*;

fn main() {
    console_error_panic_hook::set_once();
}

/// `worker.js` calls this with each message from the interface.
#[wasm_bindgen]
pub fn hear(message: JsValue) -> Result<(), JsError> {
    let (job, order) = serde_wasm_bindgen::from_value(message)?;
    ndlab_web::worker::obey(job, order);
    Ok(())
}
