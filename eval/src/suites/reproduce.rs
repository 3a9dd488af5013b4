//! Builds the evidence of each harmful verdict natively, and runs it many times.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use forebode_classifier::Report;
use forebode_classifier::report::{Evidence, Race};
use forebode_labels::Labelled;
use forebode_native::reproducer;

use super::labelled::programs_in;
use crate::harness::failure::{self, Cause};
use crate::harness::loading::load_trace;
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::Process;
use crate::harness::suite::{Prepared, Suite, Test};
use crate::programs::memcached;

const PROGRAMS: Group = Group { title: "harmful programs that always reproduce", target: 100 };
const SERVER: Group = Group { title: "memcached's crash always reproduces", target: 100 };

pub struct Reproduce {
    pub folder: PathBuf,
    /// Of the traces of a program's first race of each verdict. Its other traces run once.
    pub runs: usize,
}

impl Suite for Reproduce {
    const NAME: &str = "reproduce";
    /// `None` is memcached.
    type Data = Option<PathBuf>;
    type Ready = Option<Labelled>;

    fn tests(&self) -> anyhow::Result<Vec<Test<Self::Data>>> {
        let mut tests = vec![Test { name: "memcached".to_owned(), group: SERVER, data: None }];
        for name in programs_in(&self.folder)? {
            let path = self.folder.join(&name);
            if Labelled::read(&path)?.labels.values().any(|verdict| verdict.is_harmful()) {
                tests.push(Test { name, group: PROGRAMS, data: Some(path) });
            }
        }
        Ok(tests)
    }

    fn prepare(&self, test: &Test<Self::Data>) -> Prepared<Self::Ready> {
        test.data.as_deref().map(Labelled::read).transpose().map(Ok)
    }

    fn judge(&self, program: Self::Ready, limit: Duration) -> anyhow::Result<Outcome> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        let run = match &program {
            Some(program) => {
                let check = Process::forebode(folder)?.line("check --format json --jobs 1");
                check.args(program.set_up(folder)?).within(limit).finish()?
            }
            None => memcached::check_for_crash(folder, limit)?,
        };
        let mut report = match failure::report_of(&run) {
            Ok(report) => report,
            Err(failure) => return Ok(Outcome::Failed(failure)),
        };
        report.races.retain(|race| race.verdict.is_some_and(|verdict| verdict.is_harmful()));
        if program.is_none() {
            report
                .races
                .retain(|race| race.violation.as_ref().is_some_and(|own| !own.kind.is_hang()));
            report.races.truncate(1);
        }
        self.reproduce_all(folder, &report)
    }
}

impl Reproduce {
    fn reproduce_all(&self, folder: &Path, report: &Report) -> anyhow::Result<Outcome> {
        let (mut traces, mut verdicts) = (BTreeSet::new(), BTreeSet::new());
        for race in &report.races {
            let runs = if verdicts.insert(race.verdict) { self.runs } else { 1 };
            for trace in traces_of(race).filter(|trace| traces.insert(trace.clone())) {
                if let Some(doubt) = first_doubt(&folder.join(&trace), runs)? {
                    let detail = format!("{}, {}: {doubt}", race.variable, trace.display());
                    return Ok(Outcome::Failed(Cause::WrongResult.with(detail)));
                }
            }
        }
        Ok(match traces.is_empty() {
            true => Outcome::Failed(Cause::Missed.with("no race is harmful")),
            false => Outcome::Passed,
        })
    }
}

fn traces_of(race: &Race) -> impl Iterator<Item = PathBuf> {
    let Evidence { primary, alternate, .. } = race.evidence.clone().unwrap_or_default();
    primary.into_iter().chain(alternate)
}

fn first_doubt(path: &Path, runs: usize) -> anyhow::Result<Option<String>> {
    let (trace, subject) = load_trace(path)?;
    let executable = path.with_extension("exe");
    let expected = match reproducer::build(&trace, &subject, &executable) {
        Ok(expected) => expected,
        Err(error) => return Ok(Some(error.to_string())),
    };
    for run in 1..=runs {
        if let Some(doubt) = expected.doubt_about(&executable)? {
            return Ok(Some(format!("in run {run}, {doubt}")));
        }
    }
    Ok(None)
}
