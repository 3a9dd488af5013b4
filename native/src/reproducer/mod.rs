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

use forebode_classifier::Subject;
use forebode_classifier::evidence::{Rehearsal, Trace};
use forebode_engine::{Ending, Stream, ViolationKind};
use forebode_frontend::executable::{self, Executable};

use crate::Error;
pub use confirm::confirm;
pub use plan::LEFT_THE_TRACE;
pub use record::StaleRead;

const RUNTIME: [(&str, &str); 7] = runtime!(
    "reproducer": "reproducer.c", "state.h", "ending.c", "threads.c", "unwinding.c", "follow.c", "hooks.c"
);
const FLAGS: [&str; 4] = ["-O0", "-fsanitize=address", "-Wl,--wrap=main", "-lm"];

/// How a reproducer ends if it follows its trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expected {
    Exit {
        status: u8,
        stdout: Vec<u8>,
        stderr: Vec<u8>,
    },
    Failure(ViolationKind),
    /// The trace has no end.
    Cut,
}

/// Writes an executable that follows `trace`.
pub fn build(trace: &Trace, subject: &Subject, path: &Path) -> Result<Expected, Error> {
    build_with_stale_reads(trace, subject, &[], path)
}

/// The loads that are listed see the values that are given, whatever memory holds.
pub fn build_with_stale_reads(
    trace: &Trace,
    subject: &Subject,
    stale_reads: &[StaleRead],
    path: &Path,
) -> Result<Expected, Error> {
    let rehearsal = trace.rehearse(subject)?;
    let plan = record::record(&rehearsal, stale_reads)?;
    tracing::info!(bytes = plan.bytes().len(), "planned");
    let bitcode = executable::rewrite(subject.bitcode(), |editor| {
        instrument::instrument(editor, &plan, subject.program())
    })?;
    let header = plan::header();
    let runtime = [&RUNTIME[..], &[("plan.h", &header)]].concat();
    Executable { bitcode: &bitcode, runtime: &runtime, flags: &FLAGS.map(String::from) }
        .link(path)?;
    Ok(Expected::of(&rehearsal))
}

impl Expected {
    fn of(Rehearsal { finished, .. }: &Rehearsal) -> Expected {
        match finished.ending() {
            Some(&Ending::Exit(status)) => {
                let [stdout, stderr] =
                    [Stream::Stdout, Stream::Stderr].map(|stream| finished.output().bytes(stream));
                Expected::Exit { status, stdout, stderr }
            }
            Some(Ending::Violation(violation)) => Expected::Failure(violation.kind),
            _ => Expected::Cut,
        }
    }
}
