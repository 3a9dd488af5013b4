//! One waiting run: threads wait at the accesses of a race, and the forks that come of it are kept.

use std::collections::BTreeMap;

use forebode_engine::schedule::{Driver, FORK_WORK, Random, Scheduler};
use forebode_engine::{Access, Actor, Move, Pause, Status, ThreadId};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rustc_hash::FxHashSet;

use super::fork::{conflicts_among, next_accesses};
use super::{Conflict, Experiment};
use crate::catalog::Spot;
use crate::lab::{Run, elapsed};

/// A run gives its first fork, its last, this many between, and those that stand out.
const FORKS_BETWEEN: usize = 3;
const MAX_ADDRESSES: usize = 128;

pub(super) type Poised = (Run, Conflict);

#[derive(Default)]
pub(super) struct Plan<'a> {
    /// Kept back until another thread waits at the race.
    pub frozen: Option<ThreadId>,
    /// Nobody waits during the first so many moves.
    pub delay: u64,
    /// Nobody waits unless their access overlaps this.
    pub range: Option<Access>,
    /// Only these threads wait, and from these steps on.
    pub from: Option<[Actor; 2]>,
    pub release: Release,
    pub is_last_try: bool,
    /// The run is given up as soon as a thread has waited in vain.
    pub has_one_chance: bool,
    /// Nobody waits for a sleeper, and a run that has forks ends where all threads sleep.
    pub is_brisk: bool,
    /// Now and then a thread does not wait, or others move on while two that have met stay.
    pub is_loose: bool,
    /// Where forks have been already. Without it, the run stops at its first.
    pub addresses: Option<&'a mut FxHashSet<u64>>,
}

/// Who goes on when waiting threads meet, or when nobody else can move.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Release {
    #[default]
    Any,
    /// The one that came last, so that the other meets all its later accesses.
    Newest,
    /// The same, after one change of roles.
    Oldest,
    /// The one at the lowest address, so that threads that walk an array keep meeting.
    Trailing,
}

impl Release {
    pub const ALL: [Release; 4] = [Self::Trailing, Self::Newest, Self::Oldest, Self::Any];
}

struct Waiter {
    accesses: Vec<Access>,
    /// How far the run had got when it came.
    since: u64,
}

type Waiters = BTreeMap<ThreadId, Waiter>;

impl Experiment<'_> {
    pub(super) fn wait(
        &mut self,
        mut run: Run,
        scheduler: &mut dyn Scheduler,
        mut plan: Plan<'_>,
    ) -> Vec<Poised> {
        let (mut driver, budget) = (self.lab.driver(), self.lab.scenario.budget);
        let patience = if plan.is_last_try { budget.utmost_patience() } else { budget.patience() };
        let mut lottery = Random::new(self.lab.rng.random(), 1);
        let (mut waiters, mut sample) = (Waiters::new(), Sample::default());
        let mut arrivals: Vec<ThreadId> = run.threads().collect();
        while run.ending().is_none() {
            let now = elapsed(&driver);
            for thread in arrivals.drain(..).filter(|_| driver.moves >= plan.delay) {
                let accesses = self.racing_accesses(&run, thread, &plan);
                if !(accesses.is_empty() || plan.is_loose && self.lab.rng.random_ratio(1, 3)) {
                    waiters.insert(thread, Waiter { accesses, since: now });
                }
            }
            let conflict = self.conflict_among(&run, &mut waiters, &plan);
            if let Some(conflict) = conflict {
                let Some(addresses) = &mut plan.addresses else {
                    sample.ends.push((run.clone(), conflict));
                    break;
                };
                let address = conflict.accesses[0].address.max(conflict.accesses[1].address);
                let is_new = addresses.len() < MAX_ADDRESSES && addresses.insert(address);
                let is_fatal = !sample.has_fatal && self.fails_at_once(&run, conflict, &waiters);
                sample.has_fatal |= is_fatal;
                sample.offer(&mut self.lab.rng, (run.clone(), conflict), is_new || is_fatal);
            }

            plan.frozen = plan.frozen.filter(|_| waiters.is_empty() && now < patience);
            let longest = waiters.iter().min_by_key(|(_, waiter)| waiter.since);
            let overdue = longest.filter(|(_, waiter)| now >= waiter.since + patience);
            if overdue.is_some() && plan.has_one_chance {
                break;
            }
            let mut next = overdue.map(|(&thread, _)| Move::from(thread));
            let keeps_waiting =
                conflict.is_none() || plan.is_loose && self.lab.rng.random_ratio(3, 4);
            if next.is_none() && keeps_waiting && (longest.is_some() || plan.frozen.is_some()) {
                let is_free = |thread| {
                    let is_held = waiters.contains_key(&thread) || plan.frozen == Some(thread);
                    !is_held && (!plan.is_brisk || run.is_awake(thread))
                };
                next = driver.choose_among(&run, scheduler, is_free);
            }
            let next = next.or_else(|| {
                release(&run, &mut driver, &mut lottery, &waiters, conflict, &mut plan.release)
            });
            let fallback: &mut dyn Scheduler =
                if waiters.is_empty() { scheduler } else { &mut lottery };
            let Some(next) = next.or_else(|| driver.choose(&mut run, fallback)) else { break };
            if plan.is_brisk && !sample.ends.is_empty() && !run.is_awake(next.thread) {
                break;
            }

            waiters.remove(&next.thread);
            scheduler.moved(next.thread, &driver.make(&mut run, next));
            driver.end_if_hopeless(&mut run);
            arrivals.push(next.thread);
            if driver.moves == plan.delay {
                arrivals.extend(run.threads());
            }
            // The forks so far are all that a long run can afford.
            let has_enough =
                !sample.ends.is_empty() && self.lab.notes.work + driver.work > self.max_work;
            if has_enough || !plan.is_last_try && driver.work > budget.waiting_run() {
                break;
            }
        }
        self.lab.conclude(&mut run, &driver);
        sample.ends.into_iter().chain(sample.outstanding).chain(sample.between).collect()
    }

    /// The thread's next accesses that could be one side of the race.
    fn racing_accesses(&mut self, run: &Run, thread: ThreadId, plan: &Plan<'_>) -> Vec<Access> {
        let site = run.site(thread);
        let spot = Spot::of(run.program(), site);
        if !matches!(run.status(thread), Status::Ready { .. })
            || self.race.sides.iter().all(|side| side.0 != spot)
        {
            return Vec::new();
        }
        let mut accesses = next_accesses(&mut self.lab, run, thread);
        accesses.retain(|access| {
            let is_reached = |from: &Actor| from.thread == thread && from.step <= access.actor.step;
            self.race.sides.contains(&(spot, access.kind))
                && run
                    .memory()
                    .object_at(access.address)
                    .is_some_and(|object| object.origin == self.race.origin)
                && plan.range.is_none_or(|range| range.overlaps(access))
                && plan.from.is_none_or(|from| from.iter().any(is_reached))
        });
        accesses
    }

    fn conflict_among(
        &mut self,
        run: &Run,
        waiters: &mut Waiters,
        plan: &Plan<'_>,
    ) -> Option<Conflict> {
        let conflicts = |waiters: &Waiters, race| {
            let accesses: Vec<Access> =
                waiters.values().flat_map(|waiter| &waiter.accesses).copied().collect();
            conflicts_among(run, &accesses)
                .into_iter()
                .filter(|conflict| conflict.race == race)
                .collect::<Vec<_>>()
        };
        let conflict = *conflicts(waiters, self.race).choose(&mut self.lab.rng)?;
        // What a library call touches can change while it waits.
        let mut pair = Waiters::new();
        for thread in conflict.threads() {
            let waiter = waiters.get_mut(&thread)?;
            waiter.accesses = self.racing_accesses(run, thread, plan);
            pair.insert(thread, Waiter { accesses: waiter.accesses.clone(), ..*waiter });
        }
        conflicts(&pair, self.race).first().copied()
    }

    /// Whether a thread fails right after the two accesses, if the one that has waited goes first.
    /// That is cheap to try, so one fatal instance among thousands is not left to chance.
    fn fails_at_once(&mut self, run: &Run, conflict: Conflict, waiters: &Waiters) -> bool {
        let (mut trial, mut threads) = (run.clone(), conflict.threads());
        threads.sort_by_key(|thread| waiters.get(thread).map(|waiter| waiter.since));
        self.lab.notes.work += FORK_WORK;
        threads.into_iter().any(|thread| {
            matches!(self.lab.make(&mut trial, thread.into()).pause, Pause::Doomed | Pause::Ended)
        })
    }
}

fn release(
    run: &Run,
    driver: &mut Driver<'_>,
    lottery: &mut Random,
    waiters: &Waiters,
    conflict: Option<Conflict>,
    rule: &mut Release,
) -> Option<Move> {
    let eligible = || {
        waiters.iter().filter(|(thread, _)| conflict.is_none_or(|c| c.threads().contains(thread)))
    };
    let chosen = match (*rule, conflict) {
        (Release::Newest, Some(_)) => eligible().max_by_key(|(_, waiter)| waiter.since),
        (Release::Oldest, Some(_)) => {
            *rule = Release::Newest;
            eligible().min_by_key(|(_, waiter)| waiter.since)
        }
        (Release::Trailing, None) => {
            eligible().min_by_key(|(_, w)| w.accesses.first().map(|access| access.address))
        }
        _ => None,
    };
    let is_allowed =
        |thread| eligible().any(|(&t, _)| t == thread) && chosen.is_none_or(|(&t, _)| t == thread);
    (!waiters.is_empty()).then(|| driver.choose_among(run, lottery, is_allowed))?
}

#[derive(Default)]
struct Sample {
    /// The first and the last.
    ends: Vec<Poised>,
    /// On new addresses, or fatal.
    outstanding: Vec<Poised>,
    has_fatal: bool,
    /// A uniform sample of the others.
    between: Vec<Poised>,
    passed: usize,
}

impl Sample {
    fn offer(&mut self, rng: &mut impl rand::Rng, fork: Poised, stands_out: bool) {
        if stands_out && !self.ends.is_empty() {
            return self.outstanding.push(fork);
        }
        self.ends.push(fork);
        if self.ends.len() > 2 {
            let previous = self.ends.swap_remove(1);
            self.passed += 1;
            if self.between.len() < FORKS_BETWEEN {
                self.between.push(previous);
            } else if let Some(kept) = self.between.get_mut(rng.random_range(..self.passed)) {
                *kept = previous;
            }
        }
    }
}
