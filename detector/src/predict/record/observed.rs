//! A trace, with where each of its events is in the run that it was made of.

use forebode_engine::memory::Origin;
use forebode_engine::program::Site;
use forebode_engine::{AccessKind, ThreadId};

use crate::SitePair;
use crate::predict::{Action, EventId, Trace, Witness};

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::predict) struct Label {
    pub step: u64,
    pub site: Site,
    /// The number of the move, from one.
    pub turn: u32,
    pub kind: Option<AccessKind>,
}

impl Label {
    /// The step of a thread's end.
    pub const END: u64 = u64::MAX - 1;
}

/// A recorded run, from which races can be predicted and then scripted for the engine.
#[derive(Debug, Default)]
pub struct Observed {
    /// It has no addresses and no sites, so it can be reordered as the paper does.
    pub trace: Trace,
    /// False if the run was too long, and this is only its beginning.
    pub is_whole: bool,
    /// Each parent and child, in the order of the run.
    pub spawns: Vec<(ThreadId, ThreadId)>,
    pub(super) labels: Vec<Label>,
    /// For each variable.
    pub(super) origins: Vec<Origin>,
}

/// A thread runs until it has done this step.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// Numbered as in the recorded run.
    pub thread: ThreadId,
    /// Counted from the start of the thread.
    pub step: u64,
    /// It is enough that the step begins: a wait on a condition releases its mutex, and blocks.
    pub may_block: bool,
}

/// A witness in the engine's terms. Threads have the numbers of the recorded run.
#[derive(Clone, Debug)]
pub struct Script {
    /// How many moves of the recorded run come first.
    pub turns: u32,
    /// What follows those moves, in order. After the last, both accesses are next.
    pub goals: Vec<Goal>,
    /// The two accesses.
    pub race: [Goal; 2],
}

impl Observed {
    pub(super) fn push(&mut self, thread: ThreadId, action: Action, label: Label) -> EventId {
        self.labels.push(label);
        self.trace.push(thread, action)
    }

    pub(in crate::predict) fn label(&self, event: EventId) -> &Label {
        &self.labels[event as usize]
    }

    /// `None` if the two do not conflict after all, as both are atomic.
    pub(in crate::predict) fn site_pair(&self, accesses: [EventId; 2]) -> Option<SitePair> {
        let side = |access| Some((self.label(access).site, self.label(access).kind?));
        let mut sides = [side(accesses[0])?, side(accesses[1])?];
        sides.sort_unstable();
        let (Action::Read(variable) | Action::Write(variable)) = self.trace[accesses[0]].action
        else {
            return None;
        };
        let origin = self.origins[variable as usize];
        sides[0].1.conflicts_with(sides[1].1).then_some(SitePair { sides, origin })
    }

    /// Turns the witness for `race` into steps that the engine can be driven through.
    pub fn script(&self, witness: &Witness, race: [EventId; 2]) -> Script {
        let turn = self.label(witness.from).turn;
        let first = self.labels.partition_point(|label| label.turn < turn) as EventId;
        let events: Vec<EventId> =
            (first..witness.from).chain(witness.order.iter().copied()).collect();
        let stints = events.chunk_by(|&a, &b| self.trace[a].thread == self.trace[b].thread);
        Script {
            turns: turn - 1,
            goals: stints.filter_map(<[_]>::last).map(|&event| self.goal(event)).collect(),
            race: race.map(|access| Goal {
                thread: self.trace[access].thread,
                step: self.label(access).step,
                may_block: true,
            }),
        }
    }

    /// A step that has more events than this one is not begun, lest it take a lock out of turn.
    fn goal(&self, event: EventId) -> Goal {
        let (thread, step) = (self.trace[event].thread, self.label(event).step);
        let may_block = matches!(self.trace[event].action, Action::Release(_) | Action::Post);
        let events = self.trace.events_of(thread);
        let next = events.get(events.partition_point(|&other| other <= event));
        let is_partial = !may_block && next.is_some_and(|&next| self.label(next).step == step);
        Goal { thread, step: step.saturating_sub(is_partial.into()), may_block }
    }
}
