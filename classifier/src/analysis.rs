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
use crate::experiment::{Experiment, Findings, Side, describe_lead};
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
        let schedules =
            self.settings.schedules.filter(|_| scenario.number == 0).unwrap_or(budget.schedules());
        // A run that hit its limit would only be followed by more of the same.
        let mut left = if first.work >= self.settings.max_instructions {
            0
        } else {
            schedules.saturating_sub(1)
        };
        let mut batch = vec![first];
        while !batch.is_empty() {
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
        let is_new_failure =
            failure.is_some_and(|failure| !self.results.failures.contains_key(&failure));
        for (pair, count, samples) in recording.sightings.iter() {
            let is_new = !scenario.pairs.contains(&pair);
            let picks = if is_new {
                vec![0, samples.len() - 1, samples.len() / 2]
            } else {
                vec![self.rng.random_range(..samples.len())]
            };
            for index in BTreeSet::from_iter(
                picks.into_iter().chain(is_new_failure.then(|| samples.len() - 1)),
            ) {
                let lead =
                    Lead { instance: samples[index], decisions: recording.decisions.clone() };
                self.absorb_lead(scenario, lead, is_new_failure);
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

    fn absorb_lead(&mut self, scenario: &mut Scenario, lead: Lead, has_failed: bool) {
        let pair = lead.instance.pair();
        pair.sides.iter().for_each(|side| _ = self.watched.insert(side.0));
        scenario.add_lead(lead, has_failed);
        self.results.races.entry(RaceKey::of(scenario.program(), pair)).or_default();
    }

    fn absorb(&mut self, scenario: &mut Scenario, notes: Notes) {
        notes.leads.into_iter().for_each(|lead| self.absorb_lead(scenario, lead, false));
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
        let mut pairs = Vec::new();
        for (race, findings) in found {
            let harmful = findings.harms.iter().map(|harm| &harm.pair);
            let own: Vec<_> =
                findings.pairs.iter().chain(harmful).map(|pair| pair.records.clone()).collect();
            let entry = self.results.races.entry(race).or_default();
            entry.findings.merge(findings);
            if !entry.findings.is_certainly_violated() && !race.is_with_frame_end {
                pairs.extend(own.into_iter().enumerate());
            }
        }
        self.describe_races(scenario);
        pairs.sort_by_key(|(rank, _)| *rank);
        pairs.into_iter().map(|(_, pair)| pair).collect()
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
        let is_explained = |failure: &Failure| {
            self.results.races.values().any(|race| race.findings.explains(*failure))
        };
        let unexplained: BTreeSet<Failure> =
            self.results.failures.keys().copied().filter(|f| !is_explained(f)).collect();
        let is_new = |failure: &Failure| {
            Arc::ptr_eq(&self.results.failures[failure].world, scenario.world())
        };
        let unexplained: BTreeSet<Failure> = unexplained.into_iter().filter(is_new).collect();
        let total = scenario.leads.len();
        let finished = AtomicUsize::new(done.min(total - races.len()));
        let run = |(&race, seed): (&RaceKey, u64)| {
            let mut experiment = Experiment {
                lab: Lab::new(scenario, &self.watched, seed),
                race,
                leads: &scenario.leads[&race],
                max_work: scenario.budget.experiment(total),
                alternates: self.settings.alternates,
                may_enumerate: self.settings.enumerate,
                unexplained: &unexplained,
                findings: Findings::default(),
            };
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
