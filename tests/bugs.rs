//! Reports tell each bug once, with its cause.

use std::collections::BTreeSet;

use crate::common::{Scratch, list, text, two_threads};

#[test]
fn the_races_of_one_bug_get_one_diagnostic_and_harmless_ones_a_line() {
    let work = "total++; seen = 1";
    let scratch = two_threads("int total, seen;", work, work, "assert(total == 2)");
    let report = scratch.check("");
    let (on_total, others): (Vec<_>, Vec<_>) =
        list(&report, "races").iter().partition(|race| race["variable"] == "total");
    let bugs = BTreeSet::from_iter(on_total.iter().map(|race| text(race, "bug")));
    assert_eq!((on_total.len(), Vec::from_iter(bugs)), (3, vec![text(on_total[0], "id")]));
    assert!(others.len() == 1 && others[0].get("bug").is_none());

    let shown = scratch.forebode("check program.c").stdout;
    assert_eq!(shown.matches("error[").count(), 1, "{shown}");
    assert_eq!(shown.matches("writes `total` = 1 at").count(), 2, "{shown}");
    assert!(
        shown.contains("reads `total` = 0 at") && shown.contains(". thread 0 fails at"),
        "{shown}"
    );
    assert!(shown.contains("1 race on `seen` changed nothing observable"), "{shown}");
    let all = scratch.forebode("check program.c --all-races").stdout;
    assert_eq!(
        (all.matches("]: the race on").count(), all.matches("both orders ran alike").count()),
        (4, 1)
    );
}

#[test]
fn a_variable_is_named_by_the_member_of_a_union_that_the_source_uses() {
    let globals = "struct a { long mid; }; struct b { long txnid; } one;
        struct { union { struct a *list; struct b *reader; } u; } t = {{.reader = &one}}, *p = &t;
        void set(void) { struct b *own = malloc(8); p->u.reader = own; }
        __attribute__((constructor)) void begin(void) { set(); }";
    let report =
        two_threads(globals, "p->u.reader->txnid = 1", "p->u.reader->txnid = 1", "return 0")
            .check("-O0");
    assert_eq!(list(&report, "races")[0]["variable"], "p->u.reader->txnid");
}

#[test]
fn a_failure_with_no_race_gets_its_cause() {
    let cause = |scratch: Scratch| list(&scratch.check(""), "failures")[0]["cause"].clone();
    let split = cause(Scratch::with_copy_of("programs/raceless/crowd.c"));
    assert_eq!(split["pattern"], "split-section", "{split:#}");
    assert!(
        list(&split, "interruptions").iter().any(|own| own["before"]["line"] == 15),
        "{split:#}"
    );

    let wait =
        "pthread_mutex_lock(&m); while (!done) pthread_cond_wait(&c, &m); pthread_mutex_unlock(&m)";
    let globals = "atomic_int done; pthread_mutex_t m, n; pthread_cond_t c;";
    let lost = cause(two_threads(globals, wait, "done = 1; pthread_cond_signal(&c)", "return 0"));
    assert_eq!(
        (text(&lost, "pattern"), list(&lost, "interruptions").len()),
        ("lost-wake-up", 1),
        "{lost:#}"
    );

    let nested = |a, b| {
        format!(
            "pthread_mutex_lock(&{a}); pthread_mutex_lock(&{b}); pthread_mutex_unlock(&{b}); pthread_mutex_unlock(&{a})"
        )
    };
    assert_eq!(
        cause(two_threads(globals, &nested('m', 'n'), &nested('n', 'm'), "return 0"))["pattern"],
        "lock-cycle"
    );
}

#[test]
fn the_evidence_of_a_race_has_few_switches() {
    let rounds = "for (int i = 0; i < 40; i++) { pthread_mutex_lock(&m); turns++; pthread_mutex_unlock(&m); }";
    let (reader, clearer) =
        (format!("{rounds} if (slot) turns = *slot"), format!("{rounds} slot = 0"));
    let scratch = two_threads(
        "pthread_mutex_t m; _Atomic int turns; int value, *slot = &value;",
        &reader,
        &clearer,
        "return 0",
    );
    for seed in 1..=3 {
        let report = scratch.check(&format!("--no-enumeration --seed {seed}"));
        let path = text(&list(&report, "races")[0]["evidence"], "failing");
        let trace: serde_json::Value = serde_json::from_str(&scratch.read(path)).unwrap();
        assert!(list(&trace, "schedule").len() <= 8, "{}", trace["schedule"]);
    }
}

#[test]
fn a_lock_that_a_wait_has_taken_again_is_not_named_as_its_condition() {
    let globals = "struct queue { pthread_cond_t filled; pthread_mutex_t guard; } *queue; int x;";
    let wait = "struct timespec past = {0}; pthread_mutex_lock(&queue->guard);
        pthread_cond_timedwait(&queue->filled, &queue->guard, &past); x = 1";
    let start =
        "__attribute__((constructor)) void start(void) { queue = calloc(1, sizeof *queue); }";
    let scratch = two_threads(&format!("{globals}\n{start}"), wait, "x = 2", "assert(x == 1)");
    let shown = scratch.forebode("check program.c").stdout;
    assert!(shown.contains("holds `queue->guard`"), "{shown}");
}
