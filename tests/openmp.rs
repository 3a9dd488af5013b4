//! OpenMP's constructs compute what they should, and order just what the specification says.

use serde_json::Value;

use crate::common::{Scratch, list, sources_in, text, verdicts};

const OPENMP: &str = "--cflag=-fopenmp";

/// In `body`, `OMP(...)` is a pragma. Both `x` and `other` are shared.
fn program(body: &str) -> Scratch {
    Scratch::with_program(&format!(
        "#include <omp.h>
         #define PRAGMA(...) _Pragma(#__VA_ARGS__)
         #define OMP(...) PRAGMA(omp __VA_ARGS__)
         int x, other;
         int main(void) {{ {body} }}"
    ))
}

fn detect(scratch: &Scratch, flags: &str) -> Value {
    scratch.forebode(&format!("detect program.c --format json {OPENMP} {flags}")).json()
}

/// Their assertions are the rules of OpenMP.
#[test]
fn correct_programs_keep_their_assertions_and_have_no_race() {
    for source in sources_in("tests/openmp") {
        let scratch = Scratch::with_copy_of(&source);
        let name = format!("program.{}", source.extension().unwrap().display());
        let found = scratch.forebode(&format!("detect {name} {OPENMP}"));
        let result = (found.status, found.stdout.trim());
        assert_eq!(result, (0, "no races found"), "{source:?}: {}", found.stderr);
        // The optimiser invents races, by loading ahead of a branch.
        let run = scratch.forebode(&format!("run {name} {OPENMP} -O2 --env OMP_NUM_THREADS=3"));
        assert_eq!(run.status, 0, "{source:?}: {}", run.stderr);
    }
}

/// Each body races on `x` if `HOW` is the first text, and not if it is the second.
fn assert_only_the_second_orders(around: &str, cases: &[[&str; 3]]) {
    for [body, racy, ordered] in cases {
        for (how, expected) in [(racy, &["x"][..]), (ordered, &[])] {
            let body = format!("{around} {{ {} }}", body.replace("HOW", how));
            let report = detect(&program(&body), "--env OMP_NUM_THREADS=2");
            let mut racing =
                Vec::from_iter(list(&report, "races").iter().map(|race| text(race, "variable")));
            racing.dedup();
            assert_eq!(racing, expected, "{body}");
            assert!(report["complete"] == true && list(&report, "failures").is_empty(), "{report}");
        }
    }
}

#[test]
fn sharing_out_work_orders_nothing() {
    assert_only_the_second_orders(
        "OMP(parallel)",
        &[
            [
                "OMP(for ordered schedule(dynamic))
                 for (int i = 0; i < 40; i++) if (i == 3 || i == 35) { HOW x++; }",
                "",
                "OMP(ordered)",
            ],
            [
                "OMP(for ordered schedule(static, 1)) for (int i = 0; i < 2; i++) { HOW }",
                "OMP(ordered) {} x++;",
                "OMP(ordered) x++;",
            ],
            [
                "OMP(for ordered(1)) for (int i = 0; i < 4; i++) {
                     OMP(ordered depend(sink: i - HOW)) x++; OMP(ordered depend(source))
                 }",
                "2",
                "1",
            ],
            [
                "OMP(for reduction(+: other) HOW) for (int i = 0; i < 2; i++) if (!i) x = 1;
                 assert(x < 2);",
                "nowait",
                "",
            ],
            ["OMP(single HOW) x = 1; assert(x < 2);", "nowait", ""],
            [
                "OMP(masked filter(1)) { OMP(critical(a)) x++; }
                 OMP(master) { OMP(critical(HOW)) x++; }",
                "b",
                "a",
            ],
        ],
    );
}

#[test]
fn tasks_are_ordered_only_by_their_dependences_and_waits() {
    assert_only_the_second_orders(
        "OMP(parallel) OMP(single)",
        &[
            ["OMP(task HOW) x = 1; x = 2;", "", "if(0)"],
            ["OMP(task depend(HOW: x)) x++; OMP(task depend(HOW: x)) x++;", "in", "mutexinoutset"],
            ["OMP(task depend(out: other)) x++; OMP(task depend(in: HOW)) x++;", "x", "other"],
            ["OMP(task) { OMP(task) x++; HOW } OMP(taskwait) x++;", "", "OMP(taskwait)"],
            ["HOW { OMP(task) { OMP(task) x++; } } x++;", "", "OMP(taskgroup)"],
            [
                "OMP(task depend(out: x)) x++; OMP(task depend(out: other)) other++;
                 OMP(taskwait depend(in: HOW)) x++;",
                "other",
                "x",
            ],
            ["OMP(taskloop HOW) for (int i = 0; i < 3; i++) x++;", "", "reduction(+: x)"],
        ],
    );
}

#[test]
fn reports_name_the_function_that_the_user_wrote() {
    let scratch = Scratch::new();
    scratch.write(
        "program.cpp",
        "int in_region, in_task;
         namespace grid {
         [[gnu::noinline]] void sweep() {
             #pragma omp parallel num_threads(2)
             {
                 in_region++;
                 #pragma omp task
                 {
                     #pragma omp task
                     in_task++;
                 }
             }
         }
         }
         int main() { grid::sweep(); }",
    );
    for level in ["-O0", "-O2"] {
        let line = format!("detect program.cpp --format json {OPENMP} {level}");
        let report = scratch.forebode(&line).json();
        let races = list(&report, "races");
        assert!(races.iter().any(|race| race["variable"] == "in_task"), "{report}");
        for access in races.iter().flat_map(|race| list(race, "accesses")) {
            let names = Vec::from_iter(list(access, "stack").iter().map(|f| text(f, "function")));
            let is_users = |name: &&str| ["grid::sweep", "main"].contains(name);
            assert!(names[0] == "grid::sweep" && names.iter().all(is_users), "{level}: {names:?}");
        }
    }
}

#[test]
fn races_get_the_verdicts_that_they_earn() {
    for (body, verdict) in [
        (
            "OMP(parallel for schedule(dynamic)) for (int i = 0; i < 6; i++) if (i % 2) x = 1;
             printf(\"%d\", x);",
            "k-witness-harmless",
        ),
        (
            "OMP(parallel for schedule(guided)) for (int i = 0; i < 6; i++) x = i;
             printf(\"%d\", x);",
            "output-differs",
        ),
        (
            "int *p = &x; OMP(parallel) OMP(single) { OMP(task) p = 0; OMP(task) if (p) *p = 1; }",
            "spec-violated",
        ),
    ] {
        let report = program(body).check(&format!("{OPENMP} --env OMP_NUM_THREADS=2"));
        assert_eq!(verdicts(&report).first(), Some(&verdict), "{report}");
        assert!(report["complete"] == true && list(&report, "failures").is_empty(), "{report}");
    }
}

#[test]
fn a_barrier_that_one_thread_skips_and_a_cycle_of_locks_are_deadlocks() {
    for body in [
        "OMP(parallel) if (omp_get_thread_num()) { OMP(barrier) }",
        "omp_lock_t locks[2]; omp_init_lock(locks); omp_init_lock(locks + 1);
         OMP(parallel) {
             omp_lock_t *own = locks + omp_get_thread_num(), *next = locks + !omp_get_thread_num();
             omp_set_lock(own); omp_set_lock(next); omp_unset_lock(next); omp_unset_lock(own);
         }",
    ] {
        let report = detect(&program(body), "--env OMP_NUM_THREADS=2");
        assert_eq!(report["failures"][0]["violation"]["kind"], "deadlock", "{report}");
    }
}

#[test]
fn the_environment_sets_team_sizes_and_schedules() {
    let scratch = program(
        "OMP(parallel for ordered schedule(runtime)) for (int i = 0; i < 6; i++) {
             OMP(ordered) printf(\"%d\", omp_get_thread_num());
         }
         OMP(parallel) OMP(parallel) OMP(atomic) x++;
         printf(\" %d\", x);",
    );
    for (variables, expected) in [
        ("", "001123 4"),
        ("--env OMP_NUM_THREADS=2,3 --env OMP_SCHEDULE=STATIC,2", "001100 6"),
        ("--env OMP_THREAD_LIMIT=3", "001122 3"),
    ] {
        let finished = scratch.forebode(&format!("run program.c {OPENMP} {variables}"));
        assert_eq!(finished.stdout, expected, "{}", finished.stderr);
    }
}

#[test]
fn what_is_not_supported_is_named() {
    for (body, variable, name) in [
        ("OMP(teams) x++;", "A=", "__kmpc_fork_teams"),
        ("OMP(parallel) { OMP(cancel parallel) }", "OMP_CANCELLATION=true", "`omp cancel`"),
        ("OMP(parallel) x++;", "OMP_SCHEDULE=trapezoidal", "OMP_SCHEDULE"),
        ("OMP(parallel) x++;", "OMP_NUM_THREADS=300", "more than 256 threads"),
    ] {
        let finished = program(body).forebode(&format!("run program.c {OPENMP} --env {variable}"));
        assert!(finished.status == 3 && finished.stderr.contains(name), "{}", finished.stderr);
    }
}
