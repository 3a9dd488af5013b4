//! Keeps to the order of a recorded run as far as a different run allows.

use super::{Candidate, Natural, Scheduler};
use crate::moves::{Move, Progress};
use crate::position::{Position, ThreadId};
use crate::trace::Segment;

/// Prefers the thread whose next steps came first in a recorded run. Unlike a
/// [`Replayer`](crate::trace::Replayer), it never fails.
#[derive(Clone, Debug)]
pub struct Recorded {
    /// For each thread, where its segments end and which place they have in the schedule.
    segments: Vec<Vec<(Position, usize)>>,
    afterwards: Natural,
}

impl Recorded {
    /// `afterwards` chooses once no thread that may move has any of the schedule left.
    pub fn new(schedule: &[Segment], afterwards: Natural) -> Recorded {
        let mut segments: Vec<Vec<_>> = Vec::new();
        for (place, Segment { thread, until }) in schedule.iter().enumerate() {
            segments.resize(segments.len().max(thread.index() + 1), Vec::new());
            segments[thread.index()].push((*until, place));
        }
        Recorded { segments, afterwards }
    }

    fn place_of(&self, candidate: &Candidate) -> Option<usize> {
        let segments = self.segments.get(candidate.thread.index())?;
        let done = segments.partition_point(|segment| segment.0 <= candidate.position);
        segments.get(done).map(|segment| segment.1)
    }
}

impl Scheduler for Recorded {
    fn choose(&mut self, candidates: &[Candidate]) -> Move {
        let earliest = candidates.iter().filter_map(|c| Some((self.place_of(c)?, c.thread))).min();
        earliest.map_or_else(|| self.afterwards.choose(candidates), |(_, thread)| thread.into())
    }

    fn moved(&mut self, thread: ThreadId, progress: &Progress) {
        self.afterwards.moved(thread, progress);
    }
}
