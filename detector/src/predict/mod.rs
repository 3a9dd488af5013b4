//! Predicts the races that the order of a run's critical sections hides, after Genç, Roemer, Xu and
//! Bond, "Dependence-Aware, Unbounded Sound Predictive Race Detection" (OOPSLA 2019).
//!
//! A [`Recorder`] turns a run into a [`Trace`], [`find_races`] gives the pairs that a [`Relation`]
//! leaves unordered, and [`vindicate`] looks for a reordering that makes such a pair adjacent.
//! None of that proves a race, as the trace is only a model of the run: the caller executes it.

mod accesses;
mod candidates;
mod clock;
mod order;
mod record;
mod trace;
mod vindicate;

pub use candidates::Candidate;
pub use order::{AfterRace, find_races};
pub use record::{Goal, LockChannels, Observed, Recorder, Script};
pub use trace::{Action, EventId, Hold, Trace};
pub use vindicate::{Vindication, Witness, vindicate};

/// The partial orders of the paper's Table 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Relation {
    /// Happens-before: all critical sections on a lock are ordered.
    Hb,
    /// Weak-causally-precedes: those that conflict are, and this composes with happens-before.
    Wcp,
    /// Doesn't-commute: the same, but it composes with program order alone.
    Dc,
    /// Strong-dependently-precedes: as `Wcp`, but two writes order only a later read.
    Sdp,
    /// Weak-dependently-precedes: as `Dc`, but a write orders only a branch on its value.
    Wdp,
}

impl Relation {
    #[doc(hidden)]
    pub const ALL: [Relation; 5] = [Self::Hb, Self::Wcp, Self::Dc, Self::Sdp, Self::Wdp];

    /// The paper's abbreviation, in lower case, as flags and reports spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hb => "hb",
            Self::Wcp => "wcp",
            Self::Dc => "dc",
            Self::Sdp => "sdp",
            Self::Wdp => "wdp",
        }
    }

    fn composes_with_happens_before(self) -> bool {
        matches!(self, Self::Hb | Self::Wcp | Self::Sdp)
    }
}
