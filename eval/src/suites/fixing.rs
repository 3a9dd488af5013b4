//! Asks for a patch for each harmful C and C++ program, applies it, and checks the result.

use std::path::{Path, PathBuf};
use std::time::Duration;

use forebode_labels::Labelled;

use super::labelled::programs_in;
use crate::harness::failure::{self, Cause};
use crate::harness::process::Process;
use crate::harness::suite::{Group, Outcome, Prepared, Suite, Test};

const GROUP: Group = Group { title: "harmful programs that get a patch", target: 80 };

pub struct Fixing {
    pub folder: PathBuf,
    /// With which each patched program must pass `check`.
    pub effort: u64,
}

impl Suite for Fixing {
    const NAME: &str = "fixing";
    type Data = PathBuf;
    type Ready = Labelled;

    fn tests(&self) -> anyhow::Result<Vec<Test<PathBuf>>> {
        let mut tests = Vec::new();
        for name in programs_in(&self.folder)?.into_iter().filter(|name| !name.ends_with(".rs")) {
            let path = self.folder.join(&name);
            let program = Labelled::read(&path)?;
            if program.fails || program.labels.values().any(|verdict| verdict.is_harmful()) {
                tests.push(Test { name, group: GROUP, data: path });
            }
        }
        Ok(tests)
    }

    fn prepare(&self, test: &Test<PathBuf>) -> Prepared<Labelled> {
        Labelled::read(&test.data).map(Ok)
    }

    fn judge(&self, program: Labelled, limit: Duration) -> anyhow::Result<Outcome> {
        let scratch = tempfile::tempdir()?;
        let (folder, arguments) = (scratch.path(), program.set_up(scratch.path())?);
        let fix = Process::forebode(folder)?
            .line("fix --jobs 1")
            .args(&arguments)
            .within(limit)
            .finish()?;
        match fix.status {
            Some(0) => std::fs::write(folder.join("fix.diff"), &fix.stdout)?,
            Some(1) => {
                return Ok(Outcome::Failed(
                    Cause::Missed.with(fix.stderr.lines().last().unwrap_or_default()),
                ));
            }
            _ => return Ok(Outcome::Failed(failure::Failure::of_process(&fix))),
        }
        Process::new(folder, "patch").line("-p1 --binary -i fix.diff").succeed()?;
        self.check_patched(folder, &arguments, limit)
    }
}

impl Fixing {
    fn check_patched(
        &self,
        folder: &Path,
        arguments: &[String],
        limit: Duration,
    ) -> anyhow::Result<Outcome> {
        let check = Process::forebode(folder)?.line("check --format json --jobs 1");
        let run = check
            .arg(format!("--effort={}", self.effort))
            .args(arguments)
            .within(limit)
            .finish()?;
        let score = |report| match run.status {
            Some(0) => Ok(()),
            _ => Err(Cause::WrongResult.with(
                failure::first_finding(&report)
                    .unwrap_or_else(|| "its check is incomplete".to_owned()),
            )),
        };
        Ok(failure::report_of(&run).and_then(score).into())
    }
}
