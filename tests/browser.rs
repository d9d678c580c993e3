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
    fn start(mut command: Command, url_in: impl Fn(&str) -> Option<String>) -> Self {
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
        let capabilities = json!({ "goog:chromeOptions": { "args": flags }, "goog:loggingPrefs": { "browser": "SEVERE" }, "timeouts": { "script": PATIENCE.as_millis() } });
        let mut browser = Self { session: format!("{}/session", driver.url), _driver: driver };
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

    /// Waits until an element that matches `selector` contains `text`.
    pub fn wait_for(&self, selector: &str, text: &str) {
        let (began, found) = (
            Instant::now(),
            format!(
                "[...document.querySelectorAll({selector:?})].some(e => e.textContent.includes({text:?}))"
            ),
        );
        while self.evaluate(&found) != true {
            assert!(
                began.elapsed() < PATIENCE,
                "no {text:?} in {selector}: {}",
                self.evaluate("document.body.innerText")
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn element(&self, selector: &str) -> String {
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    pub fn click(&self, selector: &str) {
        self.post(&(self.element(selector) + "/click"), json!({}));
    }

    pub fn choose_file(&self, path: &std::path::Path) {
        self.post(&(self.element("input[type=file]") + "/value"), json!({ "text": path }));
    }

    pub fn assert_no_console_errors(&self) {
        assert_eq!(self.post("/se/log", json!({ "type": "browser" })), json!([]));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = http().delete(&self.session).call();
    }
}
