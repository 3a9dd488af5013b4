//! A report in the light of a baseline and of suppressions: what counts, and how that is shown.

use std::collections::{BTreeMap, BTreeSet};

use forebode_evidence::report::{Verdict, is_early_stop};
use forebode_evidence::{Patience, Report, Subject};
use serde::Serialize;

use crate::wording::count;
use crate::{
    Baseline, Card, Change, Detail, Document, Finding, Indexed, Severity, Suppressions, printable,
};

/// Serialised, this is the JSON report with its two optional fields.
#[derive(Serialize)]
pub struct Review<'a> {
    #[serde(flatten)]
    report: &'a Report,
    /// By id.
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<BTreeMap<&'a str, Change>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suppressions: Option<Suppressed<'a>>,
    #[serde(skip)]
    known: Option<&'a Baseline>,
}

#[derive(Serialize)]
struct Suppressed<'a> {
    /// The line that hides each id.
    hidden: BTreeMap<&'a str, String>,
    unused: Vec<String>,
    #[serde(skip)]
    warnings: Vec<String>,
}

impl<'a> Review<'a> {
    /// Compares and screens all findings at once. Paths in suppressions are taken from the working
    /// directory.
    pub fn new(
        report: &'a Report,
        baseline: Option<&'a Baseline>,
        suppressions: Option<&Suppressions>,
    ) -> Review<'a> {
        let suppress = |suppressions: &Suppressions| {
            let here = std::env::current_dir().unwrap_or_default();
            let mut screen = suppressions.screen(&here);
            let hidden = Finding::all(report)
                .filter_map(|finding| Some((finding.id(), screen.hides(finding)?)));
            Suppressed {
                hidden: hidden.collect(),
                unused: screen.unused(),
                warnings: screen.warnings,
            }
        };
        Review {
            report,
            baseline: baseline.map(|baseline| baseline.compare(report)),
            suppressions: suppressions.map(suppress),
            known: baseline,
        }
    }

    fn change(&self, id: &str) -> Option<Change> {
        self.baseline.as_ref()?.get(id).copied()
    }

    fn suppressed_by(&self, id: &str) -> Option<&String> {
        self.suppressions.as_ref()?.hidden.get(id)
    }

    fn is_accepted(&self, id: &str) -> bool {
        self.suppressed_by(id).is_some() || self.change(id) == Some(Change::Unchanged)
    }

    /// Whether the exit status is to be 1: a finding is at `fail_on` or worse, is not suppressed,
    /// and is new or worse than in the baseline; or an old race has left its harm behind.
    pub fn has_finding(&self, fail_on: Option<Verdict>) -> bool {
        let has_remains = !self.report.remaining_harm.is_empty()
            && Severity::Race(Verdict::OutputDiffers).fails(fail_on);
        has_remains || Finding::all(self.report).any(|finding| self.counts(finding, fail_on))
    }

    /// The ids of the findings that make a check fail, or leave it incomplete.
    pub fn open_findings(&self, fail_on: Verdict) -> BTreeSet<String> {
        let mildest = Some(fail_on.max(Verdict::Unclassified));
        let is_open = |own: &Finding<'_>| match own.severity() {
            Severity::Race(Verdict::Unclassified) => self.counts(*own, mildest),
            _ => self.counts(*own, Some(fail_on)),
        };
        Finding::all(self.report).filter(is_open).map(|finding| finding.id().to_owned()).collect()
    }

    fn counts(&self, finding: Finding<'_>, fail_on: Option<Verdict>) -> bool {
        finding.severity().fails(fail_on)
            && self.suppressed_by(finding.id()).is_none()
            && self.change(finding.id()).is_none_or(Change::is_regression)
    }

    /// An unclassified race is no gap once it is suppressed, or is unclassified in the baseline too.
    pub fn is_complete(&self) -> bool {
        let open: Vec<Finding> = Finding::all(self.report)
            .filter(|finding| finding.severity() == Severity::Race(Verdict::Unclassified))
            .collect();
        let is_excused = !open.is_empty() && open.iter().all(|race| self.is_accepted(race.id()));
        let is_whole = self.report.complete || self.report.problems.is_empty() && is_excused;
        is_whole && !self.untested().any(|(_, severity)| !severity.is_harmless())
    }

    /// The findings of the baseline that the report lacks, and has not shown to be fixed.
    fn untested(&self) -> impl Iterator<Item = (&str, Severity)> {
        let present: BTreeSet<&str> = Finding::all(self.report).map(Finding::id).collect();
        let known = self.known.into_iter().flat_map(Baseline::severities);
        known.filter(move |(id, _)| {
            !present.contains(id) && self.change(id) == Some(Change::Undecided)
        })
    }

    /// About the baseline and the suppressions.
    pub fn warnings(&self) -> Vec<String> {
        let of = |Suppressed { unused, warnings, .. }: &Suppressed| {
            let unused = unused.iter().map(|line| format!("unused suppression ({line})"));
            warnings.iter().cloned().chain(unused).collect()
        };
        let untested = Vec::from_iter(self.untested().map(|(id, _)| id)).join(", ");
        let untested = (!untested.is_empty()
            && self.report.problems.is_empty()
            && self.report.remaining_harm.is_empty())
        .then(|| {
            format!(
                "no run reached the code of {untested} of the baseline, so it is not known to be \
                 fixed; give the program input that reaches it, or make a new baseline"
            )
        });
        let suppressions: Vec<String> = self.suppressions.as_ref().map(of).unwrap_or_default();
        untested.into_iter().chain(suppressions).collect()
    }

    /// What is suppressed or unchanged keeps its row in the summary, but gets no diagnostic.
    pub fn text(&self, subject: &Subject, patience: &Patience, detail: Detail) -> String {
        let text =
            crate::text::of(self.report, (subject, patience), detail, |id| !self.is_accepted(id));
        self.totals().iter().fold(text, |text, line| text + &printable::line(line) + "\n")
    }

    fn totals(&self) -> Vec<String> {
        let mut groups: BTreeMap<Change, Vec<&str>> = BTreeMap::new();
        for (id, change) in self.baseline.iter().flatten() {
            groups.entry(*change).or_default().push(id);
        }
        let groups = groups.iter().map(|(change, ids)| match change {
            Change::Unchanged => format!("{} unchanged", ids.len()),
            _ => format!("{} {} ({})", ids.len(), change.name(), ids.join(", ")),
        });
        let groups: Vec<String> = groups.collect();
        let compared =
            (!groups.is_empty()).then(|| format!("against the baseline: {}", groups.join(", ")));
        let hidden = self.suppressions.iter().flat_map(|all| all.hidden.keys().copied());
        let hidden: Vec<&str> = hidden.collect();
        let hidden = (!hidden.is_empty()).then(|| {
            format!("suppressed: {} ({})", count(hidden.len(), "finding"), hidden.join(", "))
        });
        let atomics = &self.report.taken_for_atomics;
        let atomics = (!atomics.is_empty()).then(|| {
            format!(
                "moves in machine code were taken for atomics on {}",
                count(atomics.len(), "variable")
            )
        });
        let remaining = self.report.remaining_harm.iter().map(|harm| format!("error: {harm}"));
        compared.into_iter().chain(hidden).chain(atomics).chain(remaining).collect()
    }

    /// Replays the evidence, which must be where the report says.
    pub fn document(&self, subject: &Subject, patience: &Patience) -> Document {
        let indexed = Indexed::new(self.report);
        let card = |finding: Finding| {
            let mut card = Card::new(finding, &indexed, Some(subject), patience);
            card.change = self.change(finding.id());
            card.suppressed_by = self.suppressed_by(finding.id()).cloned();
            card
        };
        let problems = self.report.problems.iter();
        let problems = problems.map(|problem| format!("the analysis is incomplete: {problem}"));
        Document {
            title: "Data races".to_owned(),
            summary: [crate::summary::totals(self.report)]
                .into_iter()
                .chain(crate::summary::bugs(self.report))
                .chain(self.totals())
                .chain(crate::summary::kept(&self.report.kept))
                .collect(),
            warnings: problems
                .chain(self.warnings())
                .chain(self.report.remaining_harm.iter().cloned())
                .collect(),
            runs: crate::run::paragraph(self.report).into_iter().collect(),
            has_failed: !self.report.problems.iter().all(|problem| is_early_stop(problem)),
            cards: Finding::all(self.report).map(card).collect(),
            ..Document::default()
        }
    }
}
