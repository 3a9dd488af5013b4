//! Splits the races of one program over several analyses.
//!
//! Every part surveys the same runs, so all agree on who takes the races of those. A race that
//! comes to light later belongs to each part that meets it, since the others may not.

use std::collections::BTreeSet;

use forebode_search::{Campaign, RaceKey, Scenario, Spot};

use super::Found;
use crate::Part;
use crate::experiment::Findings;
use crate::results::Results;

/// What one analysis leaves to the others.
#[derive(Default)]
pub(super) struct Share {
    foreign: BTreeSet<RaceKey>,
}

impl Share {
    pub fn of(part: Option<Part>, given: &Scenario) -> Share {
        let is_foreign = |&(index, _): &(usize, _)| part.is_some_and(|part| !part.takes(index));
        let others = given.leads.keys().enumerate().filter(is_foreign);
        Share { foreign: others.map(|(_, race)| *race).collect() }
    }

    /// Keeps those from which one of ours may have to take its verdict.
    pub fn skip_foreign_races(&self, todo: &mut Vec<RaceKey>, found: &Found, campaign: &Campaign) {
        let ours = || found.iter().filter(|(race, _)| !self.foreign.contains(race));
        if self.foreign.is_empty()
            || ours().any(|(race, findings)| only_fails(campaign, race, findings))
        {
            return;
        }
        let needed: BTreeSet<_> =
            ours().flat_map(|(_, findings)| findings.prerequisites.iter().flatten()).collect();
        todo.retain(|race| !self.foreign.contains(race) || needed.contains(race));
    }

    /// Harm that we happened to prove stands, whoever the race belongs to.
    pub fn forget_foreign_races(&self, results: &mut Results) {
        results
            .races
            .retain(|race, entry| !self.foreign.contains(race) || !entry.findings.harms.is_empty());
    }
}

/// Whether both orders fail at these very accesses. Any other race could be what leads there.
fn only_fails(campaign: &Campaign, race: &RaceKey, findings: &Findings) -> bool {
    let sites = campaign.failures.keys().filter_map(|failure| failure.site);
    let mut spots = sites.map(|site| Spot::of(&campaign.setup.program, site));
    findings.forks > 0
        && findings.witnesses.is_empty()
        && findings.harms.is_empty()
        && spots.any(|spot| race.sides.iter().any(|side| side.0 == spot))
}
