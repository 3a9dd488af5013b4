//! Findings as people and scripts read them.
//!
//! The text is styled with ANSI escapes. Write it through something that strips them where they
//! are not wanted, such as `anstream`.

mod diagnostic;
mod snippet;
mod summary;
mod timeline;
mod triage;
mod wording;

use forebode_classifier::report::{Race, Violation};
use forebode_classifier::{Report, Subject};

pub use timeline::replay_text;

pub fn json(report: &Report) -> serde_json::Result<String> {
    serde_json::to_string_pretty(report).map(|json| json + "\n")
}

/// One diagnostic in the style of rustc for each race and failure, and a summary.
pub fn text(report: &Report, subject: &Subject) -> String {
    let failures = report.failures.iter().map(|failure| diagnostic::failure(failure, subject));
    let races = by_variable(report).into_iter().map(|race| diagnostic::race(race, report, subject));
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
    diagnostic::render(diagnostic::violation(violation, None, subject)) + "\n"
}
