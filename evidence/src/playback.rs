//! A trace laid open, for a debugger or a reproducer to go through at its own pace.

use std::ops::Range;

use forebode_engine::trace::Decisions;
use forebode_engine::{Position, ThreadId, Watch};

use crate::Error;
use crate::{Patience, Plain, Poised, Subject, Trace};

pub struct Playback {
    /// A `Replayer` of `decisions` takes the one to the other.
    pub start: Plain,
    pub end: Plain,
    pub decisions: Decisions,
    /// Each racing access: its thread, where that is just before it, and its bytes.
    pub race: Vec<(ThreadId, Position, Range<u64>)>,
}

impl Playback {
    /// Whether the trace is one of this program.
    pub fn fits(trace: &Trace, subject: &Subject) -> bool {
        trace.program() == subject.hash()
    }

    /// Fails unless the run ends as recorded.
    pub fn of(trace: &Trace, subject: &Subject) -> Result<Playback, Error> {
        let mut start = None;
        let end = trace.follow(subject, &Patience::default(), Watch::Nothing, |run, _| {
            start.get_or_insert_with(|| run.clone());
        })?;
        let access = |&Poised { thread, position, address, size }: &Poised| {
            (thread, position, address..address.saturating_add(size))
        };
        Ok(Playback {
            start: start.unwrap_or_else(|| end.clone()),
            end,
            decisions: trace.decisions(),
            race: trace.race().map(access).collect(),
        })
    }
}
