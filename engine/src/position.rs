//! Names a thread, and a point in its life, in terms that outlive any one lowering.

use serde::{Deserialize, Serialize};

use crate::program::index;

index!(
    /// Threads are numbered in the order of their creation in one run.
    ThreadId
);

impl ThreadId {
    /// The thread that a run starts with.
    pub const MAIN: ThreadId = ThreadId(0);
}

impl std::fmt::Display for ThreadId {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

/// How far a thread has got. Parts count what happens after a step has begun and before the next:
/// each retry or callback of a library call, each byte that it copies, the end of a frame that has
/// objects, and a failure.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Position {
    /// How many steps it has begun. Steps are loads, stores, atomics and calls of the bitcode.
    pub step: u64,
    /// Starts again from zero with each step.
    pub part: u64,
}

impl Position {
    /// After every position that a thread can have, so as a limit it is none.
    pub const END: Position = Position { step: u64::MAX, part: u64::MAX };

    pub(crate) fn plus_parts(self, parts: u64) -> Position {
        Position { part: self.part + parts, ..self }
    }
}
