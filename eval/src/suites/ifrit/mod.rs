//! Runs programs under IFRit, and sees that it raises no false alarm.

pub mod cost;
mod generate;
mod log;

use std::path::{Path, PathBuf};
use std::time::Duration;

use forebode_classifier::report::{Race, Verdict};
use forebode_labels::Labelled;

use super::labelled::programs_in;
use crate::harness::failure::{self, Cause};
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::Process;
use crate::harness::suite::{Prepared, Suite, Test};

const CLEAN: Group = Group { title: "race-free programs with no report", target: 100 };
const GENERATED: Group =
    Group { title: "generated race-free programs with no report", target: 100 };
const RACY: Group = Group { title: "racy kernels whose reports `triage` bears out", target: 100 };
/// Their races lead to no hang, and they need no client.
const KERNELS: &str = "apps/";

pub struct Alarms {
    pub runs: usize,
    pub generated: u64,
}

#[derive(Clone)]
pub enum Subject {
    Labelled(PathBuf),
    Generated(u64),
}

impl Suite for Alarms {
    const NAME: &str = "ifrit";
    type Data = Subject;
    type Ready = Subject;

    fn tests(&self) -> anyhow::Result<Vec<Test<Subject>>> {
        let generated = |seed| Test {
            name: format!("generated/{seed}"),
            group: GENERATED,
            data: Subject::Generated(seed),
        };
        let mut tests: Vec<_> = (0..self.generated).map(generated).collect();
        for name in programs_in(Path::new("programs"))? {
            let path = Path::new("programs").join(&name);
            let program = Labelled::read(&path)?;
            let group = match program.labels.is_empty() {
                // A server waits for ever for its clients.
                _ if program.clients().next().is_some() => continue,
                // Its failure may be a hang.
                _ if program.fails => continue,
                true => CLEAN,
                false if name.starts_with(KERNELS) => RACY,
                false => continue,
            };
            tests.push(Test { name, group, data: Subject::Labelled(path) });
        }
        Ok(tests)
    }

    fn prepare(&self, test: &Test<Subject>) -> Prepared<Subject> {
        Ok(Ok(test.data.clone()))
    }

    fn judge(&self, subject: Subject, limit: Duration) -> anyhow::Result<Outcome> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        let (file, text, level, arguments) = match &subject {
            &Subject::Generated(seed) => {
                ("generated.c".to_owned(), generate::race_free_program(seed), seed % 3, Vec::new())
            }
            Subject::Labelled(path) => {
                let program = Labelled::read(path)?;
                (program.file.clone(), std::fs::read_to_string(path)?, 0, program.words("args")?)
            }
        };
        std::fs::write(folder.join(&file), &text)?;
        let instrument = Process::forebode(folder)?.line("instrument -o watched");
        instrument.arg(format!("-O{level}")).arg(&file).succeed()?;

        let is_racy = text.contains("// race:");
        let mut log = String::new();
        for run in 0..self.runs {
            let cap = if run % 2 == 0 { "IFRIT_OPTIONS=" } else { "IFRIT_OPTIONS=cap=0" };
            let watched = Process::new(folder, "env").args([cap, "./watched"]).args(&arguments);
            let run =
                watched.within(if is_racy { Duration::from_secs(5) } else { limit }).finish()?;
            if !is_racy && (!run.is_success() || run.stderr.contains("IFRit")) {
                return Ok(Outcome::Failed(Cause::WrongResult.with(run.stderr)));
            }
            log += &run.stderr;
        }
        match subject {
            Subject::Labelled(path) if log.contains("IFRit") => triage(&path, &log, folder),
            _ => Ok(Outcome::Passed),
        }
    }
}

/// Each reported race must be one that the interpreter has too, and gives a verdict.
fn triage(program: &Path, log: &str, folder: &Path) -> anyhow::Result<Outcome> {
    std::fs::write(folder.join("races.log"), log)?;
    let triage = Process::forebode(folder)?.line("triage --format json --report races.log");
    let run = triage.args(Labelled::read(program)?.set_up(folder)?).finish()?;
    let races = match failure::report_of(&run) {
        Ok(report) => report.races,
        Err(failure) => return Ok(Outcome::Failed(failure)),
    };
    println!("{}: {} races", program.display(), races.len());
    let is_real = |race: &&Race| {
        race.verdict != Some(Verdict::Unclassified)
            && race.triage.as_ref().is_some_and(|own| own.reproduced && !own.not_a_race)
    };
    Ok(match races.iter().find(|race| !is_real(race)) {
        Some(race) => Outcome::Failed(Cause::WrongResult.with(failure::describe(race))),
        None => Outcome::Passed,
    })
}
