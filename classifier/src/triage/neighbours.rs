//! Harmful races that the log lacks, on the memory of an entry whose own race is not harmful.
//!
//! Once ThreadSanitizer has reported a race on an address, it stops watching that address. So its
//! entry stands for all races there, and to call it harmless would hide them.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::memory::Origin;
use forebode_engine::{Access, Program};
use forebode_triage::logs::Tool;

use crate::report::{self, Fit, Race, Verdict, names};
use crate::results::Results;

/// The object of a race, and its accesses.
pub(super) type Place = (Origin, [Access; 2]);

/// Where each race is, by its id.
pub(super) struct Neighbours(pub BTreeMap<String, Place>);

impl Neighbours {
    pub fn new(program: &Program, results: &Results) -> Neighbours {
        let located = results.races.iter().filter_map(|(key, entry)| {
            let sides = entry.sides()?;
            let accesses = sides.each_ref().map(|side| side.access);
            Some((names::race_id(program, key, sides), (key.origin, accesses)))
        });
        Neighbours(located.collect())
    }

    pub fn add(&mut self, id: &str, place: Place) {
        self.0.insert(id.to_owned(), place);
    }

    /// Names count too, since two races may have been met on different blocks of one kind.
    fn share_memory(&self, one: &Race, other: &Race) -> bool {
        self.0.get(&one.id).zip(self.0.get(&other.id)).is_some_and(|(ours, theirs)| {
            let overlaps = |own: &Access| theirs.1.iter().all(|their| own.overlaps(their));
            ours.0 == theirs.0 && (one.variable == other.variable || ours.1.iter().all(overlaps))
        })
    }

    /// `races` has all of the program's. Those of the log have a `triage`.
    pub fn uncover(&self, races: &mut [Race]) {
        let is_harmful = |race: &Race| race.verdict.is_some_and(Verdict::is_harmful);
        let logged = races.iter().filter(|race| race.triage.is_some());
        let logged: BTreeSet<String> = logged.map(|race| race.id.clone()).collect();
        for index in 0..races.len() {
            if races[index].is_resolved() {
                let is_beside = |other: &&Race| {
                    other.triage.as_ref().is_none_or(|own| own.reproduced)
                        && self.share_memory(&races[index], other)
                };
                let worst = races.iter().filter(is_beside).min_by_key(|other| other.verdict);
                if let Some(worst) = worst.cloned() {
                    qualify(&mut races[index], &worst);
                }
            }
            let own = &races[index];
            let harmful: Vec<usize> = (0..races.len())
                .filter(|_| logged.contains(&own.id) && !is_harmful(own))
                .filter(|&other| is_harmful(&races[other]) && self.share_memory(own, &races[other]))
                .collect();
            let rank = |other: &Race| {
                (other.verdict, other.depends_on.is_some(), other.variable != own.variable)
            };
            if harmful.iter().all(|&other| !logged.contains(&races[other].id))
                && let Some(worst) = harmful.into_iter().min_by_key(|&other| rank(&races[other]))
                && let Ok([own, worst]) = races.get_disjoint_mut([index, worst])
            {
                point_to(worst, own);
            }
        }
    }
}

/// For an entry whose own accesses are mended, while another race on their memory is left.
fn qualify(own: &mut Race, left: &Race) {
    let triaged = own.triage.as_mut().expect("a resolved race is an entry of the log");
    let (verdict, places) = (left.verdict.map_or("", Verdict::name), places(left));
    let note =
        format!("on the same memory, race {}, between {places}, is still {verdict}", left.id);
    if left.verdict > Some(Verdict::Unclassified) || left.triage.is_some() {
        triaged.notes.push(note);
    } else {
        triaged.resolved = false;
        own.verdict = Some(Verdict::Unclassified);
        own.reason =
            Some(format!("not reproduced: the logged accesses no longer race, but {note}"));
    }
}

fn point_to(harmful: &mut Race, own: &mut Race) {
    let describe = |race: &Race| {
        let verdict = race.verdict.map_or("", Verdict::name);
        format!("race {}, between {}, is {verdict}", race.id, places(race))
    };
    let Some(mut triaged) = own.triage.take() else { return };
    let is_from_tsan =
        |tool: &Option<String>| tool.as_deref() == Some(Tool::ThreadSanitizer.name());
    let is_half_mended = triaged.resolution.is_some();
    if is_half_mended
        || triaged.reproduced && triaged.mentions.iter().any(|mention| is_from_tsan(&mention.tool))
    {
        let heir = harmful.triage.get_or_insert_default();
        (heir.reproduced, heir.fit) = (true, Some(Fit::Memory));
        heir.mentions.extend(triaged.mentions);
        heir.mentions.sort();
        heir.notes.extend(triaged.notes);
        if is_half_mended {
            let note =
                "the logged accesses no longer race, but the fix leaves this race on their memory";
            return heir.notes.push(note.to_owned());
        }
        heir.also_fits.extend(triaged.also_fits.into_iter().chain([own.id.clone()]));
        heir.notes.push(format!("the logged accesses' own {}", describe(own)));
    } else {
        triaged
            .notes
            .push(format!("on the same memory, but not in the log, {}", describe(harmful)));
        own.triage = Some(triaged);
    }
}

/// Where the two accesses of a race are, as part of a sentence.
pub(super) fn places(race: &Race) -> String {
    let place = |access: &report::Access| match access.stack.first() {
        Some(frame) => format!("the {} at {frame}", access.kind),
        None => format!("a {}", access.kind),
    };
    Vec::from_iter(race.accesses.iter().map(place)).join(" and ")
}
