//! What a report says beyond the verdict itself.

use crate::common::{Scratch, list, text, two_threads, verdicts};
use serde_json::Value;

fn check(program: &str, rest: &str) -> Value {
    Scratch::with_copy_of(format!("programs/{program}.c")).check(rest)
}

#[test]
fn the_writes_of_a_lost_update_depend_on_its_read() {
    let report = check("basic/route_lookup", "");
    let [root, writes] = list(&report, "races") else { panic!("{report}") };
    assert!(list(writes, "accesses").iter().all(|access| access["kind"] == "write"));
    assert_eq!((&writes["depends_on"], &writes["evidence"]), (&root["id"], &root["evidence"]));
    assert_eq!(writes["verdict"], "output-differs");
}

#[test]
fn the_calls_of_a_double_free_depend_on_the_race_that_allows_both() {
    let report = check("basic/texture_release", "");
    assert_eq!(verdicts(&report), ["spec-violated"; 2]);
    assert_eq!(
        list(&report, "races").iter().filter(|race| race.get("depends_on").is_some()).count(),
        1
    );
}

#[test]
fn harm_under_another_input_names_that_input() {
    let report = check("paths/filter_reload", "-- keep");
    assert_eq!(report["races"][0]["input"]["arguments"][0], "drop");
    assert!(
        verdicts(&check("paths/filter_reload", "--paths 1 -- keep"))
            .iter()
            .all(|&v| v == "k-witness-harmless")
    );
}

#[test]
fn outputs_are_compared_as_expressions() {
    let scratch = two_threads(
        "int scale = 2;",
        "scale = 3",
        "printf(\"%d\\n\", (*(char *)_ - '0') * scale)",
        "",
    );
    assert_eq!(verdicts(&scratch.check("--paths 1 -- 0")), ["k-witness-harmless"]);
    assert_eq!(verdicts(&scratch.check("-- 0")), ["output-differs"]);
}

#[test]
fn a_failure_that_no_race_explains_is_listed_apart() {
    let report = check("blame/crossed_transfers", "");
    assert!(verdicts(&report).iter().all(|&verdict| verdict == "k-witness-harmless"));
    assert_eq!(report["failures"][0]["violation"]["kind"], "deadlock");
}

#[test]
fn a_race_behind_a_certain_failure_is_not_called_harmless() {
    let report = two_threads("int x;", "x = 1", "x = 2", "assert(x == 3)").check("");
    assert_eq!((verdicts(&report), &report["complete"]), (vec!["unclassified"], &false.into()));
    assert_eq!(list(&report, "failures").len(), 1);
}

#[test]
fn every_violation_that_a_race_causes_stands_under_it() {
    let report =
        two_threads("int x;", "x = 1", "int seen = x; assert(seen); x = 0 / (seen - 1)", "")
            .check("");
    let race = &report["races"][0];
    let mut kinds =
        [&race["violation"], &race["other_violations"][0]["violation"]].map(|v| text(v, "kind"));
    kinds.sort_unstable();
    assert_eq!(kinds, ["assertion-failure", "division-by-zero"]);
    assert!(list(&report, "failures").is_empty());
}

#[test]
fn a_long_sleep_is_not_synchronisation() {
    let scratch = two_threads("int x;", "x = 1", "sleep(60); assert(x)", "");
    let report = scratch.check("");
    assert_eq!(verdicts(&report), ["unclassified"]);
    assert!(text(&report["races"][0], "reason").contains("sleep"));
    assert_eq!(verdicts(&scratch.check("--max-starvation 100")), ["spec-violated"]);
}

#[test]
fn a_thread_is_not_starved_anew_before_each_access() {
    for flags in ["", "--no-enumeration"] {
        let giving_up_after = |seconds: u32| {
            let reader = format!(
                "for (int tries = 0; busy && data < 3; tries++) {{ assert(tries < {seconds}); sleep(1); }}"
            );
            let writer = "busy = 1; data = 1; data = 2; busy = 0";
            two_threads("volatile int busy, data;", writer, &reader, "")
                .forebode(&format!("check program.c {flags}"))
                .status
        };
        assert_eq!([giving_up_after(3), giving_up_after(9)], [1, 0], "{flags}");
    }
}

#[test]
fn printing_the_time_is_no_difference() {
    let waiter = "struct timespec t; while (!go) usleep(700); clock_gettime(CLOCK_MONOTONIC, &t); printf(\"%ld\", t.tv_nsec)";
    let scratch = two_threads("volatile int go;", "go = 1", waiter, "");
    for flags in ["", "--no-enumeration"] {
        assert_eq!(verdicts(&scratch.check(flags)), ["k-witness-harmless"], "{flags}");
    }
}

#[test]
fn elapsed_time_may_change_its_exponent_and_its_unit() {
    for print in [
        r#"printf("%g s", took / 1e6)"#,
        r#"took < 1000 ? printf("%ldus", took) : printf("%ld ms", took / 1000)"#,
    ] {
        let waiter = format!(
            "struct timespec t; while (!go) usleep(20000); clock_gettime(CLOCK_REALTIME, &t);
             long took = t.tv_sec % 1000 * 1000000 - 600000000 + t.tv_nsec / 1000; {print}"
        );
        let scratch = two_threads("volatile int go;", "go = 1", &waiter, "");
        assert_eq!(verdicts(&scratch.check("")), ["k-witness-harmless"], "{print}");
    }
}

#[test]
fn a_discarded_reading_of_the_clock_is_no_difference() {
    let reader = "if (hint) clock(); printf(\"%ld\", clock())";
    assert_eq!(
        verdicts(&two_threads("int hint;", "hint = 1", reader, "").check("")),
        ["k-witness-harmless"]
    );
}

#[test]
fn a_delay_beyond_any_starvation_is_a_difference() {
    let timed = "time_t start = time(0); if (slow) sleep(60); puts(time(0) - start > 30 ? \"late\" : \"ok\")";
    assert_eq!(
        verdicts(&two_threads("int slow;", "slow = 1", timed, "").check("")),
        ["output-differs"]
    );
}

#[test]
fn a_harmless_instance_does_not_excuse_one_that_only_a_sleep_orders() {
    let scratch = two_threads(
        "int x; int get(void) { return x; }",
        "x = 1",
        "get(); sleep(10); assert(get())",
        "",
    );
    assert_eq!(verdicts(&scratch.check("")), ["unclassified"]);
}

#[test]
fn a_difference_in_a_file_names_the_call_that_wrote_it() {
    let report = two_threads(
        "int x;",
        "x = 1",
        "x = 2",
        "\nfprintf(fopen(\"log\", \"w\"), \"x is %d\\n\", x)",
    )
    .check("");
    let difference = &report["races"][0]["difference"];
    assert_eq!((&difference["stream"], &difference["offset"]), (&"file log".into(), &5.into()));
    assert_eq!(difference["stack"][0]["line"], 18);
}

#[test]
fn single_ordering_names_the_flag_and_its_lines() {
    let order = &check("basic/price_loader", "")["races"][1]["ordered_by"];
    assert_eq!(order["variable"], "job.loaded");
    assert_eq!((&order["set_at"]["line"], &order["awaited_at"]["line"]), (&21.into(), &30.into()));
}

#[test]
fn a_second_read_is_ordered_by_the_first() {
    let scratch = two_threads("int cell, *p;", "p = &cell", "if (p)\n*p = 1", "");
    for flags in ["", "--no-enumeration"] {
        assert_eq!(
            verdicts(&scratch.check(flags)),
            ["k-witness-harmless", "single-ordering"],
            "{flags}"
        );
    }
}

#[test]
fn a_slow_poll_is_judged_by_its_early_rounds() {
    let scratch = two_threads(
        "volatile int x;",
        "x = 1",
        "for (int i = 0; i < 20; i++) { (void)x; sleep(1); }",
        "",
    );
    assert_eq!(verdicts(&scratch.check("")), ["k-witness-harmless"]);
}

#[test]
fn one_fork_with_equal_states_is_one_witness() {
    let scratch = two_threads("int x;", "x = 1", "x = 1", "");
    for flags in ["", "--no-enumeration"] {
        let k = scratch.check(&format!("--memory-model sc {flags}"))["races"][0]["k"].as_u64();
        assert_eq!(k, Some(1), "{flags}");
    }
}

#[test]
fn closing_a_descriptor_races_with_its_use() {
    let closed = two_threads("", "write(1, \"x\", 1)", "close(1)", "").check("");
    assert_eq!(verdicts(&closed), ["output-differs"]);
    assert_eq!(list(&closed, "races")[0]["variable"], "descriptor 1");

    let own = "int own = dup(1); fsync(own); close(own)";
    assert!(verdicts(&two_threads("", own, own, "").check("")).is_empty());
}

#[test]
fn a_variable_whose_own_race_is_harmful_keeps_nothing_apart() {
    let publish = "int *own = malloc(4); *own = 1; cell = own; free(own)";
    let scratch =
        two_threads("int *volatile cell;", publish, "int *own = cell; if (own) assert(*own)", "");
    for flags in ["", "--no-enumeration"] {
        let report = scratch.check(flags);
        assert!(verdicts(&report).iter().all(|own| *own == "spec-violated"), "{report:#}");
    }
}
