//! Findings as people and scripts read them.
//!
//! The text is styled with ANSI escapes. Write it through something that strips them where they
//! are not wanted, such as `anstream`.
//!
//! All formats take their sentences from the same functions, so they cannot disagree. Names and
//! messages come from the program under analysis, and each format escapes them where it writes them.
//!
//! A [`Review`] decides which findings count, given a [`Baseline`] and [`Suppressions`]:
//!
//! ```
//! use forebode_evidence::report::{Report, Verdict};
//! use forebode_report::{Baseline, Review};
//!
//! let json = r#"{"format": "forebode-report", "version": 1, "complete": true, "problems": [],
//!     "memory_model": "tso", "failures": [],
//!     "races": [{"id": "3f9a1c2e", "variable": "queue->head", "verdict": "spec-violated",
//!                "instances": 1, "accesses": []}],
//!     "stats": {"seconds": 0.02, "runs": 31, "inputs": 1, "work": 412000}}"#;
//! let report: Report = serde_json::from_str(json)?;
//! let fail_on = Some(Verdict::OutputDiffers);
//! assert!(Review::new(&report, None, None).has_finding(fail_on));
//! assert!(!Review::new(&report, Some(&Baseline::parse(json)?), None).has_finding(fail_on));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod baseline;
mod bug;
mod diagnostic;
mod document;
mod finding;
mod html;
mod indexed;
mod printable;
mod render;
mod review;
mod run;
mod sarif;
mod snippet;
mod steps;
mod summary;
mod suppressions;
mod text;
mod timeline;
mod triage;
mod weak;
mod wording;

use forebode_evidence::report::Violation;
use forebode_evidence::{Patience, Report, Subject};

pub use baseline::Baseline;
pub use document::{Card, Document, Patch, Replacement};
pub use finding::{Change, Finding, Severity};
pub use html::html;
pub use indexed::Indexed;
pub use printable::{pretty_json, printable};
pub use review::Review;
pub use run::run_headline;
pub use sarif::sarif;
pub use summary::{UNDEFINED, table};
pub use suppressions::{Screen, Suppressions};
pub use text::Detail;
pub use timeline::replay_text;
pub use weak::{exploration_text, robustness_text};
pub use wording::count;

/// The report as `--format json` prints it. `docs/formats.md` describes the fields.
pub fn json(report: &Report) -> serde_json::Result<String> {
    pretty_json(report)
}

/// One diagnostic in the style of rustc for each bug, a line for each harmless variable, and a summary.
pub fn text(report: &Report, subject: &Subject) -> String {
    text::of(report, (subject, &Patience::default()), Detail::Bugs, |_| true)
}

/// The diagnostic for one finding of a report. Without the program, it quotes no source.
pub fn finding_text(finding: Finding<'_>, report: &Report, subject: Option<&Subject>) -> String {
    let nothing = Subject::new(Default::default(), Vec::new());
    let subject = subject.unwrap_or(&nothing);
    match finding {
        Finding::Race(race) => diagnostic::race(race, &Indexed::new(report), subject, Vec::new()),
        Finding::Failure(own) => diagnostic::failure(own, subject, Vec::new()),
    }
}

/// The diagnostic for a run that has failed.
pub fn violation_text(violation: &Violation, subject: &Subject) -> String {
    render::render(diagnostic::violation(violation, None, subject)) + "\n"
}
