//! Brings both accesses of a race to be next.
//!
//! A thread that comes to either access is held there while the others go on. When two such threads
//! *meet*, the caller is shown the state, and one of them is let go. Who that is decides which later
//! instances meet, and most harm that is missed needs a meeting that no run had.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use forebode_engine::schedule::{Random, Scheduler};
use forebode_engine::{Access, AccessKind, Actor, Move, Status, ThreadId};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::{Conflict, Lab, RaceKey, Run, Spot, Walk};

/// After so many meetings, and ever more rarely, the threads are tested for looping endlessly.
const FIRST_LOOP_CHECK: u64 = 32;

/// How often each thread came to each access in one run.
pub type Arrivals = BTreeMap<(Spot, AccessKind), BTreeMap<ThreadId, u64>>;

/// Who goes on when two threads have met.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Release {
    /// Either of them, by lot.
    #[default]
    Any,
    /// The one that is not at this place, or else came last. So the other meets all its rounds.
    Keep(Spot),
    /// The reverse. If both are at this place, they change roles once.
    Pass(Spot),
    /// By chance, in proportion to the rounds that each has left, so that all rounds of both are
    /// met. If they do not meet, the one at the lower address, so that sweeps over an array do.
    Even,
}

/// How one run lies in wait for some races, which are all on objects of one origin.
#[derive(Default)]
pub struct Ambush<'a> {
    /// The races whose accesses are waited at, in ascending order.
    pub races: &'a [RaceKey],
    /// Which thread goes on after a meeting.
    pub release: Release,
    /// What an earlier run had.
    pub expected: Option<&'a Arrivals>,
    /// For a run that keeps to a recorded one, the recorded instances, among which are the last.
    pub last_instances: &'a [Actor],
    /// The run is given up once, by `expected` or else by `last_instances`, no more meetings can come.
    pub ends_early: bool,
    /// Kept back until another thread waits at an access.
    pub frozen: Option<ThreadId>,
    /// After so many writes of output, the thread that makes the next is held while others can go on.
    pub lag: Option<usize>,
    /// Nobody waits during the first so many moves.
    pub delay: u64,
    /// Nobody waits unless their access overlaps this.
    pub range: Option<Access>,
    /// Only these threads wait, and from these steps on.
    pub from: Option<[Actor; 2]>,
    /// A thread waits for at least so many moves of the others.
    pub least_patience: u64,
    /// Now and then a thread does not wait, or others move on while two that have met stay.
    pub is_loose: bool,
    /// The run is given up as soon as a thread has waited in vain.
    pub has_one_chance: bool,
}

/// An ambush in progress.
struct Waiting<'a> {
    plan: &'a Ambush<'a>,
    sides: BTreeSet<(Spot, AccessKind)>,
    /// The threads that are held at an access.
    waiters: BTreeMap<ThreadId, Vec<Access>>,
    /// The one that came last, until it has met all that it can.
    newcomer: Option<ThreadId>,
    arrivals: Arrivals,
    release: Release,
    lottery: Random,
    meetings: u64,
}

impl Ambush<'_> {
    /// Takes the walk on until its run ends, or `on_meeting` breaks. The caller concludes it.
    pub fn spring(
        &self,
        lab: &mut Lab<'_>,
        walk: &mut Walk<'_>,
        scheduler: &mut dyn Scheduler,
        mut on_meeting: impl FnMut(&mut Lab<'_>, &Run, Conflict) -> ControlFlow<()>,
    ) -> Arrivals {
        let mut waiting = Waiting {
            plan: self,
            sides: self.races.iter().flat_map(|race| race.sides).collect(),
            waiters: BTreeMap::new(),
            newcomer: None,
            arrivals: Arrivals::new(),
            release: self.release,
            lottery: Random::new(lab.rng.random(), 1),
            meetings: 0,
        };
        walk.patience = walk.patience.max(self.least_patience);
        self.frozen.into_iter().for_each(|thread| walk.hold(thread));
        self.from.iter().flatten().for_each(|from| walk.favour(from.site));
        let (mut moved, mut writes, begun) = (Vec::new(), 0, walk.moves() + self.delay);
        while walk.run.ending().is_none()
            && !walk.has_come_to_rest()
            && !waiting.is_spent(&walk.run)
        {
            if walk.moves() == begun {
                moved = walk.run.threads().collect();
            }
            let mut meeting = waiting.meeting(lab, &walk.run);
            while meeting.is_none()
                && let Some(thread) = moved.pop()
            {
                if walk.moves() >= begun && waiting.arrive(lab, walk, thread) {
                    meeting = waiting.meeting(lab, &walk.run);
                }
            }
            if let Some(conflict) = meeting {
                walk.renew_patience();
                waiting.count_meeting(lab, &walk.run, conflict);
                if on_meeting(lab, &walk.run, conflict).is_break() {
                    break;
                }
            }
            let Some(next) = waiting.choose(lab, walk, scheduler, meeting) else { break };
            let written = walk.run.output().total_len();
            scheduler.moved(next.thread, &walk.make(lab, next));
            waiting.waiters.retain(|&thread, _| walk.is_held(thread));
            if walk.run.output().total_len() > written {
                if self.lag == Some(writes) && walk.can_move(next.thread) {
                    walk.hold(next.thread);
                }
                writes += 1;
            }
            moved.push(next.thread);
            walk.end_if_hopeless();
        }
        waiting.arrivals
    }
}

impl Waiting<'_> {
    /// Holds the thread if it is at an access, and returns whether it is.
    fn arrive(&mut self, lab: &mut Lab<'_>, walk: &mut Walk<'_>, thread: ThreadId) -> bool {
        let run = &walk.run;
        if walk.is_held(thread) || !lab.watched.contains(run.site(thread)) {
            return false;
        }
        let accesses = self.racing_accesses(lab, run, thread);
        let Some(first) = accesses.first() else {
            self.note_other_races(lab, run, thread);
            return false;
        };
        let side = (Spot::of(run.program(), first.actor.site), first.kind);
        *self.arrivals.entry(side).or_default().entry(thread).or_default() += 1;
        walk.favour(first.actor.site);
        if self.plan.is_loose && lab.rng.random_ratio(1, 3) {
            return false;
        }
        if self.waiters.is_empty() {
            self.plan.frozen.into_iter().for_each(|frozen| walk.let_go(frozen));
        }
        walk.hold(thread);
        self.waiters.insert(thread, accesses);
        self.newcomer = Some(thread);
        true
    }

    /// The thread's next accesses that could be one side of a race.
    fn racing_accesses(&self, lab: &mut Lab<'_>, run: &Run, thread: ThreadId) -> Vec<Access> {
        let (plan, spot) = (self.plan, Spot::of(run.program(), run.site(thread)));
        let here = self.sides.range((spot, AccessKind::Read)..=(spot, AccessKind::AtomicWrite));
        if !matches!(run.status(thread), Status::Ready { .. }) || here.count() == 0 {
            return Vec::new();
        }
        let mut accesses = lab.next_accesses(run, thread);
        accesses.retain(|access| {
            let is_reached = |from: &Actor| from.thread == thread && from.step <= access.actor.step;
            let object = run.object_of(*access);
            self.sides.contains(&(spot, access.kind))
                && object.is_some_and(|object| object.origin == plan.races[0].origin)
                && plan.range.is_none_or(|range| range.overlaps(access))
                && plan.from.is_none_or(|from| from.iter().any(is_reached))
        });
        accesses
    }

    /// What the thread's next accesses conflict with, among those of the waiters.
    fn conflicts_of(&self, run: &Run, accesses: &[Access]) -> Vec<Conflict> {
        let with_waiters = |&later: &Access| {
            let waiting = self.waiters.values().flatten();
            waiting.filter_map(move |&earlier| Conflict::between(run, earlier, later))
        };
        accesses.iter().flat_map(with_waiters).collect()
    }

    /// The detector remembers only the latest accesses to a word. So a thread that passes a waiter
    /// has races that no run might ever show, and here they are made to.
    fn note_other_races(&self, lab: &mut Lab<'_>, run: &Run, thread: ThreadId) {
        if self.waiters.is_empty() {
            return;
        }
        for conflict in self.conflicts_of(run, &lab.next_accesses(run, thread)) {
            show_if_new(lab, run, conflict);
        }
    }

    /// One of the newcomer's conflicts that is among the races.
    fn meeting(&mut self, lab: &mut Lab<'_>, run: &Run) -> Option<Conflict> {
        let newcomer = self.newcomer.take()?;
        let races = self.plan.races;
        let (wanted, others): (Vec<_>, Vec<_>) = (self
            .conflicts_of(run, self.waiters.get(&newcomer)?))
        .into_iter()
        .partition(|conflict| races.binary_search(&conflict.race).is_ok());
        let conflict = wanted.choose(&mut lab.rng).copied();
        // What a library call touches can change while it waits.
        let is_current = |lab: &mut Lab<'_>, conflict: &Conflict| {
            let is_next = |own: &Access| lab.next_accesses(run, own.actor.thread).contains(own);
            conflict.accesses.iter().all(is_next)
        };
        for other in others {
            if lab.is_new(other.pair) && is_current(lab, &other) {
                show_if_new(lab, run, other);
            }
        }
        self.newcomer = conflict.map(|_| newcomer);
        if is_current(lab, &conflict?) {
            return conflict;
        }
        for thread in conflict?.threads() {
            self.waiters.insert(thread, self.racing_accesses(lab, run, thread));
        }
        self.meeting(lab, run)
    }

    /// A thread that would go round its loop for ever is not to be seen through all its rounds.
    fn count_meeting(&mut self, lab: &mut Lab<'_>, run: &Run, conflict: Conflict) {
        self.meetings += 1;
        let mut is_endless = |thread| run.lone_loop(thread, &mut lab.notes.cost).is_some();
        if self.meetings >= FIRST_LOOP_CHECK
            && self.meetings.is_power_of_two()
            && conflict.threads().into_iter().any(&mut is_endless)
        {
            self.release = Release::Any;
        }
    }

    fn choose(
        &mut self,
        lab: &mut Lab<'_>,
        walk: &mut Walk<'_>,
        scheduler: &mut dyn Scheduler,
        meeting: Option<Conflict>,
    ) -> Option<Move> {
        if meeting.is_none() || self.plan.is_loose && lab.rng.random_ratio(3, 4) {
            if let Some(next) = walk.choose_free(scheduler) {
                return Some(next);
            }
            if walk.is_overdue() {
                return walk.choose(scheduler).filter(|_| !self.plan.has_one_chance);
            }
        }
        let eligible: Vec<ThreadId> = match meeting {
            Some(conflict) => walk.held().filter(|own| conflict.threads().contains(own)).collect(),
            None => self.waiters.keys().copied().collect(),
        };
        let chosen = self.pick(lab, &walk.run, &eligible, meeting.is_some());
        (chosen.and_then(|chosen| walk.choose_among(&mut self.lottery, |own| own == chosen)))
            .or_else(|| walk.choose_among(&mut self.lottery, |own| eligible.contains(&own)))
            .or_else(|| walk.choose(scheduler))
    }

    /// Who the rule lets go, if it says. Two threads that have met are in the order of their coming.
    fn pick(
        &mut self,
        lab: &mut Lab<'_>,
        run: &Run,
        eligible: &[ThreadId],
        have_met: bool,
    ) -> Option<ThreadId> {
        let is_at = |spot, thread| Spot::of(run.program(), run.site(thread)) == spot;
        match (self.release, eligible) {
            (Release::Keep(spot), &[older, newer]) if have_met => {
                Some(if is_at(spot, newer) && !is_at(spot, older) { older } else { newer })
            }
            (Release::Pass(spot), &[older, newer]) if have_met => {
                if is_at(spot, older) && is_at(spot, newer) {
                    self.release = Release::Keep(spot);
                }
                Some(if is_at(spot, older) { older } else { newer })
            }
            (Release::Even, _) if have_met => {
                let count = |all: &Arrivals, thread| -> u64 {
                    all.values().filter_map(|by_thread| by_thread.get(thread)).sum()
                };
                let left = |thread| {
                    let expected = self.plan.expected.map_or(0, |all| count(all, thread));
                    1 + expected.saturating_sub(count(&self.arrivals, thread))
                };
                let weights: Vec<u64> = eligible.iter().map(left).collect();
                let is_first = lab.rng.random_range(..weights.iter().sum::<u64>()) < weights[0];
                eligible.get(usize::from(!is_first)).copied()
            }
            (Release::Even, _) => {
                let address = |thread: &ThreadId| self.waiters[thread].first().map(|it| it.address);
                eligible.iter().copied().min_by_key(address)
            }
            _ => None,
        }
    }

    /// Whether, by what an earlier run had, no more meetings can come.
    fn is_spent(&self, run: &Run) -> bool {
        let Ambush { ends_early: true, expected, last_instances, races, .. } = *self.plan else {
            return false;
        };
        let Some(expected) = expected else {
            let is_passed = |own: &Actor| {
                run.has_thread(own.thread) && run.position(own.thread).step > own.step
            };
            return self.meetings > 0 && last_instances.iter().all(is_passed);
        };
        let total = |all: &Arrivals, side| all.get(&side).map(|own| own.values().sum::<u64>());
        let is_over = |side: &'_ (Spot, AccessKind)| {
            let mut waiting = self.waiters.values().flatten();
            total(expected, *side).is_some_and(|all| total(&self.arrivals, *side) >= Some(all))
                && !waiting.any(|own| (Spot::of(run.program(), own.actor.site), own.kind) == *side)
        };
        races.iter().all(|race| race.sides.iter().any(is_over))
    }
}

/// Makes the two accesses in a copy of the run, so that the lab notes their race.
fn show_if_new(lab: &mut Lab<'_>, run: &Run, conflict: Conflict) {
    if lab.is_new(conflict.pair) {
        let mut copy = lab.copy(run);
        for thread in conflict.threads() {
            if copy.ending().is_none() {
                lab.make(&mut copy, thread.into());
            }
        }
        lab.take_races(&mut copy);
    }
}
