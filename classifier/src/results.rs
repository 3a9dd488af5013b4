//! What an analysis has found so far.

use std::collections::{BTreeMap, BTreeSet};

use forebode_evidence::Record;
use forebode_evidence::report::Cause;
use forebode_posix_model::SourceLine;
use forebode_search::{Failure, Forecast, RaceKey};

use crate::experiment::{Findings, Side};
use crate::{Model, Relation};

/// All that is known of one race.
#[derive(Default)]
pub(crate) struct Entry {
    /// In the recorded runs.
    pub instances: u64,
    /// From the run in which it was first seen, if no fork describes it.
    pub sides: Option<[Side; 2]>,
    pub findings: Findings,
}

impl Entry {
    /// Its accesses, from the fork that shows its harm if there is one.
    pub fn sides(&self) -> Option<&[Side; 2]> {
        let Findings { harms, pairs, .. } = &self.findings;
        let pair = harms.first().map(|harm| &harm.pair).or(pairs.first());
        pair.map(|pair| &pair.sides).or(self.sides.as_ref())
    }
}

/// What the report is made from.
#[derive(Default)]
pub(crate) struct Results {
    pub races: BTreeMap<RaceKey, Entry>,
    pub failures: BTreeMap<Failure, Record>,
    /// Of the failures that no race explains.
    pub causes: BTreeMap<Failure, Cause>,
    /// Why the analysis is not complete.
    pub problems: BTreeSet<String>,
    /// The variables of the races that have been left out as atomics of machine code.
    pub taken_for_atomics: BTreeSet<String>,
    pub dropped_locks: Vec<SourceLine>,
    pub forecast: Option<(Relation, Forecast)>,
    pub basis: Option<crate::report::Basis>,
    pub memory_model: Model,
    pub work: u64,
    pub runs: u64,
    pub inputs: usize,
}
