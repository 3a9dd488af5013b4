//! Asks for a patch for each harmful program, applies it, and checks the result.

use std::path::{Path, PathBuf};
use std::time::Duration;

use forebode_labels::Labelled;

use super::labelled::programs_in;
use crate::harness::failure::{self, Cause};
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::Process;
use crate::harness::suite::{Prepared, Suite, Test};
use crate::harness::{native, sources};

const GROUP: Group = Group { title: "harmful programs that get a patch", target: 80 };

const NATIVE_LIMIT: Duration = Duration::from_secs(20);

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
        for name in programs_in(&self.folder)? {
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
        match self.check_patched(folder, &arguments, limit)? {
            Outcome::Passed => run_sanitized(&program, folder, &fix.stderr),
            other => Ok(other),
        }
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

/// Runs the patched program under ThreadSanitizer, which must report no race on a line with a
/// variable that the `account` of the patch names. Servers and Rust are left out.
fn run_sanitized(program: &Labelled, folder: &Path, account: &str) -> anyhow::Result<Outcome> {
    if program.file.ends_with(".rs") || program.clients().next().is_some() {
        return Ok(Outcome::Passed);
    }
    let flags = program
        .words("flags")?
        .into_iter()
        .filter(|own| own.starts_with("-D") || own.starts_with("--std="));
    let compiler = if program.file.ends_with(".c") { "clang-22" } else { "clang++-22" };
    let build =
        Process::new(folder, compiler).line("-w -g -fsanitize=thread -o sanitized").args(flags);
    let header = native::include(&sources::own("../frontend/include"));
    build.arg(header).arg(&program.file).arg("-lm").succeed()?;
    std::fs::write(folder.join("stdin.txt"), program.stdin().unwrap_or_default())?;
    let run = Process::new(folder, "sh").args(["-c", "./sanitized \"$@\" < stdin.txt", "sh"]);
    let run = run.args(program.words("args")?).within(NATIVE_LIMIT).finish()?;
    let patches = account.lines().filter(|line| line.starts_with("patch: "));
    let variables = Vec::from_iter(patches.flat_map(|line| line.split('`').skip(1).step_by(2)));
    let text = sources::read(&folder.join(&program.file))?;
    let is_on_variable = |summary: &&str| {
        let place = summary.split_once(&format!("{}:", program.file)).map_or("", |own| own.1);
        let number = place.split([':', ' ']).next().and_then(|own| own.parse::<usize>().ok());
        let line = number.and_then(|own| text.lines().nth(own - 1)).unwrap_or_default();
        line.split(|own: char| !own.is_alphanumeric() && own != '_')
            .any(|word| variables.contains(&word))
    };
    let mut races =
        run.stderr.lines().filter(|line| line.starts_with("SUMMARY: ThreadSanitizer: data race"));
    Ok(races.find(is_on_variable).map_or(Ok(()), |race| Err(Cause::WrongResult.with(race))).into())
}
