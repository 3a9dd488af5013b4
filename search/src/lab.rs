//! Where one task makes its moves. The lab counts their cost, and notes every race and violation
//! that they happen to meet, so that nothing is dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use forebode_detector::{Instance, SitePair};
use forebode_engine::program::Op;
use forebode_engine::schedule::FORK_WORK;
use forebode_engine::{
    Access, Actor, Checks, Ending, Machine, Move, Observer, Progress, SiteSet, Stretches, Stride,
    ThreadId, Watch,
};
use forebode_evidence::Record;
use forebode_posix_model::Posix;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::lapses::Lapses;
use crate::{Bounds, Cut, Failure, Lead, Onlooker, Outcome, Run, Scenario};

/// The by-products of a task.
#[derive(Default)]
pub struct Notes {
    /// A run for each pair of racing instructions that was not known before.
    pub leads: Vec<Lead>,
    /// As [`Scenario::handler_conflicts`].
    pub handler_conflicts: BTreeMap<SitePair, Lead>,
    /// Each violation that a run ended in, with the first such run.
    pub failures: BTreeMap<Failure, Record>,
    /// As [`Scenario::endings`].
    pub endings: BTreeSet<Option<Failure>>,
    pub(crate) lapses: Lapses,
    /// Why the task could not do all that it had to. Any entry makes the analysis incomplete.
    pub problems: BTreeSet<String>,
    /// The kinds of printed figure that are known to vanish as measures of time do. A task begins
    /// with those of earlier ones, since it takes many runs to find one out.
    pub fading: BTreeSet<u64>,
    /// What the task has cost so far. It is held against the task's allowance.
    pub cost: u64,
    /// How many runs the task has made.
    pub runs: u64,
    pub(crate) stretches: Stretches,
}

/// One task's means of making runs of one input. A [`crate::Campaign`] hands it out, and collects
/// its notes afterwards.
pub struct Lab<'a> {
    /// The input, and what was known of it when the task began.
    pub scenario: &'a Scenario,
    /// The sites of all races known so far.
    pub watched: &'a SiteSet,
    /// The task's own source of chance. Using any other would make reports depend on the number of
    /// jobs.
    pub rng: Xoshiro256PlusPlus,
    /// What the task has met and spent so far.
    pub notes: Notes,
    /// The races that have a lead in the notes.
    noted: BTreeSet<SitePair>,
    /// The racing accesses, of the run that was last inspected, before which no thread pauses.
    pub unwatched: Vec<Actor>,
}

impl<'a> Lab<'a> {
    pub(crate) fn new(
        scenario: &'a Scenario,
        watched: &'a SiteSet,
        stretches: &Stretches,
        seed: u64,
    ) -> Lab<'a> {
        Lab {
            scenario,
            watched,
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            notes: Notes { stretches: stretches.branch(), ..Notes::default() },
            noted: BTreeSet::new(),
            unwatched: Vec::new(),
        }
    }

    pub(crate) fn into_notes(self) -> Notes {
        self.notes
    }

    /// Does a task in which the `watched` sites are events. Of its notes, only the cost is kept.
    pub fn aside<T>(&mut self, watched: &SiteSet, task: impl FnOnce(&mut Lab<'_>) -> T) -> T {
        let mut lab = Lab::new(self.scenario, watched, &self.notes.stretches, 0);
        let result = task(&mut lab);
        self.notes.cost += lab.notes.cost;
        self.notes.problems.extend(lab.notes.problems);
        self.notes.stretches.absorb(lab.notes.stretches);
        result
    }

    /// The allowances and limits for this input.
    pub fn bounds(&self) -> &'a Bounds {
        &self.scenario.bounds
    }

    /// Whether the user, the budget or the limit on memory has ended the analysis.
    pub fn is_stopped(&self) -> bool {
        self.scenario.setup.is_stopped()
    }

    /// `Ok` while the task has cost less than `max_cost`, and may go on.
    pub fn check(&self, max_cost: u64) -> Result<(), Cut> {
        match self.is_stopped() {
            true => Err(Cut::Stopped),
            false if self.notes.cost >= max_cost => Err(Cut::Allowance),
            false => Ok(()),
        }
    }

    /// Whether the task must end, because it has cost `max_cost` or the analysis was stopped.
    pub fn has_passed(&self, max_cost: u64) -> bool {
        self.check(max_cost).is_err()
    }

    /// For a move from one event to the next.
    pub fn stride<O: Onlooker>(&self, run: &Machine<Posix, O>) -> Stride<'a> {
        let watch = match run.observer.is_sequential() {
            true => Watch::Contested(self.watched),
            false => Watch::Sites(self.watched),
        };
        let fuel = self.bounds().longest_stretch();
        Stride { fuel, checks: Checks::Enforce, ..Stride::new(watch) }
    }

    /// One move, outside any [`crate::Walk`].
    pub fn make<O: Onlooker>(&mut self, run: &mut Machine<Posix, O>, next: Move) -> Progress {
        self.make_with(run, next, &self.stride(run))
    }

    pub(crate) fn make_with<O: Observer>(
        &mut self,
        run: &mut Machine<Posix, O>,
        next: Move,
        stride: &Stride<'_>,
    ) -> Progress {
        let progress = run.run_skipping(next, stride, Some(&mut self.notes.stretches));
        self.notes.cost += self.bounds().price(&progress, run.thread_count());
        progress
    }

    /// A copy of a run, to go on in another way.
    pub fn copy<O: Onlooker>(&mut self, run: &Machine<Posix, O>) -> Machine<Posix, O> {
        self.notes.cost += FORK_WORK + 8 * run.thread_count() as u64;
        run.clone()
    }

    /// What a thread that has paused is about to access.
    pub fn next_accesses<O: Observer>(
        &mut self,
        run: &Machine<Posix, O>,
        thread: ThreadId,
    ) -> Vec<Access> {
        let is_plain = matches!(run.next_op(thread), Op::Load { .. } | Op::Store { .. });
        self.notes.cost += if is_plain { 10 } else { FORK_WORK };
        run.next_accesses(thread)
    }

    /// Notes the run's new races, and how it has ended if it has.
    pub fn inspect(&mut self, run: &mut Run) -> Outcome {
        (self.scenario.setup.on_run)(run);
        let races = self.take_races(run);
        let actors = races.iter().flat_map(|race| [race.earlier.actor, race.later.actor]);
        self.unwatched = actors.filter(|actor| !self.watched.contains(actor.site)).collect();
        self.note_outcome(run)
    }

    /// Notes how a run has ended, if it has.
    pub fn note_outcome<O: Observer>(&mut self, run: &Machine<Posix, O>) -> Outcome {
        let outcome = Outcome::of(run, &self.scenario.setup.ignored);
        if let Some(failure) = outcome.failure() {
            self.notes.failures.entry(failure).or_insert_with(|| Record::of(run));
        }
        if outcome.is_finished() {
            self.notes.lapses.add(run);
        }
        if outcome.is_finished() || outcome.failure().is_some() {
            self.notes.endings.insert(outcome.failure());
        }
        outcome
    }

    /// Makes it a problem if a run of the given input was given up.
    pub(crate) fn insist_on_end(&mut self, run: &Run) {
        if let Some(Ending::Unknown { reason, .. }) = run.ending()
            && self.scenario.is_given()
            && !self.is_stopped()
        {
            self.notes.problems.insert(reason.clone());
        }
    }

    /// An instance of each race that the run has met since this was last called.
    pub fn take_races(&mut self, run: &mut Run) -> Vec<Instance> {
        let sightings = run.observer.take_sightings();
        let instances: Vec<Instance> = sightings.iter().map(|(_, _, samples)| samples[0]).collect();
        self.notes.cost += Bounds::price_of_races(instances.len());
        let mut decisions = None;
        for &instance in &instances {
            if self.is_new(instance.pair()) {
                self.noted.insert(instance.pair());
                let decisions = decisions.get_or_insert_with(|| Arc::new(run.decisions())).clone();
                self.notes.leads.push(Lead { instance, decisions });
            }
        }
        for (pair, _, samples) in run.observer.take_handler_conflicts().iter() {
            if !self.scenario.handler_conflicts.contains_key(&pair) {
                let lead = || Lead { instance: samples[0], decisions: Arc::new(run.decisions()) };
                self.notes.handler_conflicts.entry(pair).or_insert_with(lead);
            }
        }
        instances
    }

    /// The same, unless one of them has an access that is no event.
    pub fn take_watched_races(&mut self, run: &mut Run) -> Result<Vec<Instance>, Cut> {
        let races = self.take_races(run);
        if races.iter().all(|race| self.is_watched(race)) { Ok(races) } else { Err(Cut::NewRace) }
    }

    /// Whether no run of this input is known to have this race.
    pub(crate) fn is_new(&self, pair: SitePair) -> bool {
        !self.scenario.pairs.contains(&pair) && !self.noted.contains(&pair)
    }

    /// Whether threads pause before both accesses, so that a search can choose their order.
    pub fn is_watched(&self, instance: &Instance) -> bool {
        let is_at_watched_sites =
            instance.pair().sides.iter().all(|side| self.watched.contains(side.0));
        is_at_watched_sites && self.watched.has_origin(instance.origin)
    }
}
