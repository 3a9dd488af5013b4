//! Makes sequentially consistent runs, and tries each atomic access in them for a violation.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::consistency::Deviation;
use forebode_engine::program::Op;
use forebode_engine::schedule::{Driver, FORK_WORK, Scheduler};
use forebode_engine::{Ending, Move, ThreadId, fingerprint_of};
use forebode_search::{Bounds, Purpose, RunSize, Spot, natural, random_scheduler};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Run, retry, stride};
use crate::Settings;

/// In one sampled run, a pair of places is tried this often, and then ever more rarely.
const EAGER_TRIALS: u64 = 16;

/// The place of a write, and of an access that can miss it.
pub(super) type Places = [Spot; 2];

#[derive(Default)]
pub(super) struct Found {
    /// Each with a run that has just deviated in that way, and in no other before.
    pub violations: BTreeMap<Places, (Deviation, Run)>,
    pub problems: BTreeSet<String>,
    pub is_exhaustive: bool,
    pub runs: u64,
    pub work: u64,
    /// What a weak execution may cost.
    pub max_work: u64,
    trials: BTreeMap<Places, u64>,
}

pub(super) fn search(start: &Run, settings: &Settings) -> Found {
    let (mut found, moves) =
        Found::in_one_run(start, &mut natural(), settings.max_instructions, settings);
    let size = RunSize { cost: found.work, moves, instructions: found.work };
    let bounds = Bounds::new(settings.effort, settings.max_instructions, size);
    found.max_work = bounds.max_instructions();
    if found.problems.is_empty() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(settings.seed);
        let schedules = settings.schedules.unwrap_or(bounds.runs(Purpose::Recording).clamp(6, 24));
        let schedulers: Vec<_> =
            (1..schedules).map(|_| random_scheduler(&mut rng, moves)).collect();
        let sample = |mut scheduler: Box<dyn Scheduler + Send>| {
            Found::in_one_run(start, &mut *scheduler, bounds.max_instructions(), settings).0
        };
        let samples: Vec<Found> = schedulers.into_par_iter().map(sample).collect();
        samples.into_iter().for_each(|later| found.merge(later));
    }
    let allowance = bounds.allowance(Purpose::Enumeration);
    if settings.enumerate && moves * FORK_WORK <= allowance {
        found.is_exhaustive = found.in_all_runs(start, allowance, settings).is_some();
    }
    if settings.is_stopped() {
        found.problems = [crate::settings::STOPPED.to_owned()].into();
    }
    found
}

impl Found {
    /// Also says how many moves the run has.
    fn in_one_run(
        start: &Run,
        scheduler: &mut dyn Scheduler,
        max_work: u64,
        settings: &Settings,
    ) -> (Found, u64) {
        let (mut found, mut run) = (Found { runs: 1, ..Found::default() }, start.clone());
        let mut driver = Driver::new(stride(), max_work).until(&settings.stop);
        while let Some(next) = driver.choose(&mut run, scheduler) {
            found.examine(&run, next.thread, false);
            let next = if is_atomic(&run, next.thread) { next.thread.into() } else { next };
            scheduler.moved(next.thread, &driver.make(&mut run, next));
        }
        found.work += driver.work;
        found.note_ending(&run, settings);
        (found, driver.moves)
    }

    /// `None` if their states are too many.
    fn in_all_runs(&mut self, start: &Run, max_work: u64, settings: &Settings) -> Option<()> {
        let (mut seen, mut stack) = (FxHashSet::default(), vec![start.clone()]);
        let max_work = self.work + max_work;
        while let Some(run) = stack.pop() {
            for thread in run.enabled() {
                self.examine(&run, thread, true);
                let (mut choice, mut choices) = (0, 1);
                while choice < choices {
                    (self.work < max_work && !settings.is_stopped()).then_some(())?;
                    let mut next = run.clone();
                    let progress = next.run(Move { thread, choice }, &stride());
                    self.work += progress.work + FORK_WORK;
                    if next.ending().is_some() {
                        self.note_ending(&next, settings);
                    } else if seen
                        .insert(fingerprint_of((next.fingerprint(), next.observer.fingerprint())))
                    {
                        stack.push(next);
                    }
                    choices = if is_atomic(&run, thread) { 1 } else { progress.alternatives };
                    choice += 1;
                }
            }
        }
        Some(())
    }

    /// Looks for a violation in the thread's next access.
    fn examine(&mut self, run: &Run, thread: ThreadId, is_thorough: bool) -> Option<()> {
        let (address, versions) =
            run.next_atomic(thread).filter(|_| run.fault(thread).is_none())?;
        let preceding = run.observer.last_preceding_write(thread, address);
        let preceding = preceding.filter(|write| write.thread != thread)?;
        let versions = versions()?;
        let first = versions.iter().position(|version| version.writer == Some(preceding))?;
        for (missed, version) in versions.iter().enumerate().take(versions.len() - 1).skip(first) {
            let write = version.writer?;
            let places = [write.site, run.site(thread)].map(|site| Spot::of(run.program(), site));
            let trials = self.trials.entry(places).or_default();
            *trials += 1;
            let is_due = is_thorough || *trials <= EAGER_TRIALS || trials.is_power_of_two();
            if !is_due || self.violations.contains_key(&places) {
                continue;
            }
            let (made, mut weak) = (Move { thread, choice: missed as u32 + 1 }, run.clone());
            self.work += weak.run(made, &stride()).work + FORK_WORK;
            let deviation = weak.deviations(0).next().filter(|own| own.missed.is_by(write));
            if let Some(deviation) = deviation
                && let Some(weak) = retry::lasting_effect(run, made, deviation, &mut self.work)
            {
                self.violations.insert(places, (deviation, weak));
            }
        }
        Some(())
    }

    fn note_ending(&mut self, run: &Run, settings: &Settings) {
        settings.ledger.enter(run);
        self.problems.extend(match run.ending() {
            Some(Ending::Unknown { reason, .. }) => Some(reason.clone()),
            Some(Ending::Violation(violation)) => Some(format!(
                "a sequentially consistent run fails ({}); `forebode check` says more",
                violation.kind
            )),
            _ => None,
        });
    }

    fn merge(&mut self, later: Found) {
        for (places, violation) in later.violations {
            self.violations.entry(places).or_insert(violation);
        }
        self.problems.extend(later.problems);
        self.runs += later.runs;
        self.work += later.work;
    }
}

fn is_atomic(run: &Run, thread: ThreadId) -> bool {
    matches!(run.next_op(thread), Op::Atomic(_))
}
