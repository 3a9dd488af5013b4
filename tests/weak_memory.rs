//! `check --memory-model`, `explore` and `robust`. The labels in `programs/` cover the verdicts.

use crate::common::{Scratch, list, project_path, sources_in, text, two_threads};
use serde_json::Value;

const MESSAGE: &str = "int data; atomic_int flag;";

fn line(frame: &Value) -> u64 {
    frame["line"].as_u64().unwrap()
}

fn robust(scratch: &Scratch, flags: &str) -> Value {
    scratch.forebode(&format!("robust program.c --format json {flags}")).json()
}

fn outputs(report: &Value) -> Vec<&str> {
    list(report, "outcomes").iter().map(|outcome| text(outcome, "stdout")).collect()
}

#[test]
fn each_weakened_structure_is_caught() {
    for source in sources_in("programs/lock_free") {
        let scratch = Scratch::with_copy_of(&source);
        let report = scratch.check("-DWEAKENED --memory-model c11");
        let mut findings = list(&report, "races").iter().chain(list(&report, "failures"));
        let failing = findings.find_map(|finding| finding["evidence"]["failing"].as_str());
        let failing = failing.unwrap_or_else(|| panic!("{}: {report}", source.display()));
        assert_eq!(scratch.forebode(&format!("replay {failing}")).status, 0);
    }
}

#[test]
fn the_bugs_of_figure_17_need_weak_memory() {
    for name in ["fig17b_no_sync_bug", "fig17d_sync_bug"] {
        let scratch = Scratch::with_copy_of(format!("programs/weak/{name}.c"));
        assert_eq!(scratch.forebode("check program.c").status, 0, "{name}");
        assert_eq!(scratch.forebode("check program.c --memory-model weak").status, 1, "{name}");
    }
}

#[test]
fn figure_11_has_the_papers_outcomes() {
    let scratch = Scratch::with_copy_of("programs/weak/fig11_write_buffering.c");
    let report = scratch.forebode("explore program.c --memory-model weak --format json").json();
    assert_eq!(report["exhaustive"], true);
    assert_eq!(outputs(&report), ["(0, 0)", "(0, 1)", "(2, 0)", "(2, 1)", "(3, 0)", "(3, 1)"]);
}

#[test]
fn only_weak_lets_a_plain_read_go_behind_a_write_that_is_ordered_before_it() {
    let scratch = two_threads(
        "volatile int x; int r, s;",
        "x = 1; r = x",
        "x = 2; s = x",
        r#"printf("%d %d", r, s)"#,
    );
    for (model, is_allowed) in [("c11", false), ("weak", true)] {
        let explored =
            scratch.forebode(&format!("explore program.c --format json --memory-model {model}"));
        assert_eq!(outputs(&explored.json()).contains(&"2 1"), is_allowed, "{model}");
    }
}

/// tsan11's Figure 1b.
#[test]
fn a_failure_among_relaxed_atomics_names_its_stale_read() {
    let scratch = two_threads(
        "atomic_int x, y;",
        "atomic_store_explicit(&x, 1, memory_order_relaxed); atomic_store_explicit(&y, 1, memory_order_relaxed)",
        "assert(!(atomic_load_explicit(&y, memory_order_relaxed) == 1 && atomic_load_explicit(&x, memory_order_relaxed) == 0))",
        "",
    );
    assert_eq!(scratch.forebode("check program.c").status, 0);
    let report = scratch.check("--memory-model c11");
    let ([], [failure]) = (list(&report, "races"), list(&report, "failures")) else {
        panic!("{report}")
    };
    let [stale] = list(failure, "stale_accesses") else { panic!("{failure}") };
    assert_eq!(
        (&stale["thread"], &stale["value"], &stale["missed"]["thread"]),
        (&2.into(), &0.into(), &1.into())
    );

    let explored = scratch.forebode("explore program.c --memory-model c11");
    assert_eq!(explored.status, 1);
    assert!(
        explored.stdout.contains("2 outcomes under c11; the search was exhaustive"),
        "{}",
        explored.stdout
    );
}

#[test]
fn a_report_names_the_writes_that_a_read_saw_and_missed() {
    let scratch = two_threads(
        "volatile int x, ready;",
        "x = 1;\n x = 2;\n ready = 1",
        "while (!ready);\n assert(x != 1)",
        "",
    );
    for flags in ["", "--no-enumeration"] {
        let report = scratch.check(&format!("--memory-model pso {flags}"));
        let race = &list(&report, "races")[0];
        let stale = &list(race, "stale_accesses")[0];
        assert_eq!((text(race, "verdict"), &stale["racing"]), ("spec-violated", &true.into()));
        assert_eq!(line(&stale["at"]), line(&race["accesses"][1]["stack"][0]));
        assert_eq!(line(&stale["missed"]["at"]), line(&race["accesses"][0]["stack"][0]));
        let is_second_missed = line(&stale["missed"]["at"]) == 12;
        assert_eq!(stale["saw"]["at"]["line"].as_u64(), is_second_missed.then_some(11));
        assert_eq!(stale["value"], u8::from(is_second_missed));
    }
}

#[test]
fn a_trace_needs_its_stale_reads_and_its_model() {
    let scratch = Scratch::with_copy_of("programs/weak/copied_message.c");
    let report = scratch.check("--memory-model pso");
    let path = text(&list(&report, "races")[0]["evidence"], "failing");
    let mut trace: Value = serde_json::from_str(&scratch.read(path)).unwrap();
    assert_eq!((&trace["version"], text(&trace, "memory_model")), (&3.into(), "pso"));
    assert!(list(&trace, "deviations").iter().any(|own| own["value"] == 0 && own["size"] == 8));
    assert!(scratch.forebode(&format!("replay {path}")).stdout.contains("(stale)"));

    assert_eq!(
        scratch.forebode(&format!("classify {path} --memory-model pso --out again")).status,
        1
    );
    let refused = scratch.forebode(&format!("classify {path}"));
    assert!(
        refused.status == 2 && refused.stderr.contains("--memory-model pso"),
        "{}",
        refused.stderr
    );
    trace["deviations"] = Value::Array(Vec::new());
    scratch.write(path, trace.to_string());
    assert_eq!(scratch.forebode(&format!("replay {path}")).status, 2);
}

#[test]
fn stored_weak_traces_still_replay() {
    for name in ["stale-read.json", "overtaken-write.json"] {
        let trace = project_path("tests/fixtures/weak").join(name);
        let replay = Scratch::new().forebode(&format!("replay {}", trace.display()));
        assert!(replay.stdout.contains("the run fails as recorded"), "{name}: {}", replay.stderr);
    }
}

#[test]
fn verdicts_stand_side_by_side() {
    let scratch = Scratch::with_copy_of("programs/weak/ordered_stores.c");
    let report = scratch.check("--compare-models");
    let race = &list(&report, "races")[0];
    let verdicts = ["sc", "tso", "pso", "c11", "weak"].map(|model| text(&race["verdicts"], model));
    assert_eq!(
        verdicts,
        ["single-ordering", "single-ordering", "spec-violated", "spec-violated", "spec-violated"]
    );
    assert!(text(&race["evidence"], "failing").starts_with("forebode-out/pso/"));
}

/// The model is not told of accesses that are not yet known to race, nor of most library calls.
#[test]
fn order_that_passes_outside_the_model_is_kept() {
    let scratch = two_threads(
        "atomic_int data; char flag[8];",
        r#"atomic_store_explicit(&data, 1, memory_order_relaxed); strcpy(flag, "set")"#,
        "while (!strlen(flag)) sched_yield(); assert(atomic_load_explicit(&data, memory_order_relaxed))",
        "",
    );
    for flags in ["", "--no-enumeration"] {
        assert_eq!(
            scratch.forebode(&format!("check program.c --memory-model tso {flags}")).status,
            0
        );
    }
}

#[test]
fn a_stale_acquire_load_synchronises_with_the_write_that_it_saw() {
    let scratch = two_threads(
        "int early, late; atomic_int flag, hint;",
        "early = 1; atomic_store_explicit(&flag, 1, memory_order_release);
         late = 1; atomic_store_explicit(&flag, 2, memory_order_release);
         atomic_store_explicit(&hint, 1, memory_order_relaxed)",
        "if (atomic_load_explicit(&hint, memory_order_relaxed) && atomic_load_explicit(&flag, memory_order_acquire))
             return (void *)(long)(early + late)",
        "",
    );
    assert!(list(&scratch.check(""), "races").is_empty());
    let report = scratch.check("--memory-model c11");
    assert_eq!(
        Vec::from_iter(list(&report, "races").iter().map(|race| text(race, "variable"))),
        ["late"]
    );
}

#[test]
fn explore_says_when_it_was_not_exhaustive() {
    let scratch = two_threads(MESSAGE, "for (;;) flag++", "", "");
    let explored = scratch.forebode("explore program.c --max-instructions 20000 --format json");
    assert_eq!((explored.status, &explored.json()["exhaustive"]), (3, &false.into()));
}

#[test]
fn explore_ends_on_spin_locks() {
    let section = "while (atomic_exchange_explicit(&flag, 1, memory_order_acquire));
                   data++; atomic_store_explicit(&flag, 0, memory_order_release)";
    let scratch = two_threads(MESSAGE, section, section, r#"printf("%d", data)"#);
    for model in ["tso", "c11"] {
        let report = scratch
            .forebode(&format!("explore program.c --format json --memory-model {model}"))
            .json();
        assert_eq!((outputs(&report), &report["exhaustive"]), (vec!["2"], &true.into()), "{model}");
    }
}

fn barrier(awaited: u8) -> Scratch {
    let side = |own, other| {
        format!(
            "atomic_store_explicit(&{own}, 1, memory_order_release);
             while (atomic_load_explicit(&{other}, memory_order_acquire) != {awaited}) sched_yield()"
        )
    };
    two_threads("atomic_int x, y;", &side("x", "y"), &side("y", "x"), "")
}

/// RSan's Example 4.2, with no annotations.
#[test]
fn a_wait_loop_is_a_violation_only_if_a_stale_value_ends_it() {
    let waiting = robust(&barrier(1), "");
    assert_eq!((list(&waiting, "violations").len(), &waiting["exhaustive"]), (0, &true.into()));
    assert!(!list(&robust(&barrier(0), ""), "violations").is_empty());
}

#[test]
fn a_loop_that_soon_gives_up_is_no_wait_loop() {
    let side = |own, other, result| {
        format!(
            "atomic_store_explicit(&{own}, 1, memory_order_release);
             for (int i = 0; i < 3 && !{result}; i++) {result} = atomic_load_explicit(&{other}, memory_order_acquire)"
        )
    };
    let scratch =
        two_threads("atomic_int x, y; int r, s;", &side("x", "y", "r"), &side("y", "x", "s"), "");
    assert!(!list(&robust(&scratch, "--schedules 1 --no-enumeration"), "violations").is_empty());
}

#[test]
fn a_compare_and_swap_loop_is_no_violation_but_one_weak_attempt_is() {
    let program = |attempt: &str| {
        two_threads(
            "atomic_int count, flag; int result;",
            "atomic_fetch_add_explicit(&count, 1, memory_order_relaxed); atomic_store_explicit(&flag, 1, memory_order_relaxed)",
            &format!(
                "int old = 0; if (atomic_load_explicit(&flag, memory_order_relaxed)) {{ {attempt}; }}"
            ),
            "",
        )
    };
    let swap = |strength| {
        format!(
            "atomic_compare_exchange_{strength}_explicit(&count, &old, old + 1, memory_order_relaxed, memory_order_relaxed)"
        )
    };
    let violations = |attempt: String| list(&robust(&program(&attempt), ""), "violations").len();
    assert_eq!(
        violations(format!(
            "old = atomic_load_explicit(&count, memory_order_relaxed); while (!{})",
            swap("weak")
        )),
        0
    );
    // The stale value is the expected one, but an update has followed it already.
    assert_eq!(violations(format!("{}; result = old", swap("strong"))), 0);
    assert_eq!(violations(format!("{}; result = old", swap("weak"))), 1);
}

#[test]
fn robust_finds_the_weakened_seqlock_and_its_fence() {
    let scratch = Scratch::with_copy_of("programs/lock_free/seqlock.c");
    let report = robust(&scratch, "-DWEAKENED");
    let torn = list(&report, "violations").iter().find(|own| text(own, "variable") == "sequence");
    let torn = torn.unwrap_or_else(|| panic!("{report}"));
    assert_eq!(scratch.forebode(&format!("replay {}", text(torn, "evidence"))).status, 0);
    assert!(list(torn, "fix").iter().any(|fix| fix["to"] == "acquire"), "{torn}");
}

#[test]
fn following_the_advice_makes_a_program_robust() {
    for (first, second, expected) in [
        ("S(x);\nS(y)", "r = L(y);\ns = L(x)", &["release", "acquire"][..]),
        ("S(x);\nr = L(y)", "S(y);\ns = L(x)", &["seq_cst"; 4]),
        ("S(x);\nF();\nr = L(y)", "S(y);\nF();\ns = L(x)", &["seq_cst"; 2]),
    ] {
        let spell = |text: &str| {
            let text = text
                .replace(')', ", memory_order_relaxed)")
                .replace("F(, memory_order_relaxed", "atomic_thread_fence(memory_order_acq_rel");
            text.replace("S(x", "atomic_store_explicit(&x, 1")
                .replace("S(y", "atomic_store_explicit(&y, 1")
                .replace("L(", "atomic_load_explicit(&")
        };
        let scratch = two_threads("atomic_int x, y; int r, s;", &spell(first), &spell(second), "");
        let report = robust(&scratch, "");
        let fixes = list(&list(&report, "violations")[0], "fix");
        assert_eq!(Vec::from_iter(fixes.iter().map(|fix| text(fix, "to"))), expected, "{first}");

        let mut lines: Vec<String> = scratch.read("program.c").lines().map(str::to_owned).collect();
        for fix in fixes {
            let line = &mut lines[line(&fix["at"]) as usize - 1];
            *line = line.replace(text(fix, "from"), text(fix, "to"));
        }
        scratch.write("program.c", lines.join("\n"));
        assert_eq!(scratch.forebode("robust program.c").status, 0, "{first}");
    }
}

#[test]
fn a_flag_orders_its_data_however_often_it_is_accessed() {
    // A site that is passed hundreds of times is no longer an event at each pass.
    for (polls, beats) in [(2000, 1), (1, 2000)] {
        let scratch = Scratch::with_program(&format!(
            r#"volatile int data, flag;
            void *publish(void *_) {{
                for (int i = 1; i <= {beats}; i++) {{
                    if (i == {beats}) data = 1;
                    flag = i;
                }}
                return 0;
            }}
            int main() {{
                pthread_t thread;
                pthread_create(&thread, 0, publish, 0);
                int seen = 0;
                for (int i = 0; i < {polls}; i++) seen = flag, sched_yield();
                assert(seen < {beats} || data);
                pthread_join(thread, 0);
            }}"#
        ));
        let report = scratch.check("-O0");
        assert!(list(&report, "failures").is_empty(), "{report}");
        assert!(
            list(&report, "races").iter().all(|own| own["verdict"] != "spec-violated"),
            "{report}"
        );
    }
}
