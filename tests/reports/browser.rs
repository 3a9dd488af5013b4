//! Drives Chromium through its DevTools protocol, over pipes. `FOREBODE_CHROMIUM` names another one.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --disable-dev-shm-usage \
    --window-size=1400,1000";

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    profile: tempfile::TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Browser {
        let profile = tempfile::tempdir().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        // It wants the protocol on descriptors 3 and 4. `timeout` ends a test that would hang.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec timeout 600 "${FOREBODE_CHROMIUM:-chromium}" "$@" 3<&0 4>&1 >"$0/log" 2>&1"#])
            .arg(profile.path())
            .args(FLAGS.split_whitespace().chain(is_root.then_some("--no-sandbox")))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Browser { process, replies, session: None, calls: 0, profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        browser.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        while browser.evaluate("location.protocol + document.readyState") != "file:complete" {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        browser
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut request = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        _ = write!(self.process.stdin.as_ref().unwrap(), "{request}\0");
        loop {
            let mut message = Vec::new();
            self.replies.read_until(0, &mut message).unwrap();
            let log = || std::fs::read_to_string(self.profile.path().join("log"));
            assert_eq!(message.pop(), Some(0), "Chromium has ended: {:?}", log());
            let mut reply: Value = serde_json::from_slice(&message).unwrap();
            if reply["id"] == self.calls {
                return reply["result"].take();
            }
        }
    }

    /// Null if that fails.
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let parameters = json!({"expression": expression, "returnByValue": true});
        self.call("Runtime.evaluate", parameters)["result"]["value"].take()
    }

    /// The text of each element that matches and can be seen.
    pub fn visible(&mut self, selector: &str) -> Vec<String> {
        let script = format!(
            "[...document.querySelectorAll({selector:?})].filter(e => e.checkVisibility()).map(e => e.textContent)"
        );
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    pub fn click(&mut self, selector: &str) {
        let script = format!("document.querySelector({selector:?}).click(), true");
        assert_eq!(self.evaluate(&script), true, "there is no {selector}");
    }
}

impl Drop for Browser {
    /// It quits when its pipe closes.
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}
