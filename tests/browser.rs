//! `ndlab serve`, and headless Chromium driven through WebDriver.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::support::Sandbox;

/// A software adapter takes long to compile its first kernels.
const PATIENCE: Duration = Duration::from_secs(300);

/// A local server, which stops when this is dropped.
pub struct Server {
    process: Child,
    pub url: String,
}

impl Server {
    pub fn start(mut command: Command, url_in: impl Fn(&str) -> Option<String>) -> Self {
        let mut process =
            command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("the program is installed");
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        let url = lines.find_map(|line| url_in(&line.unwrap())).expect("the server starts");
        Self { process, url }
    }

    pub fn ndlab(sandbox: &Sandbox, arguments: &str) -> Self {
        Self::start(sandbox.command(&format!("serve --port 0 {arguments}")), |line| Some(line.into()))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

pub fn http() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into()
}

pub struct Browser {
    session: String,
    downloads: Sandbox,
    patience: Duration,
    _driver: Server,
}

impl Browser {
    pub fn start(webgpu: bool) -> Self {
        let mut command = Command::new("chromedriver");
        command.arg("--port=0");
        let driver = Server::start(command, |line| {
            Some(format!(
                "http://127.0.0.1:{}",
                line.split_once("successfully on port ")?.1.trim_end_matches('.')
            ))
        });

        let mut flags = vec![
            "--headless",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--window-size=1280,1200",
        ];
        flags.push(if webgpu { "--enable-unsafe-webgpu" } else { "--disable-gpu" });
        // Chromium refuses to start as root with its sandbox on.
        if Command::new("id").arg("-u").output().is_ok_and(|output| output.stdout == b"0\n") {
            flags.push("--no-sandbox");
        }
        let downloads = Sandbox::new();
        let preferences = json!({ "download.default_directory": downloads.path(""), "profile.default_content_setting_values.automatic_downloads": 1 });
        let capabilities = json!({ "goog:chromeOptions": { "args": flags, "prefs": preferences }, "goog:loggingPrefs": { "browser": "SEVERE" }, "timeouts": { "script": PATIENCE.as_millis() } });
        let mut browser = Self {
            session: format!("{}/session", driver.url),
            downloads,
            patience: if webgpu { PATIENCE } else { PATIENCE / 3 },
            _driver: driver,
        };
        let started = browser.post("", json!({ "capabilities": { "alwaysMatch": capabilities } }));
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let mut response = http().post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let mut answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        assert!(response.status().is_success(), "{path}: {}", answer["value"]["message"]);
        answer["value"].take()
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({ "url": url }));
    }

    /// The awaited value of a JavaScript expression.
    pub fn evaluate(&self, expression: &str) -> Value {
        self.post(
            "/execute/sync",
            json!({ "script": format!("return (async () => {expression})()"), "args": [] }),
        )
    }

    /// Waits until a JavaScript condition holds.
    #[track_caller]
    pub fn wait_until(&self, condition: &str) {
        let began = Instant::now();
        while self.evaluate(condition) != true {
            assert!(
                began.elapsed() < self.patience,
                "never {condition}: {}",
                self.evaluate("document.body.innerText")
            );
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    /// Waits until an element that matches `selector` contains `text`.
    #[track_caller]
    pub fn wait_for(&self, selector: &str, text: &str) {
        self.wait_until(&format!(
            "[...document.querySelectorAll({selector:?})].some(e => e.textContent.includes({text:?}))"
        ));
    }

    /// Waits until the page is there, and has no work left.
    #[track_caller]
    pub fn settle(&self) {
        self.wait_until("!!document.querySelector('h1') && !document.querySelector('[aria-busy=true]')");
    }

    pub fn text(&self, selector: &str) -> String {
        self.evaluate(&format!("document.querySelector({selector:?}).textContent")).as_str().unwrap().into()
    }

    /// Sends a command of the DevTools protocol.
    pub fn devtools(&self, command: &str, parameters: Value) {
        self.post("/goog/cdp/execute", json!({ "cmd": command, "params": parameters }));
    }

    /// `back` or `forward`.
    pub fn travel(&self, direction: &str) {
        self.post(&format!("/{direction}"), json!({}));
    }

    /// Clicks a button, and returns the file of this `name` that it saves.
    pub fn download(&self, selector: &str, name: &str) -> Vec<u8> {
        self.click(selector);
        let began = Instant::now();
        while self.downloads.files() != [name] {
            assert!(began.elapsed() < self.patience, "no {name} among {:?}", self.downloads.files());
            std::thread::sleep(Duration::from_millis(20));
        }
        let file = self.downloads.read(name);
        std::fs::remove_file(self.downloads.path(name)).unwrap();
        file
    }

    fn element(&self, selector: &str) -> String {
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    pub fn click(&self, selector: &str) {
        self.post(&(self.element(selector) + "/click"), json!({}));
    }

    /// Focuses an element, and presses keys. WebDriver has private characters for the special ones.
    pub fn press(&self, selector: &str, keys: &str) {
        self.post(&(self.element(selector) + "/value"), json!({ "text": keys }));
    }

    pub fn choose_file(&self, path: &std::path::Path) {
        self.press("input[type=file]", path.to_str().unwrap());
    }

    /// Asserts that axe-core finds nothing serious, in the light scheme or in the dark.
    #[track_caller]
    pub fn assert_accessible(&self) {
        if self.evaluate("!window.axe") == true {
            let script = std::fs::read_to_string(
                std::env::var("NDLAB_TEST_AXE").expect("`cargo xtask test` sets this"),
            )
            .unwrap();
            self.post("/execute/sync", json!({ "script": script, "args": [] }));
        }
        for scheme in ["dark", "light"] {
            self.devtools(
                "Emulation.setEmulatedMedia",
                json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
            );
            let findings = "(await axe.run()).violations.filter(v => ['serious', 'critical'].includes(v.impact)).map(v => `${v.id} at ${v.nodes[0].target}`)";
            assert_eq!(self.evaluate(findings), json!([]), "{scheme}");
        }
    }

    #[track_caller]
    pub fn assert_no_console_errors(&self) {
        assert_eq!(self.post("/se/log", json!({ "type": "browser" })), json!([]));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = http().delete(&self.session).call();
    }
}
