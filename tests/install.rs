//! What a newcomer meets first: the README, the help and the release archive.

use std::process::Command;

use crate::common::{Scratch, project_path};

#[test]
fn the_readme_s_commands_print_its_report() {
    let (readme, scratch) =
        (std::fs::read_to_string(project_path("README.md")).unwrap(), Scratch::new());
    for folder in ["examples", "programs"] {
        std::os::unix::fs::symlink(project_path(folder), scratch.path(folder)).unwrap();
    }
    let commands =
        readme.lines().filter_map(|line| line.strip_prefix("forebode ")?.split_once("  #"));
    let runs: Vec<_> = commands.map(|(line, _)| scratch.forebode(line)).collect();
    assert_eq!(Vec::from_iter(runs.iter().map(|run| run.status)), [1, 0, 1]);
    let shown = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    for line in shown.lines() {
        assert!(
            runs[0].stdout.lines().any(|own| own == line),
            "no `{line}` in\n{}",
            runs[0].stdout
        );
    }
}

#[test]
fn the_examples_in_the_help_are_valid_calls() {
    let scratch = Scratch::new();
    let topics = [
        "",
        "check",
        "test",
        "run",
        "detect",
        "triage",
        "debug",
        "reproduce",
        "instrument",
        "explore",
        "robust",
        "farm",
    ];
    for topic in topics {
        let help = scratch.forebode(&format!("help {topic}")).stdout;
        let examples = help.split_once("Examples:\n").unwrap_or_else(|| panic!("{help}")).1;
        for example in examples.lines().map(|line| line.trim().strip_prefix("forebode ").unwrap()) {
            // Only its files are missing.
            let refused = scratch.forebode(example).stderr;
            assert!(
                refused.starts_with("error: ") && !refused.contains("--help"),
                "{example}: {refused}"
            );
        }
    }
}

#[test]
fn the_archive_works_far_from_the_checkout() {
    let scratch = Scratch::new();
    let mut package = Command::new(project_path("scripts/package"));
    let archive = scratch.run(package.args([env!("CARGO_BIN_EXE_forebode"), "dist"])).stdout;
    assert_eq!(scratch.execute("tar", &format!("xzf {archive} --strip-components=1")).status, 0);
    assert!(scratch.read("share/man/man1/forebode-check.1").contains("memory\\-model"));
    assert_eq!(scratch.execute("bash", "-n share/bash-completion/completions/forebode").status, 0);

    assert!(scratch.path("share/doc/forebode/examples/tally/CMakeLists.txt").exists());
    let source = scratch.read("share/doc/forebode/programs/blame/pool_shutdown.c");
    scratch.write(
        "café au lait.c",
        format!("\u{feff}#include <forebode.h>\n{source}").replace('\n', "\r\n"),
    );
    let check = ["check", "café au lait.c", "--confirm", "--format=json", "--out=a folder"];
    let report = scratch.run(Command::new(scratch.path("bin/forebode")).args(check)).json();
    assert_eq!(report["races"][0]["native"]["confirmed"], true, "{report}");
}
