//! The generated programs must be varied, and must mean in C what they mean to the enumerator.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

use forebode_oracle::program::{INPUTS, Program, Statement};
use forebode_oracle::{Class, Outcome, Source, generate, outcomes};

const SIGABRT: i32 = 6;
const SIGFPE: i32 = 8;
const SIGSEGV: i32 = 11;

#[test]
fn a_seed_names_one_program() {
    assert_eq!(generate(1).0, generate(1).0);
    assert_ne!(generate(1).0, generate(2).0);
}

#[test]
fn every_class_is_common() {
    let classes: Vec<Class> =
        (1..=200).flat_map(|seed| generate(seed).1.races.into_values()).collect();
    for class in Class::ALL {
        let count = classes.iter().filter(|other| **other == class).count();
        assert!(count * 20 >= classes.len(), "{count} of {} are {class:?}", classes.len());
    }
}

fn ends_as(run: &Output, outcome: &Outcome, program: &Program) -> bool {
    match outcome {
        Outcome::Finished(output) => run.status.success() && run.stdout == output.as_bytes(),
        Outcome::Failure(site) => match program.statements()[site.0] {
            Statement::Divide(_) => run.status.signal() == Some(SIGFPE),
            Statement::Dereference(_) => run.status.signal() == Some(SIGSEGV),
            _ => {
                let place = format!("program.c:{}:", Source::of(program).line_of(*site));
                let names_place = String::from_utf8_lossy(&run.stderr).contains(&place);
                run.status.signal() == Some(SIGABRT) && names_place
            }
        },
        Outcome::Hang(_) => false,
    }
}

#[test]
fn native_runs_end_in_enumerated_outcomes() {
    let folder = tempfile::tempdir().unwrap();
    let run = |words: &[&str]| {
        // The processor could delay a store past a load, but not among threads on a single core.
        let pin =
            r#"exec taskset -c "$(awk '/Cpus_allowed_list/ {print $2+0}' /proc/self/status)" "$@""#;
        let mut command = Command::new("sh");
        command.args(["-c", &format!("ulimit -c 0; {pin}"), "sh"]).args(words);
        command.current_dir(&folder).output().unwrap()
    };
    let mut compared = 0;
    for (program, _) in (1..=40).map(generate) {
        let text = Source::of(&program).text();
        std::fs::write(folder.path().join("program.c"), &text).unwrap();
        let built = run(&["cc", "-O0", "-pthread", "program.c", "-o", "program"]);
        assert!(built.status.success(), "{built:?}\n{text}");
        for input in INPUTS {
            let possible = outcomes(&program, input).unwrap();
            if possible.iter().any(|outcome| matches!(outcome, Outcome::Hang(_))) {
                continue;
            }
            let native = run(&["./program", &input.to_string()]);
            let is_possible = possible.iter().any(|outcome| ends_as(&native, outcome, &program));
            assert!(is_possible, "input {input}: {native:?} is not among {possible:?}\n{text}");
            compared += 1;
        }
    }
    assert!(compared >= 100, "only {compared} runs were sure to end");
}
