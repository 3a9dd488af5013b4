//! Runs the experiments on the races of one input, until no new ones turn up.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rand::RngExt;
use rayon::prelude::*;

use super::Analysis;
use crate::Progress;
use crate::catalog::RaceKey;
use crate::experiment::{Experiment, Findings, describe_lead, last_races};
use crate::graph::Graph;
use crate::lab::{Lab, Notes, Record};
use crate::outcome::Failure;
use crate::scenario::Scenario;

/// How often the experiments of one input are taken up again because they met new races.
const MAX_ROUNDS: usize = 4;
/// How many of the last races of a failed run are tried as its cause.
const MAX_SUSPECTS: usize = 6;

impl Analysis<'_> {
    /// All schedules of the whole program, if they are few. A new race is a new preemption point,
    /// so then the search starts again.
    fn enumerate(&mut self, scenario: &mut Scenario) -> Option<Graph> {
        let mut left = self.graph_work.map_or(0, |given| scenario.budget.enumeration(given));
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
            let (work, notes) = (lab.notes.work, lab.notes);
            self.absorb(scenario, notes);
            if is_whole {
                self.graph_work = self.graph_work.max(Some(work));
                return Some(graph);
            }
        }
        self.graph_work = self.graph_work.filter(|_| scenario.number > 0);
        None
    }

    /// Steps 2 to 4 and 6, for each race of one input. Returns the pairs of runs to learn from.
    pub(super) fn investigate(
        &mut self,
        scenario: &mut Scenario,
        progress: Progress<'_>,
    ) -> Vec<[Record; 2]> {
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
            let is_stale =
                self.watched != watched_before && round < MAX_ROUNDS && !self.settings.is_stopped();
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
        if graph.is_none() && !self.settings.ablation.has_one_fork {
            self.examine_failures(scenario, &mut found);
        }
        let mut pairs = Vec::new();
        for (race, findings) in found {
            let harmful = findings.harms.iter().map(|harm| &harm.pair);
            let ranked = findings
                .pairs
                .iter()
                .chain(harmful)
                .enumerate()
                .chain(findings.unfinished_pairs.iter().enumerate());
            let own: Vec<_> = ranked.map(|(rank, pair)| (rank, pair.records.clone())).collect();
            let entry = self.results.races.entry(race).or_default();
            entry.findings.merge(findings);
            // One is enough as evidence.
            entry.findings.pairs.truncate(1);
            entry.findings.unfinished_pairs.clear();
            if !entry.findings.is_certainly_violated() && !race.is_with_frame_end {
                pairs.extend(own);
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
            if self.settings.is_stopped()
                || found.values().any(|findings| findings.explains(failure))
            {
                continue;
            }
            let mut lab = Lab::new(scenario, &self.watched, self.rng.random());
            let suspects = last_races(&mut lab, &record);
            let mut notes = vec![lab.notes];
            for (race, lead) in suspects.iter().take(MAX_SUSPECTS) {
                let lab = Lab::new(scenario, &self.watched, self.rng.random());
                let unexplained = BTreeMap::from([(failure, record.clone())]);
                let mut experiment =
                    Experiment::new(lab, *race, std::slice::from_ref(lead), &unexplained);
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
            let mut experiment = Experiment::new(lab, race, &scenario.leads[&race], &unexplained);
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
    pub(super) fn describe_races(&mut self, scenario: &Scenario) {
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
