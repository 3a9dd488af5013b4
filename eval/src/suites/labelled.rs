//! Programs that carry their right verdicts, in the format that `programs/README.md` describes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use forebode_classifier::Report;
use forebode_classifier::report::{Access, Verdict};

use super::detection::check_silence;
use crate::harness::failure::{self, Cause, Failure};
use crate::harness::process::Process;
use crate::harness::sources;
use crate::harness::suite::{Group, Outcome, Prepared, Suite, Test};

const GROUP: Group = Group { title: "programs with every label right", target: 100 };
const LANGUAGES: [&str; 3] = ["c", "cpp", "rs"];

/// The worst verdict for each tag.
type Labels = BTreeMap<String, Verdict>;

pub struct Labelled {
    folder: PathBuf,
}

pub struct Program {
    file: String,
    text: String,
}

impl Labelled {
    pub fn new(folder: Option<PathBuf>) -> Labelled {
        Labelled { folder: folder.unwrap_or_else(|| sources::own("../programs/lang")) }
    }
}

impl Suite for Labelled {
    const NAME: &str = "labelled";
    type Data = PathBuf;
    type Ready = Program;

    fn tests(&self) -> anyhow::Result<Vec<Test<PathBuf>>> {
        let folder =
            self.folder.canonicalize().with_context(|| self.folder.display().to_string())?;
        let mut tests = Vec::new();
        for language in LANGUAGES {
            for name in sources::matches(&folder, &format!("**/*.{language}"))? {
                tests.push(Test { data: folder.join(&name), name, group: GROUP });
            }
        }
        Ok(tests)
    }

    fn prepare(&self, test: &Test<PathBuf>) -> Prepared<Program> {
        let file = test.data.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let program = Program { file, text: sources::read(&test.data)? };
        let is_labelled = program.header("expect").next().is_some();
        Ok(if is_labelled { Ok(program) } else { Err(Outcome::LeftOut("has no label".to_owned())) })
    }

    fn judge(&self, program: Program, limit: Duration) -> anyhow::Result<Outcome> {
        let expected = program.labels()?;
        let scratch = tempfile::tempdir()?;
        let run = program.check_in(scratch.path())?.within(limit).finish()?;
        Ok(failure::report_of(&run).and_then(|report| program.score(&expected, &report)).into())
    }
}

impl Program {
    fn header(&self, name: &str) -> impl Iterator<Item = &str> {
        let prefix = format!("// {name}:");
        self.text.lines().filter_map(move |line| line.strip_prefix(&prefix)).map(str::trim)
    }

    fn words(&self, name: &str) -> anyhow::Result<Vec<String>> {
        let line = self.header(name).collect::<Vec<_>>().join(" ");
        shlex::split(&line).with_context(|| format!("a quote is not closed in {line:?}"))
    }

    fn labels(&self) -> anyhow::Result<Labels> {
        let parse = |label: &str| {
            let (tag, name) = label.split_once(' ').unwrap_or_default();
            ensure!(!tag.is_empty(), "{label:?} is no label");
            Ok((tag.to_owned(), serde_json::from_value(name.trim().into())?))
        };
        self.header("expect").filter(|&label| label != "none").map(parse).collect()
    }

    fn check_in(&self, folder: &Path) -> anyhow::Result<Process> {
        std::fs::write(folder.join(&self.file), &self.text)?;
        let mut check = Process::forebode(folder)?.line("check --format json --jobs 1");
        if let Some(stdin) = self.header("stdin").next() {
            std::fs::write(folder.join("stdin.txt"), format!("{stdin}\n"))?;
            check = check.line("--stdin stdin.txt");
        }
        Ok(check.arg(&self.file).args(self.words("flags")?).arg("--").args(self.words("args")?))
    }

    /// The tag on the innermost line of the access that is in this program's file.
    fn tag_of(&self, access: &Access) -> Option<String> {
        let is_own = |file: &str| Path::new(file).ends_with(&self.file);
        let frame = access.stack.iter().find(|frame| frame.file.as_deref().is_some_and(is_own))?;
        let line = self.text.lines().nth((frame.line? as usize).checked_sub(1)?)?;
        Some(line.split_once("// race:")?.1.trim().to_owned())
    }

    fn score(&self, expected: &Labels, report: &Report) -> Result<(), Failure> {
        if expected.is_empty() {
            return check_silence(report);
        }
        let mut found = Labels::new();
        for race in &report.races {
            let tags: Vec<_> = race.accesses.iter().filter_map(|own| self.tag_of(own)).collect();
            if tags.is_empty() {
                return Err(Cause::FalseReport.with(failure::describe(race)));
            }
            let verdict = race.verdict.unwrap_or(Verdict::Unclassified);
            for tag in tags {
                found
                    .entry(tag)
                    .and_modify(|worst| *worst = verdict.min(*worst))
                    .or_insert(verdict);
            }
        }
        if found == *expected {
            return Ok(());
        }
        if found.is_empty() {
            failure::check_complete(report)?;
        }
        Err(Cause::WrongResult.with(format!("expected {expected:?}, found {found:?}")))
    }
}
