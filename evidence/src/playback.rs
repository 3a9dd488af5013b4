//! A trace laid open, for a debugger or a reproducer to go through at its own pace.

use std::ops::Range;

use forebode_engine::schedule::{Driver, Natural};
use forebode_engine::trace::{Decisions, Replayer};
use forebode_engine::{Position, SiteSet, Stride, ThreadId, Watch};

use crate::Error;
use crate::{Patience, Plain, Poised, Subject, Trace};

/// A run that goes on for longer after its trace is cut off.
const MAX_ONWARD_WORK: u64 = 1 << 28;

/// A trace that has been followed to its end once, so that following it again cannot fail.
pub struct Playback {
    /// The run before its first move.
    pub start: Plain,
    /// The run after its last move.
    pub end: Plain,
    /// A `Replayer` of these takes `start` to `end`.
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

    /// For a run that a lapse has ended: the same run, which carries on as a machine would.
    pub fn past_lapse(&self) -> Result<Playback, Error> {
        let mut decisions = Decisions { fatal_lapse: None, ..self.decisions.clone() };
        if let Some(last) = decisions.schedule.last_mut() {
            last.until = Position { step: last.until.step.saturating_sub(1), part: 0 };
        }
        let mut end = self.start.clone();
        let mut replayer = Replayer::new(&decisions, &mut end);
        while replayer.advance(&mut end, Watch::Nothing)?.is_some() {}
        end.leave_trace();
        let stride = Stride::new(Watch::Sites(SiteSet::empty()));
        // The step that was taken back may be the very read, which no other thread must overtake now.
        if let Some(last) = decisions
            .schedule
            .last()
            .filter(|own| end.ending().is_none() && end.is_awake(own.thread))
        {
            end.run(last.thread.into(), &stride);
        }
        Driver::new(stride, MAX_ONWARD_WORK).finish(&mut end, &mut Natural::new(1));
        Ok(Playback {
            start: self.start.clone(),
            decisions: end.decisions(),
            end,
            race: Vec::new(),
        })
    }
}
