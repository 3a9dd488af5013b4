//! Checks labelled programs with the command, as a user would.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;

use crate::harness::failure::{self, Cause};
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::Process;
use crate::harness::sources;
use crate::harness::suite::{Prepared, Suite, Test};

const GROUP: Group = Group { title: "programs with every label right", target: 100 };
const LANGUAGES: [&str; 3] = ["c", "cpp", "rs"];

pub struct Labelled {
    pub folder: PathBuf,
    /// The instructions of private work to add to each program.
    pub pad: Option<u64>,
}

/// The sources below a folder, by their paths from it.
pub fn programs_in(folder: &Path) -> anyhow::Result<Vec<String>> {
    let mut names = Vec::new();
    for language in LANGUAGES {
        names.extend(sources::matches(folder, &format!("**/*.{language}"))?);
    }
    Ok(names)
}

impl Suite for Labelled {
    const NAME: &str = "labelled";
    type Data = PathBuf;
    type Ready = forebode_labels::Labelled;

    fn tests(&self) -> anyhow::Result<Vec<Test<PathBuf>>> {
        let folder =
            self.folder.canonicalize().with_context(|| self.folder.display().to_string())?;
        let test = |name| Test { data: folder.join(&name), name, group: GROUP };
        Ok(programs_in(&folder)?.into_iter().map(test).collect())
    }

    fn prepare(&self, test: &Test<PathBuf>) -> Prepared<Self::Ready> {
        let program = forebode_labels::Labelled::read(&test.data)?;
        Ok(Ok(if let Some(length) = self.pad { program.padded(length)? } else { program }))
    }

    fn judge(&self, program: Self::Ready, limit: Duration) -> anyhow::Result<Outcome> {
        let scratch = tempfile::tempdir()?;
        let check = Process::forebode(scratch.path())?.line("check --format json --jobs 1");
        let run = check.args(program.set_up(scratch.path())?).within(limit).finish()?;
        let score = |report| match program.mistake_in(&report) {
            Some(mistake) => Err(Cause::WrongResult.with(mistake)),
            None => Ok(()),
        };
        Ok(failure::report_of(&run).and_then(score).into())
    }
}
