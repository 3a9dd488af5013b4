//! The requests that move in the run. Its end is a stop like any other, so that one can go back.

use anyhow::{Result, bail};
use forebode_engine::{Ending, Stream};
use serde_json::{Value as Json, json};

use super::{Adapter, thread_id, thread_of};
use crate::history::Direction;
use crate::session::{Motion, Stop};
use crate::values::quote;

impl Adapter<'_> {
    pub(super) fn begin(&mut self) -> Result<Json> {
        if self.stops_on_entry.unwrap_or(self.console.session.breakpoints.is_empty()) {
            self.console.session.restart();
            self.report(&Stop::Beginning);
        } else {
            let stop = self.console.session.run_again()?;
            self.explain_and_report(&stop);
        }
        Ok(json!({}))
    }

    pub(super) fn prepare(
        &mut self,
        motion: Motion,
        way: Direction,
        arguments: &Json,
    ) -> Result<()> {
        if motion != Motion::Continue {
            self.console.session.select_thread(thread_of(arguments)?)?;
        }
        self.console.session.check_motion(motion, way)
    }

    pub(super) fn go(&mut self, motion: Motion, direction: Direction) -> Result<()> {
        let stop = self.console.session.go(motion, direction)?;
        self.explain_and_report(&stop);
        Ok(())
    }

    fn explain_and_report(&mut self, stop: &Stop) {
        self.relay_output();
        self.console.explain(stop);
        let text = self.console.take_text();
        if !text.is_empty() {
            self.events.push(("output", json!({"category": "console", "output": text})));
        }
        self.report(stop);
    }

    fn relay_output(&mut self) {
        for (stream, bytes) in self.console.session.take_output() {
            let (category, text) = match stream {
                Stream::Client(_) => {
                    ("console".to_owned(), format!("[To {stream}] {}\n", quote(&bytes)))
                }
                _ => (stream.to_string(), String::from_utf8_lossy(&bytes).into_owned()),
            };
            self.events.push(("output", json!({"category": category, "output": text})));
        }
    }

    pub(super) fn report(&mut self, stop: &Stop) {
        self.relay_output();
        self.frames.clear();
        self.containers.clear();
        let session = &self.console.session;
        let mut body = json!({"threadId": thread_id(session.thread()), "allThreadsStopped": true});
        body["reason"] = json!(match *stop {
            Stop::Breakpoint(number) | Stop::BadCondition(number, _) => {
                body["hitBreakpointIds"] = json!([number]);
                "breakpoint"
            }
            Stop::Watchpoint { number, .. } | Stop::OutOfScope(number) => {
                body["hitBreakpointIds"] = json!([number]);
                "data breakpoint"
            }
            Stop::End => {
                body["description"] = session.describe_ending().into();
                body["text"] = body["description"].clone();
                if self.failure().is_ok() { "exception" } else { "end" }
            }
            Stop::Beginning => "entry",
            Stop::Interrupted => "pause",
            Stop::Arrived | Stop::Returned(_) | Stop::ThreadEnded(_) | Stop::ThreadMade(_) =>
                "step",
        });
        self.events.push(("stopped", body));
    }

    pub(super) fn failure(&self) -> Result<Json> {
        let Some(Ending::Violation(violation)) = self.console.session.run().ending() else {
            bail!("nothing has failed at this point");
        };
        let (kind, detail) = (violation.kind.to_string(), &violation.detail);
        Ok(json!({"exceptionId": kind, "description": detail, "breakMode": "always"}))
    }
}
