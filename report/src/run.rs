//! The natural run, which is shown when the program may not have done its work.

use annotate_snippets::{Group, Level};
use forebode_evidence::Report;
use forebode_evidence::report::Run;

use crate::render::{note, render, title};
use crate::wording::count;

/// One sentence on how it ends.
pub fn run_headline(run: &Run) -> String {
    format!("the natural run has {} and {}", count(run.threads, "thread"), run.outcome())
}

fn details(run: &Run) -> Vec<String> {
    let refused = run.refused.iter().map(|refused| format!("it was refused {refused}"));
    let variables = (run.exit_status != Some(0) && !run.unset_variables.is_empty()).then(|| {
        format!(
            "it looked for these variables, which --env can set: {}",
            run.unset_variables.join(", ")
        )
    });
    let stderr = run.stderr.trim_end().lines().map(|line| format!("\n  {line}"));
    let stderr = Some(String::from_iter(stderr)).filter(|lines| !lines.is_empty());
    refused
        .chain(variables)
        .chain(stderr.map(|lines| format!("its stderr ends in:{lines}")))
        .collect()
}

fn suspect(report: &Report) -> Option<&Run> {
    report.run.as_ref().filter(|run| run.is_suspect())
}

pub(crate) fn diagnostic(report: &Report) -> Option<String> {
    let run = suspect(report)?;
    let notes = details(run).into_iter().map(note);
    Some(render(Group::with_title(title(Level::NOTE, run_headline(run))).elements(notes)))
}

/// The same as plain lines.
pub(crate) fn paragraph(report: &Report) -> Option<String> {
    let run = suspect(report)?;
    Some([vec![run_headline(run)], details(run)].concat().join("\n"))
}
