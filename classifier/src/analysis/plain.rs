//! Looks again, under sequential consistency, for harm that was first met under weak memory.
//!
//! Most harm needs no stale access. Evidence that has some anyway is harder to follow, and would
//! send its reader looking for a missing fence.

use std::sync::Arc;

use forebode_posix_model::World;
use forebode_search::{Scenario, survey};

use super::investigate::{enumerate, investigate};
use super::{Analysis, Entry};
use crate::evidence::Record;
use crate::{Model, Settings};

pub(super) fn simplify_evidence(analysis: &mut Analysis<'_>, given: &Scenario) {
    let of_races = analysis.results.races.values().filter_map(stale_run);
    let explained =
        |failure| analysis.results.races.values().any(|own| own.findings.explains(failure));
    let failures =
        analysis.campaign.failures.iter().filter(|own| own.1.is_stale() && !explained(*own.0));
    let mut worlds: Vec<Arc<World>> = Vec::new();
    for Record { world, .. } in of_races.chain(failures.map(|own| own.1)) {
        if !worlds.iter().any(|known| Arc::ptr_eq(known, world)) {
            worlds.push(world.clone());
        }
    }
    if worlds.is_empty() {
        return;
    }

    let strict = Settings { memory_model: Model::Sc, ..analysis.settings.clone() };
    let weak =
        std::mem::replace(&mut analysis.campaign.setup, Arc::new(strict.setup(analysis.subject)));
    for world in worlds.iter().take_while(|_| !strict.is_stopped()) {
        let begun = survey::begin_other(&mut analysis.campaign, given, World::clone(world), None);
        // The evidence that there is will do.
        let Ok(mut scenario) = begun else { continue };
        let graph = enumerate(analysis, &mut scenario);
        if graph.is_none() {
            analysis.widen_survey(&mut scenario);
        }
        let is_wanted = |entry| stale_run(entry).is_some_and(|run| Arc::ptr_eq(&run.world, world));
        scenario.leads.retain(|race, _| analysis.results.races.get(race).is_some_and(is_wanted));
        investigate(analysis, &mut scenario, graph, &|_, _| {});
    }
    analysis.campaign.setup = weak;
}

/// In the evidence that a report would show.
fn stale_run(entry: &Entry) -> Option<&Record> {
    entry.findings.harms.first()?.stale_run()
}
