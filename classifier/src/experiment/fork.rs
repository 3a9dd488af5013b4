//! States in which both accesses of a race are next, and the two orders that start there.

use std::collections::BTreeSet;
use std::sync::Arc;

use forebode_detector::Instance;
use forebode_engine::schedule::FORK_WORK;
use forebode_engine::trace::Decisions;
use forebode_engine::{Access, ThreadId, fingerprint_of};
use forebode_search::{Conflict, Lab, RaceKey, Run, Step, state_key};

use super::Case;
use super::hoisting::may_be_hoisted;
use crate::evidence::Side;

/// Which of a conflict's two accesses goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Primary,
    Alternate,
}

impl Order {
    pub const BOTH: [Order; 2] = [Order::Primary, Order::Alternate];

    pub fn other(self) -> Order {
        Order::BOTH[1 - self as usize]
    }

    /// The two as a pair whose first is that of the primary order.
    pub fn arrange<T>(self, own: T, other: T) -> [T; 2] {
        if self == Order::Primary { [own, other] } else { [other, own] }
    }
}

pub(super) struct Fork {
    pub sides: [Side; 2],
    /// Who brings each access about: its thread or, for a handler, the sender of the signal.
    pub movers: [ThreadId; 2],
    /// The state just after both accesses, in each order.
    pub runs: [Run; 2],
    /// Whether one order has already failed where the other has not.
    pub fails_unlike: bool,
    pub leaves_equal_states: bool,
    pub key: u64,
    /// The recorded run that led here, if one did.
    pub recorded: Option<Arc<Decisions>>,
}

impl Fork {
    /// `None` if the two moves also swap a race that is not yet watched.
    pub fn new(
        lab: &mut Lab<'_>,
        case: &mut Case<'_>,
        poised: &Run,
        conflict: Conflict,
    ) -> Option<Fork> {
        let ([first, second], mut races) = (conflict.threads(), Vec::new());
        let [(primary, ours), (alternate, theirs)] = Order::BOTH.map(|order| {
            let mut run = lab.copy(poised);
            run.observer.take_sightings();
            let steps = order.arrange(first, second).map(|thread| {
                run.ending().is_none().then(|| Step::make(lab, &mut run, thread.into()).0)
            });
            races.extend(lab.take_races(&mut run));
            (run, order.arrange(steps[0], steps[1]))
        });
        races.iter().all(|race| lab.is_watched(race)).then_some(())?;
        if case.forked.insert(conflict.places(poised)) && case.findings.hoistable.is_none() {
            let flag = conflict.accesses.into_iter().find(|&read| may_be_hoisted(poised, read));
            case.findings.hoistable = flag.map(|read| Side::of(poised, read));
        }
        case.findings.require(prerequisites(poised, conflict, &races));
        lab.notes.cost += FORK_WORK;
        let differs = |(a, b): (&Option<Step>, _)| a.zip(b).is_some_and(|(a, b)| a.fails_unlike(b));
        let sides = conflict.accesses.map(|access| Side::of(poised, access));
        let (runs, key) =
            ([primary, alternate], fingerprint_of((state_key(poised), first, second)));
        Some(Fork::of(sides, runs, ours.iter().zip(theirs).any(differs), key))
    }

    pub fn of(sides: [Side; 2], runs: [Run; 2], fails_unlike: bool, key: u64) -> Fork {
        let movers = sides.each_ref().map(|side| side.access.actor.thread);
        let goes_on = |run: &Run| {
            run.ending().is_none() && movers.iter().all(|&own| run.fault(own).is_none())
        };
        let leaves_equal_states =
            runs.iter().all(goes_on) && state_key(&runs[0]) == state_key(&runs[1]);
        Fork { sides, movers, runs, fails_unlike, leaves_equal_states, key, recorded: None }
    }

    pub fn thread(&self, side: usize) -> ThreadId {
        self.movers[side]
    }

    pub fn run(&self, order: Order) -> &Run {
        &self.runs[order as usize]
    }

    /// How many all threads have made by then.
    pub fn steps(&self) -> u64 {
        let run = self.run(Order::Primary);
        run.threads().map(|thread| run.position(thread).step).sum()
    }

    /// Tells its continuations apart. Equal states are one witness, however they are continued.
    pub fn witness_key(&self, schedule: u64) -> u64 {
        if self.leaves_equal_states { self.key } else { fingerprint_of((self.key, schedule)) }
    }
}

/// In a lost update, two writes are both next only after one thread's read of the same bytes has
/// been overtaken by the other's write. These are the races of such reads.
fn prerequisites(poised: &Run, conflict: Conflict, races: &[Instance]) -> BTreeSet<RaceKey> {
    let precedes_write = |read: &Access| {
        let is_own_write = |write: &Access| {
            write.kind.writes() && write.actor.thread == read.actor.thread && write.overlaps(read)
        };
        !read.kind.writes() && conflict.accesses.iter().any(is_own_write)
    };
    let overtaken = races.iter().filter(|race| precedes_write(&race.earlier));
    let keys = overtaken.map(|race| RaceKey::of(poised.program(), race.pair()));
    keys.filter(|&key| key != conflict.race).collect()
}
