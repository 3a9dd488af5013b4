//! Splits the races of one program over several analyses.
//!
//! Every part records the same runs, so all agree on who takes the races of those. A race that
//! comes to light later belongs to each part that meets it, since the others may not.

use std::collections::{BTreeMap, BTreeSet};

use super::Analysis;
use crate::catalog::RaceKey;
use crate::experiment::Findings;
use crate::scenario::Scenario;

/// The I-th of N shares of some work, counted from 1 and written `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    number: usize,
    of: usize,
}

impl Part {
    /// Whether the item at this index is ours, when items are dealt out in turn.
    pub fn takes(self, index: usize) -> bool {
        index % self.of + 1 == self.number
    }
}

impl std::str::FromStr for Part {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Part, Self::Err> {
        let parse = |(number, of): (&str, &str)| {
            Some(Part { number: number.parse().ok()?, of: of.parse().ok()? })
        };
        let part = text.split_once('/').and_then(parse);
        part.filter(|part| (1..=part.of).contains(&part.number))
            .ok_or("it must be I/N, with I from 1 to N")
    }
}

impl Analysis<'_> {
    pub(super) fn share_out(&mut self, given: &Scenario) {
        let Some(part) = self.settings.part else { return };
        let others = given.leads.keys().enumerate().filter(|&(index, _)| !part.takes(index));
        self.foreign = others.map(|(_, race)| *race).collect();
    }

    /// Keeps those that one of ours can only follow: if they are harmful, so is ours.
    pub(super) fn skip_foreign_races(
        &self,
        todo: &mut Vec<RaceKey>,
        found: &BTreeMap<RaceKey, Findings>,
    ) {
        let ours = found.iter().filter(|(race, _)| !self.foreign.contains(race));
        let needed: BTreeSet<_> =
            ours.flat_map(|(_, findings)| findings.prerequisites.iter().flatten()).collect();
        todo.retain(|race| !self.foreign.contains(race) || needed.contains(race));
    }

    /// Harm that we happened to prove stands, whoever the race belongs to.
    pub(super) fn forget_foreign_races(&mut self) {
        let foreign = &self.foreign;
        self.results
            .races
            .retain(|race, entry| !foreign.contains(race) || !entry.findings.harms.is_empty());
    }
}
