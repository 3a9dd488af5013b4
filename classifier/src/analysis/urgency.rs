//! Which races share an experiment, and the order in which they are taken up, for an analysis that
//! may be stopped early.

use std::collections::{BTreeMap, BTreeSet};

use forebode_search::{RaceKey, Scenario, may_be_on_pointer};

/// Races that have an object and their first access in common, in ascending order.
pub(super) struct Group {
    pub races: Vec<RaceKey>,
    /// How many groups share the object's allowance.
    pub rivals: usize,
    /// How many there are on all objects.
    pub peers: usize,
    pub is_inert: bool,
}

/// One group for each object, then a second for each, and so on. Within an object, those on what
/// may be pointers come first. The `races` are in ascending order.
pub(super) fn groups(
    scenario: &Scenario,
    races: Vec<RaceKey>,
    inert: &BTreeSet<RaceKey>,
) -> Vec<Group> {
    let mut by_access = BTreeMap::<_, Vec<RaceKey>>::new();
    for race in races {
        by_access
            .entry((race.origin, race.sides[0].0, inert.contains(&race)))
            .or_default()
            .push(race);
    }
    let mut counts = BTreeMap::new();
    by_access.keys().for_each(|(origin, ..)| *counts.entry(*origin).or_insert(0) += 1);
    let peers = by_access.len();
    let group =
        |((origin, _, is_inert), races)| Group { races, rivals: counts[&origin], peers, is_inert };
    let mut groups: Vec<Group> = by_access.into_iter().map(group).collect();

    groups.sort_by_cached_key(|group| {
        let mut leads = group.races.iter().flat_map(|race| &scenario.leads[race]);
        (group.is_inert, !leads.any(|lead| may_be_on_pointer(&lead.instance)))
    });
    let mut turns = BTreeMap::new();
    groups.sort_by_cached_key(|group| {
        *turns.entry(group.races[0].origin).and_modify(|turn| *turn += 1).or_insert(0)
    });
    groups
}
