//! A forkable, deterministic machine for lowered LLVM bitcode.
//!
//! The engine knows nothing of races or POSIX. An [`Environment`] answers the calls that the
//! program does not define, an [`Observer`] watches accesses and synchronisation, and a
//! [`schedule::Scheduler`] says who runs next.

mod bus;
mod clock;
pub mod consistency;
mod deadlock;
mod endless;
mod environment;
mod fault;
mod fingerprint;
mod inspect;
mod interpreter;
mod invariants;
mod lapse;
mod leaks;
mod machine;
pub mod memory;
pub mod number;
mod observer;
mod output;
pub mod program;
mod rope;
pub mod schedule;
mod sharing;
mod spaces;
mod stacks;
mod state;
mod stretch;
mod stride;
pub mod symbolic;
mod thread;
pub mod trace;
mod unchecked;

pub use clock::{Imitation, Reading, Time};
pub use environment::{Call, Continuation, Environment, HeldLock, Manner, Reach, Reply, Source};
pub use fault::{Ending, Fault, Violation, ViolationKind};
pub use fingerprint::fingerprint_of;
pub use lapse::{Lapse, Occasion};
pub use machine::{
    DEFAULT_MAX_THREADS, DEFAULT_STARVATION_BOUND, MOST_THREADS, Machine, Move, Progress,
};
pub use observer::{Access, AccessKind, Actor, Observer, Release, SyncEvent, SyncKey};
pub use output::{Filter, Output, Stream};
pub use program::Program;
pub use sharing::unshare;
pub use spaces::{SpaceId, Switch};
pub use stretch::{Stretches, Trail};
pub use stride::{Checks, Pause, SiteSet, Stride, Watch};
pub use thread::{Position, Status, ThreadId, Wait, WaitKey};
