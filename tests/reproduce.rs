//! `reproduce` and `check --confirm`. `eval/run reproduce` does the same for all harmful programs.

use std::process::Command;

use crate::common::{Finished, Scratch, list, project_path, text, two_threads};
use forebode_labels::Labelled;
use serde_json::Value;

const LEFT_THE_TRACE: i32 = 125;
/// What [`Scratch::run`] gives for a process that a signal ends.
const KILLED: i32 = -1;

fn reproduce(scratch: &Scratch, trace: &str) -> Finished {
    let built = scratch.forebode(&format!("reproduce {trace} -o reproducer"));
    assert_eq!(built.status, 0, "{}", built.stderr);
    run(scratch)
}

fn run(scratch: &Scratch) -> Finished {
    scratch.run(Command::new(scratch.path("reproducer")).env("ASAN_OPTIONS", "symbolize=0"))
}

/// Of the natural run.
fn record(scratch: &Scratch, source: &str) {
    let detected = scratch.forebode(&format!("detect {source} --schedules 1 --trace trace.json"));
    // A program with one thread has a trace, though its analysis is incomplete.
    assert_ne!(detected.status, 2, "{}", detected.stderr);
}

fn worst_race(scratch: &Scratch) -> Value {
    list(&scratch.check(""), "races")[0].clone()
}

#[test]
fn native_runs_confirm_harmful_verdicts_in_each_language() {
    for name in [
        "blame/pool_shutdown.c",
        "servers/motd_reload.c",
        "lang/stale_key.cpp",
        "lang/playlist_cursor.rs",
    ] {
        let (scratch, program) = (Scratch::new(), project_path("programs").join(name));
        let words = Labelled::read(&program).unwrap().set_up(&scratch.path("")).unwrap();
        let report =
            scratch.forebode(&format!("check --confirm --format json {}", words.join(" ")));
        let report = report.json();
        assert_eq!(list(&report, "races")[0]["native"]["confirmed"], true, "{name}: {report}");
        for race in list(&report, "races") {
            let is_harmful = matches!(text(race, "verdict"), "spec-violated" | "output-differs");
            assert_eq!(race["native"]["confirmed"].as_bool(), is_harmful.then_some(true), "{race}");
        }
    }
}

#[test]
fn a_lost_update_shows_every_time_and_the_other_order_never() {
    let scratch = two_threads("int sum;", "sum += 1", "sum += 2", r#"printf("%d\n", sum)"#);
    let race = worst_race(&scratch);
    let printed = ["primary", "alternate"].map(|order| {
        let first = reproduce(&scratch, text(&race["evidence"], order));
        assert_eq!((first.status, first.stderr.as_str()), (0, ""));
        (0..10).for_each(|_| assert_eq!(run(&scratch).stdout, first.stdout));
        assert!(first.stdout.starts_with(&text(&race["difference"], order)[..1]));
        first.stdout
    });
    assert_ne!(printed[0], printed[1]);
}

#[test]
fn failures_are_the_program_s_own_or_are_announced() {
    let lock = "pthread_mutex_t *lock; __attribute__((constructor)) void make(void) { lock = calloc(1, 64); }";
    let torn = "struct { long a[4]; } from = {{1, 1, 1, 1}}, to;";
    let cases = [
        ("int *p, n = 1;", "n = 0", "sleep(0); int m = 7 / n", "AddressSanitizer: FPE"),
        (lock, "free(lock)", "pthread_mutex_lock(lock)", "AddressSanitizer: heap-use-after-free"),
        (
            torn,
            "to = from",
            "__auto_type own = to; assert(own.a[0] == own.a[3])",
            "trace: assertion failure",
        ),
        (
            "int go; sem_t never;",
            "go = 1",
            "if (go) sem_wait(&never)",
            "trace: deadlock in thread 2",
        ),
        ("int go;", "go = 1", "if (go) for (;;) usleep(1)", "trace: endless loop in thread 2"),
    ];
    for (globals, first, second, expected) in cases {
        let scratch = two_threads(globals, first, second, "");
        let failed = reproduce(&scratch, text(&worst_race(&scratch)["evidence"], "failing"));
        assert_eq!(failed.status, KILLED, "{}", failed.stderr);
        assert!(failed.stderr.contains(expected), "{}", failed.stderr);
        assert!(failed.stderr.contains("forebode: as in the trace"), "{}", failed.stderr);
    }
}

#[test]
fn an_invariant_is_evaluated_natively() {
    let globals = "int sum; int is_small(void) { return sum < 2; }";
    let scratch = two_threads(globals, "if (!sum) sum++", "if (!sum) sum++", "");
    let report = scratch.check("--invariant is_small --confirm");
    let race = &list(&report, "races")[0];
    assert_eq!(race["violation"]["kind"], "broken-invariant");
    assert_eq!(race["native"]["confirmed"], true, "{race}");
}

#[test]
fn gdb_stops_on_the_faulting_line_and_shows_the_racy_variable() {
    let globals = "int spare = 5, *slot = &spare;";
    let scratch = two_threads(globals, "slot = NULL", "\n#line 77\nif (slot) ++*slot", "");
    reproduce(&scratch, text(&worst_race(&scratch)["evidence"], "failing"));
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off"]);
    gdb.args([
        "-ex",
        "run",
        "-ex",
        "frame",
        "-ex",
        "print slot",
        "-ex",
        "print spare",
        "reproducer",
    ]);
    let session = scratch.run(&mut gdb).stdout;
    assert!(session.contains("received signal SIGSEGV"), "{session}");
    let frame = session.lines().find(|line| line.starts_with("#0")).unwrap();
    assert!(frame.contains("second (") && frame.ends_with("program.c:77"), "{session}");
    assert!(session.contains("$1 = (int *) 0x0\n$2 = 5\n"), "{session}");
}

/// `tests/native.rs` holds the interpreter's output of these against real builds.
#[test]
fn signals_unwinding_files_and_sockets_are_injected() {
    for name in ["cancellation", "jumps", "signals", "files", "sockets"] {
        let scratch = Scratch::with_copy_of(format!("tests/libc/{name}.c"));
        // No trace can say where a loop with no action in it is interrupted.
        scratch.write("program.c", scratch.read("program.c").replace("CANCEL(in_a_loop),", ""));
        record(&scratch, "program.c");
        let (native, interpreted) =
            (reproduce(&scratch, "trace.json"), scratch.forebode("run program.c"));
        assert_eq!(
            (native.status, &native.stderr),
            (interpreted.status, &interpreted.stderr),
            "{name}"
        );
        assert_eq!(native.stdout, interpreted.stdout, "{name}");
    }
}

#[test]
fn it_acts_on_nothing_and_needs_none_of_its_inputs() {
    let scratch = Scratch::with_program(
        r#"int main(int argc, char **argv) {
               char line[16] = "";
               fgets(line, sizeof line, fopen("input", "r"));
               printf("%s %s %s %d %ld\n", argv[1], getenv("WHO"), line, unlink("kept"), time(0));
               fputs("x", fopen("made", "w"));
               return 3;
           }"#,
    );
    scratch.write("input", "text");
    scratch.write("kept", "");
    scratch.forebode("detect program.c --schedules 1 --trace trace.json --env WHO=you -- word");
    std::fs::remove_file(scratch.path("input")).unwrap();
    let native = reproduce(&scratch, "trace.json");
    assert_eq!((native.status, native.stdout.as_str()), (3, "word you text 0 1735689600\n"));
    assert!(scratch.path("kept").exists() && !scratch.path("made").exists());
}

#[test]
fn a_run_that_depends_on_addresses_says_where_it_leaves_the_trace() {
    // Only the interpreter has globals above 4 GiB.
    let scratch = Scratch::with_program(
        "int go, anchor;
         void *first(void *_) { go = 1; return 0; }
         int main(void) {
             pthread_t thread;
             pthread_create(&thread, 0, first, 0);
             if (go && (unsigned long)&anchor >> 32) abort();
             pthread_join(thread, 0);
         }",
    );
    let race = list(&scratch.check("--confirm"), "races")[0].clone();
    assert_eq!(race["native"]["confirmed"], false);
    assert!(text(&race["native"], "reason").contains("but the trace calls abort"), "{race}");
    let left = reproduce(&scratch, text(&race["evidence"], "failing"));
    assert_eq!(left.status, LEFT_THE_TRACE);
    assert!(left.stderr.contains("the run leaves the trace at step"), "{}", left.stderr);
}

#[test]
fn stale_numbers_pointers_and_copies_and_overtaken_writes_are_injected() {
    let ready = "while (!atomic_load_explicit(&ready, memory_order_relaxed))";
    let publish = "atomic_store_explicit(&ready, 1, memory_order_relaxed)";
    let blocks = "int *slot; __attribute__((constructor)) void make(void) { slot = calloc(1, 4); }";
    let cases = [
        ("int n;", "n = 1", "assert(n == 1)", ""),
        (blocks, "static int one = 1; slot = &one", "assert(*slot == 1)", ""),
        ("struct { long a[3]; } s;", "s.a[1] = 1", "__auto_type t = s; assert(t.a[1])", ""),
        ("int n;", "n = 1", "n = 2", "assert(n == 2)"),
        ("atomic_int n;", "n = 0; atomic_fetch_add_explicit(&n, 1, 0)", "assert(n == 1)", ""),
    ];
    for (globals, first, second, last) in cases {
        let scratch = two_threads(
            &format!("atomic_int ready; {globals}"),
            &format!("{first}; {publish}"),
            &format!("{ready}; {second}"),
            last,
        );
        let report = scratch.check("--memory-model c11 --confirm");
        let finding = list(&report, "races").iter().chain(list(&report, "failures")).next();
        let finding = finding.unwrap_or_else(|| panic!("{second}: {report}"));
        assert!(!list(finding, "stale_accesses").is_empty(), "{finding}");
        assert_eq!(finding["native"]["confirmed"], true, "{finding}");
    }
}

#[test]
fn bad_calls_are_refused_and_lose_nothing() {
    let scratch = Scratch::with_program("int main(void) {}");
    record(&scratch, "program.c");
    let trace = scratch.read("trace.json");
    scratch.write("changed.json", trace.replace(r#""status":0"#, r#""status":1"#));
    for (rest, complaint) in [
        ("trace.json -o trace.json", "is an input"),
        ("trace.json -o .", "is not a file"),
        ("trace.json -o absent/reproducer", "cannot write"),
        ("program.c -o reproducer", "program.c"),
        ("changed.json -o reproducer", "is recorded"),
    ] {
        let refused = scratch.forebode(&format!("reproduce {rest}"));
        assert!(refused.status == 2 && refused.stderr.contains(complaint), "{}", refused.stderr);
    }
    assert_eq!(scratch.read("trace.json"), trace);
    assert!(!scratch.path("reproducer").exists());
}
