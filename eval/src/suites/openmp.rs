//! The OpenMP tests in LLVM's sources: those of the race detector Archer, and those of the runtime.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::detection::{Detection, Label};
use super::tsan::commands;
use crate::harness::failure::Failure;
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::Process;
use crate::harness::suite::{Prepared, Suite, Test};
use crate::harness::{native, sources};

const RUNTIME_TESTS: &str = "openmp/runtime/test";
const ARCHER_TESTS: &str = "openmp/tools/archer/tests";

const RUNTIME: Group = Group { title: "tests of the OpenMP runtime", target: 80 };
/// They test the interface for tools, the placing of threads, and the compiler.
const OTHER_SUBJECTS: [&str; 3] = ["ompt/", "affinity/", "transform/"];

/// `None` if it does not compile.
fn compile(name: &str, root: &Path, source: &Path) -> anyhow::Result<Option<native::Bitcode>> {
    let mut flags = native::words("-O0 -g -fopenmp");
    flags.push(native::include(&root.join(RUNTIME_TESTS)));
    let first = commands(&sources::read(source)?).into_iter().next().unwrap_or_default();
    flags.extend(first.split_whitespace().filter(|word| word.starts_with("-D")).map(str::to_owned));
    native::compile(name, source, &flags)
}

fn left_out<T>(reason: &str) -> Prepared<T> {
    Ok(Err(Outcome::LeftOut(reason.to_owned())))
}

pub struct Archer {
    root: PathBuf,
}

impl Archer {
    pub fn new() -> anyhow::Result<Archer> {
        Ok(Archer { root: super::llvm_tests()? })
    }
}

impl Suite for Archer {
    const NAME: &str = "archer";
    type Data = Label;
    type Ready = Detection;

    fn tests(&self) -> anyhow::Result<Vec<Test<Label>>> {
        let folder = self.root.join(ARCHER_TESTS);
        let test_of = |name: String| {
            let text = sources::read(&folder.join(&name))?;
            let is_racy = text.contains("CHECK: WARNING: ThreadSanitizer: data race");
            let label = if is_racy { Label::Racy } else { Label::RaceFree };
            Ok(Test { name, group: label.group(), data: label })
        };
        sources::matches(&folder, "*/*.c")?.into_iter().map(test_of).collect()
    }

    fn prepare(&self, Test { name, data: label, .. }: &Test<Label>) -> Prepared<Detection> {
        let source = self.root.join(ARCHER_TESTS).join(name);
        let Some(bitcode) = compile(&format!("archer/{name}"), &self.root, &source)? else {
            return left_out("does not compile");
        };
        Ok(Ok(Detection { label: *label, inputs: vec![bitcode.path], arguments: Vec::new() }))
    }

    fn judge(&self, detection: Detection, limit: Duration) -> anyhow::Result<Outcome> {
        detection.judge(limit)
    }
}

/// Each test checks itself, and exits with 0 if it passes.
pub struct Libomp {
    root: PathBuf,
}

/// What the first `RUN` command that starts a test gives to it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Start {
    variables: Vec<String>,
    arguments: Vec<String>,
}

impl Start {
    fn of(text: &str) -> Start {
        let commands = commands(text);
        let mut steps = commands.iter().flat_map(|command| command.split("&&"));
        let split = steps.find_map(|step| step.split_once("%libomp-run"));
        let Some((before, after)) = split.filter(|_| !commands[0].contains("-and-run")) else {
            return Start::default();
        };
        let variables = before.split_whitespace().filter(|word| word.contains('='));
        let variables = variables.map(|word| word.replace(['\'', '"'], "")).collect();
        Start { variables, arguments: native::words(after) }
    }
}

impl Libomp {
    pub fn new() -> anyhow::Result<Libomp> {
        Ok(Libomp { root: super::llvm_tests()? })
    }
}

impl Suite for Libomp {
    const NAME: &str = "libomp";
    type Data = PathBuf;
    type Ready = (PathBuf, Start);

    fn tests(&self) -> anyhow::Result<Vec<Test<PathBuf>>> {
        let folder = self.root.join(RUNTIME_TESTS);
        let mut names = sources::matches(&folder, "**/*.c")?;
        names.extend(sources::matches(&folder, "**/*.cpp")?);
        names.retain(|name| !OTHER_SUBJECTS.iter().any(|other| name.starts_with(other)));
        let test_of = |name| Test { data: folder.join(&name), name, group: RUNTIME };
        Ok(names.into_iter().map(test_of).collect())
    }

    fn prepare(&self, Test { name, data: source, .. }: &Test<PathBuf>) -> Prepared<Self::Ready> {
        let text = sources::read(source)?;
        if text.contains("FileCheck") {
            return left_out("is judged by what the runtime prints");
        }
        if text.contains("XFAIL: true") || text.contains("REQUIRES: ompx_taskgraph") {
            return left_out("does not pass with an ordinary build of LLVM's runtime");
        }
        let Some(bitcode) = compile(&format!("libomp/{name}"), &self.root, source)? else {
            return left_out("does not compile");
        };
        let is_extension = |name: &String| name.starts_with("kmp_") || name.starts_with("kmpc_");
        if bitcode.imports.iter().any(is_extension) {
            return left_out("calls an extension of LLVM's runtime");
        }
        Ok(Ok((bitcode.path, Start::of(&text))))
    }

    fn judge(&self, (bitcode, start): Self::Ready, limit: Duration) -> anyhow::Result<Outcome> {
        let scratch = tempfile::tempdir()?;
        let variables = start.variables.iter().map(|variable| format!("--env={variable}"));
        let forebode = Process::forebode(scratch.path())?.arg("run").arg(bitcode).args(variables);
        let run = forebode.arg("--").args(&start.arguments).within(limit).finish()?;
        Ok(if run.is_success() { Ok(()) } else { Err(Failure::of_process(&run)) }.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_starts_as_its_first_run_does() {
        let text = "// RUN: %libomp-compile -DA=1\n// RUN: env B='2' %libomp-run 7\n\
                    // RUN: env B=3 %libomp-run";
        let start = Start { variables: vec!["B=2".into()], arguments: vec!["7".into()] };
        assert_eq!(Start::of(text), start);
        assert_eq!(Start::of(&text.replace("-compile", "-compile-and-run")), Start::default());
    }
}
