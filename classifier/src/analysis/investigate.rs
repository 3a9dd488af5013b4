//! Runs the experiments on the races of one input, until no new ones turn up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rand::RngExt;
use rayon::prelude::*;

use super::Analysis;
use super::urgency::most_urgent_first;
use crate::Progress;
use crate::catalog::{Lead, RaceKey};
use crate::experiment::{Experiment, Findings, describe_leads};
use crate::graph::Graph;
use crate::lab::{Lab, Notes, Record};
use crate::scenario::Scenario;

/// How often the experiments of one input are taken up again because they met new races.
const MAX_ROUNDS: usize = 4;
/// A long program's failures are traced back after so many experiments, and then after twice as
/// many each time, so that an analysis that is stopped early has explained most.
const FIRST_BATCH: usize = 16;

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
        let is_sampled = graph.is_none() && !self.settings.ablation.has_one_fork;
        let mut examined = BTreeSet::new();
        let mut found: BTreeMap<RaceKey, Findings> = BTreeMap::new();
        let mut todo: Vec<RaceKey> = scenario.leads.keys().copied().collect();
        // Another input of a long program is tried on the most urgent races only.
        let max_work = match scenario.number > 0 && !scenario.budget.is_short() {
            true => self.results.work + 2 * scenario.budget.other_inputs(),
            false => u64::MAX,
        };
        for round in 1..=MAX_ROUNDS {
            let watched_before = self.watched.clone();
            self.skip_foreign_races(&mut todo, &found);
            todo = most_urgent_first(scenario, todo);
            let mut size = if scenario.budget.is_short() { usize::MAX } else { FIRST_BATCH };
            while !todo.is_empty() && self.results.work < max_work {
                if is_sampled && !scenario.budget.is_short() {
                    self.examine_failures(scenario, &found, &mut examined);
                }
                let batch: Vec<RaceKey> = todo.drain(..size.min(todo.len())).collect();
                let results =
                    self.experiment(scenario, graph.as_ref(), &batch, found.len(), progress);
                for (race, (findings, notes)) in batch.into_iter().zip(results) {
                    self.absorb(scenario, notes);
                    found.entry(race).or_default().merge(findings);
                }
                // Jobs stand idle at the end of each batch.
                let has_failures = !self.results.failures.is_empty() || max_work < u64::MAX;
                size = size.saturating_mul(if has_failures { 2 } else { 8 });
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
        if is_sampled {
            if !self.settings.is_stopped() {
                self.examine_lost_updates(scenario, &mut found);
            }
            self.examine_failures(scenario, &found, &mut examined);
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
        let run = |index: usize| {
            let (race, lab) = (races[index], Lab::new(scenario, &self.watched, seeds[index]));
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
            (index, (findings, lab.notes))
        };
        // Unlike a split range, a queue is taken in order.
        let queue = (0..races.len()).par_bridge();
        queue.map(run).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// Replays to the accesses of the races that no fork describes.
    pub(super) fn describe_races(&mut self, scenario: &Scenario) {
        let patience = crate::evidence::Patience::until(&self.settings.stop);
        for attempt in 0.. {
            let undescribed = self.results.races.iter().filter(|(key, race)| {
                !key.is_with_frame_end
                    && race.sides.is_none()
                    && race.findings.harms.is_empty()
                    && race.findings.pairs.is_empty()
            });
            let mut by_run = BTreeMap::<usize, (Vec<RaceKey>, Vec<&Lead>)>::new();
            for (key, _) in undescribed {
                if let Some(lead) = scenario.leads.get(key).and_then(|leads| leads.get(attempt)) {
                    by_run
                        .entry(Arc::as_ptr(&lead.decisions).addr())
                        .or_default()
                        .extend([(*key, lead)]);
                }
            }
            if by_run.is_empty() {
                return;
            }
            let describe = |(_, (keys, leads)): (usize, (Vec<RaceKey>, Vec<&Lead>))| {
                keys.into_iter().zip(describe_leads(scenario, &leads, &patience))
            };
            for (key, sides) in by_run.into_par_iter().flat_map_iter(describe).collect::<Vec<_>>() {
                self.results.races.entry(key).or_default().sides = sides;
            }
        }
    }
}
