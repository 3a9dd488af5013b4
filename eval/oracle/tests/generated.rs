//! The generated programs must be varied, and must mean in C what they mean to the enumerator.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

use forebode_oracle::Vocabulary::{Basic, Rich};
use forebode_oracle::program::{Input, Program, Statement};
use forebode_oracle::{Case, Class, Kind, Outcome, generate, outcomes};

const SIGABRT: i32 = 6;
const SIGFPE: i32 = 8;
const SIGSEGV: i32 = 11;

#[test]
fn a_seed_names_one_program() {
    for kind in [Kind::Basic, Kind::Rich, Kind::Long(1000)] {
        let text = |seed| Case::of_seed(seed, kind).source.text();
        assert_eq!(text(1), text(1));
        assert_ne!(text(1), text(2));
    }
}

#[test]
fn every_class_is_common() {
    for (vocabulary, programs) in [(Basic, 200), (Rich, 60)] {
        let classes: Vec<Class> = (1..=programs)
            .flat_map(|seed| generate(seed, vocabulary).1.races.into_values())
            .collect();
        for class in Class::ALL {
            let count = classes.iter().filter(|other| **other == class).count();
            assert!(count * 20 >= classes.len(), "{count} of {} are {class:?}", classes.len());
        }
    }
}

#[test]
fn every_feature_of_long_programs_is_common() {
    let cases: Vec<Case> = (1..=100).map(|seed| Case::of_seed(seed, Kind::Long(1000))).collect();
    let texts: Vec<String> = cases.iter().map(|case| case.source.text()).collect();
    let statements = ["cond_wait", "cond_signal", "cond_broadcast", "atomic_fetch_add", "free(p)"];
    let inputs = ["atoi", "forebode_symbolic"];
    let additions = ["bystander", "round++", "open_seat", "volatile", "fibonacci", "memcpy"];
    for word in [&statements[..], &inputs, &additions].concat() {
        let count = texts.iter().filter(|text| text.contains(word)).count();
        assert!(count >= 4, "only {count} programs have {word}");
    }
    let raceless = cases.iter().filter(|case| case.truth.races.is_empty()).count();
    assert!(raceless >= 4, "only {raceless} programs fail without a race");
}

/// What is printed without the bystanders, in the live round if there are rounds.
fn live_output(run: &Output, text: &str) -> String {
    let stdout = String::from_utf8_lossy(&run.stdout);
    let live = text.split_once("live = round == ").map(|(_, rest)| rest.split(';').next().unwrap());
    let own: Vec<_> = stdout.lines().filter(|line| !line.starts_with("bystander")).collect();
    let mut rounds = own.split(|line| line.starts_with("round"));
    let lines = rounds.nth(live.map_or(0, |live| live.parse().unwrap())).unwrap();
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

fn ends_as(run: &Output, outcome: &Outcome, case: &Case) -> bool {
    match outcome {
        Outcome::Finished(output) => {
            run.status.success() && live_output(run, &case.source.text()) == *output
        }
        Outcome::Failure(site, _) => match case.program.statements()[site.0] {
            Statement::Divide(_) => run.status.signal() == Some(SIGFPE),
            Statement::Dereference(_) => run.status.signal() == Some(SIGSEGV),
            _ => {
                let place = format!("program.c:{}:", case.source.line_of(*site));
                let names_place = String::from_utf8_lossy(&run.stderr).contains(&place);
                run.status.signal() == Some(SIGABRT) && names_place
            }
        },
        Outcome::Hang(_) => false,
    }
}

/// A native run does not end in a hang, and goes on after most misuse of the heap.
fn shows_natively(outcome: &Outcome, program: &Program) -> bool {
    match outcome {
        Outcome::Finished(_) => true,
        Outcome::Failure(site, _) => !program.statements()[site.0].uses_heap(),
        Outcome::Hang(_) => false,
    }
}

fn assert_native_runs_end_in_enumerated_outcomes(kind: Kind) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("forebode.h"), "#define forebode_symbolic(...)\n").unwrap();
    let run = |words: &[&str]| {
        // The processor could delay a store past a load, but not among threads on a single core.
        let pin =
            r#"exec taskset -c "$(awk '/Cpus_allowed_list/ {print $2+0}' /proc/self/status)" "$@""#;
        let mut command = Command::new("sh");
        command.args(["-c", &format!("ulimit -c 0; {pin}"), "sh"]).args(words);
        command.current_dir(&folder).output().unwrap()
    };
    let mut compared = 0;
    for case in (1..=40).map(|seed| Case::of_seed(seed, kind)) {
        let (program, text) = (&case.program, case.source.text());
        std::fs::write(folder.path().join("program.c"), &text).unwrap();
        let built = run(&["cc", "-O0", "-I.", "-pthread", "program.c", "-o", "program"]);
        assert!(built.status.success(), "{built:?}\n{text}");
        let is_native =
            |&input: &i32| program.input != Input::Marked || input == program.given_input;
        for input in program.input.values().filter(is_native) {
            let possible = outcomes(program, input).unwrap();
            if !possible.iter().all(|outcome| shows_natively(outcome, program)) {
                continue;
            }
            let native = run(&["./program", &input.to_string()]);
            let is_possible = possible.iter().any(|outcome| ends_as(&native, outcome, &case));
            assert!(is_possible, "input {input}: {native:?} is not among {possible:?}\n{text}");
            compared += 1;
        }
    }
    assert!(compared >= 100, "only {compared} runs were sure to end");
}

#[test]
fn native_runs_end_in_enumerated_outcomes() {
    assert_native_runs_end_in_enumerated_outcomes(Kind::Basic);
}

#[test]
fn native_runs_of_long_programs_end_in_the_outcomes_of_the_tiny_ones() {
    assert_native_runs_end_in_enumerated_outcomes(Kind::Long(100_000));
}
