//! Traces the harm of two racing writes back to the reads that led to them.
//!
//! In `if (cost < best) best = cost`, few of the reads race with a write that matters, so sampling
//! can miss them all. A harmful pair of writes shows which do.

use std::collections::BTreeMap;

use forebode_engine::AccessKind;
use rand::RngExt;
use rayon::prelude::*;

use super::Analysis;
use crate::catalog::RaceKey;
use crate::experiment::{Experiment, Findings, Pair, reads_before};
use crate::lab::{Lab, Notes};
use crate::outcome::Outcome;
use crate::scenario::Scenario;

impl Analysis<'_> {
    /// Adds to what the experiments have `found`.
    pub(super) fn examine_lost_updates(
        &mut self,
        scenario: &mut Scenario,
        found: &mut BTreeMap<RaceKey, Findings>,
    ) {
        let only_writes = |race: &RaceKey| race.sides.iter().all(|own| own.1 == AccessKind::Write);
        let has_open_read = |writes: &RaceKey| {
            found.iter().any(|(race, findings)| {
                findings.harms.is_empty()
                    && !only_writes(race)
                    && race.origin == writes.origin
                    && race.sides.iter().any(|side| writes.sides.contains(side))
            })
        };
        let seeded: Vec<(&Pair, u64)> = found
            .iter()
            .filter(|(race, _)| only_writes(race) && has_open_read(race))
            .filter_map(|(_, findings)| Some((&findings.harms.first()?.pair, self.rng.random())))
            .collect();
        let results: Vec<_> = seeded
            .into_par_iter()
            .map(|(writes, seed)| self.try_reads(scenario, found, writes, seed))
            .collect();
        for (harmful, notes) in results {
            notes.into_iter().for_each(|notes| self.absorb(scenario, notes));
            for (race, findings) in harmful {
                found.entry(race).or_default().merge(findings);
            }
        }
    }

    /// Returns the races that turn out to be harmful.
    fn try_reads(
        &self,
        scenario: &Scenario,
        found: &BTreeMap<RaceKey, Findings>,
        writes: &Pair,
        seed: u64,
    ) -> (BTreeMap<RaceKey, Findings>, Vec<Notes>) {
        let mut search = Lab::new(scenario, &self.watched, seed);
        let (mut harmful, mut notes, unexplained) = (BTreeMap::new(), Vec::new(), BTreeMap::new());
        for (race, lead) in reads_before(&mut search, writes) {
            let work: u64 = notes.iter().map(|notes: &Notes| notes.work).sum();
            if work > scenario.budget.tracing() || self.settings.is_stopped() {
                break;
            }
            let is_open = found.get(&race).is_some_and(|findings| findings.harms.is_empty());
            if !is_open || harmful.contains_key(&race) {
                continue;
            }
            let lab = Lab::new(scenario, &self.watched, search.rng.random());
            let mut experiment =
                Experiment::new(lab, race, std::slice::from_ref(&lead), &unexplained);
            experiment.examine_leads(|outcome| outcome != Outcome::Unknown);
            let Experiment { findings, lab, .. } = experiment;
            tracing::debug!(?race.sides, harms = findings.harms.len(), "tried a stale read");
            notes.push(lab.notes);
            harmful.extend((!findings.harms.is_empty()).then_some((race, findings)));
        }
        notes.push(search.notes);
        (harmful, notes)
    }
}
