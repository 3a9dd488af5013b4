//! What a report says of a bug as a whole, and of the harmless races that it folds.

use std::collections::BTreeSet;

use annotate_snippets::{Group, Level};
use forebode_evidence::report::{Basis, Race, Verdict};

use crate::render::{render, title};
use crate::snippet::own_frame;
use crate::wording::{self, count};
use crate::{Finding, summary};

/// Of the other findings of a bug, and of the lines of a variable. The table has them all.
const MAX_LISTED: usize = 6;

/// The note that lists the findings which are shown under another's diagnostic.
pub(crate) fn companions(others: &[Finding<'_>]) -> Option<String> {
    let line = |finding: &Finding<'_>| {
        let Finding::Race(race) = finding else {
            return format!("\n  {}  failure: {}", finding.id(), finding.places());
        };
        let caveat = match race.verdict {
            Some(Verdict::KWitnessHarmless | Verdict::SingleOrdering) => {
                " for these two accesses only".to_owned()
            }
            _ => race.violation.as_ref().map_or(String::new(), |own| format!(" ({})", own.kind)),
        };
        let logged =
            race.triage.iter().map(|own| format!("; {}", crate::triage::places(&own.mentions)));
        let (verdict, places) = (wording::verdict(race), summary::places(race));
        let logged = String::from_iter(logged);
        format!("\n  {}  `{}`, {places}: {verdict}{caveat}{logged}", race.id, race.variable)
    };
    let mut note = String::from_iter(others.iter().take(MAX_LISTED).map(line));
    if let more @ 1.. = others.len().saturating_sub(MAX_LISTED) {
        note += &format!("\n  and {more} more");
        if others[MAX_LISTED..].iter().any(|own| own.severity().is_harmless()) {
            note += "; where the table calls one harmless, that is said of these two accesses only";
        }
    }
    (!others.is_empty()).then(|| format!("these are part of the same bug:{note}"))
}

/// One line for the harmless races of one variable.
pub(crate) fn harmless(races: &[&Race]) -> String {
    let worst = races.iter().min_by_key(|race| race.verdict).expect("a variable has a race");
    let accesses = races.iter().flat_map(|race| &race.accesses);
    let lines = accesses
        .filter_map(|own| own_frame(&own.stack))
        .map(|at| (&at.file, at.line, at.to_string()));
    let lines = BTreeSet::from_iter(lines);
    let mut places = Vec::from_iter(lines.iter().take(MAX_LISTED).map(|own| own.2.as_str()));
    places.extend((lines.len() > MAX_LISTED).then_some("..."));
    let claim = match worst.verdict {
        Some(Verdict::SingleOrdering) => "can only happen in one order",
        _ => "changed nothing observable",
    };
    let flag = races.iter().find_map(|race| race.hoistable.as_ref());
    let caveat = flag.map_or(String::new(), |flag| {
        format!(
            "; a compiler may hoist the read of `{0}` out of its loop, so make `{0}` atomic",
            flag.variable
        )
    });
    let weakest = races.iter().filter_map(|race| race.bounds.as_ref()?.basis).max();
    let basis = weakest.map_or("", |basis| match basis {
        Basis::Exhaustive => "; basis: exhaustive",
        Basis::Inert => "; basis: inert",
        Basis::Sampled => "; basis: sampled",
    });
    let (races, variable, places) =
        (count(races.len(), "race"), &worst.variable, places.join(", "));
    let title =
        title(Level::NOTE, format!("{races} on `{variable}` {claim} ({places}){basis}{caveat}"));
    render(Group::with_title(title.id(wording::verdict(worst))))
}
