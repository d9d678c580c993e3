//! `ndlab serve`, and the site on other hosts.

use super::{CBAM, gallery};
use crate::{
    browser::{Browser, Server, http},
    support::Sandbox,
};

#[test]
fn serve_offers_the_site_and_the_named_models_alone() {
    let sandbox = Sandbox::with_models();
    sandbox.refuses("serve --site absent", "cargo xtask site");
    std::fs::create_dir(sandbox.path("site")).unwrap();
    sandbox.write("site/index.html", "page");
    let server = Server::ndlab(&sandbox, &format!("--site site {CBAM}"));
    assert!(server.url.starts_with("http://127.0.0.1:"));
    let get = |path: &str| http().get(format!("{}{path}", server.url));
    assert_eq!(get("").call().unwrap().body_mut().read_to_string().unwrap(), "page");
    assert!(
        get("models/0.safetensors").call().unwrap().body_mut().read_to_vec().unwrap() == sandbox.read(CBAM)
    );
    for path in [
        "dbitnet.safetensors",
        "../dbitnet.safetensors",
        "%2e%2e/dbitnet.safetensors",
        "models/1.safetensors",
    ] {
        assert_eq!(get(path).call().unwrap().status(), 404, "{path}");
    }
    assert_eq!(get("models.json").header("Host", "elsewhere.example").call().unwrap().status(), 403);
}

#[test]
fn the_gallery_is_small_and_is_what_its_commands_train() {
    let (sandbox, folder) = (Sandbox::new(), gallery("").with_file_name(""));
    let list: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.join("../gallery.json")).unwrap()).unwrap();
    let sizes: Vec<u64> =
        folder.read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).collect();
    assert!(sizes.len() == list.as_array().unwrap().len() && sizes.iter().sum::<u64>() <= 10_000_000);
    for entry in list.as_array().unwrap() {
        sandbox.write("m", std::fs::read(gallery(entry["name"].as_str().unwrap())).unwrap());
        let (card, flags) = (sandbox.json("inspect m"), entry["train"].as_str().unwrap());
        let samples: f64 = flags.rsplit(' ').next().unwrap().parse().unwrap();
        let task = format!(
            "{} --rounds {} ",
            card["experiment"]["target"].as_str().unwrap(),
            card["experiment"]["rounds"]
        );
        assert!(flags.starts_with(&task) && card["training"]["samples"] == samples as u64, "{flags}");
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs the built page and Chromium"]
fn the_site_works_from_a_subfolder_and_then_offline() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path("host/courses")).unwrap();
    sandbox.write("host/index.html", "another site");
    let site = std::path::Path::new(env!("CARGO_BIN_EXE_ndlab")).with_file_name("site");
    std::os::unix::fs::symlink(site, sandbox.path("host/courses/crypto")).unwrap();
    let (server, browser) = (Server::ndlab(&sandbox, "--site host"), Browser::start(false));
    let url = format!("{}courses/crypto/", server.url);
    browser.open(&url);
    browser.wait_until("!!navigator.serviceWorker.controller");
    let foreign = browser.evaluate(&format!(
        "performance.getEntriesByType('resource').filter(file => !file.name.startsWith('{url}')).length"
    ));
    assert_eq!(foreign, 0);

    drop(server);
    browser.open(&format!("{url}?page=models&model=speck32-64-5r"));
    browser.wait_for(".facts", "gohr-resnet");
    browser.assert_no_console_errors();
}
