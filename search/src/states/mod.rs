//! The search over states: all schedules from one state, with equal states merged.

mod graph;
mod reduction;

pub use graph::{Edge, Foresight, Found, Graph, Node, NodeId};

use forebode_engine::program::Site;
use forebode_engine::{Move, Pause};

use crate::Run;

/// A move, as two runs are compared by it.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The thread, and which of its alternatives it took.
    pub made: Move,
    /// The instruction that the move began with.
    pub site: Site,
    /// Why the move ended.
    pub pause: Pause,
    /// The thread is back in the same state, as one that polls would be.
    pub repeats: bool,
}

impl Step {
    /// Describes the move that `make` makes in the run that `of` finds in `owner`.
    pub fn of<T>(
        owner: &mut T,
        of: impl Fn(&T) -> &Run,
        made: Move,
        make: impl FnOnce(&mut T) -> Pause,
    ) -> Step {
        let site = of(owner).next_instruction(made.thread);
        let before = of(owner).thread_fingerprint(made.thread);
        let pause = make(owner);
        Step { made, site, pause, repeats: of(owner).thread_fingerprint(made.thread) == before }
    }

    /// Makes a move outside any walk. Also returns how many choices it had.
    pub fn make(lab: &mut crate::Lab<'_>, run: &mut Run, made: Move) -> (Step, u32) {
        let mut alternatives = 1;
        let make = |run: &mut Run| {
            let progress = lab.make(run, made);
            alternatives = progress.alternatives;
            progress.pause
        };
        (Step::of(run, |run| run, made, make), alternatives)
    }

    /// Whether this and the same move in the other order part in that only one of them fails. A
    /// thread that polls again has not got past the place where the other failed.
    pub fn fails_unlike(self, other: Step) -> bool {
        let only =
            |a: Step, b: Step| a.pause == Pause::Doomed && b.pause != Pause::Doomed && !b.repeats;
        only(self, other) || only(other, self)
    }
}
