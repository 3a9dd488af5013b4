//! Findings as people and scripts read them.
//!
//! The text is styled with ANSI escapes. Write it through something that strips them where they
//! are not wanted, such as `anstream`.

mod baseline;
mod diagnostic;
mod document;
mod finding;
mod html;
mod indexed;
mod printable;
mod review;
mod run;
mod sarif;
mod snippet;
mod summary;
mod suppressions;
mod timeline;
mod triage;
mod weak;
mod wording;

use std::collections::HashMap;

use forebode_evidence::report::{Race, Violation};
use forebode_evidence::{Report, Subject};

pub use baseline::Baseline;
pub use document::{Card, Document};
pub use finding::{Change, Finding, Severity};
pub use html::html;
pub use indexed::Indexed;
pub use printable::{pretty_json, printable};
pub use review::Review;
pub use run::run_headline;
pub use sarif::sarif;
pub use summary::table;
pub use suppressions::{Screen, Suppressions};
pub use timeline::replay_text;
pub use weak::{exploration_text, robustness_text};
pub use wording::count;

/// Text describes no more races than this of one variable, and of all. Its table has every one.
const MAX_DESCRIBED: [usize; 2] = [50, 1000];

pub fn json(report: &Report) -> serde_json::Result<String> {
    pretty_json(report)
}

/// One diagnostic in the style of rustc for each race and failure, and a summary.
pub fn text(report: &Report, subject: &Subject) -> String {
    text_of(report, subject, |_| true)
}

/// With diagnostics only for the ids that are shown.
fn text_of(report: &Report, subject: &Subject, is_shown: impl Fn(&str) -> bool) -> String {
    let report = &*printable::throughout(report);
    let failures = report.failures.iter().filter(|failure| is_shown(&failure.id));
    let failures = failures.map(|failure| diagnostic::failure(failure, subject));
    let shown: Vec<&Race> = report.races.iter().filter(|race| is_shown(&race.id)).collect();
    let mut counts = HashMap::<&str, usize>::new();
    let described = shown.iter().copied().filter(|race| {
        *counts.entry(&race.variable).and_modify(|count| *count += 1).or_insert(1)
            <= MAX_DESCRIBED[0]
    });
    let described = by_variable(report, described.take(MAX_DESCRIBED[1]).collect());
    let left = shown.len() - described.len();
    let rest = (left > 0).then(|| {
        format!("The table also has {}, which --format json describes.", count(left, "other race"))
    });
    let indexed = Indexed::new(report);
    let races =
        described.into_iter().map(|race| diagnostic::race(race, &indexed, subject)).chain(rest);
    let problems = report.problems.iter().map(|problem| diagnostic::problem(problem));
    let parts: Vec<String> = races
        .chain(failures)
        .chain(run::diagnostic(report))
        .chain(problems)
        .chain([summary::summary(report)])
        .collect();
    parts.join("\n\n")
}

/// The races of each variable together, and the variables in the order of their worst races.
fn by_variable<'a>(report: &Report, mut races: Vec<&'a Race>) -> Vec<&'a Race> {
    let numbered = report.races.iter().enumerate().rev();
    let first: HashMap<&str, usize> = numbered.map(|(at, race)| (&race.variable[..], at)).collect();
    races.sort_by_cached_key(|race| first[&race.variable[..]]);
    races
}

/// The diagnostic for one finding of a report. Without the program, it quotes no source.
pub fn finding_text(finding: Finding<'_>, report: &Report, subject: Option<&Subject>) -> String {
    let nothing = Subject::new(Default::default(), Vec::new());
    let subject = subject.unwrap_or(&nothing);
    match finding {
        Finding::Race(race) => {
            diagnostic::race(&printable::throughout(race), &Indexed::new(report), subject)
        }
        Finding::Failure(own) => diagnostic::failure(&printable::throughout(own), subject),
    }
}

/// The diagnostic for a run that has failed.
pub fn violation_text(violation: &Violation, subject: &Subject) -> String {
    let violation = &*printable::throughout(violation);
    diagnostic::render(diagnostic::violation(violation, None, subject)) + "\n"
}
