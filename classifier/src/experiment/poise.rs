//! Finds states in which both accesses of a race are next (step 2).
//!
//! In a *waiting run*, a thread that reaches either access waits there while any other can move.
//! Some start at a recorded instance, and some are fresh. Variety matters most here: most harm
//! that is missed needs a state that no recorded run had.

use std::collections::BTreeMap;
use std::time::Duration;

use forebode_detector::Instance;
use forebode_engine::memory::{Memory, Origin};
use forebode_engine::schedule::{Brisk, Priority, Recorded};
use forebode_engine::trace::Replayer;
use forebode_engine::{Access, Observer, SiteSet};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rustc_hash::FxHashSet;

use super::Experiment;
use super::locate::{checkpoints, sharpen};
use super::waiting::{Plan, Poised, Release};
use crate::catalog::Lead;
use crate::lab::natural;
use crate::scenario::random_scheduler;

const MAX_TELLING_READS: usize = 16;
const MAX_BRISK_RUNS: usize = 8;

/// What a waiting run that starts at a recorded instance is after.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Aim {
    /// Any fork on the same bytes.
    Near,
    Exact,
    LastTry,
}

impl Aim {
    fn plan(self, lead: &Lead) -> Plan<'static> {
        let Instance { earlier, later, .. } = lead.instance;
        Plan {
            range: Some(earlier),
            from: (self == Aim::Exact).then_some([earlier.actor, later.actor]),
            is_last_try: self == Aim::LastTry,
            ..Plan::default()
        }
    }
}

impl Experiment<'_> {
    /// Holds the first thread at a recorded access. If that keeps the second from its own, backs up
    /// to before the first took its locks, and holds the second instead.
    pub(super) fn poise_at(&mut self, lead: &Lead) -> Vec<Poised> {
        self.poise_from(lead, Aim::Near)
    }

    pub(super) fn poise_patiently(&mut self, lead: &Lead) -> Vec<Poised> {
        self.poise_from(lead, Aim::LastTry)
    }

    /// The same, but no other instance will do if this one can be had.
    pub(super) fn poise_exactly(&mut self, lead: &Lead) -> Vec<Poised> {
        let Some(lead) = sharpen(&mut self.lab, lead) else { return Vec::new() };
        let poised = self.poise_from(&lead, Aim::Exact);
        if poised.is_empty() { self.poise_at(&lead) } else { poised }
    }

    /// Whether the accesses of this very instance are both next only if a thread is starved for
    /// longer than is allowed. A late round of a loop does not count if an earlier one was forked.
    pub(super) fn is_kept_apart_by_sleep(&mut self, lead: &Lead) -> bool {
        let Some(lead) = sharpen(&mut self.lab, lead) else { return false };
        let Some((mut held, _)) = checkpoints(&mut self.lab, &lead) else { return false };
        held.starvation_bound = Duration::MAX;
        let plan = Plan { is_last_try: true, has_one_chance: true, ..Aim::Exact.plan(&lead) };
        let poised = self.wait(held.clone(), &mut natural(), plan);
        poised.iter().any(|(run, conflict)| {
            run.now() - held.now() > self.settings.starvation_bound
                && !self.forked.contains(&conflict.places(run))
        })
    }

    fn poise_from(&mut self, lead: &Lead, aim: Aim) -> Vec<Poised> {
        let Some((held, unlocked)) = checkpoints(&mut self.lab, lead) else { return Vec::new() };
        let (earlier, later) = (lead.instance.earlier, lead.instance.later);
        let plan = |frozen| Plan { frozen, ..aim.plan(lead) };
        let mut recorded = Recorded::new(&lead.decisions.schedule, natural());
        let mut poised = self.wait(held, &mut recorded, plan(None));
        let scenario = self.lab.scenario;
        if let Some(unlocked) = unlocked.filter(|_| poised.is_empty() || scenario.budget.is_short())
        {
            let mut eager = Priority::new(self.lab.rng.random(), 0, scenario.moves)
                .with_highest(later.actor.thread);
            poised.extend(self.wait(unlocked, &mut eager, plan(Some(earlier.actor.thread))));
        }
        poised
    }

    /// Waits only at these bytes.
    pub(super) fn poise_on(
        &mut self,
        range: Access,
        addresses: &mut FxHashSet<u64>,
    ) -> Vec<Poised> {
        let mut scheduler = random_scheduler(&mut self.lab.rng, self.lab.scenario.moves);
        let plan = Plan { range: Some(range), addresses: Some(addresses), ..Plan::default() };
        self.wait(self.lab.scenario.start.clone(), &mut *scheduler, plan)
    }

    /// If the race is on many elements of an object, and other code reads only a few: those reads.
    /// Harm is likeliest there.
    pub(super) fn telling_reads(&mut self) -> Vec<Access> {
        let first = self.leads.first().map(|lead| lead.instance.earlier);
        let Some(lead) = self
            .leads
            .iter()
            .find(|lead| first.is_some_and(|first| !first.overlaps(&lead.instance.earlier)))
        else {
            return Vec::new();
        };
        let readers = OtherReads {
            origin: self.race.origin,
            watched: self.lab.watched,
            reads: BTreeMap::new(),
        };
        let mut run = self.lab.scenario.start.observed_by(readers);
        self.lab.notes.work +=
            Replayer::new(&lead.decisions, &mut run).finish(&mut run).unwrap_or(0);
        let reads = run.observer.reads;
        if reads.len() > MAX_TELLING_READS { Vec::new() } else { reads.into_values().collect() }
    }

    /// The forks of some runs in which nobody waits for a sleeper. If a long program has timers,
    /// those cost a fraction of other runs.
    pub(super) fn poise_briskly(&mut self, addresses: &mut FxHashSet<u64>) -> Vec<Vec<Poised>> {
        let (scenario, mut found) = (self.lab.scenario, Vec::new());
        if !scenario.has_idle_time() {
            return found;
        }
        for release in Release::ALL.into_iter().cycle().take(MAX_BRISK_RUNS) {
            let mut scheduler =
                Brisk::new(random_scheduler(&mut self.lab.rng, scenario.brisk_moves));
            let plan =
                Plan { release, is_brisk: true, addresses: Some(addresses), ..Plan::default() };
            found.push(self.wait(scenario.start.clone(), &mut scheduler, plan));
            if found[0].is_empty() || self.lab.has_passed(self.max_work / 4) {
                break;
            }
        }
        found
    }

    /// `addresses` are those that earlier runs have had forks on.
    pub(super) fn poise_afresh(&mut self, addresses: &mut FxHashSet<u64>) -> Vec<Poised> {
        let (rng, scenario) = (&mut self.lab.rng, self.lab.scenario);
        let mut scheduler = random_scheduler(rng, scenario.moves);
        // The first few runs are the plainest of each kind, since a long program gets no more.
        self.fresh_runs += 1;
        let release = Release::ALL[self.fresh_runs % 4];
        let is_plain = self.fresh_runs <= 4 || rng.random();
        let delay = if is_plain { 0 } else { rng.random_range(0..=scenario.moves) };
        let lead = self.leads.choose(rng).filter(|_| !is_plain && rng.random());
        let range = lead.map(|lead| lead.instance.earlier);
        let is_loose = self.fresh_runs > 4 && rng.random();
        let addresses = Some(addresses);
        let plan = Plan { delay, range, release, is_loose, addresses, ..Plan::default() };
        self.wait(scenario.start.clone(), &mut *scheduler, plan)
    }
}

/// Collects the reads of some objects at sites that do not race, by address.
struct OtherReads<'a> {
    origin: Origin,
    watched: &'a SiteSet,
    reads: BTreeMap<u64, Access>,
}

impl Observer for OtherReads<'_> {
    fn access(&mut self, access: Access, memory: &Memory) {
        let is_wanted = !access.kind.writes() && !self.watched.contains(access.actor.site);
        if is_wanted
            && self.reads.len() <= MAX_TELLING_READS
            && memory.object_at(access.address).is_some_and(|o| o.origin == self.origin)
        {
            self.reads.insert(access.address, access);
        }
    }
}
