//! A verdict holds however many harmless rounds and bystanders surround the race.

use serde_json::Value;

use crate::common::{Scratch, list, text, two_threads};

/// Two workers of a pool do their jobs 150 times. The globals are zero at the start of each round.
fn pool(first: &str, second: &str) -> Scratch {
    Scratch::with_program(&format!(
        r#"int input, is_live, x, y;
        pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        sem_t start[2], end[2];
        void *first(void *_) {{ for (;;) {{ sem_wait(&start[0]); {first}; sem_post(&end[0]); }} }}
        void *second(void *_) {{ for (;;) {{ sem_wait(&start[1]); {second}; sem_post(&end[1]); }} }}
        int main(int argc, char **argv) {{
            pthread_t workers[2];
            input = atoi(argv[1]);
            for (int n = 0; n < 2; n++) sem_init(&start[n], 0, 0), sem_init(&end[n], 0, 0);
            pthread_create(&workers[0], 0, first, 0); pthread_create(&workers[1], 0, second, 0);
            for (int round = 0; round < 150; round++) {{
                is_live = round == 97, x = y = 0;
                for (int n = 0; n < 2; n++) sem_post(&start[n]);
                for (int n = 0; n < 2; n++) sem_wait(&end[n]);
            }}
        }}"#
    ))
}

fn verdicts_on<'a>(report: &'a Value, variable: &str) -> Vec<&'a str> {
    let races = list(report, "races").iter().filter(|race| race["variable"] == variable);
    races.map(|race| text(race, "verdict")).collect()
}

#[test]
fn one_round_that_is_harmful_under_one_small_input() {
    // Only an order that no plain schedule has gets as far as the test of the input.
    let reader = "int before = x, after = x; if (before == 0 && after == 5) assert(input != 6)";
    let report = pool("x = is_live ? 5 : 0", reader).check("-O0 -- 1");
    assert_eq!(verdicts_on(&report, "x"), ["spec-violated"; 2], "{report:#}");
}

#[test]
fn a_count_of_workers_is_raised_though_the_given_one_has_no_race() {
    let with_starts = |starts: &str| {
        Scratch::with_program(&format!(
            "int total;
            void *add(void *_) {{
                for (volatile int turn = 0; turn < 5000; turn++);
                total++;
                return 0;
            }}
            int main(int argc, char **argv) {{
                int count = atoi(argv[1]);
                for (int round = 0; round < 100; round++) {{
                    pthread_t threads[10];
                    int started = total = 0;
                    {starts} pthread_create(&threads[started++], 0, add, 0);
                    for (int n = 0; n < started; n++) pthread_join(threads[n], 0);
                    assert(total == started);
                }}
            }}"
        ))
    };
    for starts in ["while (started < count)", "while (started < 1 + (count == 7))"] {
        let report = with_starts(starts).check("-O0 -- 1");
        assert!(verdicts_on(&report, "total").contains(&"spec-violated"), "{report:#}");
    }
}

#[test]
fn one_round_in_which_a_split_section_fails() {
    let locked = |code| format!("pthread_mutex_lock(&lock); {code}; pthread_mutex_unlock(&lock)");
    let reader = format!("int a, b; {}; {}; assert(a == b)", locked("a = x"), locked("b = y"));
    let report = pool(&locked("x = y = is_live"), &reader).check("-O0 -- 1");
    assert_eq!(list(&report, "failures")[0]["violation"]["kind"], "assertion-failure");
}

/// Each round has work of its own length, so there are too many kinds to try them all.
#[test]
fn one_round_in_which_an_atomic_flag_is_down() {
    let scratch = Scratch::with_program(
        r#"pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
        _Atomic int is_warm;
        void work(long turns) { for (volatile long turn = 0; turn < turns; turn++) {} }
        void *warm_up(void *_) { work(200); is_warm = 1; pthread_cond_broadcast(&changed); return 0; }
        void *serve(void *_) {
            pthread_mutex_lock(&lock);
            while (!is_warm) pthread_cond_wait(&changed, &lock);
            pthread_mutex_unlock(&lock);
            return 0;
        }
        int main(void) {
            for (int round = 0; round < 200; round++) {
                pthread_t warmer, server;
                is_warm = round != 117;
                work(200 + round);
                pthread_create(&warmer, 0, warm_up, 0); pthread_create(&server, 0, serve, 0);
                pthread_join(warmer, 0); pthread_join(server, 0);
                printf("round %d\n", round);
            }
        }"#,
    );
    let report = scratch.check("");
    let kinds = list(&report, "failures").iter().map(|own| text(&own["violation"], "kind"));
    assert_eq!(Vec::from_iter(kinds), ["deadlock"]);
}

#[test]
fn a_difference_that_the_next_round_wipes_out_is_harmless() {
    let report = pool("x = is_live + 1", "y = x").check("-O0 -- 1");
    assert_eq!(verdicts_on(&report, "x"), ["k-witness-harmless"], "{report:#}");
}

#[test]
fn the_output_of_bystanders_gets_no_race_blamed() {
    let scratch = Scratch::with_program(
        r#"int done, ready;
        pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, own = PTHREAD_MUTEX_INITIALIZER;
        void *bystander(void *name) {
            static int ledger;
            for (int turn = 0; turn < 20; turn++) {
                pthread_mutex_lock(&own); int entry = ledger++; pthread_mutex_unlock(&own);
                printf("%ld: %d\n", (long)name, entry);
            }
            return 0;
        }
        void *finish(void *_) { pthread_mutex_lock(&lock); done = 1; pthread_mutex_unlock(&lock); return 0; }
        int main(void) {
            pthread_t threads[4];
            for (long n = 0; n < 4; n++) pthread_create(&threads[n], 0, n < 3 ? bystander : finish, (void *)n);
            while (!ready && !done) { pthread_mutex_lock(&lock); ready = done; pthread_mutex_unlock(&lock); }
            puts("done");
            for (int n = 0; n < 4; n++) pthread_join(threads[n], 0);
        }"#,
    );
    assert_eq!(verdicts_on(&scratch.check("-O0"), "done"), ["k-witness-harmless"]);
}

/// The kinds of violation in a program whose two threads run `first` and `second`, and have no pool.
fn violations(globals: &str, first: &str, second: &str) -> Vec<String> {
    let globals = format!(
        "pthread_mutex_t lock;
        #define LOCKED(what) pthread_mutex_lock(&lock); what; pthread_mutex_unlock(&lock)
        #define ROUNDS(count) for (int round = 0; round < count; round++)
        {globals}"
    );
    let report = two_threads(&globals, first, second, "").check("-O0");
    assert_eq!(report["complete"], true, "{report:#}");
    let findings = list(&report, "races").iter().chain(list(&report, "failures"));
    findings.filter_map(|own| own["violation"]["kind"].as_str()).map(str::to_owned).collect()
}

#[test]
fn threads_meet_in_the_one_round_that_is_unlike_the_others() {
    let cache = "char slots[1401];
        void fill(int key) { LOCKED(int has = slots[key]); if (!has) { LOCKED(assert(!slots[key]++)); } }";
    // Each is harmless with a round that never comes.
    for (globals, first, second) in [
        (
            "int is_up = 1;",
            "ROUNDS(100) { LOCKED(assert(is_up)); }",
            "ROUNDS(700) { LOCKED(is_up = round != ODD); if (!is_up) { LOCKED(is_up = 1); } }",
        ),
        (
            "int version, value;",
            "ROUNDS(700) { LOCKED(value++; if (round != ODD) version++); }",
            "LOCKED(int then = version; int old = value); LOCKED(assert(version != then || value == old))",
        ),
        (
            cache,
            "ROUNDS(700) fill(round == 200 ? 1400 : round)",
            "ROUNDS(700) fill(round == ODD ? 1400 : 700 + round)",
        ),
    ] {
        let with = |odd| violations(&format!("enum {{ ODD = {odd} }};\n{globals}"), first, second);
        assert_eq!(with(530), ["assertion-failure"], "{second}");
        assert_eq!(with(-1), [""; 0], "{second}");
    }
}

#[test]
fn threads_meet_where_what_they_share_first_takes_them_another_way() {
    let add = "ROUNDS(900) { LOCKED(int has_room = count < 1234); if (has_room) { LOCKED(assert(count++ < 1234)); } }";
    assert_eq!(violations("int count;", add, add)[0], "assertion-failure");
}

#[test]
fn the_round_that_wraps_is_forked_however_late_it_comes() {
    let writer =
        "for (int round = 0; round < 3500; round++) {\n head++;\n if (head == 3000) head = 0; }";
    let scratch = two_threads("volatile int head; int ring[3000];", writer, "ring[head] = 1", "");
    assert_eq!(verdicts_on(&scratch.check("-O0"), "head"), ["spec-violated"; 2]);
}

#[test]
fn a_held_thread_goes_on_after_each_round_of_another() {
    let reader = "LOCKED(int then = head); LOCKED(assert(head - then != 137))";
    assert_eq!(
        violations("int head;", "ROUNDS(700) { LOCKED(head++); }", reader),
        ["assertion-failure"]
    );
}

#[test]
fn a_rare_round_meets_each_round_of_another_thread() {
    let reader = "ROUNDS(800) { LOCKED(if (round == 200) assert(head != 600)); }";
    assert_eq!(
        violations("int head;", "ROUNDS(800) { LOCKED(head++); }", reader),
        ["assertion-failure"]
    );
}

#[test]
fn a_rare_state_lasts_for_all_rounds_of_another_thread() {
    let reader = "ROUNDS(300) { LOCKED(if (!is_up) assert(round != 233)); }";
    let writer = "ROUNDS(700) { LOCKED(is_up = round != 600); }";
    assert_eq!(violations("int is_up = 1;", writer, reader), ["assertion-failure"]);
}

#[test]
fn a_check_that_finds_nothing_says_whether_it_has_tried_everything() {
    for (rounds, basis, words) in
        [(1, "exhaustive", "Every schedule"), (300, "sampled", "were sampled")]
    {
        let count = format!("for (int i = 0; i < {rounds}; i++) count += count + 1");
        let scratch = two_threads("_Atomic unsigned count;", &count, &count, "");
        assert_eq!(scratch.check("")["basis"], basis);
        assert!(scratch.forebode("check program.c").stdout.contains(words));
    }
}

#[test]
fn a_cycle_of_locks_is_closed_whichever_rounds_it_takes() {
    let accounts = "pthread_mutex_t accounts[100];
        void move(int from, int to) {
            pthread_mutex_lock(accounts + from); pthread_mutex_lock(accounts + to);
            pthread_mutex_unlock(accounts + to); pthread_mutex_unlock(accounts + from);
        }";
    let second = "ROUNDS(700) move(round == 611 ? 18 : 90, round == 611 ? 17 : 91)";
    assert_eq!(violations(accounts, "ROUNDS(80) move(round, round + 1)", second), ["deadlock"]);
}

#[test]
fn one_value_meets_the_one_round_in_which_it_does_harm() {
    let writer = "ROUNDS(2000) rate = 1 + round * 7 % 1000";
    for (reader, kind) in [
        ("ROUNDS(2000) sum += 1000 / (rate - (round == 1300 ? VALUE : -1))", "division-by-zero"),
        (
            "ROUNDS(2000) { int seen = rate; assert(round != 500 || seen != VALUE); }",
            "assertion-failure",
        ),
        (
            "int kept[900]; ROUNDS(900) kept[round] = rate; assert(kept[411] != VALUE)",
            "assertion-failure",
        ),
        (
            "ROUNDS(300) { int seen = rate; assert(seen != VALUE || round != 211); }",
            "assertion-failure",
        ),
    ] {
        let found =
            |value| violations("int rate = 1, sum;", writer, &reader.replace("VALUE", value));
        assert_eq!(found("638"), [kind], "{reader}");
        assert_eq!(found("1001"), [""; 0], "{reader}");
    }
}

#[test]
fn the_largest_value_meets_the_round_of_the_largest_offset() {
    let (writer, reader) =
        ("ROUNDS(1500) head = round % 1000", "ROUNDS(1500) sum += ring[head + round % 1000]");
    assert_eq!(violations("int head, sum, ring[1998];", writer, reader), ["out-of-bounds"]);
    assert_eq!(violations("int head, sum, ring[1999];", writer, reader), [""; 0]);
}

#[test]
fn a_failure_is_traced_back_to_the_one_read_that_it_came_from() {
    let writer = "for (int round = 1; round <= 1000; round++) version = round";
    let reader = "for (int round = 0; round < 1000; round++) samples[round] = version";
    let last = "assert(samples[611] < 300 || samples[611] > 700 || samples[611] % 4)";
    let scratch = two_threads("int version, samples[1000];", writer, reader, last);
    for model in ["sc", "tso"] {
        let report = scratch.check(&format!("-O0 --memory-model {model}"));
        assert_eq!(verdicts_on(&report, "version"), ["spec-violated"], "{report:#}");
    }
}

#[test]
fn a_wait_with_no_race_is_seen_to_give_up_after_any_number_of_polls() {
    for waiter in [
        "int polls = 0; while (!is_ready) { sched_yield(); assert(++polls < 50000); }",
        "static int left = 1000000; while (!is_ready && --left) sched_yield(); assert(left);",
        "for (int i = 0; i < 3000 && !is_ready; i++) for (int j = 0; j < 1000 && !is_ready; j++); assert(is_ready);",
        "for (int i = 0; i < 500000 && !is_ready; i++) for (int j = 0; j < 3; j++); assert(is_ready);",
        "for (int i = 0; i < 23 && !is_ready; i++) for (int j = 0; j < 1 << i; j++); assert(is_ready);",
        "int polls = 0; while (!is_ready) if (++polls % 1000 == 0) { sched_yield(); assert(polls < 12000000); }",
        "int spins = 0, naps = 0; while (!is_ready) if (++spins == 700000) { spins = 0; assert(++naps < 20); }",
    ] {
        let found = violations("_Atomic int is_ready;", "is_ready = 1", waiter);
        assert_eq!(found, ["assertion-failure"], "{waiter}");
    }
}

#[test]
fn a_wait_is_seen_to_give_up_by_a_clock_that_it_seldom_reads_unless_nobody_is_that_late() {
    let globals = "#include <time.h>
        _Atomic int is_ready;
        long now(void) { struct timespec at; clock_gettime(CLOCK_MONOTONIC, &at); return at.tv_sec * 1000 + at.tv_nsec / 1000000; }";
    for period in [1, 4096, 1 << 24] {
        for (milliseconds, expected) in [(4500, &["assertion-failure"][..]), (6000, &[])] {
            let waiter = format!(
                "long begun = now(), polls = 0;
                while (!is_ready) if (++polls % {period} == 0) assert(now() - begun < {milliseconds})"
            );
            assert_eq!(violations(globals, "is_ready = 1", &waiter), expected, "{waiter}");
        }
    }
}

#[test]
fn a_wait_that_backs_off_keeps_an_order_only_if_no_way_leads_out_of_it() {
    let verdict = |round: &str| {
        let waiter =
            format!("unsigned long polls = 0; while (!is_ready) {{ {round}; }} assert(data)");
        let scratch =
            two_threads("volatile int is_ready; int data;", "data = 1; is_ready = 1", &waiter, "");
        let report = scratch.check("-O0");
        let race = list(&report, "races").iter().find(|race| race["variable"] == "data");
        race.and_then(|race| race["verdict"].as_str()).map(str::to_owned).unwrap_or_default()
    };
    for round in [
        "if ((++polls & 255) == 0) sched_yield()",
        "if (++polls > 100) sched_yield()",
        "static int naps; if (++polls == 50) { polls = 0; if (++naps % 7 == 0) usleep(10); }",
    ] {
        assert_eq!(verdict(round), "single-ordering", "{round}");
    }
    let rare = "if (++polls % 256 == 0) { sched_yield(); if (polls * polls == 1ul << 62) break; }";
    assert_eq!(verdict(rare), "unclassified");
}

#[test]
fn a_count_of_polls_that_is_beyond_the_limits_makes_the_check_incomplete() {
    let status = |waiter: &str| {
        let scratch = two_threads("_Atomic int is_ready;", "is_ready = 1", waiter, "");
        scratch.forebode("check program.c").status
    };
    assert_eq!(status("for (int polls = 0; !is_ready; polls++) assert(polls < 2000000000)"), 3);
    assert_eq!(status("for (int polls = 0; !is_ready; polls++) if (polls > 99) sched_yield()"), 0);
    let unlike = |rare: &str| {
        format!(
            "long polls = 0, naps = 0; while (!is_ready) {{ if (++polls & 1) continue; {rare}; }}"
        )
    };
    for period in [4, 1000, 50_000, 3_000_000] {
        for (rare, expected) in
            [("assert(polls < 9000000000)", 3), ("assert(++naps < 900000000)", 3), ("naps++", 0)]
        {
            let waiter = unlike(&format!("if (polls % {period} == 0) {rare}"));
            assert_eq!(status(&waiter), expected, "{waiter}");
        }
    }
    let nested = "static long a, b; while (!is_ready) { for (int i = 0; i < 10; i++) a++; assert(a == (b += 10)); }";
    assert_eq!(status(nested), 0);
}
