//! Finds states in which both accesses of a race are next (step 2).
//!
//! In a *waiting run*, a thread that reaches either access waits there while any other can move.
//! Some start at a recorded instance, and some are fresh. Variety matters most here: most harm
//! that is missed needs a state that no recorded run had.

use std::collections::BTreeMap;

use forebode_engine::schedule::{FORK_WORK, Priority, Random, Recorded, Scheduler};
use forebode_engine::{Access, Move, Status, ThreadId};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::fork::{conflicts_among, next_accesses};
use super::locate::checkpoints;
use super::{Conflict, Experiment};
use crate::catalog::{Lead, Spot};
use crate::lab::{Run, natural};
use crate::scenario::random_scheduler;

/// One waiting run gives its first fork, its last, and this many between.
const FORKS_BETWEEN: usize = 3;

pub(super) type Poised = (Run, Conflict);

/// How a waiting run treats its threads.
#[derive(Default)]
pub(super) struct Plan {
    /// Kept back until another thread waits at the race.
    pub frozen: Option<ThreadId>,
    /// Nobody waits during the first so many moves.
    pub delay: u64,
    /// Nobody waits unless their access overlaps this.
    pub range: Option<Access>,
    /// After a fork the thread that came last goes on, so the other meets all its later accesses.
    pub is_stubborn: bool,
    pub stops_at_first: bool,
}

impl Experiment<'_> {
    /// Holds the first thread at a recorded access. If that keeps the second from its own, backs up
    /// to before the first took its locks, and holds the second instead.
    pub(super) fn poise_at(&mut self, lead: &Lead) -> Vec<Poised> {
        let Some((held, unlocked)) = checkpoints(&mut self.lab, lead) else { return Vec::new() };
        let (earlier, later) = (lead.instance.earlier, lead.instance.later.actor.thread);
        let plan =
            |frozen| Plan { frozen, range: Some(earlier), stops_at_first: true, ..Plan::default() };
        let mut recorded = Recorded::new(&lead.decisions.schedule, natural());
        let mut poised = self.wait(held, &mut recorded, plan(None));
        if let Some(unlocked) =
            unlocked.filter(|_| poised.is_empty() || self.lab.scenario.budget.is_short())
        {
            let mut eager = Priority::new(self.lab.rng.random(), 0, self.lab.scenario.moves)
                .with_highest(later);
            poised.extend(self.wait(unlocked, &mut eager, plan(Some(earlier.actor.thread))));
        }
        poised
    }

    pub(super) fn poise_afresh(&mut self) -> Vec<Poised> {
        let (rng, scenario) = (&mut self.lab.rng, self.lab.scenario);
        let mut scheduler = random_scheduler(rng, scenario.moves);
        let delay = if rng.random() { 0 } else { rng.random_range(0..=scenario.moves) };
        let lead = self.leads.choose(rng).filter(|_| rng.random_ratio(1, 3));
        let range = lead.map(|lead| lead.instance.earlier);
        let plan = Plan { delay, range, is_stubborn: rng.random(), ..Plan::default() };
        self.wait(scenario.start.clone(), &mut *scheduler, plan)
    }

    pub(super) fn wait(
        &mut self,
        mut run: Run,
        scheduler: &mut dyn Scheduler,
        mut plan: Plan,
    ) -> Vec<Poised> {
        let (mut driver, patience) = (self.lab.driver(), self.lab.scenario.budget.patience());
        let mut lottery = Random::new(self.lab.rng.random(), 1);
        let mut waiting = Waiting::default();
        let mut sample = Sample::default();
        let mut arrivals: Vec<ThreadId> = run.threads().collect();
        let mut last_mover = ThreadId::MAIN;
        while run.ending().is_none() {
            for thread in arrivals.drain(..).filter(|_| driver.moves >= plan.delay) {
                if let Some(accesses) = self.racing_accesses(&run, thread, &plan) {
                    waiting.0.insert(thread, (accesses, driver.work));
                }
            }
            let mut conflicts = conflicts_among(&run, &waiting.accesses());
            conflicts.retain(|conflict| conflict.race == self.race);
            let conflict = conflicts.choose(&mut self.lab.rng).copied();
            if let Some(conflict) = conflict {
                sample.offer(&mut self.lab.rng, (run.clone(), conflict));
                if plan.stops_at_first {
                    break;
                }
            }

            let is_patient = driver.work < waiting.since().unwrap_or(driver.work) + patience
                && !driver.is_out_of_work();
            plan.frozen = plan.frozen.filter(|_| waiting.0.is_empty() && driver.work < patience);
            let next = match conflict {
                _ if !is_patient => waiting.longest().map(Move::from),
                Some(_) if plan.is_stubborn => {
                    driver.choose_among(&run, &mut lottery, |t| t == last_mover)
                }
                Some(conflict) => {
                    let is_in_it = |thread| {
                        conflict.accesses.iter().any(|access| access.actor.thread == thread)
                    };
                    driver.choose_among(&run, &mut lottery, is_in_it)
                }
                None if waiting.0.is_empty() && plan.frozen.is_none() => None,
                None => driver.choose_among(&run, scheduler, |t| {
                    !waiting.0.contains_key(&t) && plan.frozen != Some(t)
                }),
            };
            let fallback: &mut dyn Scheduler =
                if waiting.0.is_empty() { scheduler } else { &mut lottery };
            let Some(next) = next.or_else(|| driver.choose(&mut run, fallback)) else { break };

            waiting.0.remove(&next.thread);
            scheduler.moved(next.thread, &driver.make(&mut run, next));
            driver.end_if_hopeless(&mut run);
            last_mover = next.thread;
            arrivals.push(next.thread);
            if driver.moves == plan.delay {
                arrivals.extend(run.threads());
            }
        }
        self.lab.notes.work += sample.passed as u64 * FORK_WORK;
        self.lab.conclude(&mut run, &driver);
        sample.into_forks()
    }

    /// The thread's next accesses, if they could be one side of the race.
    fn racing_accesses(&mut self, run: &Run, thread: ThreadId, plan: &Plan) -> Option<Vec<Access>> {
        let site = run.site(thread);
        (self.lab.watched.contains(site) && matches!(run.status(thread), Status::Ready { .. }))
            .then_some(())?;
        let spot = Spot::of(run.program(), site);
        self.race.sides.iter().find(|side| side.0 == spot)?;
        let mut accesses = next_accesses(&mut self.lab, run, thread);
        accesses.retain(|access| {
            self.race.sides.contains(&(spot, access.kind))
                && run
                    .memory()
                    .object_at(access.address)
                    .is_some_and(|object| object.origin == self.race.origin)
                && plan.range.is_none_or(|range| range.overlaps(access))
        });
        (!accesses.is_empty()).then_some(accesses)
    }
}

/// The threads that wait: their accesses, and how much work the run had done when they came.
#[derive(Default)]
struct Waiting(BTreeMap<ThreadId, (Vec<Access>, u64)>);

impl Waiting {
    fn accesses(&self) -> Vec<Access> {
        self.0.values().flat_map(|(accesses, _)| accesses).copied().collect()
    }

    fn since(&self) -> Option<u64> {
        self.0.values().map(|(_, since)| *since).min()
    }

    fn longest(&self) -> Option<ThreadId> {
        self.0.iter().min_by_key(|(_, (_, since))| *since).map(|(&thread, _)| thread)
    }
}

/// The first and last of a run's forks, and a uniform sample of the others.
#[derive(Default)]
struct Sample {
    first: Option<Poised>,
    last: Option<Poised>,
    between: Vec<Poised>,
    passed: usize,
}

impl Sample {
    fn offer(&mut self, rng: &mut impl rand::Rng, fork: Poised) {
        let slot = if self.first.is_none() { &mut self.first } else { &mut self.last };
        if let Some(previous) = slot.replace(fork) {
            self.passed += 1;
            if self.between.len() < FORKS_BETWEEN {
                self.between.push(previous);
            } else if let Some(kept) = self.between.get_mut(rng.random_range(..self.passed)) {
                *kept = previous;
            }
        }
    }

    fn into_forks(self) -> Vec<Poised> {
        self.first.into_iter().chain(self.last).chain(self.between).collect()
    }
}
