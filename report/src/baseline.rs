//! An earlier JSON report, whose findings are known and no longer fail a check.

use std::collections::BTreeMap;

use forebode_evidence::Report;
use forebode_evidence::report::{Coverage, FORMAT, Interruption, SourceFrame, VERSION, Verdict};
use serde::Deserialize;

use crate::{Change, Finding, Severity};

/// The findings of an earlier report.
#[derive(Clone)]
pub struct Baseline {
    /// By id.
    findings: BTreeMap<String, Known>,
    coverage: Option<Coverage>,
    harms: Vec<(String, [Vec<SourceFrame>; 2])>,
}

#[derive(Clone)]
struct Known {
    severity: Severity,
    /// Of its accesses, or of its failure.
    places: Vec<SourceFrame>,
}

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

/// Only what we compare, so that a baseline may be cut down to it.
#[derive(Deserialize)]
struct Stored {
    races: Vec<Entry>,
    #[serde(default)]
    failures: Vec<Entry>,
    coverage: Option<Coverage>,
}

#[derive(Deserialize)]
struct Entry {
    id: String,
    #[serde(default)]
    variable: String,
    verdict: Option<Verdict>,
    #[serde(default)]
    accesses: Vec<Located>,
    violation: Option<Located>,
    cause: Option<Cause>,
}

#[derive(Deserialize)]
struct Cause {
    #[serde(default)]
    interruptions: Vec<Interruption>,
}

impl Entry {
    /// The accesses of a harmful race; or where a failure needs a thread to wait, and where it happens.
    fn harms(&self) -> Vec<[Vec<SourceFrame>; 2]> {
        if let [first, second] = &self.accesses[..] {
            let is_harmful = self.verdict.is_some_and(Verdict::is_harmful);
            return Vec::from_iter(is_harmful.then(|| [first.stack.clone(), second.stack.clone()]));
        }
        let (Some(cause), Some(violation)) = (&self.cause, &self.violation) else {
            return Vec::new();
        };
        cause
            .interruptions
            .iter()
            .map(|own| [vec![own.before.clone()], violation.stack.clone()])
            .collect()
    }
}

#[derive(Deserialize)]
struct Located {
    #[serde(default)]
    stack: Vec<SourceFrame>,
}

impl Known {
    fn new(severity: Severity, at: impl IntoIterator<Item = Located>) -> Known {
        let places = at.into_iter().filter_map(|own| own.stack.into_iter().next());
        Known { severity, places: places.collect() }
    }
}

impl Baseline {
    /// Reads a JSON report, of which only `format`, `version` and the races' ids are required. An
    /// error is a clause about the file, such as "it has version 9".
    pub fn parse(json: &str) -> Result<Baseline, String> {
        if json.contains('\0') {
            return Err("it has null characters, as UTF-16 has; save it as UTF-8".to_owned());
        }
        let malformed = |error| format!("it is no JSON report of forebode: {error}");
        let Header { format, version } = serde_json::from_str(json).map_err(malformed)?;
        if format != FORMAT {
            return Err(format!("its format is `{format}`, not `{FORMAT}`"));
        }
        if version > VERSION {
            return Err(format!(
                "it has version {version}, and this forebode reads up to {VERSION}"
            ));
        }
        let Stored { races, failures, coverage } = serde_json::from_str(json).map_err(malformed)?;
        let harms = races
            .iter()
            .chain(&failures)
            .flat_map(|entry| {
                entry.harms().into_iter().map(|stacks| (entry.variable.clone(), stacks))
            })
            .collect();
        let races = (races.into_iter())
            .map(|race| (race.id, Known::new(Severity::of_race(race.verdict), race.accesses)));
        let failures = (failures.into_iter())
            .map(|failure| (failure.id, Known::new(Severity::Failure, failure.violation)));
        Ok(Baseline { findings: races.chain(failures).collect(), coverage, harms })
    }

    /// The pairs of stacks between which a thread had to run for its harm to happen, each with its variable.
    pub fn harms(&self) -> &[(String, [Vec<SourceFrame>; 2])] {
        &self.harms
    }

    pub(crate) fn severities(&self) -> impl Iterator<Item = (&str, Severity)> {
        self.findings.iter().map(|(id, known)| (id.as_str(), known.severity))
    }

    /// How each finding of either has changed, by id.
    pub(crate) fn compare<'a>(&'a self, report: &'a Report) -> BTreeMap<&'a str, Change> {
        let if_absent = |known: &Known| {
            let places = Vec::from_iter(&known.places);
            let is_tested = |own: &Coverage| own.has_tested(&places, self.coverage.as_ref());
            let is_sure = report.problems.is_empty() && report.remaining_harm.is_empty();
            if !is_sure || !report.coverage.as_ref().is_some_and(is_tested) {
                return Some(Change::Undecided);
            }
            // A triage leaves out the races that its log lacks, so it says nothing of them.
            report
                .triage
                .as_ref()
                .is_none_or(|own| own.unlogged.is_empty())
                .then_some(Change::Fixed)
        };
        let present = Finding::all(report).map(|finding| {
            let before = self.findings.get(finding.id()).map(|known| known.severity);
            let is_resolved = matches!(finding, Finding::Race(race) if race.is_resolved());
            (finding.id(), Change::between(before, (!is_resolved).then(|| finding.severity())))
        });
        let mut changes: BTreeMap<&str, Change> = present.collect();
        for (id, known) in &self.findings {
            if !changes.contains_key(id.as_str()) {
                changes.extend(if_absent(known).map(|change| (id.as_str(), change)));
            }
        }
        changes
    }
}
