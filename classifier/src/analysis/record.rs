//! Records the runs of one input (step 1), and takes in what any run has met.

use std::collections::BTreeSet;

use forebode_engine::schedule::{Brisk, Scheduler};
use rand::RngExt;
use rayon::prelude::*;

use super::Analysis;
use crate::budget::Budget;
use crate::catalog::{Lead, RaceKey};
use crate::lab::{Lab, Notes, Run};
use crate::outcome::Outcome;
use crate::scenario::{Recording, Scenario, random_scheduler};

/// Runs are recorded this many at a time; the races of one batch are preemption points in the next.
const BATCH: usize = 4;
/// What setting an input up costs, beside its runs.
const INPUT_WORK: u64 = 100_000;
/// If the first run has too many threads, the others are given up at this many. They would not end
/// either, and budgets do not count that each move costs more with every thread.
const THREADS_OF_ENDLESS_RUN: usize = 64;

impl Analysis<'_> {
    /// Records more runs beside the `first`.
    pub(super) fn record(&mut self, mut start: Run, first: Recording, budget: Budget) -> Scenario {
        if first.has_too_many_threads {
            start.max_threads = start.max_threads.min(THREADS_OF_ENDLESS_RUN);
        }
        let mut scenario = Scenario::new(self.results.inputs, start, budget, self.settings);
        self.results.inputs += 1;
        self.results.work += INPUT_WORK;
        let schedules = match self.settings.schedules {
            // Enumeration will find the rest.
            _ if scenario.number > 0 && self.graph_work.is_some() => 1,
            Some(schedules) if scenario.number == 0 => schedules,
            _ => budget.schedules(),
        };
        let mut left = schedules.saturating_sub(1);
        let mut batch = vec![first];
        while !batch.is_empty() {
            // A run that hit its limit would only be followed by more of the same.
            if batch.iter().any(|recording| recording.has_hit_limit) {
                left = 0;
            }
            batch.drain(..).for_each(|recording| self.absorb_recording(&mut scenario, recording));
            if self.settings.schedules.is_none() && !scenario.leads.is_empty() {
                left = left.min(budget.schedules_with_races().saturating_sub(schedules - left));
            }
            let schedulers: Vec<_> = (0..left.min(BATCH))
                .map(|_| random_scheduler(&mut self.rng, scenario.moves))
                .collect();
            left -= schedulers.len();
            let record = |(index, mut scheduler): (usize, Box<dyn Scheduler + Send>)| {
                let driver = Recording::driver(&self.watched, budget.one_run(), self.settings);
                // A failure may come before the second access of the race that causes it.
                let driver = if index % 2 == 0 { driver.postponing_failures() } else { driver };
                Recording::make(scenario.start.clone(), driver, &mut *scheduler, self.settings)
            };
            batch = schedulers.into_par_iter().enumerate().map(record).collect();
        }
        scenario.brisk_moves = scenario.moves;
        if scenario.has_idle_time() && self.settings.schedules.is_none() {
            self.record_briskly(&mut scenario);
        }
        scenario
    }

    /// Adds runs that end where all threads sleep. Most moves of a server's whole run are ticks of
    /// its timers, so few random schedules of that interleave its requests.
    fn record_briskly(&mut self, scenario: &mut Scenario) {
        let (budget, begun) = (scenario.budget, self.results.work);
        while self.results.work - begun < budget.brisk_runs() && !self.settings.is_stopped() {
            let mut scheduler = Brisk::new(random_scheduler(&mut self.rng, scenario.brisk_moves));
            let mut lab = Lab::new(scenario, &self.watched, 0);
            let (mut run, mut driver) = (scenario.start.clone(), lab.driver());
            while let Some(next) = driver.choose(&mut run, &mut scheduler)
                && (run.is_awake(next.thread) || driver.work < budget.scout())
            {
                scheduler.moved(next.thread, &driver.make(&mut run, next));
            }
            lab.conclude(&mut run, &driver);
            let (moves, is_whole, notes) = (driver.moves, run.ending().is_some(), lab.notes);
            self.absorb(scenario, notes);
            scenario.brisk_moves = scenario.brisk_moves.min(moves);
            if is_whole {
                break;
            }
        }
    }

    fn absorb_recording(&mut self, scenario: &mut Scenario, recording: Recording) {
        let record = recording.record;
        scenario.recorded.push(record.decisions.clone());
        let failure = recording.outcome.failure();
        for (pair, count, samples) in recording.sightings.iter() {
            let is_new = !scenario.pairs.contains(&pair);
            let picks = if is_new {
                vec![0, samples.len() - 1, samples.len() / 2]
            } else {
                vec![self.rng.random_range(..samples.len())]
            };
            for index in BTreeSet::from_iter(picks) {
                let lead = Lead { instance: samples[index], decisions: record.decisions.clone() };
                self.absorb_lead(scenario, lead);
            }
            if scenario.number == 0 {
                self.results
                    .races
                    .entry(RaceKey::of(scenario.program(), pair))
                    .or_default()
                    .instances += count;
            }
        }
        if scenario.number == 0 {
            let races = recording.sightings.iter().count();
            if races > self.richest.0 {
                self.richest = (races, record.clone());
            }
            self.results.problems.extend(recording.problem);
        }
        self.results.unused_drops.retain(|line| recording.unused_drops.contains(line));
        self.results.has_real_run |= recording.outcome != Outcome::Excluded;
        if let Some(failure) = failure {
            self.results.failures.entry(failure).or_insert(record);
        }
        if recording.outcome.is_finished() || scenario.moves == 0 {
            scenario.moves = if scenario.moves == 0 {
                recording.moves
            } else {
                (scenario.moves + recording.moves) / 2
            };
        }
        scenario.duration = scenario.duration.max(recording.duration);
        self.results.work += recording.work;
        self.results.runs += 1;
    }

    fn absorb_lead(&mut self, scenario: &mut Scenario, lead: Lead) {
        let pair = lead.instance.pair();
        pair.sides.iter().for_each(|side| self.watched.insert(side.0, pair.origin));
        scenario.add_lead(lead);
        self.results.races.entry(RaceKey::of(scenario.program(), pair)).or_default();
    }

    pub(super) fn absorb(&mut self, scenario: &mut Scenario, notes: Notes) {
        notes.leads.into_iter().for_each(|lead| self.absorb_lead(scenario, lead));
        for (failure, record) in notes.failures {
            self.results.failures.entry(failure).or_insert(record);
        }
        self.results.work += notes.work;
        self.results.runs += notes.runs;
        self.results.has_real_run |= notes.has_real_run;
    }
}
