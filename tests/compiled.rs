//! Compiled code changes nothing but the time that a run takes.

use std::path::{Path, PathBuf};
use std::process::Command;

use forebode_engine::Compiling;
use forebode_frontend::Build;
use forebode_lockstep::{Share, compare};
use serde_json::Value;

use crate::common::{Scratch, project_path, sources_in};

fn lockstep(source: PathBuf, level: &str, when: Compiling, runs: u64) -> Share {
    let mut build = Build::new(vec![source.clone()]);
    build.compiler_flags = vec![level.to_owned(), "-w".to_owned()];
    let program = forebode_frontend::load(&build, &forebode::library()).unwrap().program;
    compare(&program, when, runs, 1)
        .unwrap_or_else(|error| panic!("{source:?} at {level}: {error}"))
}

#[test]
fn each_operation_is_compiled_to_what_the_interpreter_does() {
    for source in sources_in("tests/semantics") {
        for level in ["-O0", "-O2"] {
            assert!(lockstep(source.clone(), level, Compiling::Always, 2).compiled > 0);
        }
    }
}

#[test]
fn hot_code_is_compiled_and_stops_where_the_interpreter_does() {
    for source in ["tests/compiled/hot.c", "tests/compiled/containers.cpp"] {
        for (level, when) in
            [("-O0", Compiling::WhenHot), ("-O2", Compiling::WhenHot), ("-O1", Compiling::Always)]
        {
            let share = lockstep(project_path(source), level, when, 8);
            assert!(10 * share.compiled > share.all, "{source} at {level}: {share:?}");
        }
    }
}

#[test]
fn racy_programs_make_the_same_moves() {
    for source in sources_in("programs/basic").into_iter().step_by(4) {
        lockstep(source, "-O1", Compiling::Always, 4);
    }
}

fn check(scratch: &Scratch, when: &str, arguments: &str) -> crate::common::Finished {
    let mut command = Command::new(Path::new(env!("CARGO_BIN_EXE_forebode")));
    scratch.run(command.env("FOREBODE_COMPILE", when).args(arguments.split(' ')))
}

#[test]
fn a_report_is_the_same_with_and_without_compiled_code() {
    let scratch = Scratch::with_copy_of(project_path("tests/compiled/hot.c"));
    let [never, always] = ["never", "always"].map(|when| {
        let mut report = check(&scratch, when, "check program.c -O1 --format json").json();
        report["stats"]["seconds"] = Value::Null;
        report
    });
    assert_ne!(never["races"], serde_json::json!([]));
    assert_eq!(never, always);
}

#[test]
fn a_bad_access_in_a_hot_loop_is_the_violation_that_it_is_in_a_cold_one() {
    let scratch = Scratch::with_copy_of(project_path("tests/compiled/faults.c"));
    let expected = [
        "out of bounds",
        "out of bounds",
        "use after free",
        "constant",
        "division by zero",
        "in no object",
    ];
    for (case, expected) in expected.into_iter().enumerate() {
        let [never, hot] = ["never", "when-hot"]
            .map(|when| check(&scratch, when, &format!("run program.c -O1 -- {case}")));
        assert!(never.stderr.replace('-', " ").contains(expected), "{case}: {}", never.stderr);
        assert_eq!((never.status, never.stderr), (hot.status, hot.stderr));
    }
}

#[test]
fn an_unknown_choice_of_when_to_compile_is_refused() {
    let refused = check(&Scratch::new(), "soon", "run absent.c");
    assert_eq!(refused.status, 2);
    assert!(refused.stderr.contains("FOREBODE_COMPILE must be"), "{}", refused.stderr);
}
