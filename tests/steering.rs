//! The flags that say what to vary, what to ignore, what to drop and when to stop.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::common::{Scratch, list, text, two_threads, verdicts};
use serde_json::Value;

fn assert_refuses(scratch: &Scratch, flags: &str, message: &str) {
    let run = scratch.forebode(&format!("check program.c {flags}"));
    assert!(run.status == 2 && run.stderr.contains(message), "{flags}: {}", run.stderr);
}

/// The race is harmful only if `letter` is `Z`.
fn guarded_by(letter: &str) -> Scratch {
    let reader = format!("int seen = flag; assert(!seen || ({letter}) != 'Z')");
    two_threads("int flag;", "flag = 1", &reader, "")
}

#[test]
fn a_file_can_be_symbolic() {
    let scratch = guarded_by("fgetc(fopen(\"mode.txt\", \"r\"))");
    scratch.write("mode.txt", "a\n");
    assert_eq!(verdicts(&scratch.check("")), ["k-witness-harmless"]);
    let report = scratch.check("--symbolic file:./mode.txt");
    let race = &list(&report, "races")[0];
    assert_eq!(race["input"]["files"][0]["value"], "Z\\n");
    assert_eq!(scratch.read("mode.txt"), "a\n");
    let replay = format!("replay {}", text(&race["evidence"], "failing"));
    assert_eq!(scratch.forebode(&replay).status, 0);
    assert_refuses(&scratch, "--symbolic file:absent", "`absent` is no file");
}

#[test]
fn a_variable_can_be_symbolic() {
    let scratch = guarded_by("*getenv(\"MODE\")");
    assert_eq!(verdicts(&scratch.check("--env MODE=a")), ["k-witness-harmless"]);
    let report = scratch.check("--env MODE=a --symbolic env:MODE");
    assert_eq!(list(&report, "races")[0]["input"]["environment"][0], "MODE=Z");
    assert_refuses(&scratch, "--symbolic env:MODE", "`MODE` is not set");
}

#[test]
fn only_the_chosen_argument_varies() {
    let scratch = guarded_by("*(char *)_");
    assert_eq!(verdicts(&scratch.check("--symbolic arg:1 -- a b")), ["spec-violated"]);
    assert_eq!(verdicts(&scratch.check("--symbolic arg:2 -- a b")), ["k-witness-harmless"]);
    assert_refuses(&scratch, "--symbolic arg:3 -- a b", "no argument 3");
    assert_refuses(&scratch, "--symbolic argument", "none of args");
}

#[test]
fn a_race_is_found_behind_a_branch_that_the_input_does_not_take() {
    let scratch = two_threads("int x;", "x = 1", "if (*(char *)_ == 'v') printf(\"%d\", x)", "");
    assert_eq!(verdicts(&scratch.check("-- a")), ["output-differs"]);

    let fragile = two_threads("", "", "assert(*(char *)_ != 'v')", "");
    assert_eq!(fragile.forebode("check program.c -- a").status, 0);
}

#[test]
fn ignored_channels_do_not_count() {
    for (writer, channel) in [
        ("printf(\"%d\", x)", "stdout"),
        ("fprintf(stderr, \"%d\", x)", "stderr"),
        ("fprintf(fopen(\"log\", \"w\"), \"%d\", x)", "file:log"),
        ("status = x", "exit-status"),
    ] {
        let scratch = two_threads("int x, status;", "x = 1", writer, "return status");
        let verdict =
            |ignored| verdicts(&scratch.check(&format!("--ignore-output {ignored}")))[0].to_owned();
        assert_eq!(
            [verdict(channel), verdict("file:other")],
            ["k-witness-harmless", "output-differs"]
        );
    }
    assert_refuses(&guarded_by("0"), "--ignore-output stdin", "none of stdout");
}

#[test]
fn a_pattern_hides_only_what_it_matches() {
    let reader = "printf(\"took:\"); printf(\"%dms\\n\", time_taken);
                  if (verbose) puts(\"debug\");
                  printf(\"total:%d\", total)";
    let scratch = two_threads(
        "int time_taken, verbose, total;",
        "time_taken = 100; verbose = 1; total = 7",
        reader,
        "",
    );
    for flags in ["", "--no-enumeration"] {
        let report =
            scratch.check(&format!(r"--ignore-pattern \d+ms --ignore-pattern ^debug {flags}"));
        assert_eq!(
            verdicts(&report),
            ["output-differs", "k-witness-harmless", "k-witness-harmless"]
        );
        let difference = &list(&report, "races")[0]["difference"];
        let mut lines = [text(difference, "primary"), text(difference, "alternate")];
        lines.sort_unstable();
        assert_eq!(lines, ["total:0", "total:7"]);
    }
    assert_refuses(&scratch, "--ignore-pattern (", "unclosed group");
}

/// Lines 11 and 12 take the lock through a wrapper, and line 13 takes none.
fn counters(kind: &str, lock: &str, unlock: &str) -> Scratch {
    Scratch::with_program(&format!(
        "{kind}; int count; void enter(void) {{ {lock}(&lock); }} void leave(void) {{ {unlock}(&lock); }}
         void *first(void *_) {{ enter(); count++; leave(); return 0; }}
         void *second(void *_) {{ enter(); count++; leave(); return 0; }}
         void start(pthread_t *t) {{ pthread_create(t, 0, first, 0); pthread_create(t + 1, 0, second, 0); }}
         int main(void) {{ pthread_t t[2]; start(t); pthread_join(t[0], 0); pthread_join(t[1], 0);
                           enter(); assert(count == 2); }}"
    ))
}

#[test]
fn a_lock_is_dropped_through_its_wrapper() {
    for scratch in [
        counters("pthread_mutex_t lock", "pthread_mutex_lock", "pthread_mutex_unlock"),
        counters("pthread_rwlock_t lock", "pthread_rwlock_wrlock", "pthread_rwlock_unlock"),
        counters("pthread_spinlock_t lock = 1", "pthread_spin_lock", "pthread_spin_unlock"),
    ] {
        assert!(verdicts(&scratch.check("")).is_empty());
        for level in ["-O0", "-O2"] {
            let report = scratch.check(&format!("{level} --drop-lock program.c:11"));
            let race = &list(&report, "races")[0];
            assert_eq!(
                (text(race, "verdict"), list(&report, "failures")),
                ("spec-violated", &[][..])
            );
            let replay = format!("replay {}", text(&race["evidence"], "failing"));
            assert_eq!(scratch.forebode(&replay).status, 0);
        }
    }
}

#[test]
fn a_line_that_takes_no_lock_is_named() {
    let scratch = counters("pthread_mutex_t lock", "pthread_mutex_lock", "pthread_mutex_unlock");
    let run = scratch.forebode("check program.c --drop-lock program.c:13");
    assert!(
        run.status == 3 && run.stdout.contains("no run took a lock at program.c:13"),
        "{}",
        run.stdout
    );
    assert_refuses(&scratch, "--drop-lock gram.c:11", "no call at gram.c:11");
    assert_refuses(&scratch, "--drop-lock program.c", "FILE:LINE");
}

/// It races at once, and then would run for hours.
fn slow() -> Scratch {
    let work = "x++; for (unsigned long n = 1; n != 2; n = n * 5 + 3) sum += n";
    two_threads("int x; _Thread_local long sum;", work, work, "")
}

fn assert_is_partial(report: &Value) {
    assert!(
        report["complete"] == false && report["problems"].to_string().contains("stopped early")
    );
    assert!(verdicts(report).iter().all(|&verdict| verdict == "unclassified"), "{report}");
}

#[test]
fn a_budget_that_runs_out_calls_nothing_harmless() {
    assert_is_partial(&slow().check("--budget 0.2s --max-instructions 100000000000000"));
    assert_is_partial(&slow().check("--budget 0s200ms --max-instructions 100000000000000"));
    assert_refuses(&slow(), "--budget soon", "no time such as");
}

#[test]
fn an_interrupt_gives_the_report_so_far() {
    let scratch = slow();
    let mut command = Command::new(env!("CARGO_BIN_EXE_forebode"));
    command.args("check program.c -v --format json --max-instructions 100000000000000".split(' '));
    command.current_dir(scratch.path("")).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    log.find(|line| line.as_ref().unwrap().contains("recording")).unwrap().unwrap();
    assert_eq!(scratch.execute("kill", &format!("-INT {}", child.id())).status, 0);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert_is_partial(&serde_json::from_slice(&output.stdout).unwrap());
}
