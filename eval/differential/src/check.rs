//! Asks forebode about a program.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::Context;
use serde_json::Value;

/// A check that takes longer is taken to hang.
const TIME_LIMIT: &str = "5m";

/// What forebode's exit status says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Harmless,
    Harmful,
    Unclassified,
    /// It refused the program, crashed or hung.
    Error,
}

/// An answer, and its reasons on one line.
pub struct Report {
    pub answer: Answer,
    pub summary: String,
}

/// Runs `check` with the default settings. It gets one thread, which changes no report.
pub fn check(forebode: &Path, source: &str) -> anyhow::Result<Report> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("x.c"), source)?;
    let output = Command::new("timeout")
        .args(["--signal=KILL", TIME_LIMIT])
        .arg(forebode)
        .args(["check", "x.c", "--format", "json", "--jobs", "1"])
        .current_dir(folder.path())
        .output()
        .context("cannot start `timeout`")?;
    let (answer, report) = match (output.status.code(), serde_json::from_slice(&output.stdout)) {
        (Some(0), Ok(report)) => (Answer::Harmless, report),
        (Some(1), Ok(report)) => (Answer::Harmful, report),
        (Some(3), Ok(report)) => (Answer::Unclassified, report),
        _ => {
            let errors = String::from_utf8_lossy(&output.stderr).replace('\n', " ");
            return Ok(Report {
                answer: Answer::Error,
                summary: format!("{}: {errors}", output.status),
            });
        }
    };
    Ok(Report { answer, summary: summarise(&report) })
}

fn summarise(report: &Value) -> String {
    let list = |field: &str| report[field].as_array().into_iter().flatten();
    let findings = list("races").chain(list("failures")).filter_map(|finding| {
        let fields = [&finding["violation"]["kind"], &finding["reason"], &finding["verdict"]];
        let what = fields.into_iter().find_map(Value::as_str)?;
        Some(format!("{what} ({})", finding["variable"].as_str().unwrap_or("no race")))
    });
    let problems = list("problems").filter_map(Value::as_str).map(String::from);
    let all: BTreeSet<String> = findings.chain(problems).collect();
    if all.is_empty() { "no races".into() } else { Vec::from_iter(all).join(", ") }
}
