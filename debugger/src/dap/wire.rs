//! The protocol's messages: JSON behind a `Content-Length` header.

use std::io::{BufRead, Read, Write};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_HEADER: u64 = 1 << 10;

#[derive(Deserialize)]
pub struct Request {
    seq: i64,
    #[serde(default, rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub command: String,
    #[serde(default)]
    pub arguments: Value,
}

/// `None` at the end of the input.
pub fn read(input: &mut impl BufRead) -> Result<Option<Request>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.take(MAX_HEADER).read_line(&mut line).context("a header is unreadable")? == 0 {
            return Ok(None);
        }
        if line.trim().is_empty() {
            break;
        }
        let (name, value) =
            line.split_once(':').context("the input is not the Debug Adapter Protocol")?;
        if name.eq_ignore_ascii_case("Content-Length") {
            length = value.trim().parse::<u64>().ok();
        }
    }
    let (length, mut body) = (length.context("a message has no valid length")?, Vec::new());
    input.take(length).read_to_end(&mut body)?;
    ensure!(body.len() as u64 == length, "a message is cut short");
    serde_json::from_slice(&body).map(Some).context("a message is no request")
}

pub struct Outbox<'o> {
    output: &'o mut dyn Write,
    sent: i64,
}

impl Outbox<'_> {
    pub fn new(output: &mut dyn Write) -> Outbox<'_> {
        Outbox { output, sent: 0 }
    }

    pub fn respond(&mut self, request: &Request, result: Result<Value>) -> Result<()> {
        let mut message = json!({
            "type": "response",
            "request_seq": request.seq,
            "command": request.command,
            "success": result.is_ok(),
        });
        match result {
            Ok(body) => message["body"] = body,
            Err(error) => {
                let text = format!("{error:#}");
                // A client fills the format in, so the text's own braces must not be part of it.
                let shown = json!({"id": 1, "format": "{_text}", "variables": {"_text": text}});
                (message["body"], message["message"]) = (json!({"error": shown}), text.into());
            }
        }
        self.send(message)
    }

    pub fn event(&mut self, name: &str, body: Value) -> Result<()> {
        self.send(json!({"type": "event", "event": name, "body": body}))
    }

    fn send(&mut self, mut message: Value) -> Result<()> {
        self.sent += 1;
        message["seq"] = self.sent.into();
        let text = message.to_string();
        write!(self.output, "Content-Length: {}\r\n\r\n{text}", text.len())?;
        Ok(self.output.flush()?)
    }
}
