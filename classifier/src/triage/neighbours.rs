//! Harmful races that the log lacks, on the memory of an entry whose own race is not harmful.
//!
//! Once ThreadSanitizer has reported a race on an address, it stops watching that address. So its
//! entry stands for all races there, and to call it harmless would hide them.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::memory::Origin;
use forebode_engine::{Access, Program};
use forebode_triage::logs::Tool;

use super::entries::places;
use crate::analysis::Results;
use crate::report::{Fit, Race, Verdict, names, sides_of};

/// Where each race is, by its id.
pub(super) struct Neighbours(BTreeMap<String, (Origin, [Access; 2])>);

impl Neighbours {
    pub fn new(program: &Program, results: &Results) -> Neighbours {
        let located = results.races.iter().filter_map(|(key, entry)| {
            let sides = sides_of(entry)?;
            let accesses = sides.each_ref().map(|side| side.access);
            Some((names::race_id(program, key, sides), (key.origin, accesses)))
        });
        Neighbours(located.collect())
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

fn point_to(harmful: &mut Race, own: &mut Race) {
    let describe = |race: &Race| {
        let verdict = race.verdict.map_or("", Verdict::name);
        format!("race {}, between {}, is {verdict}", race.id, places(race))
    };
    let Some(mut triaged) = own.triage.take() else { return };
    let is_from_tsan =
        |tool: &Option<String>| tool.as_deref() == Some(Tool::ThreadSanitizer.name());
    if triaged.reproduced && triaged.mentions.iter().any(|mention| is_from_tsan(&mention.tool)) {
        let heir = harmful.triage.get_or_insert_default();
        (heir.reproduced, heir.fit) = (true, Some(Fit::Memory));
        heir.mentions.extend(triaged.mentions);
        heir.mentions.sort();
        heir.also_fits.extend(triaged.also_fits.into_iter().chain([own.id.clone()]));
        heir.notes.extend(triaged.notes);
        heir.notes.push(format!("the logged accesses' own {}", describe(own)));
    } else {
        triaged
            .notes
            .push(format!("on the same memory, but not in the log, {}", describe(harmful)));
        own.triage = Some(triaged);
    }
}
