//! The order in which races are taken up, for an analysis that may be stopped early.

use std::collections::BTreeMap;

use crate::catalog::{RaceKey, may_be_on_pointer};
use crate::scenario::Scenario;

/// One race for each object, then a second for each, and so on. Within an
/// object, those on what may be pointers come first.
pub(super) fn most_urgent_first(scenario: &Scenario, mut races: Vec<RaceKey>) -> Vec<RaceKey> {
    races.sort_by_key(|race| {
        !scenario.leads[race].iter().any(|lead| may_be_on_pointer(&lead.instance))
    });
    let mut turns = BTreeMap::new();
    races.sort_by_cached_key(|race| {
        *turns.entry(race.origin).and_modify(|turn| *turn += 1).or_insert(0)
    });
    races
}
