//! Why a failure happens, if no data race explains it.

use serde::{Deserialize, Serialize};

use super::SourceFrame;

/// What is left of a failing schedule once it has been shrunk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cause {
    /// What the interruptions look like.
    pub pattern: Pattern,
    /// In their order. The failure does not happen if the thread of any one goes on instead.
    pub interruptions: Vec<Interruption>,
}

/// The kind of mistake that a failing schedule shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Pattern {
    /// Threads take locks in opposite orders.
    LockCycle,
    /// A thread is interrupted just before its wait, and the program deadlocks.
    LostWakeUp,
    /// A thread is interrupted after it has released a lock, and before it takes that lock again.
    SplitSection,
    /// Threads only have to run in a certain order, or memory is used after its end.
    Order,
    /// None of the others.
    Interleaving,
}

/// A place where a thread could go on, and others run instead.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interruption {
    /// The one that is kept waiting, numbered as in the failing run.
    pub thread: u32,
    /// What the thread does next.
    pub before: SourceFrame,
    /// The library function that it calls there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
}

impl Pattern {
    /// As a noun phrase.
    pub fn describe(self) -> &'static str {
        match self {
            Pattern::LockCycle => "a cycle of locks",
            Pattern::LostWakeUp => "a wake-up that comes between a test and its wait",
            Pattern::SplitSection => "steps that belong together, in separate critical sections",
            Pattern::Order => "a use before or after its time, as nothing orders the threads",
            Pattern::Interleaving => "steps of one thread that others can come between",
        }
    }
}
