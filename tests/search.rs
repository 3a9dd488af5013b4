//! Harm that hides in one instance among many or behind one input, and noise that is no harm.

use crate::common::{Scratch, list, two_threads, verdicts};

fn assert_worst(scratch: &Scratch, rest: &str, expected: &str) {
    let report = scratch.check(rest);
    assert_eq!(verdicts(&report)[0], expected, "{}", scratch.read("program.c"));
    assert!(list(&report, "failures").is_empty(), "{}", scratch.read("program.c"));
}

#[test]
fn one_fatal_write_among_a_thousand() {
    let writer = "for (int i = 0; i < 1000; i++) p = i == 617 ? NULL : &cell";
    let reader = "long sum = 0; for (int i = 0; i < 50; i++) sum += *p";
    assert_worst(&two_threads("int cell, *p = &cell;", writer, reader, ""), "", "spec-violated");
}

#[test]
fn one_fatal_read_among_ten_thousand() {
    let reader =
        "for (int i = 0; i < 10000; i++) { int seen = gauge; if (i == 7311) sum = 100 / seen; }";
    assert_worst(
        &two_threads("int gauge = 5, sum;", "gauge = 0; gauge = 5", reader, ""),
        "",
        "spec-violated",
    );
}

#[test]
fn one_element_that_matters_among_many() {
    let (up, scattered) = (
        "for (int i = 0; i < 256; i++) counts[i]++",
        "for (int i = 0; i < 256; i++) counts[i * 37 % 256]++",
    );
    assert_worst(
        &two_threads("int counts[256];", up, scattered, "printf(\"%d\", counts[200])"),
        "",
        "output-differs",
    );
}

#[test]
fn one_instance_that_depends_on_the_input() {
    let writer = "for (int i = 0; i < 20; i++) slot = i == 13 ? (atoi(_) & 7) + 1 : i % 8";
    assert_worst(
        &two_threads("int slot, table[8];", writer, "table[slot] = 1", ""),
        "-- 2",
        "spec-violated",
    );
}

/// Each piece of code reads `word`, and sets `hit` only for inputs far from the given one.
#[test]
fn inputs_behind_hard_conditions() {
    let cases = [
        ("list", "", "unsigned h = 5381; for (char *p = word; *p; p++) h = h * 33 + *p; hit = h == 2090191834"),
        ("100", "", "hit = atoi(word) / 3.0 > 250.0"),
        ("005", "-O2", "for (int i = 0, n = atoi(word); i < n; i++) if (i == 300) hit = 1"),
        ("abcdefghij", "", "int depth = 0; for (char *p = word; *p; p++) if (*p == '(') hit = ++depth >= 6"),
        ("user:12", "", "char k[16]; int n; hit = sscanf(word, \"%15[a-z]:%d\", k, &n) == 2 && !strcmp(k, \"root\") && n < 0"),
        (
            "zzz",
            "",
            "static unsigned char next[4][256] = {['\\0']['a'] = 1, [1]['b'] = 2, [2]['c'] = 3}; int state = 0;
             for (char *p = word; *p; p++) state = next[state][(unsigned char)*p]; hit = state == 3",
        ),
    ];
    for (given, flags, code) in cases {
        let reader = format!(
            "char *word = _; volatile int hit = 0; int seen = x; {code}; if (hit) hit = 10 / seen"
        );
        assert_worst(
            &two_threads("volatile int x = 1;", "x = 0", &reader, ""),
            &format!("{flags} -- {given}"),
            "spec-violated",
        );
    }
}

#[test]
fn a_format_that_shows_only_on_other_numbers() {
    let scratch = two_threads("int wide;", "wide = 1", "printf(\"%*d\", 3 + wide, atoi(_))", "");
    assert_worst(&scratch, "-- 4711", "output-differs");
}

#[test]
fn an_extra_round_of_a_lock_does_not_explain_the_order_of_tickets() {
    let scratch = Scratch::with_program(
        "pthread_mutex_t lock; int next, hint, order[24], sweeps;
         void *take(void *name) {
             for (int i = 0; i < 6; i++) {
                 if (hint) { pthread_mutex_lock(&lock); sweeps++; pthread_mutex_unlock(&lock); }
                 pthread_mutex_lock(&lock); order[next++] = (long)name; pthread_mutex_unlock(&lock);
                 hint = i & 1;
             }
             return 0;
         }
         int main(void) {
             pthread_t threads[4];
             for (long i = 0; i < 4; i++) pthread_create(&threads[i], 0, take, (void *)i);
             for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
             for (int i = 0; i < next; i++) printf(\"%d\", order[i]);
         }",
    );
    for seed in 1..=3 {
        assert_worst(&scratch, &format!("--seed {seed}"), "k-witness-harmless");
    }
}

#[test]
fn a_stream_lock_orders_accesses() {
    let locked = "flockfile(stdout); count++; funlockfile(stdout)";
    assert!(verdicts(&two_threads("int count;", locked, locked, "").check("")).is_empty());
}

#[test]
fn a_wait_that_gives_up_after_many_polls_orders_nothing() {
    for pause in ["usleep(1000)", "sched_yield()", ""] {
        let reader = format!("for (int i = 0; i < 2000 && !ready; i++) {pause}; assert(data)");
        let report =
            two_threads("volatile int data, ready;", "data = 1; ready = 1", &reader, "").check("");
        let data = list(&report, "races").iter().find(|race| race["variable"] == "data").unwrap();
        assert_eq!(data["verdict"], "spec-violated", "{pause}");
    }
}

#[test]
fn a_copy_tears_between_any_two_words() {
    let globals = "struct record { long fields[16]; } shared, next = {{[4] = 1, [5] = 1}};";
    let reader = "struct record seen = shared; assert(seen.fields[4] == seen.fields[5])";
    assert_worst(&two_threads(globals, "shared = next", reader, ""), "", "spec-violated");
}

#[test]
fn input_is_followed_through_atomics() {
    let reader = "int seen = x; total += atoi(_); total += 1; if (total == 43) x = 10 / seen";
    assert_worst(
        &two_threads("int x = 1; atomic_int total;", "x = 0", reader, ""),
        "-- 11",
        "spec-violated",
    );
}

/// Nearly all moves of a run are the timer's, and the crash comes two requests after its cause.
#[test]
fn an_input_that_overflows_a_division() {
    for operator in ["/", "%"] {
        let second = format!("result = atoi(_) {operator} sign");
        let scratch = two_threads("int sign = 1, result;", "sign = -1", &second, "");
        assert_worst(&scratch, "-- -1000000000", "spec-violated");
    }
}

#[test]
fn a_corrupt_list_behind_a_busy_timer() {
    let globals = "struct node { struct node *next; } pool[16], *spare; pthread_mutex_t lock;
        void *timer(void *_) {
            for (;; usleep(100000))
                for (int i = 0; i < 300; i++) pthread_mutex_lock(&lock), pthread_mutex_unlock(&lock);
        }
        __attribute__((constructor)) void start(void) {
            for (int i = 0; i < 16; i++) pool[i].next = spare, spare = &pool[i];
            pthread_t thread;
            pthread_create(&thread, 0, timer, 0);
        }
        void serve(void) {
            for (int i = 0; i < 4; i++) {
                pthread_mutex_lock(&lock), pthread_mutex_unlock(&lock);
                struct node *own = spare;
                spare = own->next;
                own->next = 0;
            }
        }";
    assert_worst(&two_threads(globals, "serve()", "serve()", "sleep(3)"), "", "spec-violated");
}

/// Of some 700 reads, only a handful race with a write that matters.
#[test]
fn the_check_before_a_lost_update() {
    let search = "int best = 1 << 30;
        void search(unsigned state) {
            for (int round = 0; round < 360; round++) {
                for (int step = 0; step < 30; step++) state = state * 1103515245 + 12345;
                int cost = state >> 16 & 4095;
                if (cost < best)
                    best = cost;
            }
        }";
    let scratch = two_threads(search, "search(1)", "search(2)", r#"printf("%d", best)"#);
    for seed in 1..=3 {
        let report = scratch.check(&format!("--seed {seed}"));
        assert_eq!(verdicts(&report), ["output-differs"; 2], "seed {seed}");
    }
}

#[test]
fn a_small_input_is_tried_though_no_replayed_schedule_asks_for_it() {
    // Only where the read of `y` comes early, and that of `z` earlier still, is the input compared.
    let scratch = two_threads(
        "int y, z, input; atomic_int ready, done;",
        "while (!ready) {} done = 1; y = 2; z = 2; z = 1",
        "z = atoi(_); ready = 1; while (!done) {} printf(\"%d\\n\", z);
        int early = y;
        printf(\"%d\\n\", early <= z)",
        "",
    );
    let report = scratch.check("-O0 --memory-model sc -- 8");
    let on_y: Vec<_> = list(&report, "races").iter().filter(|own| own["variable"] == "y").collect();
    assert_eq!(on_y.len(), 1);
    assert_eq!(on_y[0]["verdict"], "output-differs");
}

#[test]
fn a_racing_value_that_matters_in_one_state_of_another_thread() {
    let scratch = |round: u32| {
        Scratch::with_program(&format!(
            r#"pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
            int position, beats, mode;
            #define LOCKED(step) pthread_mutex_lock(&lock), step, pthread_mutex_unlock(&lock)
            void *scan(void *_) {{ for (int i = 0; i < 400; i++) LOCKED(position = i); return 0; }}
            void *beat(void *_) {{ for (int i = 0; i < 100; i++) LOCKED(beats++); return 0; }}
            void *watch(void *_) {{
                int seen = mode, at;
                LOCKED(at = position);
                if (at == {round} && seen) puts("checkpoint");
                return 0;
            }}
            int main() {{
                pthread_t threads[3];
                void *(*jobs[])(void *) = {{scan, beat, watch}};
                for (int n = 0; n < 3; n++) pthread_create(&threads[n], 0, jobs[n], 0);
                mode = 1;
                for (int n = 0; n < 3; n++) pthread_join(threads[n], 0);
            }}"#
        ))
    };
    assert_worst(&scratch(137), "-O0", "output-differs");
    assert_worst(&scratch(400), "-O0", "k-witness-harmless");
}

#[test]
fn workers_whose_results_are_read_after_a_join_are_no_bystanders() {
    for (harm, verdict) in [("assert(!seen)", "spec-violated"), ("putchar(seen)", "output-differs")]
    {
        let scratch = Scratch::with_program(&format!(
            r#"pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
            int next, taken[2], tie_break;
            void *work(void *count) {{
                for (;; ++*(int *)count) {{
                    pthread_mutex_lock(&lock); int job = next++; pthread_mutex_unlock(&lock);
                    if (job >= 100) return 0;
                }}
            }}
            void *configure(void *_) {{ tie_break = 1; return 0; }}
            int main() {{
                pthread_t threads[3];
                pthread_create(&threads[2], 0, configure, 0);
                int seen = tie_break;
                for (int n = 0; n < 2; n++) pthread_create(&threads[n], 0, work, &taken[n]);
                for (int n = 0; n < 3; n++) pthread_join(threads[n], 0);
                if (taken[0] == taken[1]) {harm};
            }}"#
        ));
        assert_worst(&scratch, "-O0", verdict);
    }
}

#[test]
fn a_long_detour_is_not_blamed_for_what_the_schedule_prints() {
    // The race decides only in which round the house is tidied, which nobody sees.
    let scratch = Scratch::with_program(
        r#"pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        int epoch, checked, tidied, rounds, tickets;
        #define LOCKED(step) pthread_mutex_lock(&lock), step, pthread_mutex_unlock(&lock)
        void *keep_house(void *_) {
            for (int round = 0; round < 12; round++) {
                LOCKED(rounds++);
                if (checked != epoch || round == 8) {
                    for (int i = 0; i < 200; i++) LOCKED(tidied++);
                    checked = 1;
                }
                usleep(100);
            }
            return 0;
        }
        void *serve(void *log) {
            for (int i = 0; i < 20; i++) LOCKED(((int *)log)[i] = tickets++ + 100 * rounds), usleep(50);
            return 0;
        }
        int main() {
            pthread_t threads[3];
            int logs[3][20];
            time(0);
            for (int n = 0; n < 3; n++) pthread_create(&threads[n], 0, n ? serve : keep_house, logs[n]);
            epoch = 1;
            for (int n = 0; n < 3; n++) pthread_join(threads[n], 0);
            for (int i = 0; i < 20; i++) printf("%d %d\n", logs[1][i], logs[2][i]);
        }"#,
    );
    for seed in 1..=3 {
        assert_worst(&scratch, &format!("-O0 --seed {seed}"), "k-witness-harmless");
    }
}
