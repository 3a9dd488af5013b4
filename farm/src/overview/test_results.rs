//! A night whose targets are a project's tests: a result for each, and each finding once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use forebode_evidence::report::Verdict;
use forebode_evidence::{Report, Subject};
use forebode_report::{
    Change, Detail, Document, Finding, Severity, UNDEFINED, count, finding_text, printable, table,
};

use super::outcome::{Status, TestResult};
use super::show::trace_of;
use super::{INCOMPLETE, Item, Overview};
use crate::merge::THREADLESS;

/// Text describes no more findings than this. Its table has all.
const MAX_DESCRIBED: usize = 50;
const MAX_NAMED_TESTS: usize = 3;

/// What has become of a project's tests.
pub struct TestResults {
    /// The same findings by id, and not by test.
    pub overview: Overview,
    tests: Vec<TestResult>,
    fail_on: Verdict,
}

impl TestResults {
    /// The overview has had its suppressions. A test fails by a finding at `fail_on` or worse.
    pub fn new(overview: Overview, fail_on: Verdict) -> anyhow::Result<TestResults> {
        let (mut failing, mut open) = (BTreeMap::new(), BTreeMap::new());
        for (item, finding) in overview.findings().filter(|own| own.0.suppressed_by.is_none()) {
            for sighting in item.sightings.iter().filter(|own| own.change <= Change::Undecided) {
                let Some(severity) = sighting.now else { continue };
                let reasons: &mut BTreeMap<_, Vec<_>> = match severity {
                    _ if sighting.change.is_regression() && severity.fails(Some(fail_on)) => {
                        &mut failing
                    }
                    _ if !severity.is_harmless()
                        && (sighting.is_untested || !severity.is_harmful()) =>
                    {
                        &mut open
                    }
                    _ => continue,
                };
                let reason = format!("{} {} ({})", severity.name(), item.id, finding.places());
                reasons.entry(&sighting.target).or_default().push(reason);
            }
        }
        for (name, cause) in &overview.gaps {
            open.entry(name).or_default().insert(
                0,
                cause.strip_prefix(INCOMPLETE).map_or_else(|| format!("it {cause}"), str::to_owned),
            );
        }
        let mut tests = Vec::new();
        for target in &overview.night.targets {
            let (history, report) = (&overview.history, target.report.as_ref().ok());
            let field =
                |name| report.map_or(Ok(None), |&id| history.field::<serde_json::Value>(id, name));
            let (status, reasons) = match (failing.remove(&target.name), open.remove(&target.name))
            {
                (Some(reasons), _) => (Status::Failed, reasons),
                (None, Some(reasons)) => (Status::Incomplete, reasons),
                _ if field(THREADLESS)?.is_some() => (Status::NoThreads, Vec::new()),
                _ => (Status::Passed, Vec::new()),
            };
            let seconds = field("stats")?.and_then(|own| own["seconds"].as_f64()).unwrap_or(0.0);
            tests.push(TestResult { name: target.name.clone(), status, seconds, reasons });
        }
        Ok(TestResults { overview, tests, fail_on })
    }

    /// Whether some test has failed by a finding, so that the exit status is to be 1.
    pub fn has_finding(&self) -> bool {
        self.overview.has_finding(self.fail_on)
    }

    /// As [`Overview::is_complete`], but also false if no test starts a thread.
    pub fn is_complete(&self) -> bool {
        self.overview.is_complete() && self.vacuity().is_none()
    }

    fn vacuity(&self) -> Option<String> {
        let is_vacuous = self.tests.iter().all(|test| test.status == Status::NoThreads);
        is_vacuous.then(|| "no test starts a thread, so nothing was checked".to_owned())
    }

    /// What no single test's result says.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let overview = &self.overview;
        self.vacuity()
            .into_iter()
            .chain(overview.untested_warnings())
            .chain(overview.warnings.clone())
    }

    /// `load` gives the program of a trace, for its source lines.
    pub fn text(
        &self,
        detail: Detail,
        load: impl Fn(&Path) -> anyhow::Result<Rc<Subject>>,
    ) -> String {
        let shown = || self.overview.findings().filter(|own| own.0.suppressed_by.is_none());
        let is_urgent = |item: &Item| {
            (detail == Detail::Races || !item.severity.is_harmless()) && item.change.is_regression()
        };
        let mut bugs = BTreeSet::new();
        let mut urgent = Vec::from_iter(shown().filter(|own| is_urgent(own.0)));
        // A bug is described once: by its cause if that is among these, and by a race before a failure.
        urgent.sort_by_key(|&(item, finding)| {
            (matches!(finding, Finding::Failure(_)), item.severity, bug_of(finding) != item.id)
        });
        urgent.retain(|&(_, finding)| detail == Detail::Races || bugs.insert(bug_of(finding)));
        urgent.sort_by_key(|(item, _)| !item.severity.is_harmful());
        let mut parts =
            Vec::from_iter(urgent.into_iter().take(MAX_DESCRIBED).map(|(item, finding)| {
                let subject = trace_of(finding).and_then(|trace| load(trace).ok());
                let report: &Report = &self.overview.reports[&item.report];
                let tests = printable(&format!("  in {}", tests_of(item)));
                format!("{}\n{tests}\n", finding_text(finding, report, subject.as_deref()))
            }));
        let rows = Vec::from_iter(shown().map(|(item, finding)| {
            let variable = finding.variable().unwrap_or("-");
            let [id, verdict, variable] =
                [&item.id, item.severity.name(), variable].map(String::from);
            [id, verdict, variable, finding.places(), tests_of(item)]
        }));
        if !rows.is_empty() {
            parts.push(table(["id", "verdict", "variable", "where", "tests"], rows));
        }
        if shown().any(|(item, _)| item.severity.is_harmless()) {
            parts.push(UNDEFINED.to_owned());
        }
        let mut tests = Vec::from_iter(&self.tests);
        // The worst stand last, where a reader of a log looks.
        tests.sort_by_key(|test| std::cmp::Reverse(test.status));
        let rows = tests.iter().map(|test| {
            let reason = test.reasons.first().and_then(|reason| reason.lines().next());
            [
                test.status.name().to_owned(),
                test.name.clone() + &reason.map_or(String::new(), |own| format!(": {own}")),
            ]
        });
        parts.push(table(["result", "test"], rows.collect()));
        parts.push(self.summary().join("\n") + "\n");
        parts.join("\n")
    }

    fn summary(&self) -> Vec<String> {
        let mut tests = BTreeMap::new();
        self.tests.iter().for_each(|test| *tests.entry(test.status).or_insert(0) += 1);
        let tests = tests.iter().map(|(status, total)| format!("{total} {}", status.name()));
        let (mut findings, overview) = (BTreeMap::<Severity, usize>::new(), &self.overview);
        let (hidden, shown): (Vec<_>, Vec<_>) =
            overview.items.iter().partition(|item| item.suppressed_by.is_some());
        shown.iter().for_each(|item| *findings.entry(item.severity).or_default() += 1);
        let findings =
            findings.iter().map(|(severity, total)| format!("{total} {}", severity.name()));
        let hidden = (!hidden.is_empty()).then(|| format!("{} suppressed", hidden.len()));
        let changes = overview.totals.iter().filter(|_| overview.since.is_some());
        let changes = changes.map(|(change, total)| format!("{total} {}", change.name()));
        let lines = [
            (count(overview.items.len(), "finding"), Vec::from_iter(findings.chain(hidden))),
            ("against the baseline".to_owned(), changes.collect()),
            (count(self.tests.len(), "test"), tests.collect()),
        ];
        let lines = lines.into_iter().filter(|(_, items)| !items.is_empty());
        lines.map(|(heading, items)| format!("{heading}: {}", items.join(", "))).collect()
    }

    /// One `testcase` for each test.
    pub fn junit(&self) -> anyhow::Result<String> {
        Ok(super::junit::junit(&self.tests)?)
    }

    /// As [`Overview::document`].
    pub fn document(&self, load: impl Fn(&Path) -> anyhow::Result<Rc<Subject>>) -> Document {
        let mut document = self.overview.document(load);
        if self.overview.since.is_none() {
            document.cards.iter_mut().for_each(|card| card.change = None);
        }
        let gaps = self.overview.gaps.iter().map(|(name, cause)| format!("`{name}` {cause}"));
        let warnings = gaps.chain(self.warnings()).collect();
        let title = "Data races in the tests".to_owned();
        Document { title, summary: self.summary(), warnings, runs: Vec::new(), ..document }
    }
}

/// The id of the finding that causes it, which may be its own.
fn bug_of(finding: Finding<'_>) -> &str {
    match finding {
        Finding::Race(race) => race.bug.as_ref().unwrap_or(&race.id),
        Finding::Failure(failure) => failure.bug.as_ref().unwrap_or(&failure.id),
    }
}

fn tests_of(item: &Item) -> String {
    let names = item.sightings.iter().take(MAX_NAMED_TESTS).map(|own| own.target.as_str());
    let names = Vec::from_iter(names).join(", ");
    match item.sightings.len().saturating_sub(MAX_NAMED_TESTS) {
        0 => names,
        more => format!("{names} and {more} more"),
    }
}
