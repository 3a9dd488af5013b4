//! Why a test did not pass, read from what forebode printed.

use forebode_classifier::Report;
use forebode_classifier::report::{Race, SourceFrame, ViolationKind};
use serde::{Deserialize, Serialize};

use super::process::Finished;

const BAD_INPUT: i32 = 2;
const INCOMPLETE: i32 = 3;
const VIOLATION: i32 = 134;
const LIMIT_WORDS: [&str; 5] =
    ["did not end within", "more than", "larger than", "longer than", "used up"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    /// Another exit status, output or label than the right one, or a crash of forebode.
    WrongResult,
    /// A violation or race in a program that is taken to have none.
    FalseReport,
    /// No report on a racy program.
    Missed,
    Unsupported,
    Limit,
    /// The suite's notes say that forebode is right, and why.
    FaultOfTest,
}

impl Cause {
    pub fn with(self, detail: impl Into<String>) -> Failure {
        Failure { cause: self, detail: detail.into() }
    }

    /// Whether forebode claimed something untrue, which no target allows.
    pub fn is_wrong(self) -> bool {
        matches!(self, Self::WrongResult | Self::FalseReport)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::WrongResult => "WRONG RESULT",
            Self::FalseReport => "FALSE REPORT",
            Self::Missed => "missed",
            Self::Unsupported => "unsupported by name",
            Self::Limit => "limit",
            Self::FaultOfTest => "fault of the test",
        }
    }
}

impl Failure {
    /// For a `forebode run` that should have exited with 0, or another command that gave no report.
    pub fn of_process(run: &Finished) -> Failure {
        let Some(status) = run.status else {
            return Cause::Limit.with(format!("no answer in {:.0?}", run.time));
        };
        if let Some(at) = run.stderr.find("panicked at") {
            return Cause::WrongResult.with(one_line(&run.stderr[at..], 2));
        }
        // The program's own stderr comes first, and need not end its line.
        let message = run.stderr.rsplit_once("error: ").map(|(_, message)| message);
        match (status, message) {
            (BAD_INPUT | INCOMPLETE, Some(message)) => Failure::of_problem(&one_line(message, 1)),
            (VIOLATION, Some(message)) => {
                // These two are how a test says that it has seen something wrong.
                let own_checks = [ViolationKind::Abort, ViolationKind::AssertionFailure];
                let is_own = own_checks.iter().any(|kind| message.starts_with(&kind.to_string()));
                let cause = if is_own { Cause::WrongResult } else { Cause::FalseReport };
                cause.with(one_line(message, 2))
            }
            _ => {
                let output = String::from_utf8_lossy(&run.stdout) + run.stderr.as_str();
                let last = output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
                Cause::WrongResult.with(format!("exit status {status} after {:?}", last.trim()))
            }
        }
    }

    /// For forebode's own reason why a run says nothing.
    fn of_problem(problem: &str) -> Failure {
        let is_limit = LIMIT_WORDS.iter().any(|words| problem.contains(words));
        if is_limit { Cause::Limit } else { Cause::Unsupported }.with(problem)
    }
}

/// The report that a command printed with `--format json`.
pub fn report_of(run: &Finished) -> Result<Report, Failure> {
    serde_json::from_slice(&run.stdout).map_err(|_| Failure::of_process(run))
}

/// Passes a report whose runs all ended, and that has no unclassified race.
pub fn check_complete(report: &Report) -> Result<(), Failure> {
    let unclassified = report.races.iter().find_map(|race| {
        let reason = race.reason.as_ref()?;
        Some(Cause::Limit.with(format!("{} is unclassified: {reason}", describe(race))))
    });
    let problem = report.problems.first().map(|problem| Failure::of_problem(problem));
    problem.or(unclassified).map_or(Ok(()), Err)
}

/// Passes a complete report with no race and no failure.
pub fn check_silence(report: &Report) -> Result<(), Failure> {
    match first_finding(report) {
        Some(finding) => Err(Cause::FalseReport.with(finding)),
        None => check_complete(report),
    }
}

/// The first race or failure of a report, in one line.
pub fn first_finding(report: &Report) -> Option<String> {
    report.races.first().map(describe).or_else(|| {
        let violation = &report.failures.first()?.violation;
        let place = violation.stack.first().map(|frame| format!(" in {}", place(frame)));
        Some(format!("{}: {}{}", violation.kind, violation.detail, place.unwrap_or_default()))
    })
}

pub fn describe(race: &Race) -> String {
    let places = race.accesses.iter().filter_map(|access| access.stack.first()).map(place);
    format!("a race on `{}` in {}", race.variable, places.collect::<Vec<_>>().join(" and "))
}

fn place(frame: &SourceFrame) -> String {
    format!("{}:{}", frame.function, frame.line.unwrap_or(0))
}

fn one_line(text: &str, lines: usize) -> String {
    text.lines().take(lines).map(str::trim).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_stop_that_forebode_names_is_excused() {
        for (status, stderr, cause) in [
            (Some(3), "hello error: `fork` is not modelled\n", Cause::Unsupported),
            (Some(3), "error: the run did not end within 9 instructions\n", Cause::Limit),
            (None, "", Cause::Limit),
            (Some(3), "", Cause::WrongResult),
            (Some(1), "error: the test's own message\n", Cause::WrongResult),
            (Some(134), "error: abort: the program calls `abort`\n", Cause::WrongResult),
            (Some(134), "error: deadlock: all threads wait\n", Cause::FalseReport),
            (Some(2), "thread 'main' panicked at x\nerror: no program\n", Cause::WrongResult),
        ] {
            let (stdout, time) = Default::default();
            let run = Finished { status, stdout, stderr: stderr.to_owned(), time };
            assert_eq!(Failure::of_process(&run).cause, cause, "{stderr}");
        }
    }
}
