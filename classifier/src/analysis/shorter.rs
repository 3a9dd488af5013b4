//! Gives a harmful race evidence with as few switches between threads as can be found.
//!
//! The two runs of a pair must stay alike up to their fork, so neither can be shrunk alone. The harmful
//! one is shrunk while it keeps its outcome and the race, and the experiment is then made again from it.

use std::sync::Arc;

use forebode_engine::Watch;
use forebode_search::{Lab, Lead, Outcome, RaceKey, Rerun, Run, Scenario};

use super::Analysis;
use super::shrink::shrink;
use crate::experiment::{Basis, Harm, Order, examine_lead};

/// The others are likely to be parts of the same bugs.
const MAX_RACES: usize = 8;
/// How many instances of the race in the shrunk run are forked, the latest first.
const MAX_INSTANCES: usize = 3;

pub(super) fn shorten_evidence(analysis: &mut Analysis<'_>, given: &mut Scenario) {
    let races = analysis.results.races.iter();
    let mut long = Vec::from_iter(races.filter_map(|(&race, entry)| {
        let harm = entry.findings.harms.first()?;
        let is_plain = harm.pair.records.iter().all(|run| {
            given.has_made(run) && !run.is_stale() && run.decisions.fatal_lapse.is_none()
        });
        (is_plain && has_needless_switches(harm)).then(|| (race, harm.clone()))
    }));
    long.sort_by_key(|(_, harm)| harm.violation.is_none());
    long.truncate(MAX_RACES);
    let shorter = analysis.campaign.in_parallel(given, long, |lab, (race, harm)| {
        // New races that these runs meet could not be classified any more.
        let watched = lab.watched;
        Some((race, lab.aside(watched, |lab| shorten(lab, race, &harm))?))
    });
    for (race, harm) in shorter.into_iter().flatten() {
        analysis.results.races.entry(race).and_modify(|entry| entry.findings.harms[0] = harm);
    }
}

fn shown_order(harm: &Harm) -> usize {
    harm.violation.map_or(Order::Alternate, |own| own.1) as usize
}

fn turns(harm: &Harm) -> usize {
    harm.pair.records[shown_order(harm)].decisions.schedule.len()
}

/// Each thread needs a turn, its creator may need another after it, and the race needs two more.
fn has_needless_switches(harm: &Harm) -> bool {
    let schedule = &harm.pair.records[shown_order(harm)].decisions.schedule;
    let threads = schedule.iter().map(|segment| segment.thread.index() + 1).max().unwrap_or(0);
    schedule.len() > 2 * threads + 2
}

fn shorten(lab: &mut Lab<'_>, race: RaceKey, harm: &Harm) -> Option<Harm> {
    let (record, scenario) = (&harm.pair.records[shown_order(harm)], lab.scenario);
    let outcome_of = |run: &Run| Outcome::of(run, &scenario.setup.ignored);
    let instances_in = |run: &Run| {
        let own = run
            .observer
            .sightings()
            .iter()
            .filter(|own| RaceKey::of(scenario.program(), own.0) == race);
        Vec::from_iter(own.flat_map(|(.., samples)| samples.iter().copied()))
    };
    let outcome = match harm.failure() {
        Some(_) => None,
        None => Some(outcome_of(&Rerun::new(lab, &record.decisions).finish(lab, Watch::Nothing))),
    };
    let (shrunk, _) = shrink(lab, record, |run| {
        let own = outcome_of(run);
        outcome.map_or(own.failure() == harm.failure(), |outcome| own == outcome)
            && !instances_in(run).is_empty()
    })?;
    let decisions = Arc::new(shrunk.run.decisions());
    (decisions.schedule.len() < turns(harm)).then_some(())?;
    let is_as_good = |own: &Harm| {
        own.failure() == harm.failure()
            && (own.basis > Basis::BoundedSearch || own.basis == harm.basis)
            && (harm.is_harsh() || !own.is_harsh())
            && turns(own) < turns(harm)
    };
    instances_in(&shrunk.run).into_iter().rev().take(MAX_INSTANCES).find_map(|instance| {
        let lead = Lead { instance, decisions: decisions.clone() };
        let findings = examine_lead(lab, race, &lead, |outcome| outcome != Outcome::Unknown);
        findings.harms.into_iter().find(is_as_good)
    })
}
