//! `triage` calls a report a false alarm exactly where its tool was measured to miss the
//! synchronisation. `triage/measure` writes the measurements.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use crate::common::{Scratch, list, project_path, text, two_threads};
use serde_json::Value;

/// The program has no race, and only the directed runs matter.
const QUICK: &str = "--format json --schedules 1 --no-enumeration --detector hb";

/// For each hand-off of `handoffs.c`, whether a tool in these columns misses it.
fn measured(columns: &[usize]) -> BTreeMap<String, bool> {
    let table = std::fs::read_to_string(project_path("triage/measured.tsv")).unwrap();
    let rows = table.lines().filter(|row| !row.starts_with('#') && !row.starts_with("rust_"));
    let rows = rows.map(|row| Vec::from_iter(row.split('\t')));
    rows.map(|row| (row[0].to_owned(), columns.iter().any(|&at| row[at] == "misses"))).collect()
}

fn triage(scratch: &Scratch, inputs: &str, log: &str) -> Value {
    scratch.write("races.log", log);
    scratch.forebode(&format!("triage --report races.log {QUICK} {inputs}")).json()
}

/// `entry` words a report on the hand-off of that name, on that line, whose taker writes or reads.
fn agrees_with_measurements(columns: &[usize], entry: impl Fn(&str, usize, bool) -> String) {
    let (scratch, expected) = (Scratch::with_copy_of("tests/triage/handoffs.c"), measured(columns));
    let source = scratch.read("program.c");
    let entry = |name: &String| {
        let starts = |line: &str| {
            line.split_once('(').is_some_and(|(head, rest)| {
                !head.contains([' ', '#']) && rest.starts_with(&format!("{name},"))
            })
        };
        entry(name, 1 + source.lines().position(starts).unwrap(), name.ends_with("then_write"))
    };
    let report = triage(&scratch, "program.c", &String::from_iter(expected.keys().map(entry)));
    assert_eq!(list(&report, "races").len(), expected.len());
    let is_wrong = |race: &&Value| {
        let is_missed = expected[text(race, "variable").strip_prefix("by_").unwrap()];
        // What the tool sees cannot be what it has reported, so the code has been mended since.
        let is_said_to_be_seen = race["triage"]["resolved"] == true
            || race["reason"].as_str().is_some_and(|why| why.contains(" sees that, so the"));
        (race["triage"]["not_a_race"] == true, is_said_to_be_seen) != (is_missed, !is_missed)
    };
    let wrong = list(&report, "races").iter().filter(is_wrong);
    let wrong = wrong.map(|race| {
        format!("{} {} {}\n", race["variable"], race["reason"], race["triage"]["false_alarm"])
    });
    assert_eq!(String::from_iter(wrong), "", "{}", report["problems"]);
}

#[test]
fn thread_sanitizer_is_said_to_miss_what_it_misses() {
    agrees_with_measurements(&[1, 2], |name, line, writes| {
        let kind = if writes { "Write" } else { "Read" };
        format!(
            "WARNING: ThreadSanitizer: data race\n{kind} of size 8 at 0x10 by main thread:\n\
             #0 take_{name} program.c:{line}\nPrevious write of size 8 at 0x10 by thread T1:\n\
             #0 give_{name} program.c:{line}\nLocation is global 'by_{name}'\n\
             SUMMARY: ThreadSanitizer: data race\n"
        )
    });
}

#[test]
fn helgrind_is_said_to_miss_what_it_misses() {
    agrees_with_measurements(&[3], |name, line, writes| {
        let (kind, rule) = (if writes { "write" } else { "read" }, "-".repeat(64));
        format!(
            "Possible data race during {kind} of size 8 at 0x10 by thread #1\n\
             at 0x1: take_{name} (program.c:{line})\n\
             This conflicts with a previous write of size 8 by thread #2\n\
             at 0x2: give_{name} (program.c:{line})\n\
             Address 0x10 is 0 bytes inside data symbol \"by_{name}\"\n{rule}\n"
        )
    });
}

#[test]
fn drd_is_said_to_miss_what_it_misses_though_it_gives_one_access() {
    agrees_with_measurements(&[4], |name, line, writes| {
        let kind = if writes { "store" } else { "load" };
        format!(
            "==7== Conflicting {kind} by thread 1 at 0x10 size 8\n\
             ==7== at 0x1: take_{name} (program.c:{line})\n\
             ==7== Location 0x10 is 0 bytes inside global var \"by_{name}\"\n==7==\n"
        )
    });
}

#[test]
fn the_installed_sanitizer_misses_no_more_than_was_measured() {
    let scratch = Scratch::with_copy_of("tests/triage/handoffs.c");
    scratch.clang(
        "program.c -w -fsanitize=thread -fsanitize-link-c++-runtime -latomic -lstdc++ -o sanitized",
    );
    let is_reported = |name: &&String| {
        let mut command = Command::new(scratch.path("sanitized"));
        scratch
            .run(command.arg(name).env("TSAN_OPTIONS", "symbolize=0"))
            .stderr
            .contains("data race")
    };
    let expected = measured(&[1, 2]);
    let missed = BTreeSet::from_iter(expected.keys().filter(is_reported));
    assert!(missed.iter().any(|name| *name == "fence"));
    assert_eq!(Vec::from_iter(missed.into_iter().filter(|&name| !expected[name])), [""; 0]);
}

#[test]
fn a_cxx_lock_is_judged_by_the_function_below_it() {
    let scratch = Scratch::new();
    let source = "#include <shared_mutex>
        #include <thread>
        using namespace std::chrono_literals;
        std::shared_timed_mutex guard; int total;
        void add() { if (guard.try_lock_for(100s)) { total++; guard.unlock(); } }
        int main() { std::thread other(add); std::this_thread::sleep_for(20ms); add(); other.join(); }";
    scratch.write("program.cpp", source);
    scratch.clang("--driver-mode=g++ program.cpp -g -fsanitize=thread -o sanitized");
    let log = scratch.execute(scratch.path("sanitized"), "").stderr;
    let report = triage(&scratch, "program.cpp", &log);
    let why = text(&list(&report, "races")[0]["triage"], "false_alarm");
    assert!(why.contains("try_lock_for") && why.contains("`pthread_rwlock_clockwrlock`"), "{why}");
}

#[test]
fn only_the_assembly_of_a_function_is_hidden_from_the_sanitizer() {
    let log = "WARNING: ThreadSanitizer: data race\nWrite at 0x10 by thread T1:\n#0 first program.c:11\n\
               Previous write at 0x10 by thread T2:\n#0 second program.c:12\nSUMMARY: ThreadSanitizer: data race\n";
    let in_assembly = r#"int one = 1; __asm__ volatile("xchgl %0, %1" : "+r"(one), "+m"(ready))"#;
    for (give, is_false_alarm) in [(in_assembly, true), ("ready = 1", false)] {
        let take = r#"while (!ready) __asm__("pause"); x = 2"#;
        let scratch = two_threads("int x; atomic_int ready;", &format!("x = 1; {give}"), take, "");
        let report = triage(&scratch, "program.c", log);
        assert_eq!(list(&report, "races")[0]["triage"]["not_a_race"], is_false_alarm, "{report:#}");
    }
}
