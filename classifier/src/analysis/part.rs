//! Splits the races of one program over several analyses.
//!
//! Every part records the same runs, so all agree on who takes the races of those. A race that
//! comes to light later belongs to each part that meets it, since the others may not.

use std::collections::{BTreeMap, BTreeSet};

use super::Analysis;
use crate::catalog::{RaceKey, Spot};
use crate::experiment::Findings;
use crate::scenario::Scenario;

impl Analysis<'_> {
    pub(super) fn share_out(&mut self, given: &Scenario) {
        let Some(part) = self.settings.part else { return };
        let others = given.leads.keys().enumerate().filter(|&(index, _)| !part.takes(index));
        self.foreign = others.map(|(_, race)| *race).collect();
    }

    /// Keeps those from which one of ours may have to take its verdict.
    pub(super) fn skip_foreign_races(
        &self,
        todo: &mut Vec<RaceKey>,
        found: &BTreeMap<RaceKey, Findings>,
    ) {
        let ours = || found.iter().filter(|(race, _)| !self.foreign.contains(race));
        if ours().any(|(race, findings)| self.only_fails(race, findings)) {
            return;
        }
        let needed: BTreeSet<_> =
            ours().flat_map(|(_, findings)| findings.prerequisites.iter().flatten()).collect();
        todo.retain(|race| !self.foreign.contains(race) || needed.contains(race));
    }

    /// Whether both orders fail at these very accesses. Any other race could be what leads there.
    fn only_fails(&self, race: &RaceKey, findings: &Findings) -> bool {
        let sites = self.results.failures.keys().filter_map(|failure| failure.site);
        let mut spots = sites.map(|site| Spot::of(self.subject.program(), site));
        findings.forks > 0
            && findings.witnesses.is_empty()
            && findings.harms.is_empty()
            && spots.any(|spot| race.sides.iter().any(|side| side.0 == spot))
    }

    /// Harm that we happened to prove stands, whoever the race belongs to.
    pub(super) fn forget_foreign_races(&mut self) {
        let foreign = &self.foreign;
        self.results
            .races
            .retain(|race, entry| !foreign.contains(race) || !entry.findings.harms.is_empty());
    }
}
