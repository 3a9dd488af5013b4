//! A race that decides whether a deadline is met is harmful. One that only changes a measure is not.

use crate::common::{Scratch, two_threads, verdicts};

/// That of a program whose main thread ends with `last`, in which `slow` races to 0 or 1.
fn verdict(last: &str) -> String {
    let globals = "#include <poll.h>\n#include <signal.h>
        int flag, slow, ends[2];
        double now(void) {
            struct timespec at;
            clock_gettime(CLOCK_MONOTONIC, &at);
            return at.tv_sec + at.tv_nsec / 1e9;
        }
        double timed(void) { double begun = now(); if (slow) usleep(7000); return now() - begun; }
        void *reply(void *_) { if (slow) usleep(15000); write(ends[1], \"\", 1); return 0; }";
    verdicts(&two_threads(globals, "flag = 1", "slow = flag", last).check("")).concat()
}

#[test]
fn a_deadline_that_one_order_misses_shows_however_it_is_printed() {
    for last in [
        r#"puts(timed() > 0.005 ? "late" : "in time")"#,
        "long took = 1e6 * timed(); fwrite(&took, 8, 1, stdout); putchar(took > 5000)",
        r#"double took = timed(); printf("%f %d", took, took > 0.005)"#,
        r#"double took = timed(); printf("%.3f s\nstatus %d", took, took > 0.005 ? 504 : 200)"#,
        r#"int done = 0; for (double begun = now(); done < 5 && now() - begun < 0.01; done++) timed();
           printf("%d of 5 jobs", done)"#,
        r#"int done = 0; for (double begun = now(); done < 5 && now() - begun < 0.01; done++) timed(), printf("%d ", done)"#,
        r#"double over = timed() - 0.005; printf("over budget by %.3f ms", over > 0 ? 1000 * over : 0)"#,
        r#"double left = 0.005 - timed(); printf("%.0f us to spare", left > 0 ? 1e6 * left : 0)"#,
        r#"printf("slack %f", 0.005 - timed())"#,
    ] {
        assert_eq!(verdict(last), "output-differs", "{last}");
    }
}

#[test]
fn a_timeout_shows_though_a_starved_thread_could_meet_it_in_either_order() {
    for last in [
        "ualarm(10000, 0); if (slow) usleep(15000); ualarm(0, 0)",
        "ualarm(10000, 0); if (slow) usleep(5000); usleep(7000); ualarm(0, 0)",
        r#"pthread_t other; pipe(ends); pthread_create(&other, 0, reply, 0);
           puts(poll(&(struct pollfd){ends[0], POLLIN}, 1, 10) ? "ok" : "timeout"); pthread_join(other, 0)"#,
        "pthread_t other; pipe(ends); pthread_create(&other, 0, reply, 0);
         int ready = poll(&(struct pollfd){ends[0], POLLIN}, 1, 10); pthread_join(other, 0); return !ready",
    ] {
        assert_eq!(verdict(last), "output-differs", "{last}");
    }
}

/// That of a program in which the main thread reads `flag` as `first` says, and prints after `last`.
/// A rival prints after 50 ms. With a crowd, the schedules are too many to list.
fn verdict_on_who_prints_first(first: &str, last: &str, has_crowd: bool) -> String {
    let source = format!(
        r#"volatile int flag, slow; _Atomic int turns;
        void *set(void *_) {{ flag = 1; return 0; }}
        void *rival(void *_) {{ usleep(50000); puts("rival"); return 0; }}
        void *crowd(void *_) {{ for (int i = 0; i < 40; i++) turns += turns; return 0; }}
        int main(void) {{
            pthread_t threads[5];
            pthread_create(threads, 0, set, 0); {first}; pthread_join(threads[0], 0);
            for (int i = 1; i < {count}; i++) pthread_create(threads + i, 0, i == 1 ? rival : crowd, 0);
            {last}; puts("main");
            for (int i = 1; i < {count}; i++) pthread_join(threads[i], 0);
        }}"#,
        count = if has_crowd { 5 } else { 2 }
    );
    verdicts(&Scratch::with_program(&source).check("")).concat()
}

#[test]
fn a_race_that_picks_how_long_a_thread_sleeps_decides_who_prints_first() {
    for last in [
        "usleep(slow ? 100000 : 10000)",
        "if (slow) usleep(100000)",
        "for (int i = slow ? 10 : 1; i > 0; i--) usleep(10000)",
    ] {
        for has_crowd in [false, true] {
            let verdict = verdict_on_who_prints_first("slow = flag", last, has_crowd);
            assert_eq!(verdict, "output-differs", "{last} {has_crowd}");
        }
    }
}

#[test]
fn no_sleeper_is_late_where_wake_ups_are_prompt() {
    let [sleeper, setter] =
        [r#"usleep(length); puts("a")"#, r#"length = 400000; usleep(100000); puts("b")"#];
    let scratch = two_threads("volatile int length = 1000;", sleeper, setter, "");
    assert_eq!(verdicts(&scratch.check("")), ["output-differs"]);
}

#[test]
fn what_the_first_to_print_has_to_set_up_is_no_round_of_polling() {
    let globals = "volatile int length = 1000; _Atomic int lines, buffer;
        void say(char *line) { for (int left = lines++ ? 1 : 3; left > 0; left--) buffer++; puts(line); }";
    let [sleeper, setter] =
        [r#"usleep(length); say("a")"#, r#"length = 400000; usleep(100000); say("b")"#];
    assert_eq!(verdicts(&two_threads(globals, sleeper, setter, "").check("")), ["output-differs"]);
}

#[test]
fn the_bound_on_starvation_does_not_part_the_orders() {
    let poll = r#"for (int round = 0; !is_up; round++) usleep(1000 << (round < 3 ? round : 3)); puts("a")"#;
    let scratch =
        two_threads("volatile int is_up;", poll, r#"usleep(2500); is_up = 1; puts("b")"#, "");
    assert_eq!(verdicts(&scratch.check("")), ["k-witness-harmless"]);
}

#[test]
fn one_more_round_of_polling_decides_nothing() {
    let poll = r#"while (!stop) usleep(10000); puts("stopped")"#;
    let stop = r#"usleep(20000); stop = 1; usleep(5000); puts("asked")"#;
    let scratch = two_threads("volatile int stop;", poll, stop, "");
    assert_eq!(verdicts(&scratch.check("")), ["k-witness-harmless"]);
}

#[test]
fn a_race_that_picks_the_interval_of_a_poll_decides_who_prints_first() {
    let poll = r#"int interval = slow ? 900000 : 2000; while (!go) usleep(interval); puts("a")"#;
    let start = r#"slow = 1; usleep(20000); go = 1; usleep(200000); puts("b")"#;
    let scratch = two_threads("int slow; _Atomic int go;", poll, start, "");
    assert_eq!(verdicts(&scratch.check("")), ["output-differs"]);
}

#[test]
fn durations_rates_and_shares_of_time_are_no_difference() {
    for last in [
        r#"printf("%.0f ms", 1000 * timed())"#,
        r#"double rate = 3 / timed(); rate < 1000 ? printf("%.1f MB/s", rate) : printf("%.1f GB/s", rate / 1000)"#,
        r#"double begun = now(), took = timed(); usleep(9000); printf("idle %.0f%%", 100 * took / (now() - begun))"#,
        r#"long taken = 1000 * timed(); printf("%ld a second", taken ? 1000000 / taken : 0)"#,
        r#"long taken = 1e6 * timed(); if (taken > 999) printf("%ld ms ", taken / 1000); printf("%ld us", taken % 1000)"#,
        "long took = 1e6 * timed(); fwrite(&took, 8, 1, stdout)",
        r#"long begun = time(0); if (slow) usleep(1900000); printf("%.3f s a job", (time(0) - begun) / 3.0)"#,
        r#"printf("%ld a second", (long)(0.005 / timed()))"#,
        r#"int asked = slow ? 3000 : 1000; double begun = now(); usleep(asked); printf("%.0f us late", 1e6 * (now() - begun) - asked)"#,
        r#"double took = timed(); assert(took < 600); printf("%f", took)"#,
    ] {
        assert_eq!(verdict(last), "k-witness-harmless", "{last}");
    }
}

#[test]
fn the_least_of_several_durations_is_a_measure_too() {
    let rounds = r#"long least = 1e9;
        for (int round = 0; round < 3; round++) {
            long begun = clock();
            if (!flag) usleep(2000);
            long taken = clock() - begun;
            if (taken < least) least = taken;
        }
        printf("%ld", least)"#;
    let scratch = two_threads("int flag;", "flag = 1", rounds, "");
    assert_eq!(verdicts(&scratch.check("")), ["k-witness-harmless"]);
}

#[test]
fn a_store_does_not_stay_in_its_buffer_until_a_watchdog_fires() {
    let watchdog = "for (int misses = 0; !done; sleep(1)) if (++misses > 30) abort()";
    let scratch = two_threads("volatile int done;", "done = 1", watchdog, "");
    assert_eq!(verdicts(&scratch.check("")), ["k-witness-harmless"]);
}
