//! How a run can end. "The program is wrong" is kept apart from "we cannot go on".

use serde::{Deserialize, Serialize};

use crate::position::ThreadId;
use crate::program::Site;

/// The ways in which a program can be wrong. Reports and traces store these names.
///
/// Some need not end a run. See [`crate::Lapse`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ViolationKind {
    /// An access in the lowest MiB of addresses, or just below zero.
    NullDereference,
    /// An access outside every object, or past an array within one.
    OutOfBounds,
    /// An access to a block or a mapping that has ended.
    UseAfterFree,
    /// An access to a local whose frame or block has ended.
    UseAfterReturn,
    /// A write to a constant, or to a page that is protected against it.
    ReadOnlyWrite,
    /// A second `free` of one block.
    DoubleFree,
    /// A `free` of what is not the start of a block.
    InvalidFree,
    /// A call through a pointer to no function, or a `longjmp` to a frame that is gone.
    InvalidCall,
    /// Of integers. A remainder counts too.
    DivisionByZero,
    /// The least integer divided by -1, on which x86 traps.
    DivisionOverflow,
    /// A call of `abort`, `SIGABRT` or a trap instruction.
    Abort,
    /// A failed `assert`, or the like.
    AssertionFailure,
    /// A function of [`Program::invariants`](crate::Program::invariants) has returned zero.
    BrokenInvariant,
    /// Of Rust.
    Panic,
    /// Any signal but `SIGABRT` that ends its process.
    FatalSignal,
    /// Control has come to where the compiler was told that it cannot.
    Unreachable,
    /// A thread's frames need more than its stack has.
    StackOverflow,
    /// Some threads wait, and nothing is left that could wake them.
    Deadlock,
    /// Threads keep running, and are proved never to get anywhere.
    EndlessLoop,
    /// What the program does depends on bytes that were never written.
    UninitialisedRead,
    /// At exit, nothing points to a block that is still allocated.
    Leak,
    /// A use of a lock that POSIX leaves undefined, such as unlocking another thread's.
    LockMisuse,
    /// The source and the destination of `memcpy`, `strcpy`, `sprintf` or the like overlap.
    OverlappingCopy,
    /// A vector that is declared with an alignment of 16 bytes is moved at another address.
    MisalignedAccess,
}

impl ViolationKind {
    /// The fault of this kind. `detail` is a clause for the report, such as "the divisor is zero".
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
            Self::OverlappingCopy => "overlapping copy",
            Self::MisalignedAccess => "misaligned access",
        })
    }
}

/// Why a thread cannot take its next step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// The program is wrong, at the thread's present place. The text is as [`Violation::detail`].
    Violation(ViolationKind, Box<str>),
    /// One that shows only after the action that caused it.
    Belated(Box<Violation>),
    /// The program needs something that we do not model.
    Unsupported(Box<str>),
    /// The program needs more of something than we allow.
    Limit(Box<str>),
}

impl Fault {
    /// `what` is the whole message, to which the place is added.
    pub fn unsupported(what: impl Into<String>) -> Fault {
        Fault::Unsupported(what.into().into())
    }

    /// `what` is the whole message, and should say how to raise the limit if one can.
    pub fn limit(what: impl Into<String>) -> Fault {
        Fault::Limit(what.into().into())
    }
}

/// A fault of the program, with the place where it happens.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Violation {
    /// With the place, this decides whether two runs end alike.
    pub kind: ViolationKind,
    /// A clause for people, such as "read of 4 bytes through a null pointer".
    pub detail: String,
    /// The thread that fails. Of a deadlock, one of those that are to blame.
    pub thread: ThreadId,
    /// Innermost first.
    pub stack: Vec<Site>,
    /// For a hang, a fingerprint of all the loops or waits that its threads are caught in. Else zero.
    pub places: u64,
}

impl Violation {
    pub(crate) fn new(
        kind: ViolationKind,
        detail: String,
        thread: ThreadId,
        stack: Vec<Site>,
    ) -> Violation {
        Violation { kind, detail, thread, stack, places: 0 }
    }
}

/// Why a run is over. No thread moves after that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The program has finished with this status, which need not be zero.
    Exit(u8),
    /// The program has failed.
    Violation(Violation),
    /// An assumption of the program is false, so this is no run that it can have.
    Excluded,
    /// The run says nothing about the program: it met a limit or something unsupported.
    Unknown {
        /// For people, with the place if there is one.
        reason: String,
        /// True if a larger allowance might help, and false for what is unsupported.
        is_limit: bool,
    },
}
