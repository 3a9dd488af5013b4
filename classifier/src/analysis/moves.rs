//! Takes out the races of machine code that are its atomics.
//!
//! On x86, an atomic load and a store that releases are plain moves. The translator knows some of them
//! by the locked instructions beside them, and the rest are seen as races. They go through the whole
//! experiment, and are then left out if they are used as only atomics would be:
//!
//! - a load of a word that is written atomically;
//! - a store and a load that hand other data over, and those data.
//!
//! A race that can cause a violation always stays, and so does one that could not be decided.

use std::collections::BTreeSet;

use forebode_engine::program::Op;
use forebode_search::{RaceKey, Spot};

use super::Results;
use crate::Subject;
use crate::experiment::{Findings, Ordering, Side};
use crate::report::sides_of;

/// What an access can have been in the source, the least atomic first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Nature {
    Plain,
    /// A move of an aligned word, of which nothing more is known.
    Either,
    Atomic,
}

pub(super) fn forget_atomics(subject: &Subject, results: &mut Results) {
    let program = subject.program();
    if !program.functions.iter().any(|function| function.is_machine_code) {
        return;
    }
    let natures = |sides: &[Side; 2]| {
        let is_one_word = sides[0].access.size == sides[1].access.size;
        sides
            .each_ref()
            .map(|side| if is_one_word { nature_of(subject, side) } else { Nature::Plain })
    };
    results.races.retain(|_, entry| {
        let is_atomic = |sides: &[Side; 2]| match natures(sides) {
            [Nature::Atomic, Nature::Atomic] => true,
            [Nature::Atomic, Nature::Either] => !sides[1].access.kind.writes(),
            [Nature::Either, Nature::Atomic] => !sides[0].access.kind.writes(),
            _ => false,
        };
        entry.findings.is_violated()
            || entry.findings.doubt.is_some()
            || !sides_of(entry).is_some_and(is_atomic)
    });

    let mut gone = BTreeSet::new();
    for (&race, entry) in &results.races {
        let Some(flag) = awaited_flag(&entry.findings) else { continue };
        let is_move = |side: &Side| !side.access.kind.is_atomic();
        if natures(flag).contains(&Nature::Plain) || !flag.iter().any(is_move) {
            continue;
        }
        let spots = flag.each_ref().map(|side| Spot::of(program, side.access.actor.site));
        let origin = flag[0].object.map(|object| object.origin);
        let is_on_flag = |key: &RaceKey| {
            Some(key.origin) == origin && key.sides.iter().any(|side| spots.contains(&side.0))
        };
        let on_flag = Vec::from_iter(results.races.iter().filter(|own| is_on_flag(own.0)));
        let is_sound = on_flag.iter().all(|(_, own)| {
            let is_harmless = own.findings.harms.is_empty() && own.findings.doubt.is_none();
            is_harmless
                && sides_of(own).is_some_and(|sides| !natures(sides).contains(&Nature::Plain))
        });
        if is_sound {
            gone.extend(on_flag.iter().map(|own| *own.0).chain([race]));
        }
    }
    results.races.retain(|race, _| !gone.contains(race));
}

/// The write and the read of the variable that keeps a race's accesses in one order.
fn awaited_flag(findings: &Findings) -> Option<&[Side; 2]> {
    let is_ordered = findings.forks == 0 && findings.harms.is_empty() && findings.doubt.is_none();
    match &findings.ordering {
        Some(Ordering::Variable(flag)) if is_ordered => Some(flag),
        _ => None,
    }
}

fn nature_of(subject: &Subject, side: &Side) -> Nature {
    let (program, access) = (subject.program(), side.access);
    let Some(&site) = side.whole_stack.first() else { return Nature::Plain };
    let is_move =
        program.function_at(site).is_machine_code && access.address.is_multiple_of(access.size);
    match program.op(site) {
        Op::Atomic(_) => return Nature::Atomic,
        Op::Load { .. } | Op::Store { .. } if is_move => {}
        _ => return Nature::Plain,
    }
    let Some(innermost) = program.locations(site).next() else { return Nature::Either };
    let file = program.debug.file_of(innermost);
    if file.is_library {
        // An inlined `std::atomic::load`, say.
        let is_atomic = file.path.rsplit('/').next().is_some_and(|name| name.contains("atomic"));
        return if is_atomic { Nature::Atomic } else { Nature::Either };
    }
    let Some(source) = subject.source(&file.path) else { return Nature::Either };
    let line = source.lines().nth((innermost.line as usize).wrapping_sub(1)).unwrap_or_default();
    let spelled = line.get((innermost.column as usize).wrapping_sub(1)..).unwrap_or_default();
    let call = if access.kind.writes() { "atomic_store" } else { "atomic_load" };
    match () {
        _ if spelled.trim_start_matches('_').starts_with(call) => Nature::Atomic,
        _ if source.contains("atomic") || source.contains("_Atomic") => Nature::Either,
        _ => Nature::Plain,
    }
}
