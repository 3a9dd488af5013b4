//! Races that one recorded run hides, found by `--detector` and shown by a real execution.

use crate::common::{Scratch, list, text, verdicts};
use serde_json::Value;

const DETECTORS: [&str; 5] = ["hb", "wcp", "dc", "sdp", "wdp"];

/// In the natural run, each thread runs until it ends or blocks, and then the next does.
fn threads(globals: &str, bodies: &[&str]) -> Scratch {
    let (mut functions, mut starts, count) = (String::new(), String::new(), bodies.len());
    for (n, body) in bodies.iter().enumerate() {
        functions += &format!("void *thread{n}(void *_) {{ int t = 0; {body}; return 0; }}\n");
        starts += &format!("pthread_create(&all[{n}], 0, thread{n}, 0);\n");
    }
    Scratch::with_program(&format!(
        "#define WITH(lock, body) pthread_mutex_lock(&lock); body; pthread_mutex_unlock(&lock)
         pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER, n = PTHREAD_MUTEX_INITIALIZER;
         int x, y, z;
         {globals}
         {functions}
         int main(void) {{
             pthread_t all[{count}];
             {starts}
             for (int i = 0; i < {count}; i++) pthread_join(all[i], 0);
         }}"
    ))
}

fn detect(program: &Scratch, detector: &str) -> Value {
    let line = format!("detect program.c --format json --schedules 1 --detector {detector}");
    let report = program.forebode(&line).json();
    assert_eq!(report["complete"], true, "{report}");
    report
}

fn variables(report: &Value) -> Vec<&str> {
    list(report, "races").iter().map(|race| text(race, "variable")).collect()
}

/// The confirmed, the refuted and the unconfirmed.
fn counts(report: &Value) -> [u64; 3] {
    ["confirmed", "refuted", "unconfirmed"].map(|key| report["prediction"][key].as_u64().unwrap())
}

/// The detectors that find the race on `y`, which must be the only one.
fn finders(globals: &str, bodies: &[&str]) -> String {
    let program = threads(globals, bodies);
    let finds = |detector: &&str| match variables(&detect(&program, detector))[..] {
        [] => false,
        ["y"] => true,
        ref others => panic!("{detector} finds {others:?}"),
    };
    DETECTORS.into_iter().filter(finds).collect::<Vec<_>>().join(" ")
}

/// What WDP makes of its candidates.
fn fates(globals: &str, bodies: &[&str]) -> [u64; 3] {
    let report = detect(&threads(globals, bodies), "wdp");
    assert_eq!(variables(&report).len() as u64, counts(&report)[0], "{report}");
    counts(&report)
}

#[test]
fn figure_1_is_confirmed_and_its_variant_with_a_branch_is_refuted() {
    let (second, third) = ("WITH(m, z = 1; x = 1)", "WITH(m, t = x; if (!t) return 0); t = y");
    assert_eq!(finders("", &["WITH(m, t = z; y = 1)", second, third]), "wdp");
    assert_eq!(fates("", &["WITH(m, t = z; if (!t) y = 1)", second, third]), [0, 1, 0]);
}

#[test]
fn sections_that_do_not_conflict_hide_a_race_from_happens_before_alone() {
    assert_eq!(finders("", &["y = 1; WITH(m, x = 1)", "WITH(m, z = 1); t = y"]), "wcp dc sdp wdp");
}

#[test]
fn two_writes_order_sections_in_wcp_and_dc() {
    assert_eq!(finders("", &["y = 1; WITH(m, x = 1)", "WITH(m, x = 2); t = y"]), "sdp wdp");
}

#[test]
fn composing_with_happens_before_orders_more_in_wcp_and_sdp() {
    let bodies = ["y = 1; WITH(m, )", "WITH(m, ); WITH(n, x = 1)", "WITH(n, t = x); if (t) t = y"];
    assert_eq!(finders("", &bodies), "dc wdp");
}

#[test]
fn only_a_branch_or_an_address_that_depends_on_a_read_orders_it_in_wdp() {
    let (table, first) = ("int table[2];", "y = 1; WITH(m, x = 1)");
    assert_eq!(finders("", &[first, "WITH(m, t = x); if (!z) t += y"]), "wdp");
    assert_eq!(fates("", &[first, "WITH(m, t = x); t += y; if (t > 9) puts(\"\")"]), [1, 0, 0]);
    assert_eq!(fates("", &[first, "WITH(m, t = x); if (t) t = y"]), [0, 0, 0]);
    assert_eq!(fates(table, &[first, "WITH(m, t = x); table[t] = 1; t = y"]), [0, 0, 0]);
}

#[test]
fn a_counter_orders_threads_only_if_one_branches_on_it() {
    assert_eq!(fates("", &["y = 1; WITH(m, x++)", "WITH(m, x++); t = y"]), [1, 0, 0]);
    assert_eq!(
        fates("", &["y = 1; WITH(m, x++)", "WITH(m, x++; t = x); if (t == 2) t = y"]),
        [0, 1, 0]
    );
}

#[test]
fn a_candidate_that_no_execution_confirms_is_counted_and_is_no_race() {
    // The dependence goes through memory of the thread's own, which traces leave out.
    let program =
        threads("", &["y = 1; WITH(m, x = 1)", "int a[1]; WITH(m, a[0] = x); if (a[0]) t = y"]);
    assert_eq!(counts(&detect(&program, "wdp")), [0, 0, 1]);
    assert_eq!(counts(&program.check("--schedules 1")), [0, 1, 0], "all schedules are tried");
    let run = program.forebode("detect program.c --schedules 1 --detector wdp");
    assert_eq!(run.status, 0);
    assert!(
        run.stdout.contains("1 candidate that wdp predicts")
            && run.stdout.contains("no races found")
    );
}

#[test]
fn read_write_locks_and_spin_locks_are_reordered_too() {
    let rw = "pthread_rwlock_t l = PTHREAD_RWLOCK_INITIALIZER;
              #define AS(mode, body) pthread_rwlock_##mode##lock(&l); body; pthread_rwlock_unlock(&l)";
    assert_eq!(finders(rw, &["y = 1; AS(wr, x = 1)", "AS(rd, t = z); t = y"]), "wcp dc sdp wdp");
    assert_eq!(fates(rw, &["y = 1; AS(wr, x = 1)", "AS(rd, t = x); if (t) t = y"]), [0, 0, 0]);
    assert_eq!(fates(rw, &["AS(rd, y = 1)", "AS(wr, )", "AS(rd, t = y)"]), [1, 0, 0]);
    let (spin, section) =
        ("pthread_spinlock_t s = 1;", "pthread_spin_lock(&s); pthread_spin_unlock(&s)");
    assert_eq!(
        fates(spin, &[&format!("y = 1; {section}"), &format!("{section}; t = y")]),
        [1, 0, 0]
    );
}

#[test]
fn an_atomic_orders_threads_only_if_one_branches_on_it() {
    let atomic = "atomic_int a;";
    assert_eq!(finders(atomic, &["y = 1; a++", "a++; t = y"]), "wdp");
    assert_eq!(fates(atomic, &["y = 1; a = 1", "if (a) t = y"]), [0, 0, 0]);
}

#[test]
fn waits_order_threads_in_every_run() {
    let condition = "pthread_cond_t c = PTHREAD_COND_INITIALIZER;";
    let barrier = "pthread_barrier_t b;
        __attribute__((constructor)) void make(void) { pthread_barrier_init(&b, 0, 2); }";
    for (globals, wait, post) in [
        (condition, "WITH(m, pthread_cond_wait(&c, &m))", "WITH(m, pthread_cond_signal(&c))"),
        (barrier, "pthread_barrier_wait(&b)", "pthread_barrier_wait(&b)"),
        ("sem_t s;", "sem_wait(&s)", "sem_post(&s)"),
        // A mutex that another thread unlocks.
        ("", "pthread_mutex_lock(&m); pthread_mutex_lock(&m)", "pthread_mutex_unlock(&m)"),
    ] {
        assert_eq!(
            fates(globals, &[&format!("{wait}; t = y"), &format!("y = 1; {post}")]),
            [0, 0, 0],
            "{wait}"
        );
        let hidden = [format!("{wait}; WITH(n, ); t = y"), format!("{post}; y = 1; WITH(n, )")];
        assert_eq!(fates(globals, &[&hidden[0], &hidden[1]]), [1, 0, 0], "{wait}");
    }
}

#[test]
fn threads_are_recognised_when_a_reordering_changes_their_numbers() {
    let globals = "void *idle(void *_) { return 0; }
        void *reader(void *_) { WITH(m, ); return (void *)(long)y; }
        #define RUN(f) pthread_t child; pthread_create(&child, 0, f, 0); pthread_join(child, 0)";
    assert_eq!(fates(globals, &["y = 1; WITH(m, ); RUN(idle)", "RUN(reader)"]), [1, 0, 0]);
}

#[test]
fn no_thread_is_starved_or_stopped_in_an_atomic_section_to_confirm_a_race() {
    assert_eq!(fates("", &["y = 1; WITH(m, )", "sleep(1); WITH(m, ); t = y"]), [1, 0, 0]);
    assert_eq!(fates("", &["y = 1; WITH(m, )", "sleep(60); WITH(m, ); t = y"]), [0, 0, 1]);
    let atomic = "void __VERIFIER_atomic_begin(void), __VERIFIER_atomic_end(void);";
    let first = "__VERIFIER_atomic_begin(); y = 1; y = 0; __VERIFIER_atomic_end(); WITH(m, )";
    let report =
        threads(atomic, &[first, "WITH(m, ); assert(!y)"]).check("--schedules 1 --detector wdp");
    assert_eq!(verdicts(&report), ["k-witness-harmless"]);
    assert_eq!(list(&report, "failures").len(), 0);
}

#[test]
fn a_failure_just_after_the_first_access_does_not_keep_the_second_from_being_made() {
    // Figure 1, whose reordering changes what the first thread reads.
    let first = "WITH(m, t = z; y = 1; t = 1 / (1 - t))";
    let bodies = [first, "WITH(m, z = 1; x = 1)", "WITH(m, t = x; if (!t) return 0); t = y"];
    let report = detect(&threads("", &bodies), "wdp");
    assert_eq!(variables(&report), ["y"]);
    assert_eq!(text(&list(&report, "failures")[0]["violation"], "kind"), "division-by-zero");
}

#[test]
fn neighbouring_bytes_are_different_variables() {
    let bytes = "char s[8];";
    assert_eq!(fates(bytes, &["s[0] = 1; WITH(m, )", "WITH(m, ); s[1] = 1"]), [0, 0, 0]);
    let fill = "for (int i = 0; i < 8; i++) s[i] = 1; WITH(m, )";
    assert_eq!(fates(bytes, &[fill, "WITH(m, ); t = s[5]"]), [1, 0, 0]);
}

/// The second thread comes to its read only after the first has passed `rounds` sections.
fn far_apart(rounds: u32) -> Scratch {
    let first = format!("p = 0; p = &z; for (int i = 0; i < {rounds}; i++) {{ WITH(m, x++); }}");
    let second =
        format!("usleep(900000); for (int i = 0; i < {rounds}; i++) {{ WITH(m, y++); }} t = *p");
    // A counter that only one thread uses would be left out of the trace.
    threads("int *p = &z;", &["WITH(m, x = y = 0)", &first, &second])
}

#[test]
fn a_race_is_found_with_a_million_events_between_its_accesses() {
    // A round of each thread is an acquire, a read, a write and a release.
    let program = far_apart(125_000);
    assert_eq!(variables(&detect(&program, "hb")), [""; 0]);
    for detector in ["sdp", "wdp"] {
        assert!(variables(&detect(&program, detector)).contains(&"p"), "{detector}");
    }
}

#[test]
fn a_long_run_is_thinned_and_a_longer_one_is_said_to_be_cut_off() {
    let program = |megabytes: u32, times: u32| {
        let fill = format!(
            "char *a = malloc({megabytes} << 20); memset(a, 1, {megabytes} << 20); free(a)"
        );
        let second = format!("WITH(m, ); for (int i = 0; i < {times}; i++) {{ {fill}; }} t = y");
        threads("", &["y = 1; WITH(m, )", &second])
    };
    assert_eq!(counts(&detect(&program(1, 80), "wdp")), [1, 0, 0]);
    let run = program(80, 1).forebode("detect program.c --schedules 1 --detector wdp");
    assert!(run.stdout.contains("a run is too long for wdp"), "{}", run.stdout);
}

#[test]
fn check_predicts_by_default_and_classifies_what_it_confirms() {
    let program = far_apart(200);
    let options = "--schedules 1 --no-enumeration";
    let report = program.check(&format!("{options} --detector hb"));
    assert!(verdicts(&report).is_empty() && report.get("prediction").is_none(), "{report}");

    let report = program.check(options);
    assert_eq!((text(&report["prediction"], "detector"), counts(&report)[0]), ("wdp", 1));
    let race = &list(&report, "races")[0];
    assert_eq!(text(&race["violation"], "kind"), "null-dereference");
    assert_eq!(
        program.forebode(&format!("replay {}", text(&race["evidence"], "failing"))).status,
        0
    );
}
