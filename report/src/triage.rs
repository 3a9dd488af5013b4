//! What the text of a report says about a triaged log.

use forebode_evidence::Report;
use forebode_evidence::report::{Fit, Mention, Race, Triaged};

use crate::wording::count;

/// The others are in the JSON report.
const MAX_MENTIONS: usize = 12;

/// Whether it is a false alarm, or has been mended.
pub(crate) fn is_no_race(race: &Race) -> bool {
    race.triage.as_ref().is_some_and(|triaged| triaged.not_a_race || triaged.resolved)
}

/// The headline and the notes for an entry whose race no run has had.
pub(crate) fn unmet(race: &Race) -> Option<(String, Vec<String>)> {
    let triaged = race.triage.as_ref().filter(|triaged| !triaged.reproduced)?;
    let on = match race.variable.as_str() {
        "memory" => String::new(),
        variable => format!(" on `{variable}`"),
    };
    let headline = match triaged.not_a_race {
        true => format!("the report{on} is a false alarm: not a race"),
        false if triaged.resolved => format!("the reported race{on} is resolved"),
        false => format!("the reported race{on} was not reproduced"),
    };
    let why = triaged.false_alarm.iter().chain(&triaged.resolution).chain(&race.reason).cloned();
    Some((headline, why.chain(notes(race)).collect()))
}

pub(crate) fn notes(race: &Race) -> Vec<String> {
    let Some(Triaged { mentions, fit, also_fits, notes, .. }) = &race.triage else {
        return Vec::new();
    };
    let fit = match fit {
        Some(Fit::Function) => Some(
            "matched by function: the log has no line for an access, or one that does not suit \
             these sources",
        ),
        Some(Fit::OneSide) => Some("matched by one access: the log does not place the other"),
        Some(Fit::Memory) => {
            Some("matched by memory: ThreadSanitizer reports only the first race on an address")
        }
        _ => None,
    };
    let rivals = (!also_fits.is_empty()).then(|| {
        format!("the entry also fits {}; this is the worst", count(also_fits.len(), "other race"))
    });
    let own = [Some(places(mentions)), fit.map(str::to_owned), rivals];
    notes.iter().cloned().chain(own.into_iter().flatten()).collect()
}

/// `reported at ci.log:3, 57`
pub(crate) fn places(mentions: &[Mention]) -> String {
    let shown = &mentions[..mentions.len().min(MAX_MENTIONS)];
    let logs = shown.chunk_by(|a, b| a.log == b.log).map(|own| {
        let lines: Vec<String> = own.iter().map(|mention| mention.line.to_string()).collect();
        format!("{}:{}", own[0].log, lines.join(", "))
    });
    let text = format!("reported at {}", logs.collect::<Vec<_>>().join(" and "));
    match mentions.len() - shown.len() {
        0 => text,
        more => format!("{text}, and {more} more"),
    }
}

/// The lines that come before the totals.
pub(crate) fn summary(report: &Report) -> String {
    let Some(triage) = &report.triage else { return String::new() };
    let entries =
        |count: usize| format!("{count} {}", if count == 1 { "entry" } else { "entries" });
    let mut text = format!("the log has {} about races", entries(triage.race_entries));
    let races = report.races.iter().filter_map(|race| race.triage.as_ref());
    let (alarms, unmet): (Vec<_>, Vec<_>) =
        races.filter(|triaged| !triaged.reproduced).partition(|triaged| triaged.not_a_race);
    let (resolved, missing): (Vec<&Triaged>, Vec<_>) =
        unmet.into_iter().partition(|own| own.resolved);
    if !report.races.is_empty() {
        let reproduced = report.races.len() - alarms.len() - resolved.len() - missing.len();
        text += &format!(
            ", {} distinct: {reproduced} reproduced, {}, {} not reproduced",
            report.races.len(),
            count(alarms.len(), "false alarm"),
            missing.len()
        );
        if !resolved.is_empty() {
            text += &format!(", {} resolved", resolved.len());
        }
    }
    for (kind, &number) in &triage.other_entries {
        text += &format!("\nnot a race, so not triaged: {} of {kind}", entries(number));
    }
    if !triage.unlogged.is_empty() {
        let counts = triage.unlogged.iter().map(|(verdict, n)| format!("{n} {}", verdict.name()));
        text += &format!(
            "\nthe program has {} that the log lacks ({}); `forebode check` reports on all",
            count(triage.unlogged.values().sum(), "race"),
            counts.collect::<Vec<_>>().join(", ")
        );
    }
    crate::printable(&text) + "\n"
}
