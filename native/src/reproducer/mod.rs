//! Executables that follow a trace on real threads.
//!
//! The trace is replayed once in the interpreter, to make a *plan*: where each thread stops, and
//! what each library call does. Natively one thread runs at a time, by that plan. The program's
//! own code and the library's pure functions compute all else, under AddressSanitizer.

mod confirm;
mod instrument;
mod plan;
mod record;

use std::path::Path;
use std::sync::atomic::AtomicBool;

use forebode_engine::{Ending, Stream, ViolationKind};
use forebode_evidence::{Playback, Subject, Trace};
use forebode_frontend::executable::{self, Executable};

use crate::Error;
pub use confirm::confirm;
pub use plan::LEFT_THE_TRACE;

const RUNTIME: [(&str, &str); 9] = runtime!(
    "reproducer": "reproducer.c", "state.h", "ending.c", "errno.c", "threads.c",
    "unwinding.c", "locks.c", "follow.c", "hooks.c"
);
const FLAGS: [&str; 4] = ["-O0", "-fsanitize=address", "-Wl,--wrap=main", "-lm"];

/// How a reproducer ends if it follows its trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expected {
    /// It exits, and has printed just what the interpreter did.
    Exit {
        /// As its parent sees it.
        status: u8,
        /// The whole stream.
        stdout: Vec<u8>,
        /// The whole stream too.
        stderr: Vec<u8>,
    },
    /// It fails in this way, and then aborts.
    Failure(ViolationKind),
    /// The trace has no end.
    Cut,
}

/// Writes an executable that follows `trace`.
pub fn build(trace: &Trace, subject: &Subject, path: &Path) -> Result<Expected, Error> {
    build_playback(&Playback::of(trace, subject)?, subject, 0, path, &AtomicBool::default())
}

/// New blocks and locals are filled with `fresh_byte`. The interpreter has zeros there.
fn build_playback(
    playback: &Playback,
    subject: &Subject,
    fresh_byte: u8,
    path: &Path,
    stop: &AtomicBool,
) -> Result<Expected, Error> {
    let mut plan = record::record(playback)?;
    plan.fresh_byte = fresh_byte;
    tracing::info!(bytes = plan.bytes().len(), "planned");
    let bitcode = executable::rewrite(subject.bitcode(), |editor| {
        instrument::instrument(editor, &plan, subject.program())
    })?;
    let header = plan::header(&plan);
    let runtime = [&RUNTIME[..], &[("plan.h", &header)]].concat();
    Executable { bitcode: &bitcode, runtime: &runtime, flags: &FLAGS.map(String::from) }
        .link_until(path, stop)?;
    Ok(Expected::of(playback))
}

impl Expected {
    fn of(Playback { end, .. }: &Playback) -> Expected {
        match end.ending() {
            Some(&Ending::Exit(status)) => {
                let [stdout, stderr] =
                    [Stream::Stdout, Stream::Stderr].map(|stream| end.output().bytes(stream));
                Expected::Exit { status, stdout, stderr }
            }
            Some(Ending::Violation(violation)) => Expected::Failure(violation.kind),
            _ => Expected::Cut,
        }
    }
}
