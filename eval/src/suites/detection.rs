//! Tests of other race detectors, which say whether they have a race.

use std::path::PathBuf;
use std::time::Duration;

use forebode_classifier::Report;
use forebode_classifier::report::ViolationKind;

use crate::harness::failure::{self, Cause, Failure};
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::Process;

const RACY: Group = Group { title: "racy tests", target: 95 };
/// No report is allowed. The share keeps silence from passing if the tests did not run.
const RACE_FREE: Group = Group { title: "race-free tests", target: 90 };
pub const UNLABELLED: Group = Group { title: "other tests", target: 0 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    Racy,
    /// An access races with a `free`, and comes second.
    UsesAfterFree,
    RaceFree,
}

pub struct Detection {
    pub label: Label,
    pub inputs: Vec<PathBuf>,
    pub arguments: Vec<String>,
}

impl Label {
    pub fn group(self) -> Group {
        if self == Label::RaceFree { RACE_FREE } else { RACY }
    }

    fn check(self, report: &Report) -> Result<(), Failure> {
        let mut violations = report.failures.iter().map(|failure| &failure.violation);
        let is_found = match self {
            Label::RaceFree => return failure::check_silence(report),
            _ if !report.races.is_empty() => true,
            Label::Racy => false,
            Label::UsesAfterFree => violations.any(|own| own.kind == ViolationKind::UseAfterFree),
        };
        if is_found {
            return Ok(());
        }
        failure::check_complete(report)?;
        Err(Cause::Missed.with(failure::first_finding(report).unwrap_or("no report".to_owned())))
    }
}

impl Detection {
    pub fn judge(&self, limit: Duration) -> anyhow::Result<Outcome> {
        let scratch = tempfile::tempdir()?;
        let detect = Process::forebode(scratch.path())?.line("detect --format json --jobs 1");
        let run =
            detect.args(&self.inputs).arg("--").args(&self.arguments).within(limit).finish()?;
        Ok(failure::report_of(&run).and_then(|report| self.label.check(&report)).into())
    }
}
