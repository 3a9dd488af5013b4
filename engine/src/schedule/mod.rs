//! Who runs next. A [`Scheduler`] has preferences; the [`Driver`] keeps any of them fair to
//! threads that others spin on, and ends runs that cannot end.

mod driver;
mod natural;
mod priority;
mod random;
mod recorded;
mod spin;

pub use driver::Driver;
pub use natural::Natural;
pub use priority::Priority;
pub use random::Random;
pub use recorded::Recorded;

use crate::clock::Time;
use crate::moves::{Move, Progress};
use crate::position::{Position, ThreadId};

/// What choosing and starting a move costs, in IR instructions.
pub(crate) const MOVE_WORK: u64 = 30;
/// What forking a state, running it briefly and fingerprinting it costs, in IR instructions.
pub const FORK_WORK: u64 = 500;

/// A thread that may move.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    /// It is neither blocked, finished nor known to spin.
    pub thread: ThreadId,
    /// How far it has got.
    pub position: Position,
    /// How much time must pass for it to move: zero unless it sleeps or waits with a deadline.
    pub delay: Time,
}

/// A strategy for picking moves. It needs no care for fairness, which the [`Driver`] sees to.
///
/// It must be a function of its seed and of what it is told, or analyses would not repeat.
pub trait Scheduler {
    /// `candidates` is not empty, and is in the order of the threads' numbers.
    fn choose(&mut self, candidates: &[Candidate]) -> Move;

    /// What has come of the move that was chosen last.
    fn moved(&mut self, _thread: ThreadId, _progress: &Progress) {}
}
