//! ThreadSanitizer's tests. Each is taken as its first `RUN` commands build and check it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::detection::{Detection, Label, UNLABELLED};
use crate::harness::outcome::Outcome;
use crate::harness::suite::{Prepared, Suite, Test};
use crate::harness::{native, notes, sources};

const FILES: [&str; 5] = ["*.c", "*.cpp", "Linux/*.c", "Linux/*.cpp", "libcxx/*.cpp"];
/// Ways to tell the sanitizer to keep quiet.
const SILENCERS: [&str; 4] =
    ["suppressions", "ignorelist", "__tsan_default_options", "no_sanitize"];

pub struct Tsan {
    folder: PathBuf,
    apart: BTreeMap<String, String>,
}

impl Tsan {
    pub fn new() -> anyhow::Result<Tsan> {
        let folder = super::llvm_tests()?.join("compiler-rt/test/tsan");
        Ok(Tsan { folder, apart: notes::read("tsan-apart")? })
    }
}

impl Suite for Tsan {
    const NAME: &str = "tsan";
    /// The test's text.
    type Data = String;
    type Ready = Detection;

    fn tests(&self) -> anyhow::Result<Vec<Test<String>>> {
        let mut tests = Vec::new();
        for pattern in FILES {
            for name in sources::matches(&self.folder, pattern)? {
                let text = sources::read(&self.folder.join(&name))?;
                let group = label_of(&text).map_or(UNLABELLED, Label::group);
                tests.push(Test { name, group, data: text });
            }
        }
        Ok(tests)
    }

    fn prepare(&self, Test { name, data: text, .. }: &Test<String>) -> Prepared<Detection> {
        let left_out = |reason: &str| Ok(Err(Outcome::LeftOut(reason.to_owned())));
        let apart = |reason: &str| Ok(Err(Outcome::Apart(reason.to_owned())));
        let Some(label) = label_of(text) else { return left_out("is not about data races") };
        if name.starts_with("bench_") {
            return left_out("is a benchmark");
        }
        if label == Label::RaceFree && SILENCERS.iter().any(|word| text.contains(word)) {
            return apart("the label rests on a sanitizer option");
        }
        if let Some(reason) = self.apart.get(name) {
            return apart(reason);
        }

        let mut flags = native::words("-O0 -g");
        flags.push(native::include(&self.folder.join("..")));
        let commands = commands(text);
        let first = commands.iter().find(|command| command.contains("%clang"));
        let words = first.into_iter().flat_map(|command| command.split_whitespace());
        flags.extend(words.filter(|word| word.starts_with("-D")).map(str::to_owned));
        let source = self.folder.join(name);
        let Some(bitcode) = native::compile(&format!("tsan/{name}"), &source, &flags)? else {
            return left_out("does not compile");
        };

        let imports = |test: fn(&str) -> bool| bitcode.imports.iter().any(|import| test(import));
        if imports(is_annotation) {
            return apart("calls annotations or the sanitizer's own interface");
        }
        if imports(|name| ["fork", "vfork", "clone", "execv", "execl"].contains(&name)) {
            return left_out("starts a process");
        }
        if commands.iter().any(|command| command.contains("-shared")) {
            return left_out("loads a shared library of its own");
        }
        if !imports(|name| name == "pthread_create" || name.contains("start_thread")) {
            return left_out("starts no thread");
        }
        let inputs = vec![bitcode.path, sources::own("workloads/invisible_barrier.c")];
        Ok(Ok(Detection { label, inputs, arguments: Vec::new() }))
    }

    fn judge(&self, detection: Detection, limit: Duration) -> anyhow::Result<Outcome> {
        detection.judge(limit)
    }
}

fn is_annotation(import: &str) -> bool {
    let is_interface =
        ["Annotate", "__tsan_", "__sanitizer_"].iter().any(|part| import.contains(part));
    is_interface && !import.starts_with("__tsan_testonly_barrier")
}

/// The `RUN` lines, with those that continue joined.
pub(super) fn commands(text: &str) -> Vec<String> {
    let lines: Vec<&str> =
        text.lines().filter_map(|line| Some(line.split_once("RUN:")?.1)).collect();
    lines.join("\n").replace("\\\n", " ").lines().map(str::to_owned).collect()
}

/// `None` if the test expects another kind of report, or does not look at the output.
fn label_of(text: &str) -> Option<Label> {
    let commands = commands(text);
    let command = commands.iter().find(|command| command.contains("FileCheck"))?;
    let options = command.split_whitespace().filter_map(|word| word.strip_prefix("--check-prefix"));
    let mut prefixes: Vec<&str> = options
        .filter_map(|rest| rest.split_once('='))
        .flat_map(|(_, list)| list.split(','))
        .collect();
    if prefixes.is_empty() {
        prefixes.push("CHECK");
    }
    let expected: Vec<&str> =
        text.lines().filter_map(|line| expectation(line, &prefixes)).collect();
    let expects = |words: &str| expected.iter().any(|line| line.contains(words));
    // Both of these pass only if the sanitizer makes the program fail.
    let must_fail = command.contains("%deflake") || command.contains("not %");
    if expects("ThreadSanitizer: data race") {
        Some(Label::Racy)
    } else if expects("ThreadSanitizer: heap-use-after-free") {
        Some(Label::UsesAfterFree)
    } else {
        (!expects("ThreadSanitizer") && !must_fail).then_some(Label::RaceFree)
    }
}

/// What a `CHECK` line says that the output must have.
fn expectation<'a>(line: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    let (directive, pattern) = line.split_once("//")?.1.split_once(':')?;
    let directive = directive.trim();
    let prefix = ["-NEXT", "-DAG", "-SAME"].iter().find_map(|kind| directive.strip_suffix(kind));
    prefixes.contains(&prefix.unwrap_or(directive)).then_some(pattern)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_label_comes_from_what_the_first_check_expects() {
        let label = |command: &str, checks: &str| label_of(&format!("// RUN: {command}\n{checks}"));
        let race = "// CHECK: WARNING: ThreadSanitizer: data race";
        let plain = "%run %t | FileCheck %s";
        assert_eq!(label(plain, race), Some(Label::Racy));
        assert_eq!(label(plain, &race.replace("CHECK", "CHECK-NOT")), Some(Label::RaceFree));
        assert_eq!(label(plain, "// CHECK: ThreadSanitizer: thread leak"), None);
        assert_eq!(label("not %run %t | FileCheck %s", "// CHECK: DONE"), None);
        assert_eq!(label("%run %t", race), None);
        let other = "%run %t | \\\n// RUN: FileCheck --check-prefixes=A,B %s";
        assert_eq!(label(other, race), Some(Label::RaceFree));
        assert_eq!(label(other, &race.replace("CHECK", "B-DAG")), Some(Label::Racy));
    }
}
