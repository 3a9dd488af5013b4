//! The commands of `docs/walkthroughs.md` print what it shows.

use std::path::Path;
use std::process::Command;

use crate::common::{Scratch, project_path};

/// Whether `line` is the `shown` one, in which `...` stands for any text.
fn is_shown_as(line: &str, shown: &str) -> bool {
    let pattern = Vec::from_iter(shown.trim_end().split("...").map(regex::escape)).join(".*");
    regex::Regex::new(&format!("^{pattern}$")).unwrap().is_match(line.trim_end())
}

/// Runs the commands under one heading, in a new copy of the example project.
fn follow(heading: &str) {
    let scratch = Scratch::new();
    for file in project_path("examples/tally").read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), scratch.path(&file.file_name().to_string_lossy())).unwrap();
    }
    let own = Path::new(env!("CARGO_BIN_EXE_forebode")).parent().unwrap().display();
    let path = format!("{own}:{}", std::env::var("PATH").unwrap());

    let page = std::fs::read_to_string(project_path("docs/walkthroughs.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let blocks = section.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let steps = Vec::from_iter(blocks.flat_map(|block| block.split("\n$ ").skip(1)));
    assert!(!steps.is_empty());
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let script = format!("exec 2>&1; {command}");
        let printed =
            scratch.run(Command::new("sh").args(["-c", &script]).env("PATH", &path)).stdout;
        let mut lines = printed.lines();
        for shown in shown.lines().filter(|line| !matches!(*line, "" | "...")) {
            let is_there = lines.any(|line| is_shown_as(line, shown));
            assert!(is_there, "`{command}` does not print `{shown}` in its place:\n{printed}");
        }
    }
}

#[test]
fn from_a_test_suite_to_verdicts() {
    follow("From a test suite");
}

#[test]
fn from_a_log_to_a_checked_fix() {
    follow("From a ThreadSanitizer log");
}

#[test]
fn a_nightly_farm() {
    follow("A nightly farm");
}
