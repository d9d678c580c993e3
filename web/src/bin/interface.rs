//! The page's first bundle.

fn main() {
    console_error_panic_hook::set_once();
    ndlab_web::interface::start();
}
