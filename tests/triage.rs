//! `forebode triage`, on logs that real tools wrote. `triage/record` makes the stored ones.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use crate::common::{Finished, Scratch, list, project_path, text, two_threads, verdicts};
use serde_json::Value;

fn stored(name: &str) -> String {
    std::fs::read_to_string(project_path("tests/triage").join(name)).unwrap()
}

fn with_source(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(name, stored(name));
    scratch
}

fn run(scratch: &Scratch, inputs: &str, log: impl AsRef<[u8]>) -> Finished {
    scratch.write("races.log", log);
    scratch.forebode(&format!("triage --report races.log {inputs}"))
}

fn triage(scratch: &Scratch, inputs: &str, log: impl AsRef<[u8]>) -> Value {
    run(scratch, &format!("--format json {inputs}"), log).json()
}

fn by_id(report: &Value) -> BTreeMap<&str, &str> {
    list(report, "races").iter().map(|race| (text(race, "id"), text(race, "verdict"))).collect()
}

fn by_variable(report: &Value) -> BTreeSet<(&str, &str)> {
    let races = list(report, "races").iter();
    races.map(|race| (text(race, "variable"), text(race, "verdict"))).collect()
}

fn only_race(report: &Value) -> &Value {
    let [race] = list(report, "races") else { panic!("not one race in {report:#}") };
    race
}

/// What ThreadSanitizer says of `program.c`, whose executable is left as `sanitized`.
fn sanitize(scratch: &Scratch, options: &str, arguments: &str) -> String {
    scratch.clang("program.c -g -O1 -fsanitize=thread -o sanitized");
    let mut command = Command::new(scratch.path("sanitized"));
    scratch.run(command.args(arguments.split_whitespace()).env("TSAN_OPTIONS", options)).stderr
}

/// An entry about two writes, in the functions of `two_threads`, whose globals take one line.
fn entry_of(tool: &str) -> String {
    format!(
        "WARNING: {tool}: data race\n  Write at 0x10 by thread T1:\n    #0 first program.c:11\n\n  \
         Previous write at 0x10 by thread T2:\n    #0 second program.c:12\n\n\
         SUMMARY: {tool}: data race program.c:11 in first\n"
    )
}

#[test]
fn every_tool_s_log_gets_the_verdicts_of_check() {
    let scratch = with_source("till.c");
    let checked = scratch.forebode("check till.c --format json").json();
    for name in ["clang.log", "gcc.log", "helgrind.log", "approx.log", "helgrind.xml"] {
        let log = stored(&format!("till.{name}"));
        let report = triage(&scratch, "till.c", &log);
        // Each tool misses one race of the six at most.
        assert!(by_variable(&report).len() >= 5, "{name}: {report:#}");
        for (id, verdict) in by_id(&report) {
            assert_eq!(by_id(&checked).get(id), Some(&verdict), "{name}");
        }
        let is_heading =
            |line: &&str| line.contains("WARNING: Thread") || line.contains("Possible data");
        let headings = (1..).zip(log.lines()).filter(|(_, line)| is_heading(line));
        let mentions =
            list(&report, "races").iter().flat_map(|race| list(&race["triage"], "mentions"));
        let lines: BTreeSet<u64> = mentions.map(|at| at["line"].as_u64().unwrap()).collect();
        assert_eq!(lines, headings.map(|(number, _)| number).collect(), "{name}");
    }
}

#[test]
fn drd_s_one_access_is_matched_to_its_worst_race() {
    let scratch = with_source("till.c");
    let checked = scratch.forebode("check till.c --format json").json();
    for name in ["till.drd.log", "till.drd.xml"] {
        let report = triage(&scratch, "till.c", stored(name));
        assert!(by_variable(&report).len() >= 5, "{name}: {report:#}");
        for (id, verdict) in by_id(&report) {
            assert_eq!(by_id(&checked).get(id), Some(&verdict), "{name}");
        }
    }
}

#[test]
fn miri_s_report_gets_the_verdict_of_its_race() {
    let scratch = Scratch::new();
    let source = "static mut TOTAL: u32 = 0;
        fn main() {
            let other = std::thread::spawn(|| unsafe { TOTAL = 1 });
            let seen = unsafe { TOTAL };
            other.join().unwrap();
            println!(\"{seen}\");
        }";
    scratch.write("program.rs", source);
    let log = "error: Undefined Behavior: Data race detected between (1) non-atomic read on thread `main` \
               and (2) non-atomic write on thread `unnamed-1` at alloc1\n --> src/program.rs:3:56\n\
               help: and (1) occurred earlier here\n --> src/program.rs:4:33\n";
    let report = triage(&scratch, "program.rs", log);
    assert_eq!(verdicts(&report), ["output-differs"]);
    assert_eq!(only_race(&report)["triage"]["mentions"][0]["tool"], "Miri");
}

#[test]
fn races_in_containers_and_on_vptrs_are_matched() {
    let scratch = with_source("shapes.cpp");
    let report = triage(&scratch, "shapes.cpp", stored("shapes.clang.log"));
    assert_eq!(verdicts(&report), ["output-differs"; 2]);
    assert!(list(&report, "races").iter().all(|race| race["triage"]["fit"] == "line"));
}

#[test]
fn other_paths_lines_and_names_give_the_clean_log_s_result() {
    let (scratch, log) = (with_source("till.c"), stored("till.gcc.log"));
    let clean = triage(&scratch, "till.c", &log);
    let without_lines = (1..50).fold(log.clone(), |log, n| log.replace(&format!(".c:{n} "), ".c "));
    for (name, log) in [
        ("another folder", log.replace("/build/", "/home/ci/my project/src/")),
        ("another file name", log.replace("till.c", "shop.c")),
        ("no lines", without_lines.clone()),
        ("no files", without_lines.replace("/build/till.c", "<null>")),
        ("two runs", log.repeat(2)),
    ] {
        let report = triage(&scratch, "till.c", log);
        assert_eq!(by_variable(&report), by_variable(&clean), "{name}");
    }
    for shift in [1, 30] {
        scratch.write("till.c", "\n".repeat(shift) + &stored("till.c"));
        let report = triage(&scratch, "till.c", &log);
        assert_eq!(by_id(&report), by_id(&clean), "{shift} lines further down");
    }
}

#[test]
fn only_the_logged_races_are_reported_and_duplicates_fold() {
    let scratch = with_source("till.c");
    let log = "till.c:20 till.c:31\nwrite till.c:31, write till.c:20\n";
    let report = triage(&scratch, "till.c", log);
    let race = only_race(&report);
    assert_eq!((text(race, "variable"), text(race, "verdict")), ("is_used", "k-witness-harmless"));
    assert_eq!(list(&race["triage"], "mentions").len(), 2);
    assert_eq!(report["triage"]["unlogged"]["spec-violated"], 1);

    let shown = run(&scratch, "till.c", log);
    assert_eq!(shown.status, 0);
    assert!(shown.stdout.contains("reported at races.log:1, 2"), "{}", shown.stdout);
    assert!(shown.stdout.contains("that the log lacks (1 spec-violated"), "{}", shown.stdout);
    assert_eq!(scratch.forebode("triage till.c --report till.c:23,till.c:33").status, 1);
}

#[test]
fn a_log_can_come_through_a_pipe() {
    let scratch = with_source("till.c");
    scratch.write("races.log", stored("till.clang.log"));
    let script = r#"cat races.log | "$0" triage till.c --report - --format json"#;
    let mut shell = Command::new("sh");
    let report = scratch.run(shell.args(["-c", script, env!("CARGO_BIN_EXE_forebode")])).json();
    assert_eq!(list(&report, "races")[0]["triage"]["mentions"][0]["log"], "stdin");
}

#[test]
fn an_unsymbolised_log_needs_its_executable() {
    let scratch = Scratch::with_copy_of("tests/triage/till.c");
    let log = sanitize(&scratch, "symbolize=0", "");
    let refused = run(&scratch, "program.c", &log);
    assert_eq!(refused.status, 2);
    assert!(refused.stderr.contains("--executable"), "{}", refused.stderr);
    let symbolised = triage(&scratch, "program.c", stored("till.clang.log"));
    for inputs in ["program.c --executable sanitized", "program.c sanitized"] {
        assert_eq!(by_id(&triage(&scratch, inputs, &log)), by_id(&symbolised), "{inputs}");
    }
}

#[test]
fn one_sanitized_executable_gives_both_the_log_and_the_program() {
    for (source, expected) in [
        ("tests/triage/till.c", "spec-violated"),
        ("programs/clean/fenced_refcount.c", "single-ordering"),
    ] {
        let scratch = Scratch::with_copy_of(source);
        assert_eq!(scratch.forebode("cc program.c -fsanitize=thread -o sanitized").status, 0);
        let mut command = Command::new(scratch.path("sanitized"));
        let log = scratch.run(command.env("TSAN_OPTIONS", "symbolize=0")).stderr;
        let report = triage(&scratch, "sanitized", log);
        assert_eq!(verdicts(&report)[0], expected, "{report:#}");
        for race in list(&report, "races") {
            let triaged = &race["triage"];
            assert!(triaged["reproduced"] == true || triaged["not_a_race"] == true, "{race:#}");
        }
    }
}

#[test]
fn a_false_alarm_on_fences_names_them() {
    let scratch = Scratch::with_copy_of("programs/clean/fenced_refcount.c");
    let log = sanitize(&scratch, "", "");
    let report = triage(&scratch, "program.c", &log);
    assert!(!list(&report, "races").is_empty(), "{log}");
    for race in list(&report, "races") {
        assert_eq!(text(race, "verdict"), "single-ordering", "{race:#}");
        assert_eq!(race["triage"]["not_a_race"], true);
        assert_eq!(race["ordered_by"]["variable"], "ballot->holders");
        assert!(text(&race["triage"], "false_alarm").contains("the fence at program.c:2"));
    }
    let shown = run(&scratch, "program.c", &log);
    assert_eq!(shown.status, 0);
    assert!(shown.stdout.contains("not a race") && !shown.stdout.contains("undefined"));
}

#[test]
fn a_false_alarm_on_an_unknown_lock_names_it() {
    let scratch = two_threads(
        r#"int total, busy;
           #define HIDDEN __attribute__((disable_sanitizer_instrumentation, noinline)) void
           HIDDEN take(void) { while (__atomic_exchange_n(&busy, 1, __ATOMIC_ACQUIRE)); }
           HIDDEN give(void) { __atomic_store_n(&busy, 0, __ATOMIC_RELEASE); }"#,
        "take(); total = 1; give()",
        "usleep(50000); take(); total = 2; give()",
        "return 0",
    );
    let report = triage(&scratch, "program.c", sanitize(&scratch, "", ""));
    let race = only_race(&report);
    assert_eq!(race["triage"]["not_a_race"], true, "{race:#}");
    assert_eq!(race["ordered_by"]["variable"], "busy");
}

#[test]
fn a_lock_that_the_tool_knows_is_no_false_alarm() {
    // The logged run had the variable set, and ours has not.
    let locked = |value| {
        format!(
            r#"if (!getenv("FAST")) pthread_mutex_lock(&m); x = {value}; pthread_mutex_unlock(&m)"#
        )
    };
    let scratch = two_threads("int x; pthread_mutex_t m;", &locked(1), &locked(2), "return 0");
    let report = triage(&scratch, "program.c", entry_of("ThreadSanitizer"));
    let race = only_race(&report);
    assert_eq!(text(race, "verdict"), "unclassified");
    assert!(text(race, "reason").starts_with("not reproduced"));
    assert!(text(race, "reason").contains("`pthread_mutex_lock` on `m`"), "{race:#}");

    // A static analyser may know no lock at all.
    let report = triage(&scratch, "program.c", "program.c:11 program.c:12");
    assert_eq!(only_race(&report)["ordered_by"]["variable"], "m");
}

#[test]
fn a_race_that_is_not_reached_is_never_harmless() {
    // Another race of the same functions on the same variable is harmless.
    let scratch = two_threads(
        "int x;",
        "x = 1",
        "if (getenv(\"RARE\")) { x = 2; return 0; }\n x = 1",
        "return x",
    );
    let finished = run(&scratch, "program.c --format json", entry_of("IFRit"));
    let report = finished.json();
    let reason = text(only_race(&report), "reason");
    assert_eq!((finished.status, verdicts(&report)), (3, vec!["unclassified"]));
    assert!(
        reason.starts_with("not reproduced: the write at program.c:11 was reached"),
        "{reason}"
    );
    assert!(reason.contains("but not the write at program.c:12"), "{reason}");

    let report = triage(&scratch, "program.c --env RARE=1", entry_of("IFRit"));
    assert_eq!(verdicts(&report), ["output-differs"]);
    let report = triage(&scratch, "program.c", stored("till.clang.log"));
    assert!(verdicts(&report).iter().all(|&verdict| verdict == "unclassified"), "{report:#}");
}

#[test]
fn a_log_that_says_little_does_not_make_an_untried_race_harmless() {
    let rare = r#"if (getenv("RARE")) x = 2; else x = 1"#;
    let scratch = two_threads("int x;", rare, "x = 1", "return x");
    let whole = entry_of("ThreadSanitizer");
    let cut_off = whole.split("  Previous").next().unwrap().to_owned();
    for (log, cause) in [
        (whole.replace(".c:11", ".c").replace(".c:12", ".c"), "gives no line"),
        (cut_off, "is cut off"),
    ] {
        let report = triage(&scratch, "program.c", log);
        assert!(text(only_race(&report), "reason").contains(cause), "{report:#}");
    }
}

#[test]
fn a_race_is_not_harmless_for_a_caller_that_never_ran() {
    let globals = "int x; void set(int v) { x = v; } void keep(void) { set(1); } void reset(void) { set(0); }";
    let rare = r#"if (getenv("RARE")) reset(); else keep()"#;
    let scratch = two_threads(globals, rare, "x = 1", "return x");
    for (caller, verdict) in [("keep", "k-witness-harmless"), ("reset", "unclassified")] {
        let stack = format!("#0 set program.c:10\n    #1 {caller} program.c:10");
        let log = entry_of("ThreadSanitizer").replace("#0 first program.c:11", &stack);
        assert_eq!(verdicts(&triage(&scratch, "program.c", log)), [verdict]);
    }
}

#[test]
fn an_atomic_that_the_tool_knows_is_no_false_alarm() {
    let wait = r#"if (!getenv("FAST")) while (!ready); x = 2"#;
    let scratch = two_threads("int x; atomic_int ready;", "x = 1; ready = 1", wait, "return x");
    assert_eq!(
        verdicts(&triage(&scratch, "program.c", entry_of("ThreadSanitizer"))),
        ["unclassified"]
    );
}

#[test]
fn a_use_after_free_is_no_false_alarm_for_being_ordered() {
    let globals =
        "int *p; atomic_int ready; __attribute__((constructor)) void make(void) { p = malloc(4); }";
    let free = "free(p); atomic_thread_fence(3); atomic_store_explicit(&ready, 1, 0)";
    let scratch = two_threads(globals, free, "while (!ready); *p = 1", "");
    let log = entry_of("ThreadSanitizer").replace("data race", "heap-use-after-free");
    let report =
        triage(&scratch, "program.c", log.replace("#0 first", "#0 free <null>\n    #1 first"));
    assert_eq!((verdicts(&report), list(&report, "failures").len()), (vec!["unclassified"], 1));
}

#[test]
fn an_edit_does_not_give_a_member_its_neighbour_s_verdict() {
    let writes = |value| format!("g.seen = 1;\n g.total = {value}");
    let scratch =
        two_threads("struct { int seen, total; } g;", &writes(1), &writes(2), "return g.total");
    // The lines are now those of `seen`.
    let log = entry_of("ThreadSanitizer").replace(".c:12", ".c:13");
    for (base, verdict) in [("0x10", "k-witness-harmless"), ("0xc", "output-differs")] {
        let location = format!("  Location is global 'g' of size 8 at {base}\nSUMMARY");
        assert_eq!(
            verdicts(&triage(&scratch, "program.c", log.replace("SUMMARY", &location))),
            [verdict]
        );
    }
}

#[test]
fn helgrind_s_announcements_show_that_lines_have_moved() {
    let (scratch, log) = (with_source("till.c"), stored("till.helgrind.log"));
    let clean = triage(&scratch, "till.c", &log);
    scratch.write("till.c", "\n".to_owned() + &stored("till.c"));
    assert_eq!(by_id(&triage(&scratch, "till.c", &log)), by_id(&clean));
}

#[test]
fn program_output_and_a_namespace_core_pass_for_nothing_else() {
    let scratch = Scratch::new();
    let source = "#include <thread>\nnamespace core { int total; void add() { total++; } }
        int main() { std::thread other(core::add); core::add(); other.join(); return core::total; }";
    scratch.write("program.cpp", source);
    let frame = "worker #0 started\nWrite at 0x7f00 ok\n    #0 core::add() program.cpp:2";
    let log = entry_of("ThreadSanitizer").replace("#0 first program.c:11", frame);
    let log = log.replace("#0 second program.c:12", frame);
    assert_eq!(verdicts(&triage(&scratch, "program.cpp", log)), ["output-differs"]);
    assert_eq!(
        run(&scratch, "program.cpp", "stack trace:\n at x program.cpp:2\n at y program.cpp:2")
            .status,
        2
    );
}

#[test]
fn a_line_that_this_build_leaves_out_is_never_harmless() {
    let scratch = two_threads("int x;", "x = 1", "FAST;\n x = 1", "return x");
    let report = triage(&scratch, "program.c -DFAST=", entry_of("ThreadSanitizer"));
    assert_eq!(verdicts(&report), ["unclassified"]);
    assert!(text(only_race(&report), "reason").contains("nothing like the write at program.c:12"));
}

#[test]
fn runs_are_steered_at_a_race_that_a_lock_hides() {
    let pass = "pthread_mutex_lock(&m); pthread_mutex_unlock(&m)";
    let (first, second) = (format!("x = 1; {pass}"), format!("usleep(9000); {pass}; x = 2"));
    let scratch = two_threads("int x; pthread_mutex_t m;", &first, &second, "return x");
    let blinkered = "--schedules 1 --no-enumeration --detector hb";
    assert!(verdicts(&scratch.check(blinkered)).is_empty());
    let report = triage(&scratch, &format!("program.c {blinkered}"), entry_of("ThreadSanitizer"));
    assert_eq!(verdicts(&report), ["output-differs"]);
    let evidence = text(&only_race(&report)["evidence"], "alternate");
    assert_eq!(scratch.forebode(&format!("replay {evidence}")).status, 0);
}

#[test]
fn inputs_are_searched_for_a_side_that_is_not_reached() {
    let long = "for (volatile int i = 0; i < 200000; i++); return x";
    let scratch = two_threads("int x;", "x = 1", "if (*(char *)_ == 'q') x = 2", long);
    assert!(verdicts(&scratch.check("--paths 1 -- a")).is_empty());
    let report = triage(&scratch, "program.c -- a", entry_of("ThreadSanitizer"));
    assert_eq!(verdicts(&report), ["output-differs"]);
    assert_eq!(only_race(&report)["input"]["arguments"][0], "q");
}

#[test]
fn a_line_may_be_that_of_an_inlined_function() {
    let scratch = with_source("till.c");
    let log = stored("till.gcc.log");
    let outer = log.replacen("#0 ring_up", "#0 evening", 1).replacen("#0 ring_up", "#0 morning", 1);
    let [clean, report] = [log, outer].map(|log| triage(&scratch, "till.c", log));
    assert_eq!(by_id(&report), by_id(&clean));
}

#[test]
fn a_pair_is_found_that_a_later_access_hides_from_the_detector() {
    let globals = "int x; volatile int done; void finish(void) { x = 3; done = 1; }";
    let scratch = two_threads(globals, "x = 1; finish()", "while (!done); x = 2", "return 0");
    let report = triage(&scratch, "program.c", entry_of("ThreadSanitizer"));
    let race = only_race(&report);
    assert_eq!(text(race, "verdict"), "single-ordering", "{race:#}");
    assert_eq!(race["triage"]["not_a_race"], false);
}

#[test]
fn entries_that_are_no_races_are_counted() {
    let nested = |outer, inner| {
        format!(
            "pthread_mutex_lock(&{outer}); pthread_mutex_lock(&{inner});
             pthread_mutex_unlock(&{inner}); pthread_mutex_unlock(&{outer});"
        )
    };
    let scratch = Scratch::with_program(&format!(
        "pthread_mutex_t a, b; int main(void) {{ {} {} }}",
        nested('a', 'b'),
        nested('b', 'a')
    ));
    let report = triage(&scratch, "program.c", sanitize(&scratch, "", ""));
    assert!(verdicts(&report).is_empty());
    assert_eq!(report["triage"]["other_entries"]["ThreadSanitizer: lock-order-inversion"], 1);
}

#[test]
fn a_harmless_pair_does_not_vouch_for_its_variable() {
    let (scratch, source) = (with_source("reference_count.c"), "reference_count.c");
    let (entry, place) = (entry_of("ThreadSanitizer"), "serve reference_count.c:9");
    let log = entry.replace("first program.c:11", place).replace("second program.c:12", place);
    let report = triage(&scratch, source, log);
    let race = only_race(&report);
    assert_eq!([text(race, "verdict"), text(&race["triage"], "fit")], ["spec-violated", "memory"]);

    let pair = run(&scratch, source, "write reference_count.c:9 write reference_count.c:9");
    assert!(pair.stdout.contains("on the same memory, but not in the log"), "{}", pair.stdout);
    let checked = scratch.forebode("check reference_count.c").stdout;
    assert!(checked.contains("these two accesses only"), "{checked}");
}
