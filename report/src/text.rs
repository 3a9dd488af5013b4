//! The text of a whole report: its bugs first, then what is left, and a summary.

use std::collections::{BTreeSet, HashMap};

use forebode_evidence::report::{Bug, Race, without_indices};
use forebode_evidence::{Patience, Report, Subject};

use crate::wording::count;
use crate::{Finding, Indexed, bug, diagnostic, run, steps, summary};

/// Text describes no more races than this of one variable, and of all. Its table has every one.
const MAX_DESCRIBED: [usize; 2] = [50, 1000];
/// Telling a bug's steps takes two replays, so only the worst get them.
const MAX_TOLD: usize = 10;

/// How much of a report its text describes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// One diagnostic for each bug, and one line for each variable whose races are harmless.
    #[default]
    Bugs,
    /// One diagnostic for each race.
    Races,
}

/// With diagnostics only for the ids that are shown.
pub(crate) fn of(
    report: &Report,
    (subject, patience): (&Subject, &Patience),
    detail: Detail,
    is_shown: impl Fn(&str) -> bool,
) -> String {
    let writer = Writer { report: Indexed::new(report), subject, patience };
    let bugs = if detail == Detail::Bugs { report.bugs() } else { Vec::new() };
    let in_bugs = BTreeSet::from_iter(bugs.iter().flat_map(Bug::ids));
    let is_left = |id: &str| is_shown(id) && !in_bugs.contains(id);
    // Whoever brings a log has asked about each of its entries.
    let is_folded = |race: &&Race| {
        detail == Detail::Bugs
            && race.triage.is_none()
            && Finding::Race(race).severity().is_harmless()
    };
    let (folded, single): (Vec<_>, Vec<_>) =
        report.races.iter().filter(|race| is_left(&race.id)).partition(is_folded);
    let failures = report.failures.iter().filter(|failure| is_left(&failure.id));

    let mut parts = Vec::new();
    for bug in &bugs {
        parts.extend(writer.bug(bug, &is_shown, parts.len() < MAX_TOLD));
    }
    parts.extend(writer.races(single));
    parts.extend(failures.map(|failure| diagnostic::failure(failure, subject, Vec::new())));
    parts.extend(harmless(folded));
    parts.extend(run::diagnostic(report));
    parts.extend(report.problems.iter().map(|problem| diagnostic::problem(problem)));
    parts.push(summary::summary(report));
    parts.join("\n\n")
}

struct Writer<'a> {
    report: Indexed<'a>,
    subject: &'a Subject,
    patience: &'a Patience,
}

impl Writer<'_> {
    /// The diagnostic of the first finding that is shown, which names the others.
    fn bug(&self, bug: &Bug<'_>, is_shown: impl Fn(&str) -> bool, is_told: bool) -> Option<String> {
        let failures = bug.failures.iter().copied().map(Finding::Failure);
        let all = bug.races.iter().copied().map(Finding::Race).chain(failures);
        let shown = Vec::from_iter(all.filter(|finding| is_shown(finding.id())));
        let (first, others) = shown.split_first()?;
        let companions = bug::companions(others);
        Some(match *first {
            Finding::Race(race) => {
                let variables = Vec::from_iter(bug.races.iter().map(|own| own.variable.as_str()));
                let steps = (is_told && first.severity().is_harmful())
                    .then(|| steps::of_evidence(race, &variables, self.subject, self.patience));
                let notes = steps.flatten().into_iter().chain(companions).collect();
                diagnostic::race(race, &self.report, self.subject, notes)
            }
            Finding::Failure(own) => {
                diagnostic::failure(own, self.subject, Vec::from_iter(companions))
            }
        })
    }

    fn races(&self, shown: Vec<&Race>) -> Vec<String> {
        let mut counts = HashMap::<&str, usize>::new();
        let described = shown.iter().copied().filter(|race| {
            *counts.entry(&race.variable).and_modify(|count| *count += 1).or_insert(1)
                <= MAX_DESCRIBED[0]
        });
        let described =
            summary::by_variable(&self.report, described.take(MAX_DESCRIBED[1]).collect());
        let left = shown.len() - described.len();
        let rest = (left > 0).then(|| {
            format!(
                "The table also has {}, which --format json describes.",
                count(left, "other race")
            )
        });
        let describe = |race| diagnostic::race(race, &self.report, self.subject, Vec::new());
        described.into_iter().map(describe).chain(rest).collect()
    }
}

fn harmless(mut races: Vec<&Race>) -> Option<String> {
    races.sort_by_cached_key(|race| without_indices(&race.variable));
    let variables =
        races.chunk_by(|a, b| without_indices(&a.variable) == without_indices(&b.variable));
    let lines = Vec::from_iter(variables.take(MAX_DESCRIBED[1]).map(bug::harmless));
    (!lines.is_empty()).then(|| lines.join("\n") + "\n--all-races describes each race in full.")
}
