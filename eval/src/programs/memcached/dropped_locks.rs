//! What if one of memcached's locks were gone? (Portend+, section 6.1)

use std::path::{Path, PathBuf};
use std::time::Duration;

use forebode_classifier::report::{Bug, Race, Verdict};

use super::{OPTIONS, PORT};
use crate::harness::failure::{self, Cause};
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::{Finished, Process};
use crate::harness::suite::{Prepared, Suite, Test};
use crate::programs::build::{self, Toolchain};

const GROUP: Group = Group { title: "dropped locks whose harm is shown", target: 100 };

/// How many bugs the races of one dropped lock may be.
const MAX_BUGS: usize = 2;

#[derive(Clone, Copy)]
pub struct WhatIf {
    line: &'static str,
    /// What each of two clients says. `#` stands for its number.
    script: &'static str,
    rounds: usize,
    /// One of the racing accesses is in a function whose name starts so.
    function: &'static str,
    at_least: Verdict,
}

const INCREMENT: &str =
    "send add n 0 0 1\\r\\n0\\r\\n\nexpect \\n\nsend incr n 1\\r\\n\nexpect \\n\n";
const SET: &str = "send set key# 0 0 1\\r\\nx\\r\\n\nexpect \\n\n";

const WHAT_IFS: [WhatIf; 3] = [
    WhatIf {
        line: "thread.c:912",
        script: INCREMENT,
        rounds: 1,
        function: "do_add_delta",
        at_least: Verdict::OutputDiffers,
    },
    WhatIf {
        line: "items.c:494",
        script: SET,
        rounds: 12,
        function: "do_item_",
        at_least: Verdict::SpecViolated,
    },
    WhatIf {
        line: "slabs.c:660",
        script: SET,
        rounds: 4,
        function: "do_slabs_",
        at_least: Verdict::SpecViolated,
    },
];

pub struct DroppedLocks;

impl Suite for DroppedLocks {
    const NAME: &str = "drop-lock";
    type Data = WhatIf;
    type Ready = (WhatIf, PathBuf);

    fn tests(&self) -> anyhow::Result<Vec<Test<WhatIf>>> {
        Ok(WHAT_IFS.map(|data| Test { name: data.line.to_owned(), group: GROUP, data }).into())
    }

    fn prepare(&self, test: &Test<WhatIf>) -> Prepared<Self::Ready> {
        Ok(Ok((test.data, build::memcached(build::Toolchain::Forebode)?)))
    }

    fn judge(&self, (what_if, server): Self::Ready, limit: Duration) -> anyhow::Result<Outcome> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        let run = what_if.check(&server, folder, limit)?;
        let report = match failure::report_of(&run) {
            Ok(report) => report,
            Err(failure) => return Ok(Outcome::Failed(failure)),
        };
        let Some(race) = report.races.iter().find(|race| what_if.is_shown_by(race)) else {
            let (function, verdict) = (what_if.function, what_if.at_least.name());
            return Ok(Outcome::Failed(
                Cause::Missed.with(format!("no race in {function} is {verdict}")),
            ));
        };
        println!(
            "{} in {:.0?}: {}: {}",
            what_if.line,
            run.time,
            failure::describe(race),
            harm(race)
        );
        let bugs = report.bugs();
        bugs.iter().for_each(|bug| {
            println!("  a bug of {} findings: {}", bug.ids().count(), cause_of(bug))
        });
        let count = bugs.iter().filter(|bug| !bug.races.is_empty()).count();
        if count > MAX_BUGS {
            return Ok(Outcome::Failed(
                Cause::WrongResult.with(format!("its races are {count} bugs")),
            ));
        }
        replay(folder, race)
    }
}

/// Checks the server without a lock that keeps it from crashing. The evidence goes into `folder`.
pub fn check_for_crash(folder: &Path, limit: Duration) -> anyhow::Result<Finished> {
    let [.., slabs] = WHAT_IFS;
    slabs.check(&build::memcached(Toolchain::Forebode)?, folder, limit)
}

impl WhatIf {
    fn check(&self, server: &Path, folder: &Path, limit: Duration) -> anyhow::Result<Finished> {
        let mut check = Process::forebode(folder)?.line("check --format json --drop-lock");
        // One dropped lock makes hundreds of races, and one with its harm is enough.
        check = check.arg(self.line).arg(format!("--budget={}", limit.as_secs()));
        for client in ["1", "2"] {
            std::fs::write(
                folder.join(client),
                self.script.replace('#', client).repeat(self.rounds),
            )?;
            check = check.arg(format!("--client={PORT}={client}"));
        }
        check.arg(server).arg("--").line(OPTIONS).within(3 * limit).finish()
    }

    fn is_shown_by(&self, race: &Race) -> bool {
        let mut frames = race.accesses.iter().filter_map(|access| access.stack.first());
        race.verdict.is_some_and(|verdict| verdict <= self.at_least)
            && frames.any(|frame| frame.function.starts_with(self.function))
    }
}

fn cause_of(bug: &Bug<'_>) -> String {
    let failure = || bug.failures.first().map(|own| own.violation.detail.clone());
    bug.races.first().map(|race| failure::describe(race)).or_else(failure).unwrap_or_default()
}

fn harm(race: &Race) -> String {
    let violation = race.violation.as_ref().map(|own| format!("{}, {}", own.kind, own.detail));
    let difference = race
        .difference
        .as_ref()
        .map(|own| format!("{} gets {:?} or {:?}", own.stream, own.primary, own.alternate));
    violation.or(difference).unwrap_or_default()
}

fn replay(folder: &Path, race: &Race) -> anyhow::Result<Outcome> {
    let evidence = race.evidence.clone().unwrap_or_default();
    for trace in [evidence.primary, evidence.alternate] {
        let run =
            Process::forebode(folder)?.arg("replay").arg(trace.unwrap_or_default()).finish()?;
        if !run.is_success() {
            return Ok(Outcome::Failed(Cause::WrongResult.with(run.stderr)));
        }
    }
    Ok(Outcome::Passed)
}
