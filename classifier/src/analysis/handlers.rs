//! Finds out which conflicts between a signal handler and its own thread are races, and judges those.

use std::collections::BTreeSet;

use forebode_detector::SitePair;
use forebode_engine::Program;
use forebode_engine::program::Op;
use forebode_search::updates::is_computed_from;
use forebode_search::{Lead, Purpose, RaceKey, Scenario};

use super::Analysis;
use crate::experiment::{Brief, Findings, handlers};

/// The size of a `sig_atomic_t`.
const FLAG_SIZE: u8 = 4;

/// Examines the conflicts that are not `done` yet, and those that turn up meanwhile.
pub(super) fn examine(
    analysis: &mut Analysis<'_>,
    scenario: &mut Scenario,
    done: &mut BTreeSet<SitePair>,
) -> Vec<(RaceKey, Findings)> {
    let mut found = Vec::new();
    while let Some(leads) = watch_new(analysis, scenario, done) {
        let (settings, unexplained) = (analysis.settings, &analysis.unexplained_failures(scenario));
        let allowance = scenario.bounds.allowance(Purpose::Experiment) / leads.len().isqrt() as u64;
        let brief = Brief {
            settings,
            graph: None,
            unexplained,
            allowance,
            spare: allowance,
            for_suspect: 0,
            is_inert: false,
            is_first: true,
        };
        let examined = analysis.campaign.in_parallel(scenario, leads, |lab, lead| {
            let (program, pair) = (lab.scenario.program(), lead.instance.pair());
            let findings = handlers::examine(lab, &lead, &brief);
            let is_race =
                if is_on_flag(program, pair) { findings.is_violated() } else { findings.forks > 0 };
            is_race.then(|| (RaceKey::of(program, pair), findings))
        });
        found.extend(examined.into_iter().flatten());
    }
    found
}

/// Gives each such race an entry with no findings.
pub(super) fn list(analysis: &mut Analysis<'_>, scenario: &mut Scenario) {
    let mut done = BTreeSet::new();
    while let Some(mut leads) = watch_new(analysis, scenario, &mut done) {
        leads.retain(|lead| !is_on_flag(scenario.program(), lead.instance.pair()));
        let described = analysis.campaign.in_parallel(scenario, leads, |lab, lead| {
            Some((
                RaceKey::of(lab.scenario.program(), lead.instance.pair()),
                handlers::describe(lab, &lead)?,
            ))
        });
        for (race, sides) in described.into_iter().flatten() {
            analysis.results.races.entry(race).or_default().sides.get_or_insert(sides);
        }
    }
}

/// The conflicts that were not `done`, if there are any. Their accesses become events.
fn watch_new(
    analysis: &mut Analysis<'_>,
    scenario: &Scenario,
    done: &mut BTreeSet<SitePair>,
) -> Option<Vec<Lead>> {
    let new = scenario.handler_conflicts.iter().filter(|(pair, _)| done.insert(**pair));
    let leads = Vec::from_iter(new.map(|(_, lead)| lead.clone()));
    leads.iter().for_each(|lead| analysis.campaign.watch(lead.instance.pair()));
    Some(leads).filter(|leads| !leads.is_empty() && !analysis.settings.is_stopped())
}

/// C lets a handler share a `volatile sig_atomic_t`, as threads share an atomic. Such accesses are
/// reported only as the cause of a violation. But `count++` is two accesses, and can lose a write.
fn is_on_flag(program: &Program, pair: SitePair) -> bool {
    let is_flag_access = |&(site, _): &_| {
        matches!(
            program.op(site),
            Op::Load { size: ..=FLAG_SIZE, .. } | Op::Store { size: ..=FLAG_SIZE, .. }
        ) && program.function_at(site).volatile_accesses.contains(&site)
    };
    let is_update = |&(write, _): &_| {
        let mut reads = program.function_at(write).volatile_accesses.iter();
        reads.any(|&read| is_computed_from(program, write, read))
    };
    let can_lose_write =
        || pair.sides.iter().all(|side| side.1.writes()) && pair.sides.iter().any(is_update);
    pair.sides.iter().all(is_flag_access) && !can_lose_write()
}
