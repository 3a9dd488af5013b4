//! Where one task makes its runs. The lab counts their cost, and notes every race and violation
//! that they happen to meet, so that nothing is dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use forebode_detector::{Detector, Instance, SitePair};
use forebode_engine::schedule::{Driver, Natural, Scheduler};
use forebode_engine::{Actor, Checks, Machine, Move, Progress, SiteSet, Stride, Watch};
use forebode_posix_model::Posix;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::catalog::Lead;
pub(crate) use crate::evidence::Record;
use crate::outcome::{Failure, Outcome};
use crate::scenario::Scenario;

pub(crate) type Run = Machine<Posix, Detector>;

/// Long enough that threads which compute between shared accesses are rarely interleaved for
/// nothing.
const FUEL: u64 = 30_000;

/// The natural schedule, on a machine so slow that a busy thread does not delay a sleeper long.
pub(crate) fn natural() -> Natural {
    Natural::new(1)
}

/// How far a run has got. Unlike its work, this hardly depends on how often it pauses.
pub(crate) fn elapsed(driver: &Driver<'_>) -> u64 {
    driver.instructions + driver.work / 16
}

/// The by-products of a task.
#[derive(Default)]
pub(crate) struct Notes {
    pub leads: Vec<Lead>,
    pub failures: BTreeMap<Failure, Record>,
    pub work: u64,
    pub runs: u64,
    /// Whether any run kept all of the program's assumptions.
    pub has_real_run: bool,
}

pub(crate) struct Lab<'a> {
    pub scenario: &'a Scenario,
    /// The sites of all races known so far: the preemption points.
    pub watched: &'a SiteSet,
    pub rng: Xoshiro256PlusPlus,
    pub notes: Notes,
    noted: BTreeSet<SitePair>,
    /// The racing accesses, of the run that was last inspected, before which no thread pauses.
    pub unwatched: Vec<Actor>,
}

impl<'a> Lab<'a> {
    pub fn new(scenario: &'a Scenario, watched: &'a SiteSet, seed: u64) -> Lab<'a> {
        let rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        Lab {
            scenario,
            watched,
            rng,
            notes: Notes::default(),
            noted: BTreeSet::new(),
            unwatched: Vec::new(),
        }
    }

    pub fn stride(&self) -> Stride<'a> {
        Stride {
            fuel: FUEL,
            checks: Checks::Enforce,
            ..Stride::new(Watch::Contested(self.watched))
        }
    }

    pub fn driver(&self) -> Driver<'a> {
        Driver::new(self.stride(), self.scenario.budget.one_run())
            .until(&self.scenario.settings.stop)
    }

    /// One move, outside any driver.
    pub fn make(&mut self, run: &mut Run, next: Move) -> Progress {
        let progress = run.run(next, &self.stride());
        self.notes.work += progress.work;
        progress
    }

    pub fn finish(&mut self, run: &mut Run, scheduler: &mut dyn Scheduler) -> Outcome {
        let mut driver = self.driver();
        driver.finish(run, scheduler);
        self.conclude(run, &driver)
    }

    /// Books a run that `driver` has taken to its end, or as far as it is wanted.
    pub fn conclude(&mut self, run: &mut Run, driver: &Driver<'_>) -> Outcome {
        self.notes.work += driver.work;
        self.notes.runs += 1;
        self.inspect(run)
    }

    /// Notes the run's new races, and its violation if it has ended in one.
    pub fn inspect(&mut self, run: &mut Run) -> Outcome {
        self.scenario.settings.ledger.enter(run);
        let races = self.take_races(run);
        let actors = races.iter().flat_map(|race| [race.earlier.actor, race.later.actor]);
        self.unwatched = actors.filter(|actor| !self.watched.contains(actor.site)).collect();
        let outcome = Outcome::of(run, &self.scenario.settings.ignored);
        self.notes.has_real_run |= run.ending().is_some() && outcome != Outcome::Excluded;
        if let Outcome::Violation(failure) = outcome {
            self.notes.failures.entry(failure).or_insert_with(|| Record::of(run));
        }
        outcome
    }

    /// An instance of each race that the run has met since this was last called.
    pub fn take_races(&mut self, run: &mut Run) -> Vec<Instance> {
        let sightings = run.observer.take_sightings();
        let instances: Vec<Instance> = sightings.iter().map(|(_, _, samples)| samples[0]).collect();
        let mut decisions = None;
        for &instance in &instances {
            if !self.scenario.pairs.contains(&instance.pair()) && self.noted.insert(instance.pair())
            {
                let decisions = decisions.get_or_insert_with(|| Arc::new(run.decisions())).clone();
                self.notes.leads.push(Lead { instance, decisions });
            }
        }
        instances
    }

    pub fn has_passed(&self, max_work: u64) -> bool {
        self.notes.work >= max_work || self.scenario.settings.is_stopped()
    }

    pub fn is_watched(&self, instance: &Instance) -> bool {
        let is_at_watched_sites =
            instance.pair().sides.iter().all(|side| self.watched.contains(side.0));
        is_at_watched_sites && self.watched.has_origin(instance.origin)
    }

    /// Whether a race has been met whose accesses are not yet preemption points.
    pub fn has_met_new_sites(&self) -> bool {
        self.notes.leads.iter().any(|lead| !self.is_watched(&lead.instance))
    }
}
