//! How a run can end. "The program is wrong" is kept apart from "we cannot go on".

use serde::{Deserialize, Serialize};

use crate::program::Site;
use crate::thread::ThreadId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ViolationKind {
    NullDereference,
    OutOfBounds,
    UseAfterFree,
    UseAfterReturn,
    ReadOnlyWrite,
    DoubleFree,
    InvalidFree,
    InvalidCall,
    DivisionByZero,
    DivisionOverflow,
    Abort,
    AssertionFailure,
    BrokenInvariant,
    Panic,
    FatalSignal,
    Unreachable,
    StackOverflow,
    Deadlock,
    EndlessLoop,
    UninitialisedRead,
    Leak,
    LockMisuse,
}

impl ViolationKind {
    pub fn with(self, detail: impl Into<String>) -> Fault {
        Fault::Violation(self, detail.into().into())
    }

    /// Whether the run ends by no longer getting anywhere, not at one instruction.
    pub fn is_hang(self) -> bool {
        matches!(self, Self::Deadlock | Self::EndlessLoop)
    }
}

impl std::fmt::Display for ViolationKind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Self::NullDereference => "null dereference",
            Self::OutOfBounds => "out-of-bounds access",
            Self::UseAfterFree => "use after free",
            Self::UseAfterReturn => "use after return",
            Self::ReadOnlyWrite => "write to read-only memory",
            Self::DoubleFree => "double free",
            Self::InvalidFree => "invalid free",
            Self::InvalidCall => "invalid call",
            Self::DivisionByZero => "division by zero",
            Self::DivisionOverflow => "division overflow",
            Self::Abort => "abort",
            Self::AssertionFailure => "assertion failure",
            Self::BrokenInvariant => "broken invariant",
            Self::Panic => "panic",
            Self::FatalSignal => "fatal signal",
            Self::Unreachable => "unreachable code",
            Self::StackOverflow => "stack overflow",
            Self::Deadlock => "deadlock",
            Self::EndlessLoop => "endless loop",
            Self::UninitialisedRead => "uninitialised read",
            Self::Leak => "leak",
            Self::LockMisuse => "lock misuse",
        })
    }
}

/// Why a thread cannot take its next step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    Violation(ViolationKind, Box<str>),
    /// One that shows only after the action that caused it.
    Belated(Box<Violation>),
    /// The program needs something that we do not model.
    Unsupported(Box<str>),
    /// The program needs more of something than we allow.
    Limit(Box<str>),
}

impl Fault {
    pub fn unsupported(what: impl Into<String>) -> Fault {
        Fault::Unsupported(what.into().into())
    }

    pub fn limit(what: impl Into<String>) -> Fault {
        Fault::Limit(what.into().into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Violation {
    pub kind: ViolationKind,
    pub detail: String,
    pub thread: ThreadId,
    /// Innermost first.
    pub stack: Vec<Site>,
    /// For an endless loop, a fingerprint of the loops that the threads are caught in. Else zero.
    pub loops: u64,
}

impl Violation {
    pub(crate) fn new(
        kind: ViolationKind,
        detail: String,
        thread: ThreadId,
        stack: Vec<Site>,
    ) -> Violation {
        Violation { kind, detail, thread, stack, loops: 0 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(u8),
    Violation(Violation),
    /// An assumption of the program is false, so this is no run that it can have.
    Excluded,
    /// The run says nothing about the program: it met a limit or something unsupported.
    Unknown {
        reason: String,
        is_limit: bool,
    },
}
