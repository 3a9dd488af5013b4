//! `instrument`. `eval/run ifrit` runs more programs, and more often.

use std::process::Command;

use crate::common::{Finished, Scratch};

/// `first` and `second` run in two threads. `meet()` holds each until both are there, and orders
/// nothing. So their regions overlap for certain, whatever the machine's load.
fn instrumented(globals: &str, first: &str, second: &str) -> Scratch {
    let scratch = Scratch::with_program(&format!(
        "#include <sched.h>
         atomic_int arrived; _Thread_local int meetings;
         void meet(void) {{
             atomic_fetch_add_explicit(&arrived, 1, memory_order_relaxed);
             for (meetings++; atomic_load_explicit(&arrived, memory_order_relaxed) < 2 * meetings;)
                 sched_yield();
         }}
         {globals}
         #line 100
         void *first(void *_) {{ {first}; return 0; }}
         void *second(void *_) {{ {second}; return 0; }}
         int main(void) {{
             pthread_t a, b;
             pthread_create(&a, 0, first, 0); pthread_create(&b, 0, second, 0);
             pthread_join(a, 0); pthread_join(b, 0);
             puts(\"done\");
             return 7;
         }}"
    ));
    let built = scratch.forebode("instrument program.c -o watched");
    assert_eq!(built.status, 0, "{}", built.stderr);
    scratch
}

fn run(scratch: &Scratch, options: &str) -> Finished {
    scratch.run(Command::new(scratch.path("watched")).env("IFRIT_OPTIONS", options))
}

fn reports(scratch: &Scratch, options: &str) -> usize {
    let finished = run(scratch, options);
    assert_eq!((finished.status, finished.stdout.as_str()), (7, "done\n"), "{}", finished.stderr);
    finished.stderr.matches("WARNING: IFRit: data race").count()
}

#[test]
fn a_race_is_reported_once_with_both_places() {
    let scratch = instrumented(
        "int x, y;",
        "for (int i = 0; i < 3; i++) { x = i; meet(); meet(); fflush(0); }",
        "for (int i = 0; i < 3; i++) { meet(); y = x; meet(); fflush(0); }",
    );
    let log = run(&scratch, "").stderr;
    let lines: Vec<&str> = log.lines().collect();
    assert_eq!(lines.len(), 9, "{log}");
    assert!(lines[1].starts_with("WARNING: IFRit: data race"), "{log}");
    assert!(lines[2].starts_with("  Read of size 4 at 0x") && lines[2].ends_with("by thread T2:"));
    assert_eq!(lines[3], "    #0 second program.c:101:76");
    assert!(lines[5].starts_with("  Previous write of size 4") && lines[5].ends_with("thread T1:"));
    assert_eq!(lines[6], "    #0 first program.c:100:65");
    assert_eq!(lines[8], "SUMMARY: IFRit: data race program.c:101:76 in second");

    assert_eq!(reports(&scratch, "log_path=races.log"), 0);
    assert!(scratch.read("races.log").contains(lines[8]));
    for bad in ["cap=255", "sample=0", "sample=x", "colour=1", "cap", "log_path=absent/log"] {
        let refused = run(&scratch, bad);
        assert!(refused.status == 2 && refused.stderr.contains(bad), "{}", refused.stderr);
    }
}

#[test]
fn every_kind_of_release_ends_a_region() {
    let globals = "int x[8]; atomic_int flag; pthread_mutex_t lock; sem_t posted; int ends[2];
        int (*unlock)(pthread_mutex_t *) = pthread_mutex_unlock;
        pthread_once_t once; void set(void) { x[5] = 1; }
        __attribute__((constructor)) void open_pipe(void) { pipe(ends); }";
    let pairs = [
        (
            "pthread_mutex_lock(&lock); x[0] = 1; unlock(&lock)",
            "pthread_mutex_lock(&lock); x[0] = 2",
        ),
        ("x[1] = 1; sem_post(&posted)", "sem_wait(&posted); x[1] = 2"),
        ("x[2] = 1; write(ends[1], \"\", 1)", "char c; read(ends[0], &c, 1); x[2] = 2"),
        ("x[3] = 1; flag = 1", "while (!flag); x[3] = 2"),
        (
            "x[4] = 1; atomic_thread_fence(memory_order_release)",
            "atomic_thread_fence(memory_order_acquire); x[4] = 2",
        ),
        ("pthread_once(&once, set)", "pthread_once(&once, set); x[5] = 2"),
    ];
    let first = pairs.map(|pair| format!("{}; meet(); meet();", pair.0)).concat();
    let second = pairs.map(|pair| format!("meet(); {}; meet();", pair.1)).concat();
    assert_eq!(reports(&instrumented(globals, &first, &second), "cap=0"), 0);
}

#[test]
fn memory_that_is_used_again_is_another_variable() {
    let globals = "_Atomic(long *) shared;
        void touch(long *cell) { *cell = 1; }
        void lend(int is_lent) {
            long local;
            if (!is_lent) return touch(&local);
            atomic_store_explicit(&shared, &local, memory_order_relaxed); meet(); meet();
        }";
    let second = "meet(); *atomic_load_explicit(&shared, memory_order_relaxed) = 2; meet()";
    assert_eq!(reports(&instrumented(globals, "lend(0); lend(1)", second), ""), 0);
}

#[test]
fn a_monitor_starts_early_and_is_downgraded_at_a_release() {
    // The first thread's last read has not happened when the second writes, but is sure to.
    let wait = "atomic_fetch_add_explicit(&arrived, 1, memory_order_relaxed)";
    let globals = "int x, y, seen; sem_t posted;";
    let first =
        format!("x = 1; y = 1; sem_post(&posted); {wait}; seen = x + y; meetings++; meet()");
    let second = "meet(); sem_wait(&posted); int own = x;\n y = own; meet()";
    let log = run(&instrumented(globals, &first, second), "").stderr;
    assert_eq!(log.matches("WARNING").count(), 1, "{log}");
    assert!(log.contains("second program.c:102") && log.contains("Previous read"), "{log}");
}

#[test]
fn the_cap_hides_late_iterations_and_sampling_hides_late_races() {
    let first = "for (int i = 0; i < 100; i++) row[i] = 1; meet(); meet()";
    let scratch = instrumented("int row[100];", first, "meet(); row[50] = 2; meet()");
    assert_eq!(["", "cap=50", "cap=51", "cap=0"].map(|own| reports(&scratch, own)), [0, 0, 1, 1]);

    let first = "while (__ifrit_is_watching) sched_yield(); x = 1; meet(); meet()";
    let globals = "int x; extern _Atomic _Bool __ifrit_is_watching;";
    assert_eq!(reports(&instrumented(globals, first, "meet(); x = 2; meet()"), "sample=0.001"), 0);
}

#[test]
fn cxx_and_rust_run_as_they_did() {
    let scratch = Scratch::with_copy_of("programs/lang/guarded_workers.rs");
    scratch.write(
        "program.cpp",
        r#"#include <cstdio>
           #include <mutex>
           #include <thread>
           int main() {
               std::mutex lock;
               int sum = 0;
               auto add = [&] {
                   for (int i = 0; i < 100; i++)
                       try { std::lock_guard guard(lock); sum++; throw i; } catch (int) {}
               };
               std::thread other(add);
               add(), other.join();
               printf("%d\n", sum);
           }"#,
    );
    let expected = ["200\n".to_owned(), scratch.forebode("run program.rs").stdout];
    for (source, stdout) in ["program.cpp", "program.rs"].into_iter().zip(expected) {
        let built = scratch.forebode(&format!("instrument {source} -o watched"));
        assert_eq!(built.status, 0, "{}", built.stderr);
        let watched = run(&scratch, "cap=0");
        assert_eq!((watched.status, watched.stdout), (0, stdout));
        assert!(!watched.stderr.contains("IFRit"), "{}", watched.stderr);
    }
}

#[test]
fn bad_inputs_are_refused_and_nothing_is_lost() {
    let scratch = Scratch::with_program("int absent(void); int main(void) { return absent(); }");
    scratch.write("empty.bc", "");
    for (rest, complaint) in [
        ("program.c -o watched", "absent"),
        ("program.c -o program.c", "is an input"),
        ("empty.bc -o watched", "it is empty"),
    ] {
        let refused = scratch.forebode(&format!("instrument {rest}"));
        assert!(refused.status == 2 && refused.stderr.contains(complaint), "{}", refused.stderr);
    }
    scratch.write("library.c", "int absent(void) { return 9; }");
    scratch.clang("-c library.c");
    scratch.forebode("instrument program.c --link library.o -o watched");
    assert_eq!(run(&scratch, "").status, 9);
}
