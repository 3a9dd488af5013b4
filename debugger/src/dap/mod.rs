//! The same debugger over the Debug Adapter Protocol, on the standard input and output.

mod breakpoints;
mod inspection;
mod running;
mod wire;

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, anyhow, bail};
use forebode_engine::ThreadId;
use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};

use crate::Evidence;
use crate::console::Console;
use crate::history::Direction::{self, Backward, Forward};
use crate::session::Motion;
use crate::stack::Frame;
use crate::values::Value;
use breakpoints::Group;
use inspection::Container;
use wire::{Outbox, Request};

struct Adapter<'a> {
    console: Console<'a>,
    /// What the client calls the first line and the first column.
    origin: [u32; 2],
    stops_on_entry: Option<bool>,
    /// The client replaces all of a group at once.
    groups: FxHashMap<Group, Vec<u32>>,
    /// What may be watched, by its `dataId`.
    watchable: Vec<(String, Value)>,
    /// What the client has numbers for, counted from 1, until the run moves.
    frames: Vec<(Frame<'a>, usize)>,
    containers: Vec<Container<'a>>,
    /// To be sent after the response.
    events: Vec<(&'static str, Json)>,
}

/// Serves one session. `given` is the trace to debug if `launch` names none.
pub fn serve(given: Option<&Path>, open: impl Fn(&Path) -> Result<Evidence>) -> Result<()> {
    let interrupt = Arc::<AtomicBool>::default();
    let mut requests = listen(interrupt.clone())?.into_iter();
    let mut stdout = std::io::stdout().lock();
    let (mut outbox, mut origin) = (Outbox::new(&mut stdout), [1, 1]);
    while let Some(request) = requests.next().transpose()? {
        let arguments = &request.arguments;
        let answer = match request.command.as_str() {
            "initialize" if arguments["pathFormat"].as_str().is_some_and(|own| own != "path") => {
                Err(anyhow!("only the `pathFormat` `path` is supported"))
            }
            "initialize" => {
                origin = ["linesStartAt1", "columnsStartAt1"]
                    .map(|key| u32::from(arguments[key] != false));
                Ok(capabilities())
            }
            "launch" => match trace_of(arguments, given).and_then(|path| open(&path)) {
                Ok(evidence) => {
                    let adapter =
                        Adapter::new(Console::new(&evidence, &interrupt), origin, arguments);
                    outbox.respond(&request, Ok(json!({})))?;
                    outbox.event("initialized", json!({}))?;
                    return adapter.converse(requests, outbox);
                }
                Err(error) => Err(error),
            },
            "disconnect" => return outbox.respond(&request, Ok(json!({}))),
            other => Err(anyhow!("`{other}` cannot come before `launch`")),
        };
        outbox.respond(&request, answer)?;
    }
    Ok(())
}

/// Reads in a thread of its own, so that a request to pause is seen during a long search.
fn listen(interrupt: Arc<AtomicBool>) -> Result<mpsc::Receiver<Result<Request>>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let mut input = BufReader::new(std::io::stdin());
        while let Some(request) = wire::read(&mut input).transpose() {
            if request.as_ref().is_ok_and(|own| own.kind != "request") {
                continue;
            }
            let is_broken = request.is_err();
            if request.as_ref().is_ok_and(|r| r.command == "pause" || r.command == "disconnect") {
                interrupt.store(true, Ordering::Relaxed);
            }
            if sender.send(request).is_err() || is_broken {
                break;
            }
        }
    })?;
    Ok(receiver)
}

fn capabilities() -> Json {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsStepBack": true,
        "supportsRestartRequest": true,
        "supportsFunctionBreakpoints": true,
        "supportsConditionalBreakpoints": true,
        "supportsDataBreakpoints": true,
        "supportsEvaluateForHovers": true,
        "supportsExceptionInfoRequest": true,
        "supportsDelayedStackTraceLoading": true,
    })
}

fn trace_of(arguments: &Json, given: Option<&Path>) -> Result<PathBuf> {
    let named = arguments["program"].as_str().map(Path::new);
    let path = named.or(given).context("`launch` needs the path of a trace in `program`")?;
    Ok(Path::new(arguments["cwd"].as_str().unwrap_or_default()).join(path))
}

/// Some clients take the id 0 for none, so a thread's is its number plus one.
fn thread_id(thread: ThreadId) -> u32 {
    thread.0 + 1
}

fn thread_of(arguments: &Json) -> Result<ThreadId> {
    let number =
        arguments["threadId"].as_u64().and_then(|id| u32::try_from(id).ok()?.checked_sub(1));
    number.map(ThreadId).context("`threadId` names no thread")
}

/// The entry that a client's number stands for.
fn numbered<'e, T>(entries: &'e [T], arguments: &Json, key: &str) -> Result<&'e T> {
    let entry = arguments[key].as_u64().and_then(|id| entries.get(id.checked_sub(1)? as usize));
    entry.with_context(|| format!("`{key}` stands for nothing at this stop"))
}

impl<'a> Adapter<'a> {
    fn new(console: Console<'a>, origin: [u32; 2], launch: &Json) -> Adapter<'a> {
        Adapter {
            console,
            origin,
            stops_on_entry: launch["stopOnEntry"].as_bool(),
            groups: FxHashMap::default(),
            watchable: Vec::new(),
            frames: Vec::new(),
            containers: Vec::new(),
            events: Vec::new(),
        }
    }

    fn converse(
        mut self,
        requests: impl Iterator<Item = Result<Request>>,
        mut outbox: Outbox<'_>,
    ) -> Result<()> {
        for request in requests {
            let request = request?;
            match motion_of(&request.command) {
                // The client offers to pause only once it has heard that the run is moving.
                Some((motion, direction)) => {
                    let ready = self.prepare(motion, direction, &request.arguments);
                    let is_ready = ready.is_ok();
                    outbox
                        .respond(&request, ready.map(|()| json!({"allThreadsContinued": true})))?;
                    if is_ready {
                        self.go(motion, direction)?;
                    }
                }
                None => outbox.respond(&request, self.answer(&request))?,
            }
            self.note_side_effects();
            // The request that interrupted a search is still queued, and is answered first.
            let is_interrupted = self.events.iter().any(|(_, body)| body["reason"] == "pause");
            if is_interrupted && !matches!(request.command.as_str(), "pause" | "disconnect") {
                continue;
            }
            self.events.drain(..).try_for_each(|(name, body)| outbox.event(name, body))?;
            if request.command == "disconnect" {
                break;
            }
        }
        Ok(())
    }

    /// Of commands in the debug console, and of watchpoints whose frames are gone.
    fn note_side_effects(&mut self) {
        let live = &self.console.session.breakpoints;
        for numbers in self.groups.values_mut() {
            for id in numbers.extract_if(.., |id| live.iter().all(|one| one.number != *id)) {
                let breakpoint = json!({"id": id, "verified": false});
                self.events
                    .push(("breakpoint", json!({"reason": "removed", "breakpoint": breakpoint})));
            }
        }
        if std::mem::take(&mut self.console.has_quit) {
            self.events.push(("terminated", json!({})));
        }
    }

    fn answer(&mut self, Request { command, arguments, .. }: &Request) -> Result<Json> {
        match command.as_str() {
            "configurationDone" | "restart" => self.begin(),
            "setBreakpoints" => self.set_line_breakpoints(arguments),
            "setFunctionBreakpoints" => Ok(self.set_function_breakpoints(arguments)),
            "dataBreakpointInfo" => self.describe_watchable(arguments),
            "setDataBreakpoints" => Ok(self.set_data_breakpoints(arguments)),
            "threads" => Ok(self.threads()),
            "stackTrace" => self.stack_trace(arguments),
            "scopes" => self.scopes(arguments),
            "variables" => self.variables(arguments),
            "evaluate" => self.evaluate(arguments),
            "source" => self.source_text(arguments),
            "exceptionInfo" => self.failure(),
            // A search that was under way has been stopped by now.
            "pause" | "disconnect" => {
                self.console.session.forget_interrupt();
                Ok(json!({}))
            }
            // A failure always stops.
            "setExceptionBreakpoints" => Ok(json!({})),
            _ => bail!("`{command}` is not supported"),
        }
    }
}

fn motion_of(command: &str) -> Option<(Motion, Direction)> {
    Some(match command {
        "continue" => (Motion::Continue, Forward),
        "next" => (Motion::Next, Forward),
        "stepIn" => (Motion::Step, Forward),
        "stepOut" => (Motion::Finish, Forward),
        "stepBack" => (Motion::Next, Backward),
        "reverseContinue" => (Motion::Continue, Backward),
        _ => return None,
    })
}
