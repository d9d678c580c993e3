//! The archive, unpacked away from the checkout.

use std::process::Command;

use crate::{
    browser::{Browser, Server},
    support::Sandbox,
};

#[test]
#[ignore = "needs the archive and Chromium"]
fn the_archives_program_holds_the_page_and_the_gallery() {
    let (sandbox, archive) =
        (Sandbox::new(), std::env::var("NDLAB_TEST_ARCHIVE").expect("`cargo xtask test` sets this"));
    let unpack = ["-xzf", &archive, "--strip-components=1"];
    assert!(Command::new("tar").args(unpack).current_dir(sandbox.path("")).status().unwrap().success());
    for file in
        ["site/index.html", "man/ndlab-train.1", "completions/ndlab.bash", "docs/install.md", "LICENSE-MIT"]
    {
        assert!(!sandbox.read(file).is_empty(), "{file}");
    }

    std::fs::remove_dir_all(sandbox.path("site")).unwrap();
    let mut serve = Command::new(sandbox.path("ndlab"));
    serve.args(["serve", "--port", "0"]).current_dir(sandbox.path(""));
    let (server, browser) = (Server::start(serve, |line| Some(line.into())), Browser::start(false));
    browser.open(&format!("{}?page=models&model=speck32-64-5r", server.url));
    browser.wait_for(".facts", "gohr-resnet");
    browser.assert_no_console_errors();
}
