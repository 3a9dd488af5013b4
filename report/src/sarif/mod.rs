//! SARIF 2.1.0, as GitHub's code scanning takes it. Each piece of evidence is a code flow, with a
//! thread flow for each thread.
//!
//! GitHub knows an alert by its rule, its file and `primaryLocationLineHash`. None of these depends
//! on the verdict, so an alert keeps its history when its race gets better or worse.

mod location;

use std::collections::BTreeSet;
use std::path::Path;

use forebode_evidence::Event;
use forebode_evidence::report::{SourceFrame, Verdict};
use serde_json::{Value, json};

use crate::document::{Place, Run};
use crate::{
    Card, Change, Document, Patch, Replacement, Severity, pretty_json, printable, timeline,
};
use location::{Locator, file_of, line_of};

/// GitHub refuses a run with more.
const MAX_RESULTS: usize = 25_000;
/// Of all the code flows of one result. GitHub shows no more, and refuses ten times as many.
const MAX_STEPS: usize = 1000;
/// Of one stack. GitHub shows no more locations of a result.
const MAX_FRAMES: usize = 100;
/// Of all results together, since GitHub also limits the size of an upload.
const MAX_ALL_STEPS: usize = 100_000;

/// Each rule's id, what it says, and its usual level.
const RULES: [[&str; 3]; 2] = [
    ["race", "Two threads access the same memory with nothing to order them", "warning"],
    ["failure", "The program can fail, and no data race explains it", "error"],
];

/// Paths below `project`, which is absolute, become relative to it, as code scanning wants them.
pub fn sarif(document: &Document, project: &Path) -> serde_json::Result<String> {
    let locator = Locator { project, root: project.join(&document.root) };
    let (cards, left_out) = most_urgent(&document.cards);
    let mut steps_left = MAX_ALL_STEPS;
    let results = Vec::from_iter(cards.iter().map(|card| result(card, &locator, &mut steps_left)));
    let left_out = (left_out > 0).then(|| {
        format!("code scanning takes {MAX_RESULTS} results, so the {left_out} mildest are left out")
    });
    let warnings = document.warnings.iter().chain(&left_out);
    let notifications = warnings.map(|text| json!({"level": "warning", "message": message(text)}));
    let mut log = json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "forebode",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": RULES.map(rule),
            }},
            "invocations": [{
                "executionSuccessful": !document.has_failed,
                "toolExecutionNotifications": Vec::from_iter(notifications),
            }],
            "columnKind": "unicodeCodePoints",
            }], });
    // `json!` would copy them.
    log["runs"][0]["results"] = results.into();
    pretty_json(&log)
}

/// The open findings first, the causes of bugs before the others and then the worst, and how many there is no room for.
fn most_urgent(cards: &[Card]) -> (Vec<&Card>, usize) {
    let mut kept = Vec::from_iter(cards);
    kept.sort_by_key(|card| (card.change == Some(Change::Fixed), !card.is_cause(), card.severity));
    kept.truncate(MAX_RESULTS);
    let left_out = cards.len() - kept.len();
    (kept, left_out)
}

fn level(severity: Severity) -> &'static str {
    match severity {
        _ if severity.is_harmful() => "error",
        Severity::Race(Verdict::KWitnessHarmless | Verdict::SingleOrdering) => "note",
        _ => "warning",
    }
}

fn rule([id, claim, level]: [&str; 3]) -> Value {
    let help = "A result starts with its verdict. The id in its fingerprint names the folder of its \
                evidence, which `forebode replay` runs again.";
    json!({
        "id": id,
        "shortDescription": {"text": claim},
        "fullDescription": {"text": format!("{claim}.")},
        "help": {"text": help},
        "defaultConfiguration": {"level": level},
    })
}

/// In a message, braces make a placeholder and `](` makes a link.
fn message(text: &str) -> Value {
    json!({"text": printable(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn result(card: &Card, locator: &Locator<'_>, steps_left: &mut usize) -> Value {
    let rule = usize::from(card.severity == Severity::Failure);
    let headline = format!("{}: {}", card.severity.name(), card.headline);
    let lines = [&headline].into_iter().chain(&card.notes).chain(&card.advice);
    let locate = |place: &Place| locator.location(&place.frame, &place.label);
    let related = (1..).zip(&card.places).map(|(id, place): (u32, _)| {
        let mut location = locate(place);
        location["id"] = id.into();
        location
    });
    let stacks = card.stacks.iter().map(|(heading, frames)| {
        let frames = frames
            .iter()
            .take(MAX_FRAMES)
            .map(|frame| json!({"location": locator.location(frame, &frame.function)}));
        json!({"message": message(heading), "frames": Vec::from_iter(frames)})
    });
    let runs = card.runs.iter().map(|run| {
        (run, telling(&run.replay.events, |event| event.is_racing, MAX_STEPS / card.runs.len()))
    });
    let mut flows = Vec::from_iter(runs.filter(|(_, events)| !events.is_empty()));
    // One order says little without the other.
    match steps_left.checked_sub(flows.iter().map(|(_, events)| events.len()).sum()) {
        Some(left) => *steps_left = left,
        None => flows.clear(),
    }
    let suppressions =
        card.suppressed_by.iter().map(|line| json!({"kind": "external", "justification": line}));
    let mut result = json!({
        "ruleId": RULES[rule][0],
        "ruleIndex": rule,
        "level": level(card.severity),
        "message": message(&Vec::from_iter(lines.cloned()).join("\n")),
        "locations": [anchor(card, locator)],

        "codeFlows": Vec::from_iter(flows.iter().map(|(run, events)| code_flow(run, events, locator))),
        "partialFingerprints": {"forebodeId/v1": card.id, "primaryLocationLineHash": format!("{}:1", card.id)},
        "suppressions": Vec::from_iter(suppressions),
        "properties": {"verdict": card.severity, "variable": card.variable, "targets": card.targets},
    });
    result["relatedLocations"] = related.collect();
    result["stacks"] = stacks.collect();
    if let Some((bug, _)) = &card.bug {
        result["properties"]["bug"] = json!(bug);
    }
    if let Some(patch) = &card.patch {
        result["fixes"] = json!([fix(patch, locator)]);
    }
    if let Some(change) = card.change {
        result["baselineState"] = json!(match change {
            Change::New => "new",
            Change::Unchanged => "unchanged",
            Change::Fixed => "absent",
            Change::Worse | Change::Undecided | Change::Better => "updated",
        });
    }
    result
}

fn fix(patch: &Patch, locator: &Locator<'_>) -> Value {
    let replacement = |Replacement { lines, text, .. }: &Replacement| {
        let region = json!({"startLine": lines.start, "startColumn": 1, "endLine": lines.end, "endColumn": 1});
        json!({"deletedRegion": region, "insertedContent": {"text": text}})
    };
    let changes = patch.replacements.chunk_by(|a, b| a.file == b.file).map(|own| {
        let replacements = Vec::from_iter(own.iter().map(replacement));
        json!({"artifactLocation": locator.artifact(&own[0].file), "replacements": replacements})
    });
    json!({"description": message(&patch.summary), "artifactChanges": Vec::from_iter(changes)})
}

fn anchor(card: &Card, locator: &Locator<'_>) -> Value {
    // Which access goes first depends on the seed, and an alert should stay where it is.
    let best = card.places.iter().min_by_key(|place| {
        let frame = &place.frame;
        (file_of(frame).is_none(), !place.is_primary, line_of(frame).is_none(), frame)
    });
    match best {
        Some(place) => locator.location(&place.frame, &place.label),
        None => locator.location(&SourceFrame::default(), &card.headline),
    }
}

/// At most `room` events, in order: those nearest to a racing access or to the end.
fn telling<E>(events: &[E], is_racing: impl Fn(&E) -> bool, room: usize) -> Vec<&E> {
    let is_key = |&index: &usize| is_racing(&events[index]) || index + 1 == events.len();
    let keys = Vec::from_iter((0..events.len()).filter(is_key));
    let mut indices = Vec::from_iter(0..events.len());
    indices.sort_by_cached_key(|&index| keys.iter().map(|key| key.abs_diff(index)).min());
    indices.truncate(room);
    indices.sort_unstable();
    indices.into_iter().map(|index| &events[index]).collect()
}

fn code_flow(run: &Run, events: &[&Event], locator: &Locator<'_>) -> Value {
    let thread_flow = |thread: u32| {
        let own = events.iter().filter(|event| event.thread == thread);
        let locations = own.map(|event| {
            json!({
                "location": locator.location(&event.place, &timeline::deed(event)),
                "executionOrder": event.number,
                "importance": if event.is_racing { "essential" } else { "important" },
            })
        });
        json!({"id": timeline::heading(thread), "locations": Vec::from_iter(locations)})
    };
    let threads = BTreeSet::from_iter(events.iter().map(|event| event.thread));
    json!({
        "message": message(&format!("{}: {}", run.title, run.ending())),
        "threadFlows": Vec::from_iter(threads.into_iter().map(thread_flow)),
    })
}

#[cfg(test)]
mod tests {
    use forebode_evidence::report::{Race, Report};

    use super::*;
    use crate::Finding;

    #[test]
    fn the_mildest_results_give_way_and_the_log_says_so() {
        let report: Report =
            serde_json::from_str(include_str!("../../../tests/fixtures/v1/report.json")).unwrap();
        let indexed = crate::Indexed::new(&report);
        let card = |verdict| {
            let race = Race { verdict: Some(verdict), ..report.races[0].clone() };
            let mut card = Card::new(Finding::Race(&race), &indexed, None, &Default::default());
            (card.places, card.stacks, card.notes) = Default::default();
            card
        };
        let verdicts =
            [Verdict::SingleOrdering; MAX_RESULTS].into_iter().chain([Verdict::SpecViolated]);
        let document = Document { cards: verdicts.map(card).collect(), ..Document::default() };
        let log: Value = serde_json::from_str(&sarif(&document, Path::new("/")).unwrap()).unwrap();
        let run = &log["runs"][0];
        assert_eq!(run["results"].as_array().unwrap().len(), MAX_RESULTS);
        assert_eq!(run["results"][0]["properties"]["verdict"], "spec-violated");
        assert!(run["invocations"].to_string().contains("the 1 mildest are left out"));
    }

    #[test]
    fn a_long_run_keeps_the_steps_around_its_race_and_its_end() {
        let events = Vec::from_iter(1..=90);
        assert_eq!(telling(&events, |&event| event == 40, 5), [&39, &40, &41, &89, &90]);
    }
}
