//! The report's entry for a logged race that has been mended.

use std::collections::BTreeMap;

use forebode_engine::{AccessKind, Program};
use forebode_triage::Claim;
use forebode_triage::pursuit::Resolution;

use super::neighbours::Place;
use crate::report::names::{self, Names};
use crate::report::{Failure, Race, Symbol, Triaged, Verdict, access};

/// It has the id that the race had, unless the fix has added a like access before it.
pub(super) fn entry(program: &Program, claim: &Claim<'_>, resolution: Resolution) -> Race {
    let Resolution { apart, runs, notes, .. } = resolution;
    let (_, accesses) = claim.distance(program, apart.sides.each_ref().map(|side| side.access));
    let as_logged = [0, 1].map(|side| {
        let (logged, now) = (&claim.targets[side].logged, accesses[side]);
        let kind = match logged.writes.unwrap_or(now.kind.writes()) {
            _ if logged.is_atomic => now.kind,
            true => AccessKind::Write,
            false => AccessKind::Read,
        };
        (now, kind)
    });
    let has_made_atomics =
        as_logged.iter().any(|(now, kind)| now.kind.is_atomic() && !kind.is_atomic());
    let orders = apart.sides.iter().filter(|_| apart.cause.is_none()).map(|side| {
        format!(
            "the {} at {}",
            side.access.kind.name(),
            program.source_frame(side.access.actor.site)
        )
    });
    let fact = match Vec::from_iter(orders).as_slice() {
        [] => apart.describe(),
        places => format!("{}: {}", apart.describe(), places.join(" and ")),
    };
    let resolution = Some(format!("{fact}; they never raced in {runs} directed runs"));
    Race {
        id: Names::new(program).id_before_fix(apart.key.origin, as_logged, has_made_atomics),
        variable: names::variable(program, &apart.sides.each_ref()),
        verdict: Some(Verdict::SingleOrdering),
        k: Some(0),
        instances: 1,
        accesses: apart.sides.iter().map(|side| access(program, side)).collect(),
        global: Symbol::global_of(program, &apart.sides[0]),
        ordered_by: apart.cause.map(|cause| cause.ordered_by),
        triage: Some(Triaged { resolved: true, resolution, notes, ..Triaged::default() }),
        ..Race::default()
    }
}

/// An access that becomes atomic leaves its number to the next plain one, whose race then has the id
/// of a resolved entry. If so, this maps the id of each race that is left to the one that it had.
pub(super) fn former_ids<'a>(
    program: &Program,
    places: &BTreeMap<String, Place>,
    mut resolved: impl Iterator<Item = &'a Race>,
) -> BTreeMap<String, String> {
    let (mut names, is_needed) =
        (Names::new(program), resolved.any(|own| places.contains_key(&own.id)));
    let former = |(id, &(origin, accesses)): (&String, &Place)| {
        (id.clone(), names.id_before_fix(origin, accesses.map(|own| (own, own.kind)), true))
    };
    places.iter().filter(|_| is_needed).map(former).collect()
}

/// Entries that come to the same accesses fold into one. A live race keeps an id that both would have.
pub(super) fn add(entry: &mut Race, races: &mut Vec<Race>) {
    while races.iter().any(|race| race.id == entry.id && !race.is_resolved()) {
        entry.id = names::id_of(&entry.id);
    }
    if races.iter().all(|race| race.id != entry.id) {
        races.push(entry.clone());
    }
}

/// A flag that is made atomic no longer races, and its wake-up may be lost as before.
pub(super) fn note_remaining_harm(races: &mut [Race], failures: &[Failure]) {
    let triaged = races.iter_mut().filter_map(|race| race.triage.as_mut());
    for triaged in triaged.filter(|own| own.resolved) {
        triaged.notes.extend(failures.iter().map(|Failure { id, violation, .. }| {
            let place = violation.stack.first().map_or(String::new(), |at| format!(" at {at}"));
            format!(
                "the race is gone, but the harm may not be: the program can still fail ({}{place}, failure {id})",
                violation.kind
            )
        }));
    }
}
