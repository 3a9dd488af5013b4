//! SARIF 2.1.0. Each piece of evidence is a code flow, with a thread flow for each thread.

use std::path::{Component, Path, PathBuf};

use forebode_evidence::report::{SourceFrame, Verdict};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use crate::document::{Place, Run};
use crate::{Card, Change, Document, Severity, pretty_json, printable, timeline};

const ESCAPED_IN_URIS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// Paths below `project`, which is absolute, become relative to it, as code scanning wants them.
pub fn sarif(document: &Document, project: &Path) -> serde_json::Result<String> {
    let locator = Locator { project, root: project.join(&document.root) };
    let warnings = document.warnings.iter();
    let notifications = warnings.map(|text| json!({"level": "warning", "message": message(text)}));
    pretty_json(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "forebode",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(Severity::all().map(rule)),
            }},
            "invocations": [{
                "executionSuccessful": document.is_complete,
                "toolExecutionNotifications": Vec::from_iter(notifications),
            }],
            "columnKind": "unicodeCodePoints",
            "results": Vec::from_iter(document.cards.iter().map(|card| result(card, &locator))),
        }],
    }))
}

fn level(severity: Severity) -> &'static str {
    match severity {
        _ if severity.is_harmful() => "error",
        Severity::Race(Verdict::KWitnessHarmless | Verdict::SingleOrdering) => "note",
        _ => "warning",
    }
}

fn rule(severity: Severity) -> Value {
    let claim = match severity {
        Severity::Failure => "The program can fail, and no data race explains it",
        Severity::Race(Verdict::SpecViolated) => {
            "A data race can make the program crash, misuse memory, fail an assertion or hang"
        }
        Severity::Race(Verdict::OutputDiffers) => "A data race changes the program's output",
        Severity::Race(Verdict::Unclassified) => "A data race could not be classified",
        Severity::Race(Verdict::KWitnessHarmless) => {
            "A data race changed nothing observable in the runs that were tried"
        }
        Severity::Race(Verdict::SingleOrdering) => "A data race can only happen in one order",
        Severity::Detected => "A data race was detected",
    };
    json!({
        "id": severity.name(),
        "shortDescription": {"text": claim},
        "defaultConfiguration": {"level": level(severity)},
    })
}

/// In a message, braces make a placeholder and `](` makes a link.
fn message(text: &str) -> Value {
    json!({"text": printable(text).replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn result(card: &Card, locator: &Locator<'_>) -> Value {
    let lines = [&card.headline].into_iter().chain(&card.notes).chain(&card.advice);
    let locate = |place: &Place| locator.location(&place.frame, &place.label);
    let related = (1..).zip(&card.places).map(|(id, place): (u32, _)| {
        let mut location = locate(place);
        location["id"] = id.into();
        location
    });
    let stacks = card.stacks.iter().map(|(heading, frames)| {
        let frames = frames
            .iter()
            .map(|frame| json!({"location": locator.location(frame, &frame.function)}));
        json!({"message": message(heading), "frames": Vec::from_iter(frames)})
    });
    let flows = card.runs.iter().filter(|run| !run.replay.events.is_empty());
    let suppressions =
        card.suppressed_by.iter().map(|line| json!({"kind": "external", "justification": line}));
    let mut result = json!({
        "ruleId": card.severity.name(),
        "ruleIndex": Severity::all().position(|severity| severity == card.severity),
        "level": level(card.severity),
        "message": message(&Vec::from_iter(lines.cloned()).join("\n")),
        "locations": [anchor(card, locator)],
        "relatedLocations": Vec::from_iter(related),
        "stacks": Vec::from_iter(stacks),
        "codeFlows": Vec::from_iter(flows.map(|run| code_flow(run, locator))),
        "partialFingerprints": {"forebodeId/v1": card.id},
        "suppressions": Vec::from_iter(suppressions),
        "properties": {"variable": card.variable, "targets": card.targets},
    });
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

/// Code scanning refuses the whole log if one result lacks a physical location.
fn anchor(card: &Card, locator: &Locator<'_>) -> Value {
    // Which access goes first depends on the seed, and an alert should stay where it is.
    let best = card.places.iter().min_by_key(|place| {
        let frame = &place.frame;
        (file_of(frame).is_none(), !place.is_primary, line_of(frame).is_none(), frame)
    });
    let mut location =
        best.map_or_else(|| json!({}), |place| locator.location(&place.frame, &place.label));
    if location.get("physicalLocation").is_none() {
        location["physicalLocation"] =
            json!({"artifactLocation": {"uri": ".", "uriBaseId": "%SRCROOT%"}});
    }
    location
}

fn file_of(frame: &SourceFrame) -> Option<&str> {
    frame.file.as_deref().filter(|file| !file.is_empty())
}

/// Regions count from 1.
fn line_of(frame: &SourceFrame) -> Option<u32> {
    frame.line.filter(|&line| line != 0)
}

fn code_flow(run: &Run, locator: &Locator<'_>) -> Value {
    let thread_flow = |thread: u32| {
        let own = run.replay.events.iter().filter(|event| event.thread == thread);
        let locations = own.map(|event| {
            json!({
                "location": locator.location(&event.place, &timeline::deed(event)),
                "executionOrder": event.number,
                "importance": if event.is_racing { "essential" } else { "important" },
            })
        });
        json!({"id": timeline::heading(thread), "locations": Vec::from_iter(locations)})
    };
    json!({
        "message": message(&format!("{}: {}", run.title, run.ending())),
        "threadFlows": Vec::from_iter(run.threads().into_iter().map(thread_flow)),
    })
}

struct Locator<'a> {
    project: &'a Path,
    root: PathBuf,
}

impl Locator<'_> {
    fn location(&self, frame: &SourceFrame, label: &str) -> Value {
        let mut location = json!({
            "message": message(label),
            "logicalLocations": [{"kind": "function", "fullyQualifiedName": frame.function}],
        });
        let Some(file) = file_of(frame) else { return location };
        location["physicalLocation"] = json!({"artifactLocation": self.artifact(file)});
        if let Some(line) = line_of(frame) {
            location["physicalLocation"]["region"] =
                json!({"startLine": line, "startColumn": frame.column.unwrap_or(1).max(1)});
        }
        location
    }

    fn artifact(&self, file: &str) -> Value {
        let mut path = PathBuf::new();
        for component in self.root.join(file).components() {
            match component {
                Component::ParentDir => _ = path.pop(),
                other => path.push(other),
            }
        }
        let encode = |path: &Path| {
            percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED_IN_URIS).to_string()
        };
        match path.strip_prefix(self.project) {
            Ok(relative) => json!({"uri": encode(relative), "uriBaseId": "%SRCROOT%"}),
            Err(_) => json!({"uri": format!("file://{}", encode(&path))}),
        }
    }
}
