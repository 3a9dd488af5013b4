//! A race that decides whether a deadline is met is harmful. One that only changes a measure is not.

use crate::common::{two_threads, verdicts};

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

#[test]
fn durations_rates_and_shares_of_time_are_no_difference() {
    for last in [
        r#"printf("%.0f ms", 1000 * timed())"#,
        r#"double rate = 3 / timed(); rate < 1000 ? printf("%.1f MB/s", rate) : printf("%.1f GB/s", rate / 1000)"#,
        r#"double begun = now(), took = timed(); usleep(9000); printf("idle %.0f%%", 100 * took / (now() - begun))"#,
        r#"long taken = 1000 * timed(); printf("%ld a second", taken ? 1000000 / taken : 0)"#,
        r#"long taken = 1e6 * timed(); if (taken > 999) printf("%ld ms ", taken / 1000); printf("%ld us", taken % 1000)"#,
        "long took = 1e6 * timed(); fwrite(&took, 8, 1, stdout)",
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
