//! Runs programs under IFRit, and sees that it raises no false alarm.

pub mod cost;
mod generate;
mod log;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forebode_labels::Labelled;

use super::labelled::programs_in;
use crate::harness::failure::Cause;
use crate::harness::process::Process;
use crate::harness::suite::{Group, Outcome, Prepared, Suite, Test};

const CLEAN: Group = Group { title: "race-free programs with no report", target: 100 };
const GENERATED: Group =
    Group { title: "generated race-free programs with no report", target: 100 };
const RACY: Group = Group { title: "racy kernels whose reports are all labelled", target: 100 };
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
        let (file, text, level, arguments) = match subject {
            Subject::Generated(seed) => {
                ("generated.c".to_owned(), generate::race_free_program(seed), seed % 3, Vec::new())
            }
            Subject::Labelled(path) => {
                let program = Labelled::read(&path)?;
                (program.file.clone(), std::fs::read_to_string(path)?, 0, program.words("args")?)
            }
        };
        std::fs::write(folder.join(&file), &text)?;
        let instrument = Process::forebode(folder)?.line("instrument -o watched");
        instrument.arg(format!("-O{level}")).arg(&file).succeed()?;

        let is_racy = text.contains("// race:");
        let mut races = BTreeSet::new();
        for run in 0..self.runs {
            let cap = if run % 2 == 0 { "IFRIT_OPTIONS=" } else { "IFRIT_OPTIONS=cap=0" };
            let watched = Process::new(folder, "env").args([cap, "./watched"]).args(&arguments);
            let run =
                watched.within(if is_racy { Duration::from_secs(5) } else { limit }).finish()?;
            if !is_racy && (!run.is_success() || run.stderr.contains("IFRit")) {
                return Ok(Outcome::Failed(Cause::WrongResult.with(run.stderr)));
            }
            races.extend(log::races_in(&run.stderr)?);
        }
        if is_racy {
            println!("{file}: {} races", races.len());
        }
        let is_tagged = |place: &String| {
            let number = place.rsplit(':').next().and_then(|line| line.parse::<usize>().ok());
            let line = number.and_then(|number| text.lines().nth(number.checked_sub(1)?));
            line.is_some_and(|line| line.contains("// race:"))
        };
        Ok(match races.iter().find(|race| !race.iter().any(is_tagged)) {
            Some(race) => {
                Outcome::Failed(Cause::WrongResult.with(format!("{race:?} has no label")))
            }
            None => Outcome::Passed,
        })
    }
}
