//! A choice of who runs next, and what came of it.

use crate::position::ThreadId;
use crate::stride::Pause;

/// Who runs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    /// One of [`Machine::enabled`], if the run is to be one that can really happen.
    pub thread: ThreadId,
    /// Decides, modulo their number, among any alternatives that the environment offers.
    pub choice: u32,
}

impl From<ThreadId> for Move {
    fn from(thread: ThreadId) -> Move {
        Move { thread, choice: 0 }
    }
}

/// What came of a move.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Why it ended.
    pub pause: Pause,
    /// How many IR instructions it ran, skipped stretches included.
    pub instructions: u64,
    /// The instructions, and what library calls and the move itself cost in the same unit.
    pub work: u64,
    /// The work that was really done, which is less where a known stretch was skipped.
    pub effort: u64,
    /// The part of that which went into applying known stretches.
    pub applying: u64,
    /// How many values of [`Move::choice`] lead to different results.
    pub alternatives: u32,
    /// How many library calls and atomic accesses it passed before which a watched thread would have paused.
    pub points_passed: u64,
}

impl Progress {
    /// Whether the limit of its stride kept the thread where it was.
    pub fn is_stalled(&self) -> bool {
        self.pause == Pause::BeforeAction && self.instructions == 0
    }
}
