//! A forkable, deterministic machine for lowered LLVM bitcode.
//!
//! The engine knows nothing of races or POSIX. An [`Environment`] answers the calls that the
//! program does not define, an [`Observer`] watches accesses and synchronisation, and a
//! [`schedule::Scheduler`] says who runs next.
//!
//! # Why a run can be trusted
//!
//! A run is a function of its program, its environment and its [`trace::Decisions`]. The engine reads
//! no clock, no file and no random number of the host, so a run can always be made again. One piece
//! of code says what each instruction means. The faster loop, compiled code and the skipping of known
//! stretches leave all that is unusual to it, and tests compare them move by move. What the engine
//! cannot run ends as [`Ending::Unknown`], and never as a [`Violation`].
//!
//! # Example
//!
//! A clone of a [`Machine`] is a fork of its run. This finishes several, each under another schedule:
//!
//! ```
//! use forebode_engine::schedule::{Driver, Random};
//! use forebode_engine::{Ending, Environment, Machine, Stride, Watch};
//!
//! fn can_fail<E: Environment>(start: &Machine<E, ()>) -> bool {
//!     (0..100).any(|seed| {
//!         let mut run = start.clone();
//!         let mut driver = Driver::new(Stride::new(Watch::Everything), 1_000_000);
//!         driver.finish(&mut run, &mut Random::new(seed, 4));
//!         matches!(run.ending(), Some(Ending::Violation(_)))
//!     })
//! }
//! ```

#![warn(missing_docs)]

mod access;
mod batch;
mod bus;
mod chunked;
mod clock;
mod compiled;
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
mod moves;
pub mod number;
mod observer;
mod output;
mod position;
pub mod program;
mod rope;
pub mod schedule;
mod sharing;
mod spaces;
mod state;
mod status;
mod stretch;
mod stride;
pub mod symbolic;
mod thread;
pub mod trace;
mod turn;
mod unchecked;

pub use access::{Access, AccessKind, Actor};
pub use batch::{Action, Batch, Known, PageBits};
pub use chunked::Chunked;
pub use clock::{Imitation, JITTER, Reading, Time};
pub use compiled::Compiling;
pub use environment::{Call, Continuation, Environment, HeldLock, Manner, Reach, Reply, Source};
pub use fault::{Ending, Fault, Violation, ViolationKind};
pub use fingerprint::fingerprint_of;
pub use lapse::{Lapse, Occasion};
pub use machine::{DEFAULT_MAX_THREADS, DEFAULT_STARVATION_BOUND, Machine};
pub use moves::{Move, Progress};
pub use observer::{Attention, Observer, Release, SyncEvent, SyncKey};
pub use output::{Filter, Output, Stream};
pub use position::{Position, ThreadId};
pub use program::Program;
pub use sharing::unshare;
pub use spaces::{SpaceId, Switch};
pub use state::MOST_THREADS;
pub use status::{Status, Wait, WaitKey};
pub use stretch::{Stretches, Trail};
pub use stride::{Checks, Pause, SiteSet, Stride, Watch};
