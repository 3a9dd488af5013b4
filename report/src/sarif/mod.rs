//! SARIF 2.1.0, as GitHub's code scanning takes it. Each piece of evidence is a code flow, with a
//! thread flow for each thread.
//!
//! GitHub knows an alert by its rule, its file and `primaryLocationLineHash`. None of these depends
//! on the verdict, so an alert keeps its history when its race gets better or worse.

mod location;
mod schema;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use forebode_evidence::Event;
use forebode_evidence::report::SourceFrame;

use crate::document::{Place, Run};
use crate::{Card, Change, Document, Patch, Replacement, Severity, pretty_json, timeline};
use location::{Locator, file_of, line_of};
use schema::{BaselineState, Level, Location, Message};

/// GitHub refuses a run with more.
const MAX_RESULTS: usize = 25_000;
/// Of all the code flows of one result. GitHub shows no more, and refuses ten times as many.
const MAX_STEPS: usize = 1000;
/// Of one stack. GitHub shows no more locations of a result.
const MAX_FRAMES: usize = 100;
/// Of all results together, since GitHub also limits the size of an upload.
const MAX_ALL_STEPS: usize = 100_000;

/// Each rule's id, what it says, and its usual level.
const RULES: [(&str, &str, Level); 2] = [
    ("race", "Two threads access the same memory with nothing to order them", Level::Warning),
    ("failure", "The program can fail, and no data race explains it", Level::Error),
];

/// The document as a SARIF log, cut to the limits of GitHub's code scanning.
///
/// Paths below `project`, which is absolute, become relative to it, as code scanning wants them.
pub fn sarif(document: &Document, project: &Path) -> serde_json::Result<String> {
    let locator = Locator::new(project, &document.root);
    let (cards, left_out) = most_urgent(&document.cards);
    let mut steps_left = MAX_ALL_STEPS;
    let results = cards.into_iter().map(|card| result(card, &locator, &mut steps_left)).collect();
    let left_out = (left_out > 0).then(|| {
        format!("code scanning takes {MAX_RESULTS} results, so the {left_out} mildest are left out")
    });
    let notifications = (document.warnings.iter().chain(&left_out))
        .map(|text| schema::Notification { level: Level::Warning, message: Message::new(text) });
    let invocation = schema::Invocation {
        execution_successful: !document.has_failed,
        tool_execution_notifications: notifications.collect(),
    };
    let driver = schema::ToolComponent {
        name: "forebode",
        rules: RULES.map(rule).into(),
        semantic_version: env!("CARGO_PKG_VERSION"),
    };
    pretty_json(&schema::Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [schema::Run {
            tool: schema::Tool { driver },
            invocations: [invocation],
            column_kind: "unicodeCodePoints",
            results,
        }],
    })
}

/// The open findings first, the causes of bugs before the others and then the worst, and how many there is no room for.
fn most_urgent(cards: &[Card]) -> (Vec<&Card>, usize) {
    let mut kept = Vec::from_iter(cards);
    kept.sort_by_key(|card| (card.change == Some(Change::Fixed), !card.is_cause(), card.severity));
    kept.truncate(MAX_RESULTS);
    let left_out = cards.len() - kept.len();
    (kept, left_out)
}

fn level(severity: Severity) -> Level {
    match severity {
        _ if severity.is_harmful() => Level::Error,
        _ if severity.is_harmless() => Level::Note,
        _ => Level::Warning,
    }
}

fn rule((id, claim, level): (&'static str, &str, Level)) -> schema::ReportingDescriptor {
    let help = "A result starts with its verdict. The id in its fingerprint names the folder of its \
                evidence, which `forebode replay` runs again.";
    schema::ReportingDescriptor {
        id,
        short_description: Message::new(claim),
        full_description: Message::new(&format!("{claim}.")),
        help: Message::new(help),
        default_configuration: schema::ReportingConfiguration { level },
    }
}

fn result<'a>(card: &'a Card, locator: &Locator<'a>, steps_left: &mut usize) -> schema::Result<'a> {
    let rule_index = usize::from(card.severity == Severity::Failure);
    let headline = format!("{}: {}", card.severity.name(), card.headline);
    let lines = [&headline].into_iter().chain(&card.notes).chain(&card.advice);
    let related = |(id, place): (u32, &'a Place)| Location {
        id: Some(id),
        ..locator.location(&place.frame, &place.label)
    };
    let stacks = card.stacks.iter().map(|(heading, frames)| stack(heading, frames, locator));
    let suppressions = (card.suppressed_by.iter())
        .map(|line| schema::Suppression { kind: "external", justification: line });
    schema::Result {
        rule_id: RULES[rule_index].0,
        rule_index,
        level: level(card.severity),
        message: Message::new(&Vec::from_iter(lines.map(String::as_str)).join("\n")),
        locations: [anchor(card, locator)],
        related_locations: (1..).zip(&card.places).map(related).collect(),
        stacks: stacks.collect(),
        code_flows: code_flows(&card.runs, locator, steps_left),
        fixes: card.patch.iter().map(|patch| fix(patch, locator)).collect(),
        baseline_state: card.change.map(baseline_state),
        suppressions: suppressions.collect(),
        partial_fingerprints: schema::Fingerprints {
            id: &card.id,
            primary_location_line_hash: format!("{}:1", card.id),
        },
        properties: schema::Properties {
            verdict: card.severity,
            variable: card.variable.as_deref(),
            bug: card.bug.as_ref().map(|(id, _)| id.as_str()),
            targets: &card.targets,
        },
    }
}

fn baseline_state(change: Change) -> BaselineState {
    match change {
        Change::New => BaselineState::New,
        Change::Unchanged => BaselineState::Unchanged,
        Change::Fixed => BaselineState::Absent,
        Change::Worse | Change::Undecided | Change::Better => BaselineState::Updated,
    }
}

fn stack<'a>(heading: &str, frames: &'a [SourceFrame], locator: &Locator<'a>) -> schema::Stack<'a> {
    let frames = (frames.iter().take(MAX_FRAMES))
        .map(|frame| schema::StackFrame { location: locator.location(frame, &frame.function) });
    schema::Stack { message: Message::new(heading), frames: frames.collect() }
}

fn fix<'a>(patch: &'a Patch, locator: &Locator<'a>) -> schema::Fix<'a> {
    let replacement = |Replacement { lines, text, .. }: &'a Replacement| schema::Replacement {
        deleted_region: schema::Region {
            start_line: lines.start,
            start_column: 1,
            end_line: Some(lines.end),
            end_column: Some(1),
        },
        inserted_content: schema::ArtifactContent { text },
    };
    let changes =
        patch.replacements.chunk_by(|a, b| a.file == b.file).map(|own| schema::ArtifactChange {
            artifact_location: locator.artifact(&own[0].file),
            replacements: own.iter().map(replacement).collect(),
        });
    schema::Fix { description: Message::new(&patch.summary), artifact_changes: changes.collect() }
}

/// The one place where a finding's alert stands.
fn anchor<'a>(card: &'a Card, locator: &Locator<'a>) -> Location<'a> {
    static NOWHERE: LazyLock<SourceFrame> = LazyLock::new(SourceFrame::default);
    // Which access goes first depends on the seed, and an alert should stay where it is.
    let best = card.places.iter().min_by_key(|place| {
        let frame = &place.frame;
        (file_of(frame).is_none(), !place.is_primary, line_of(frame).is_none(), frame)
    });
    match best {
        Some(place) => locator.location(&place.frame, &place.label),
        None => locator.location(&NOWHERE, &card.headline),
    }
}

/// A flow for each run, or none if they do not all fit: one order says little without the other.
fn code_flows<'a>(
    runs: &'a [Run],
    locator: &Locator<'a>,
    steps_left: &mut usize,
) -> Vec<schema::CodeFlow<'a>> {
    let told = runs.iter().map(|run| {
        (run, telling(&run.replay.events, |event| event.is_racing, MAX_STEPS / runs.len()))
    });
    let told = Vec::from_iter(told.filter(|(_, events)| !events.is_empty()));
    let Some(left) = steps_left.checked_sub(told.iter().map(|(_, events)| events.len()).sum())
    else {
        return Vec::new();
    };
    *steps_left = left;
    told.iter().map(|(run, events)| code_flow(run, events, locator)).collect()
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

fn code_flow<'a>(run: &Run, events: &[&'a Event], locator: &Locator<'a>) -> schema::CodeFlow<'a> {
    let step = |event: &'a Event| schema::ThreadFlowLocation {
        location: locator.location(&event.place, &timeline::deed(event)),
        execution_order: event.number,
        importance: if event.is_racing { "essential" } else { "important" },
    };
    let thread_flow = |thread: u32| schema::ThreadFlow {
        id: timeline::heading(thread),
        locations: events.iter().copied().filter(|own| own.thread == thread).map(step).collect(),
    };
    let threads = BTreeSet::from_iter(events.iter().map(|event| event.thread));
    schema::CodeFlow {
        message: Message::new(&format!("{}: {}", run.title, run.ending())),
        thread_flows: threads.into_iter().map(thread_flow).collect(),
    }
}

#[cfg(test)]
mod tests {
    use forebode_evidence::report::{Race, Report, Verdict};
    use serde_json::Value;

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
