//! Looks again, on a kinder machine, for harm that was first met on a harsh one.
//!
//! Most harm needs no stale access and no starved thread. Evidence that has either anyway is harder
//! to follow, and would send its reader looking for a missing fence or too short a sleep.

use std::sync::Arc;

use forebode_engine::JITTER;
use forebode_posix_model::World;
use forebode_search::{Scenario, survey};

use super::Analysis;
use super::investigate::investigate;
use super::schedules::explore;
use crate::evidence::Record;
use crate::results::Entry;
use crate::{Model, Settings};

pub(super) fn simplify_evidence(analysis: &mut Analysis<'_>, given: &Scenario) {
    let strict = Settings { memory_model: Model::Sc, ..analysis.settings.clone() };
    search_again(analysis, given, &strict, Record::is_stale);
    let fair = Settings { starvation_bound: JITTER, ..strict };
    search_again(analysis, given, &fair, |run| run.starvation().is_some());
}

/// Under the `kinder` settings, for the findings whose evidence has a run that `is_harsh`.
fn search_again(
    analysis: &mut Analysis<'_>,
    given: &Scenario,
    kinder: &Settings,
    is_harsh: fn(&Record) -> bool,
) {
    let harsh_world = |entry: &Entry| {
        let shown = &entry.findings.harms.first()?.pair.records;
        shown.iter().find(|run| is_harsh(run)).map(|run| run.world.clone())
    };
    let races = &analysis.results.races;
    let is_explained = |failure| races.values().any(|own| own.findings.explains(failure));
    let failures = analysis.campaign.failures.iter();
    let failures = failures.filter(|own| is_harsh(own.1) && !is_explained(*own.0));
    let mut worlds: Vec<Arc<World>> = Vec::new();
    for world in races.values().filter_map(harsh_world).chain(failures.map(|it| it.1.world.clone()))
    {
        if !worlds.iter().any(|known| Arc::ptr_eq(known, &world)) {
            worlds.push(world);
        }
    }
    if worlds.is_empty() {
        return;
    }
    let setup = Arc::new(kinder.setup(analysis.subject));
    let usual = std::mem::replace(&mut analysis.campaign.setup, setup);
    for world in worlds.iter().take_while(|_| !kinder.is_stopped()) {
        let begun = survey::begin_other(&mut analysis.campaign, given, World::clone(world), None);
        // The evidence that there is will do.
        let Ok(mut scenario) = begun else { continue };
        let listing = explore(analysis, &mut scenario);
        let is_wanted = |entry| harsh_world(entry).is_some_and(|own| Arc::ptr_eq(&own, world));
        scenario.leads.retain(|race, _| analysis.results.races.get(race).is_some_and(is_wanted));
        investigate(analysis, &mut scenario, listing, &|_, _| {});
    }
    analysis.campaign.setup = usual;
}
