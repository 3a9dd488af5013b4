//! Traces a violation that sampling met, but put down to no race, back to the races of its run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rand::RngExt;
use rayon::prelude::*;

use super::Analysis;
use crate::catalog::{RaceKey, may_be_on_pointer};
use crate::experiment::{Experiment, Findings, suspects};
use crate::lab::{Lab, Notes, Record};
use crate::outcome::Failure;
use crate::scenario::Scenario;

impl Analysis<'_> {
    /// Leaves out those that are `examined` already, or that the experiments have `found` a cause of.
    pub(super) fn examine_failures(
        &mut self,
        scenario: &mut Scenario,
        found: &BTreeMap<RaceKey, Findings>,
        examined: &mut BTreeSet<Failure>,
    ) {
        let mut open = self.unexplained_failures(scenario);
        open.retain(|&failure, _| {
            !found.values().any(|findings| findings.explains(failure)) && examined.insert(failure)
        });
        let seeded: Vec<_> = open.into_iter().map(|case| (case, self.rng.random())).collect();
        let results: Vec<_> =
            seeded.into_par_iter().map(|(case, seed)| self.examine(scenario, case, seed)).collect();
        for (suspects, notes) in results {
            notes.into_iter().for_each(|notes| self.absorb(scenario, notes));
            for (race, findings) in suspects {
                self.results.races.entry(race).or_default().findings.merge(findings);
            }
        }
    }

    fn examine(
        &self,
        scenario: &Scenario,
        (failure, record): (Failure, Record),
        seed: u64,
    ) -> (Vec<(RaceKey, Findings)>, Vec<Notes>) {
        let mut search = Lab::new(scenario, &self.watched, seed);
        let (mut tried, mut causes, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        let suspects = suspects(&mut search, &record);
        let unexplained = BTreeMap::from([(failure, record)]);
        for (race, lead) in &suspects {
            let work: u64 = notes.iter().map(|notes: &Notes| notes.work).sum();
            if work > scenario.budget.tracing() || self.settings.is_stopped() {
                break;
            }
            // A corrupt structure has a chain of causes, and a long program's experiments may miss
            // the first.
            let is_worth_trying = causes.is_empty()
                || !scenario.budget.is_short()
                    && may_be_on_pointer(&lead.instance)
                    && !causes.contains(race);
            if !is_worth_trying {
                continue;
            }
            let lab = Lab::new(scenario, &self.watched, search.rng.random());
            let mut experiment =
                Experiment::new(lab, *race, std::slice::from_ref(lead), &unexplained);
            experiment.examine_leads(|outcome| outcome.failure().is_some());
            let Experiment { findings, lab, .. } = experiment;
            let is_cause = findings.explains(failure);
            tracing::debug!(?race.sides, %failure.kind, is_cause, "tried a suspect");
            notes.push(lab.notes);
            tried.push((*race, findings));
            causes.extend(is_cause.then_some(*race));
        }
        notes.push(search.notes);
        (tried, notes)
    }

    /// Those that were first met with this input.
    pub(super) fn unexplained_failures(&self, scenario: &Scenario) -> BTreeMap<Failure, Record> {
        let is_explained =
            |failure| self.results.races.values().any(|race| race.findings.explains(failure));
        let failures = self.results.failures.iter();
        failures
            .filter(|(_, record)| Arc::ptr_eq(&record.world, scenario.world()))
            .filter(|&(&failure, _)| !is_explained(failure))
            .map(|(&failure, record)| (failure, record.clone()))
            .collect()
    }
}
