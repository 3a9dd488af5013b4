//! Findings as people and scripts read them.
//!
//! The text is styled with ANSI escapes. Write it through something that strips them where they
//! are not wanted, such as `anstream`.

mod baseline;
mod diagnostic;
mod document;
mod finding;
mod html;
mod printable;
mod review;
mod sarif;
mod snippet;
mod summary;
mod suppressions;
mod timeline;
mod triage;
mod weak;
mod wording;

use forebode_evidence::report::{Race, Violation};
use forebode_evidence::{Report, Subject};

pub use baseline::Baseline;
pub use document::{Card, Document};
pub use finding::{Change, Finding, Severity};
pub use html::html;
pub use printable::{pretty_json, printable};
pub use review::Review;
pub use sarif::sarif;
pub use summary::table;
pub use suppressions::{Screen, Suppressions};
pub use timeline::replay_text;
pub use weak::{exploration_text, robustness_text};
pub use wording::count;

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
    let races = by_variable(report).into_iter().filter(|race| is_shown(&race.id));
    let races = races.map(|race| diagnostic::race(race, report, subject));
    let problems = report.problems.iter().map(|problem| diagnostic::problem(problem));
    let parts: Vec<String> =
        races.chain(failures).chain(problems).chain([summary::summary(report)]).collect();
    parts.join("\n\n")
}

/// The races of each variable together, and the variables in the order of their worst races.
fn by_variable(report: &Report) -> Vec<&Race> {
    let mut races: Vec<&Race> = report.races.iter().collect();
    races.sort_by_cached_key(|race| {
        report.races.iter().position(|worst| worst.variable == race.variable)
    });
    races
}

/// The diagnostic for a run that has failed.
pub fn violation_text(violation: &Violation, subject: &Subject) -> String {
    let violation = &*printable::throughout(violation);
    diagnostic::render(diagnostic::violation(violation, None, subject)) + "\n"
}
