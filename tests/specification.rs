//! What users tell forebode about their programs: invariants, marks, assumptions and annotations.

use crate::common::{Scratch, list, text, two_threads, verdicts};
use serde_json::Value;

fn worst(report: &Value) -> &Value {
    list(report, "races").first().unwrap_or_else(|| panic!("no race in {report}"))
}

fn assert_replays(scratch: &Scratch, finding: &Value, message: &str) {
    let replayed = scratch.forebode(&format!("replay {}", text(&finding["evidence"], "failing")));
    assert_eq!(replayed.status, 0, "{}", replayed.stderr);
    assert!(replayed.stdout.contains(message), "{}", replayed.stdout);
}

fn assert_is_clean(report: &Value) {
    let findings = [list(report, "races"), list(report, "failures")].concat();
    assert!(findings.is_empty() && report["complete"] == true, "{report}");
}

#[test]
fn an_invariant_sees_a_value_that_is_overwritten() {
    let scratch = two_threads(
        "int base = 5, stamp, seen; static int is_positive(void) { return stamp >= 0; }",
        "base = 1; seen = stamp",
        "stamp = 3 - base;\n stamp = 0",
        "",
    );
    assert!(verdicts(&scratch.check("")).iter().all(|&verdict| verdict == "k-witness-harmless"));
    for flags in ["", "--no-enumeration"] {
        let report = scratch.check(&format!("--invariant is_positive {flags}"));
        let race = worst(&report);
        assert_eq!((text(race, "variable"), text(race, "verdict")), ("base", "spec-violated"));
        assert_eq!(race["violation"]["kind"], "broken-invariant");
        assert_eq!(race["violation"]["stack"][0]["function"], "second");
        assert_replays(&scratch, race, "`is_positive` returns 0");
    }
}

#[test]
fn an_invariant_in_another_file_changes_nothing_and_waits_for_no_lock() {
    let transfer =
        "pthread_mutex_lock(&lock); a -= 1; sem_post(&half); b += 1; pthread_mutex_unlock(&lock)";
    let globals = "pthread_mutex_t lock; sem_t half; int a = 2, b, calls;";
    let scratch = two_threads(globals, transfer, transfer, "printf(\"%d\", calls)");
    scratch.write(
        "rules.c",
        "#include <pthread.h>
         #include <stdio.h>
         extern pthread_mutex_t lock; extern int a, b, calls;
         int always(void) { calls++, puts(\"noise\"); return a + b == 2; }
         int at_rest(void) { pthread_mutex_lock(&lock); return always(); }",
    );
    assert_is_clean(&scratch.check("rules.c --invariant at_rest"));
    assert_eq!(scratch.forebode("run program.c rules.c --invariant at_rest").stdout, "0");

    let report = scratch.check("rules.c --invariant always");
    assert_replays(&scratch, &list(&report, "failures")[0], "`always` returns 0");
    assert_eq!(scratch.forebode("run program.c rules.c --invariant always").status, 134);
}

#[test]
fn inputs_are_sought_that_break_an_invariant() {
    let scratch = two_threads(
        "int mode, level, copy; int is_low(void) { return level < 'x'; }",
        "mode = 1; copy = level",
        "if (mode) level = *(char *)_; level = 0",
        "",
    );
    let report = scratch.check("--invariant is_low -- a");
    assert_eq!(text(worst(&report), "verdict"), "spec-violated");
    assert!(worst(&report)["input"]["arguments"][0].as_str().unwrap() >= "x", "{report}");
}

#[test]
fn a_function_that_can_be_no_invariant_is_refused() {
    for (name, message) in [("absent", "no input defines it"), ("first", "must take no arguments")]
    {
        let run =
            two_threads("", "", "", "").forebode(&format!("check program.c --invariant {name}"));
        assert!(run.status == 2 && run.stderr.contains(message), "{}", run.stderr);
    }
    let scratch = two_threads("int forever(void) { for (;;); }", "", "", "");
    let run = scratch.forebode("check program.c --invariant forever");
    assert!(run.status == 3 && run.stdout.contains("`forever` takes more than"), "{}", run.stdout);
}

#[test]
fn marked_memory_is_input_within_its_assumptions() {
    let program = |limit: i32| {
        let reader = format!(
            "int size = 2; forebode_symbolic(&size, sizeof size, \"size\");
             forebode_assume(size > 0 && size < {limit});
             forebode_assert(size * scale != 3000)"
        );
        two_threads("#include <forebode.h>\nint scale = 7;", "scale = 3", &reader, "")
    };
    assert_eq!(verdicts(&program(1000).check("")), ["k-witness-harmless"]);

    let scratch = program(1001);
    let report = scratch.check("-DNDEBUG");
    assert_eq!(worst(&report)["input"]["marks"][0]["value"], "1000");
    assert_replays(&scratch, worst(&report), "`size * scale != 3000` is false");
}

#[test]
fn the_header_does_nothing_natively() {
    let body = "int n = 4; forebode_symbolic(&n, 4, \"n\"); forebode_assume(n < 0); \
                forebode_release(&n); forebode_acquire(&n); forebode_assert(n == 4); return n";
    let scratch = two_threads("#include \"forebode.h\"", "", "", body);
    assert_eq!(scratch.forebode("cc program.c -o ours").status, 0);
    scratch.write("forebode.h", scratch.forebode("header").stdout);
    scratch.clang("-Werror -O2 program.c -o theirs");
    for executable in ["ours", "theirs"] {
        assert_eq!(scratch.execute(scratch.path(executable), "").status, 4);
    }
    let run = scratch.forebode("run ours");
    assert!(run.status == 3 && run.stderr.contains("assumption"), "{}", run.stderr);
}

#[test]
fn declared_synchronisation_orders() {
    let globals = "#include <forebode.h>
        int data; atomic_int ready;
        void __tsan_acquire(void *), __tsan_release(void *);
        void AnnotateHappensBefore(const char *file, int line, void *at) {}
        void AnnotateHappensAfter(const char *file, int line, void *at) {}";
    let races = |release: &str, acquire: &str| {
        let writer = format!("data = 1; {release}; atomic_store_explicit(&ready, 1, 0)");
        let reader = format!("while (!atomic_load_explicit(&ready, 0)); {acquire}; assert(data)");
        list(&two_threads(globals, &writer, &reader, "").check(""), "races").len()
    };
    assert_eq!(races("forebode_release(&ready)", "forebode_acquire(&ready)"), 0);
    assert_eq!(races("__tsan_release(&ready)", "__tsan_acquire(&ready)"), 0);
    assert_eq!(
        races("AnnotateHappensBefore(0, 0, &ready)", "AnnotateHappensAfter(0, 1, &ready)"),
        0
    );
    assert_eq!(races("forebode_release(&ready)", "forebode_acquire(&data)"), 1);
}

const SV_COMP: &str = "int __VERIFIER_nondet_int(void);
    void __VERIFIER_assume(int), __VERIFIER_atomic_begin(void), __VERIFIER_atomic_end(void);
    void reach_error(void) {}
    void assume_abort_if_not(int condition) { if (!condition) abort(); }
    int x, lock;
    void __VERIFIER_atomic_acquire(void) { assume_abort_if_not(!lock); lock = 1; }
    void __VERIFIER_atomic_release(void) { lock = 0; }
    void __VERIFIER_atomic_blink(void) { x = 1; x = 0; }";

#[test]
fn a_nondeterministic_value_gets_past_assumptions_to_the_error() {
    let last = "if (x != 1 + 500) reach_error()";
    let adder = "int n = __VERIFIER_nondet_int(); assume_abort_if_not(n == 500); x += n";
    let scratch = two_threads(SV_COMP, "x++", adder, last);
    let report = scratch.check("");
    assert_eq!(text(worst(&report), "verdict"), "spec-violated");
    assert_replays(&scratch, worst(&report), "the error location is reached");

    let impossible = two_threads(SV_COMP, "", "", "__VERIFIER_assume(x)").check("");
    assert!(list(&impossible, "problems")[0].to_string().contains("in every run"), "{impossible}");
}

#[test]
fn atomic_sections_are_indivisible_and_order_each_other() {
    let locked = "__VERIFIER_atomic_acquire(); x++; __VERIFIER_atomic_release()";
    let section = "__VERIFIER_atomic_begin(); x++; __VERIFIER_atomic_end()";
    for flags in ["", "--no-enumeration"] {
        for body in [locked, section] {
            assert_is_clean(
                &two_threads(SV_COMP, body, body, "if (x != 2) reach_error()").check(flags),
            );
        }
        let blink = two_threads(SV_COMP, "__VERIFIER_atomic_blink()", "if (x) reach_error()", "");
        assert_eq!(verdicts(&blink.check(flags)), ["k-witness-harmless"]);
        let lost = two_threads(SV_COMP, section, "x++", "if (x != 2) reach_error()");
        assert_eq!(verdicts(&lost.check(flags))[0], "spec-violated");
    }
}
