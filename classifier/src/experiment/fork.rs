//! States in which both accesses of a race are next, and the two orders that start there (step 3).

use std::collections::BTreeSet;
use std::sync::Arc;

use forebode_detector::Instance;
use forebode_engine::memory::Origin;
use forebode_engine::program::Op;
use forebode_engine::schedule::FORK_WORK;
use forebode_engine::trace::Decisions;
use forebode_engine::{Access, Status, ThreadId};

use super::Experiment;
use super::hoisting::may_be_hoisted;
use crate::catalog::RaceKey;
pub(crate) use crate::evidence::Side;
use crate::graph::{Step, state_key};
use crate::lab::{Lab, Run};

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

#[derive(Clone, Copy, Debug)]
pub(crate) struct Conflict {
    pub race: RaceKey,
    pub accesses: [Access; 2],
}

impl Conflict {
    /// Fingerprints of the two stacks, in no particular order.
    pub fn places(&self, poised: &Run) -> [u64; 2] {
        let [a, b] = self.threads().map(|thread| poised.place(thread));
        [a.min(b), a.max(b)]
    }

    pub fn threads(&self) -> [ThreadId; 2] {
        self.accesses.map(|access| access.actor.thread)
    }
}

/// The conflicts among the accesses that threads have paused before.
pub(crate) fn conflicts(lab: &mut Lab<'_>, run: &Run) -> Vec<Conflict> {
    let is_at_watched_site = |&thread: &ThreadId| {
        matches!(run.status(thread), Status::Ready { .. }) && lab.watched.contains(run.site(thread))
    };
    let paused: Vec<ThreadId> = run.threads().filter(is_at_watched_site).collect();
    if paused.len() < 2 {
        return Vec::new();
    }
    let accesses: Vec<Access> =
        paused.iter().flat_map(|&thread| next_accesses(lab, run, thread)).collect();
    conflicts_among(run, &accesses)
}

pub(super) fn next_accesses(lab: &mut Lab<'_>, run: &Run, thread: ThreadId) -> Vec<Access> {
    let is_plain = matches!(run.next_op(thread), Op::Load { .. } | Op::Store { .. });
    lab.notes.work += if is_plain { 10 } else { FORK_WORK };
    run.next_accesses(thread)
}

pub(super) fn conflicts_among(run: &Run, accesses: &[Access]) -> Vec<Conflict> {
    let mut found: Vec<Conflict> = Vec::new();
    for (index, &later) in accesses.iter().enumerate() {
        for &earlier in &accesses[..index] {
            if earlier.actor.thread != later.actor.thread && earlier.conflicts_with(&later) {
                let origin =
                    run.memory().object_at(later.address).map_or(Origin::Library, |o| o.origin);
                let race = RaceKey::of(run.program(), Instance { earlier, later, origin }.pair());
                found.push(Conflict { race, accesses: [earlier, later] });
            }
        }
    }
    found
}

pub(super) struct Fork {
    pub sides: [Side; 2],
    /// The state just after both accesses, in each order.
    pub runs: [Run; 2],
    /// Whether one order has already failed where the other has not.
    pub fails_unlike: bool,
    pub key: u64,
    /// The recorded run that led here, if one did.
    pub recorded: Option<Arc<Decisions>>,
}

impl Fork {
    pub fn thread(&self, side: usize) -> ThreadId {
        self.sides[side].access.actor.thread
    }

    pub fn run(&self, order: Order) -> &Run {
        &self.runs[order as usize]
    }

    pub fn leaves_equal_states(&self) -> bool {
        self.runs.iter().all(|run| run.ending().is_none())
            && state_key(&self.runs[0]) == state_key(&self.runs[1])
    }
}

impl Experiment<'_> {
    /// `None` if the two moves also swap a race that is not yet watched.
    pub(super) fn fork(&mut self, poised: &Run, conflict: Conflict) -> Option<Fork> {
        let threads = conflict.threads();
        let mut races = Vec::new();
        let [(primary, ours), (alternate, theirs)] = Order::BOTH.map(|order| {
            let mut run = poised.clone();
            run.observer.take_sightings();
            let steps = order.arrange(threads[0], threads[1]).map(|thread| {
                let is_over = run.ending().is_some();
                let make = |run: &mut Run| self.lab.make(run, thread.into()).pause;
                (!is_over).then(|| Step::of(&mut run, thread.into(), make))
            });
            races.extend(self.lab.take_races(&mut run));
            (run, order.arrange(steps[0], steps[1]))
        });
        self.lab.notes.work += 2 * FORK_WORK;
        if !races.iter().all(|race| self.lab.is_watched(race)) {
            return None;
        }
        if self.forked.insert(conflict.places(poised)) && self.findings.hoistable.is_none() {
            let flag = conflict.accesses.into_iter().find(|&read| may_be_hoisted(poised, read));
            self.findings.hoistable = flag.map(|read| Side::of(poised, read));
        }
        self.findings.require(self.prerequisites(conflict, &races));
        Some(Fork {
            sides: conflict.accesses.map(|access| Side::of(poised, access)),
            runs: [primary, alternate],
            fails_unlike: ours
                .iter()
                .zip(theirs)
                .any(|(a, b)| a.zip(b).is_some_and(|(a, b)| a.fails_unlike(b))),
            key: state_key(poised),
            recorded: None,
        })
    }

    /// In a lost update, two writes are both next only after one thread's read of the same bytes
    /// has been overtaken by the other's write. These are the races of such reads.
    fn prerequisites(&self, conflict: Conflict, races: &[Instance]) -> BTreeSet<RaceKey> {
        let precedes_write = |read: &Access| {
            let is_own_write = |write: &Access| {
                write.kind.writes()
                    && write.actor.thread == read.actor.thread
                    && write.overlaps(read)
            };
            !read.kind.writes() && conflict.accesses.iter().any(is_own_write)
        };
        let overtaken = races.iter().filter(|race| precedes_write(&race.earlier));
        let keys = overtaken.map(|race| RaceKey::of(self.lab.scenario.program(), race.pair()));
        keys.filter(|&key| key != self.race).collect()
    }
}
