//! The whole analysis: record, experiment on each race, and do the same for other inputs.
//!
//! Tasks run in parallel, but each has its own seed and their results are merged in a fixed order,
//! so the number of jobs changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use forebode_engine::SiteSet;
use forebode_engine::trace::{Decisions, Replayer};
use forebode_posix_model::World;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::budget::Budget;
use crate::catalog::{Lead, RaceKey};
use crate::evidence::Trace;
use crate::experiment::{Experiment, Findings, Side, describe_lead, last_races};
use crate::graph::Graph;
use crate::lab::{Lab, Notes, Record};
use crate::outcome::{Failure, Outcome};
use crate::paths::InputSearch;
use crate::report::{self, Report};
use crate::scenario::{self, Recording, Scenario, random_scheduler};
use crate::{Error, Progress, Settings, Subject};

/// Runs are recorded this many at a time; the races of one batch are preemption points in the next.
const BATCH: usize = 4;
/// How often the experiments of one input are taken up again because they met new races.
const MAX_ROUNDS: usize = 4;
/// How many of the last races of a failed run are tried as its cause.
const MAX_SUSPECTS: usize = 6;
/// What setting an input up costs, beside its runs.
const INPUT_WORK: u64 = 100_000;

/// All that is known of one race.
#[derive(Default)]
pub(crate) struct Entry {
    /// In the recorded runs.
    pub instances: u64,
    /// From the run in which it was first seen, if no fork describes it.
    pub sides: Option<[Side; 2]>,
    pub findings: Findings,
}

/// What the report is made from.
#[derive(Default)]
pub(crate) struct Results {
    pub races: BTreeMap<RaceKey, Entry>,
    pub failures: BTreeMap<Failure, Record>,
    /// Why recorded runs did not reach their end.
    pub problems: BTreeSet<String>,
    pub work: u64,
    pub runs: u64,
    pub inputs: usize,
}

pub(crate) struct Analysis<'a> {
    subject: &'a Subject,
    settings: &'a Settings,
    rng: Xoshiro256PlusPlus,
    watched: SiteSet,
    results: Results,
    /// The given input, once it is recorded.
    given: Option<Scenario>,
    /// The recorded run that had the most races, and how many.
    richest: (usize, Record),
    /// Whether all schedules of the given input could be tried.
    is_small: bool,
    started: Instant,
}

impl<'a> Analysis<'a> {
    /// Records the runs of the given input. `saved` takes the place of the natural one.
    pub fn new(
        subject: &'a Subject,
        world: World,
        settings: &'a Settings,
        saved: Option<Decisions>,
    ) -> Result<Self, Error> {
        let (started, world) = (Instant::now(), Arc::new(world));
        let start = scenario::start(subject.program(), world.clone(), settings);
        let (mut run, mut replayed) = (start.clone(), 0);
        if let Some(saved) = &saved {
            replayed = Replayer::new(saved, &mut run)
                .finish(&mut run)
                .map_err(|e| Error::Diverged(e.to_string()))?;
        }
        let mut first = Recording::natural(run, SiteSet::empty(), settings.max_instructions);
        first.work += replayed;
        tracing::info!(work = first.work, moves = first.moves, "recorded the first run");

        let mut analysis = Analysis {
            subject,
            settings,
            rng: Xoshiro256PlusPlus::seed_from_u64(settings.seed),
            watched: SiteSet::default(),
            results: Results::default(),
            given: None,
            richest: (0, Record { world, decisions: first.decisions.clone() }),
            is_small: settings.enumerate,
            started,
        };
        let budget = Budget::new(first.work, settings);
        analysis.given = Some(analysis.record(start, first, budget));
        Ok(analysis)
    }

    /// The races of the recorded runs, with no verdicts.
    pub fn list(mut self) -> Result<(Report, Trace), Error> {
        if let Some(scenario) = self.given.take() {
            self.describe_races(&scenario);
        }
        let trace = Trace::record(self.subject, &self.richest.1, None)?.0;
        Ok((report::build(self.subject, &self.results, self.settings, None, self.started)?, trace))
    }

    pub fn classify(mut self, out: &Path, progress: Progress<'_>) -> Result<Report, Error> {
        if let Some(mut scenario) = self.given.take() {
            let mut search = InputSearch::default();
            let pairs = self.investigate(&mut scenario, progress);
            if !scenario.world().input().is_empty()
                && self.has_open_races()
                && self.settings.paths > 1
            {
                study(&mut search, &scenario, pairs, &self.richest.1);
                self.try_other_inputs(&mut search, &scenario);
            }
        }
        report::build(
            self.subject,
            &self.results,
            self.settings,
            Some((out, &self.richest.1.world)),
            self.started,
        )
    }

    fn has_open_races(&self) -> bool {
        self.results
            .races
            .iter()
            .any(|(key, race)| !key.is_with_frame_end && !race.findings.is_certainly_violated())
    }

    fn try_other_inputs(&mut self, search: &mut InputSearch, given: &Scenario) {
        let (begun, budget) = (self.results.work, given.budget.other_inputs());
        let mut paths = 1;
        while paths < self.settings.paths
            && self.has_open_races()
            && let Some(input) = search.next_input(budget.saturating_sub(self.results.work - begun))
        {
            let world = Arc::new(given.world().with_input(&input));
            let start = scenario::start(self.subject.program(), world.clone(), self.settings);
            let first =
                Recording::natural(start.clone(), &self.watched, given.budget.one_run() / 4);
            if first.outcome == Outcome::Unknown {
                self.results.work += first.work;
                continue;
            }
            let natural = Record { world, decisions: first.decisions.clone() };
            let budget = Budget::new(first.work, self.settings).for_other_input();
            let mut scenario = self.record(start, first, budget);
            let pairs = self.investigate(&mut scenario, &|_, _| {});
            tracing::info!(input = %input.escape_ascii(), races = scenario.leads.len(), "tried another input");
            paths += usize::from(!scenario.leads.is_empty());
            study(search, &scenario, pairs, &natural);
        }
        self.results.work += search.work();
    }

    /// Step 1: records more runs beside the `first`.
    fn record(&mut self, start: crate::lab::Run, first: Recording, budget: Budget) -> Scenario {
        let (pairs, leads) = Default::default();
        let mut scenario =
            Scenario { number: self.results.inputs, start, budget, moves: 0, pairs, leads };
        self.results.inputs += 1;
        self.results.work += INPUT_WORK;
        let schedules = match self.settings.schedules {
            // Enumeration will find the rest.
            _ if scenario.number > 0 && self.is_small => 1,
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
            let schedulers: Vec<_> = (0..left.min(BATCH))
                .map(|_| random_scheduler(&mut self.rng, scenario.moves))
                .collect();
            left -= schedulers.len();
            batch = (schedulers.into_par_iter())
                .map(|mut scheduler| {
                    Recording::make(
                        scenario.start.clone(),
                        &mut *scheduler,
                        &self.watched,
                        budget.one_run(),
                    )
                })
                .collect();
        }
        scenario
    }

    fn absorb_recording(&mut self, scenario: &mut Scenario, recording: Recording) {
        let record =
            Record { world: scenario.world().clone(), decisions: recording.decisions.clone() };
        let failure = recording.outcome.failure();
        for (pair, count, samples) in recording.sightings.iter() {
            let is_new = !scenario.pairs.contains(&pair);
            let picks = if is_new {
                vec![0, samples.len() - 1, samples.len() / 2]
            } else {
                vec![self.rng.random_range(..samples.len())]
            };
            for index in BTreeSet::from_iter(picks) {
                let lead =
                    Lead { instance: samples[index], decisions: recording.decisions.clone() };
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
        self.results.work += recording.work;
        self.results.runs += 1;
    }

    fn absorb_lead(&mut self, scenario: &mut Scenario, lead: Lead) {
        let pair = lead.instance.pair();
        pair.sides.iter().for_each(|side| _ = self.watched.insert(side.0));
        scenario.add_lead(lead);
        self.results.races.entry(RaceKey::of(scenario.program(), pair)).or_default();
    }

    fn absorb(&mut self, scenario: &mut Scenario, notes: Notes) {
        notes.leads.into_iter().for_each(|lead| self.absorb_lead(scenario, lead));
        for (failure, record) in notes.failures {
            self.results.failures.entry(failure).or_insert(record);
        }
        self.results.work += notes.work;
        self.results.runs += notes.runs;
    }

    /// All schedules of the whole program, if they are few. A new race is a new preemption point,
    /// so then the search starts again.
    fn enumerate(&mut self, scenario: &mut Scenario) -> Option<Graph> {
        let mut left = if self.is_small { scenario.budget.enumeration() } else { 0 };
        while left > 0 {
            let (mut lab, mut graph) = (Lab::new(scenario, &self.watched, 0), Graph::default());
            let is_whole = graph.explore(&mut lab, &scenario.start, left).is_some();
            left =
                if lab.has_met_new_sites() { left.saturating_sub(lab.notes.work / 2) } else { 0 };
            tracing::info!(
                is_whole,
                states = graph.len(),
                work = lab.notes.work,
                "enumerated schedules"
            );
            let notes = lab.notes;
            self.absorb(scenario, notes);
            if is_whole {
                return Some(graph);
            }
        }
        self.is_small &= scenario.number > 0;
        None
    }

    /// Steps 2 to 4 and 6, for each race of one input. Returns the pairs of runs to learn from.
    fn investigate(&mut self, scenario: &mut Scenario, progress: Progress<'_>) -> Vec<[Record; 2]> {
        let graph = self.enumerate(scenario);
        let mut found: BTreeMap<RaceKey, Findings> = BTreeMap::new();
        let mut todo: Vec<RaceKey> = scenario.leads.keys().copied().collect();
        for round in 1..=MAX_ROUNDS {
            let watched_before = self.watched.clone();
            let results = self.experiment(scenario, graph.as_ref(), &todo, found.len(), progress);
            for (race, (findings, notes)) in todo.drain(..).zip(results) {
                self.absorb(scenario, notes);
                found.entry(race).or_default().merge(findings);
            }
            // With more preemption points there are more schedules, so what rested on not finding
            // something is open again.
            let is_stale = self.watched != watched_before && round < MAX_ROUNDS;
            for race in scenario.leads.keys() {
                match found.get_mut(race) {
                    Some(findings)
                        if is_stale && (scenario.budget.is_short() || findings.forks == 0) =>
                    {
                        findings.reopen()
                    }
                    Some(_) => continue,
                    None => {}
                }
                todo.push(*race);
            }
        }
        if graph.is_none() {
            self.examine_failures(scenario, &mut found);
        }
        let mut pairs = Vec::new();
        for (race, findings) in found {
            let harmful = findings.harms.iter().map(|harm| &harm.pair);
            let own: Vec<_> =
                findings.pairs.iter().chain(harmful).map(|pair| pair.records.clone()).collect();
            let entry = self.results.races.entry(race).or_default();
            entry.findings.merge(findings);
            // One is enough as evidence.
            entry.findings.pairs.truncate(1);
            if !entry.findings.is_certainly_violated() && !race.is_with_frame_end {
                pairs.extend(own.into_iter().enumerate());
            }
        }
        self.describe_races(scenario);
        pairs.sort_by_key(|(rank, _)| *rank);
        pairs.into_iter().map(|(_, pair)| pair).collect()
    }

    /// Looks for the cause of each violation that sampling met but put down to no race.
    fn examine_failures(
        &mut self,
        scenario: &mut Scenario,
        found: &mut BTreeMap<RaceKey, Findings>,
    ) {
        for (failure, record) in self.unexplained_failures(scenario) {
            if found.values().any(|findings| findings.explains(failure)) {
                continue;
            }
            let mut lab = Lab::new(scenario, &self.watched, self.rng.random());
            let suspects = last_races(&mut lab, &record);
            let mut notes = vec![lab.notes];
            for (race, lead) in suspects.iter().take(MAX_SUSPECTS) {
                let lab = Lab::new(scenario, &self.watched, self.rng.random());
                let unexplained = BTreeMap::from([(failure, record.clone())]);
                let mut experiment = Experiment::new(
                    lab,
                    *race,
                    std::slice::from_ref(lead),
                    self.settings,
                    &unexplained,
                );
                experiment.examine_failure();
                let Experiment { findings, lab, .. } = experiment;
                let is_cause = findings.explains(failure);
                notes.push(lab.notes);
                found.entry(*race).or_default().merge(findings);
                if is_cause {
                    break;
                }
            }
            notes.into_iter().for_each(|notes| self.absorb(scenario, notes));
        }
    }

    /// Those that were first met with this input.
    fn unexplained_failures(&self, scenario: &Scenario) -> BTreeMap<Failure, Record> {
        let is_explained =
            |failure| self.results.races.values().any(|race| race.findings.explains(failure));
        let own = self
            .results
            .failures
            .iter()
            .filter(|(_, record)| Arc::ptr_eq(&record.world, scenario.world()));
        own.filter(|&(&failure, _)| !is_explained(failure))
            .map(|(&failure, record)| (failure, record.clone()))
            .collect()
    }

    fn experiment(
        &mut self,
        scenario: &Scenario,
        graph: Option<&Graph>,
        races: &[RaceKey],
        done: usize,
        progress: Progress<'_>,
    ) -> Vec<(Findings, Notes)> {
        let seeds: Vec<u64> = races.iter().map(|_| self.rng.random()).collect();
        let unexplained = self.unexplained_failures(scenario);
        let total = scenario.leads.len();
        let finished = AtomicUsize::new(done.min(total - races.len()));
        let run = |(&race, seed): (&RaceKey, u64)| {
            let lab = Lab::new(scenario, &self.watched, seed);
            let mut experiment =
                Experiment::new(lab, race, &scenario.leads[&race], self.settings, &unexplained);
            if !self.results.races[&race].findings.is_certainly_violated()
                || !unexplained.is_empty()
            {
                experiment.run(graph);
            }
            let Experiment { findings, lab, .. } = experiment;
            let (forks, harms, k) =
                (findings.forks, findings.harms.len(), findings.witnesses.len());
            tracing::debug!(?race.sides, forks, harms, k, work = lab.notes.work, "experimented");
            progress(finished.fetch_add(1, Ordering::Relaxed) + 1, total);
            (findings, lab.notes)
        };
        races.par_iter().zip(seeds).with_max_len(1).map(run).collect()
    }

    /// Replays to the accesses of the races that no fork describes.
    fn describe_races(&mut self, scenario: &Scenario) {
        let undescribed = self.results.races.par_iter_mut().filter(|(key, race)| {
            !key.is_with_frame_end
                && race.sides.is_none()
                && race.findings.harms.is_empty()
                && race.findings.pairs.is_empty()
        });
        undescribed.for_each(|(key, race)| {
            let mut lab = Lab::new(scenario, &self.watched, 0);
            let mut leads = scenario.leads.get(key).into_iter().flatten();
            race.sides = leads.find_map(|lead| describe_lead(&mut lab, lead));
        });
    }
}

/// Replays as many of the pairs symbolically as their share of the budget allows.
fn study(search: &mut InputSearch, scenario: &Scenario, pairs: Vec<[Record; 2]>, natural: &Record) {
    let max_work = search.work() + scenario.budget.other_inputs() / 4;
    if pairs.is_empty() {
        search.study(&scenario.start, std::slice::from_ref(natural));
    }
    for pair in pairs {
        if search.work() < max_work {
            search.study(&scenario.start, &pair);
        }
    }
}
