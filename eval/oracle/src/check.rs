//! Runs `forebode check` as a user would, and reads its JSON report.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, bail};
use serde::Deserialize;

use crate::enumerate::{Class, Pair};
use crate::source::Source;

/// Which of the two ways of searching `check` is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It tries all schedules where they are few, as they mostly are in a tiny program.
    Default,
    /// It only samples schedules, as it must in a large program.
    NoEnumeration,
}

impl Mode {
    /// What selects this mode on the command line.
    pub fn flag(self) -> Option<&'static str> {
        (self == Mode::NoEnumeration).then_some("--no-enumeration")
    }
}

/// The `forebode check` that is under test.
pub struct Checker {
    /// The executable to start.
    pub forebode: PathBuf,
    /// Whether it may try all schedules.
    pub mode: Mode,
}

pub struct Reported {
    pub lines: Pair<usize>,
    /// `None` for `unclassified`.
    pub verdict: Option<Class>,
    /// The race whose verdict it takes, at the end of the chain of `depends_on`.
    pub root: Option<Pair<usize>>,
}

/// A violation, as closely as the oracle and a report can be held to agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// A crash or a failed assertion, on this line of the C source.
    AtLine(usize),
    /// A deadlock or an endless loop, anywhere.
    Hang,
}

pub struct Findings {
    pub races: Vec<Reported>,
    /// Under a race or under `failures`.
    pub faults: BTreeSet<Fault>,
    pub seconds: f64,
}

impl Checker {
    /// Checks the program in a scratch folder, with `input` as its argument. It fails only if there
    /// is no usable report.
    pub(crate) fn check(&self, source: &Source, input: i32) -> anyhow::Result<Findings> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("program.c"), source.text())?;
        let output = Command::new(std::path::absolute(&self.forebode)?)
            .args(["check", "program.c", "--format=json", "--jobs=1"])
            // The enumerator knows the statements of the source, in their order.
            .args(["-O0", "--memory-model=sc"])
            .args(self.mode.flag())
            .args(["--", &input.to_string()])
            .current_dir(&folder)
            .stdin(Stdio::null())
            .output()
            .with_context(|| format!("cannot run {}", self.forebode.display()))?;
        read_report(&output.stdout).with_context(|| {
            let complaint = String::from_utf8_lossy(&output.stderr);
            format!("no usable report ({}): {}", output.status, complaint.trim_end())
        })
    }
}

#[derive(Deserialize)]
struct Report {
    races: Vec<Race>,
    failures: Vec<Failure>,
    #[serde(default)]
    problems: Vec<String>,
    stats: Stats,
}

#[derive(Deserialize)]
struct Stats {
    seconds: f64,
}

#[derive(Deserialize)]
struct Failure {
    violation: Violation,
}

#[derive(Deserialize)]
struct Violation {
    kind: String,
    stack: Vec<Frame>,
}

#[derive(Deserialize)]
struct Race {
    id: String,
    verdict: String,
    accesses: [Access; 2],
    depends_on: Option<String>,
    violation: Option<Violation>,
    #[serde(default)]
    other_violations: Vec<Failure>,
}

#[derive(Deserialize)]
struct Access {
    stack: Vec<Frame>,
}

#[derive(Deserialize)]
struct Frame {
    line: Option<usize>,
}

/// A stack without a line gets 0, where the oracle knows no statement.
fn line_of(stack: &[Frame]) -> usize {
    stack.first().and_then(|frame| frame.line).unwrap_or(0)
}

fn read_report(json: &[u8]) -> anyhow::Result<Findings> {
    let report: Report = serde_json::from_slice(json)?;
    if let Some(fault) =
        report.problems.iter().find(|problem| problem.contains("please report this"))
    {
        bail!("forebode has noticed a fault of its own: {fault}");
    }
    let reported = |race: &Race| {
        let root = race.depends_on.is_some().then(|| report.root_of(race)).transpose()?;
        Ok(Reported { lines: race.lines(), verdict: race.class()?, root: root.map(Race::lines) })
    };
    let races = report.races.iter().map(reported).collect::<anyhow::Result<_>>()?;
    let faults = report.violations().map(Violation::fault).collect();
    Ok(Findings { races, faults, seconds: report.stats.seconds })
}

impl Violation {
    fn fault(&self) -> Fault {
        match self.kind.as_str() {
            "deadlock" | "endless-loop" => Fault::Hang,
            _ => Fault::AtLine(line_of(&self.stack)),
        }
    }
}

impl Report {
    fn violations(&self) -> impl Iterator<Item = &Violation> {
        let others = self.races.iter().flat_map(|race| &race.other_violations);
        let failures = others.chain(&self.failures).map(|failure| &failure.violation);
        self.races.iter().filter_map(|race| race.violation.as_ref()).chain(failures)
    }

    fn root_of<'r>(&'r self, mut race: &'r Race) -> anyhow::Result<&'r Race> {
        for _ in &self.races {
            let Some(id) = &race.depends_on else { return Ok(race) };
            let parent = self.races.iter().find(|other| other.id == *id);
            race = parent.with_context(|| format!("a race depends on {id}, which is absent"))?;
        }
        bail!("race {} depends on itself", race.id)
    }
}

impl Race {
    fn lines(&self) -> Pair<usize> {
        Pair::new(line_of(&self.accesses[0].stack), line_of(&self.accesses[1].stack))
    }

    fn class(&self) -> anyhow::Result<Option<Class>> {
        match Class::ALL.into_iter().find(|class| class.name() == self.verdict) {
            None if self.verdict != "unclassified" => bail!("{} is no verdict", self.verdict),
            class => Ok(class),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn race(id: &str, lines: [usize; 2], depends_on: Option<&str>) -> Value {
        let accesses = lines.map(|line| json!({"stack": [{"line": line}]}));
        let verdict = "output-differs";
        json!({"id": id, "verdict": verdict, "accesses": accesses, "depends_on": depends_on})
    }

    fn read(races: &[Value]) -> anyhow::Result<Vec<Reported>> {
        Ok(read_with(races, &[])?.races)
    }

    fn read_with(races: &[Value], failures: &[Value]) -> anyhow::Result<Findings> {
        let report = json!({"races": races, "failures": failures, "stats": {"seconds": 1}});
        read_report(report.to_string().as_bytes())
    }

    #[test]
    fn a_violation_counts_wherever_the_report_has_it() {
        let violation = |kind, line| json!({"kind": kind, "stack": [{"line": line}]});
        let mut racy = race("a", [1, 2], None);
        racy["violation"] = violation("double-free", 3);
        racy["other_violations"] = json!([{"violation": violation("use-after-free", 4)}]);
        let findings = read_with(&[racy], &[json!({"violation": violation("deadlock", 5)})]);
        assert_eq!(
            findings.unwrap().faults,
            [Fault::AtLine(3), Fault::AtLine(4), Fault::Hang].into()
        );
    }

    #[test]
    fn a_chain_of_dependence_is_followed_to_its_root() {
        let chain =
            [race("c", [5, 6], Some("b")), race("b", [3, 4], Some("a")), race("a", [2, 1], None)];
        let roots: Vec<_> = read(&chain).unwrap().iter().map(|race| race.root).collect();
        assert_eq!(roots, [Some(Pair(1, 2)), Some(Pair(1, 2)), None]);
    }

    #[test]
    fn a_chain_without_a_root_is_refused() {
        assert!(read(&[race("a", [1, 2], Some("b"))]).is_err());
        assert!(read(&[race("a", [1, 2], Some("b")), race("b", [3, 4], Some("a"))]).is_err());
    }
}
