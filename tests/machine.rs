//! Whatever harm a real machine can show, the default settings show, and nothing that it forgives
//! gets a race blamed.

use serde_json::Value;

use crate::common::{Scratch, list, text, two_threads, verdicts};

/// The first race that has this violation. Its evidence must replay to the same.
pub fn violated(scratch: &Scratch, flags: &str, kind: &str) -> Value {
    let report = scratch.check(flags);
    let race = list(&report, "races").iter().find(|race| race["violation"]["kind"] == kind);
    let race = race.unwrap_or_else(|| panic!("no {kind} in {report:#}"));
    let trace = text(&race["evidence"], "failing");
    let replay = scratch.forebode(&format!("replay {trace}"));
    assert!(replay.stdout.contains(text(&race["violation"], "detail")), "{}", replay.stdout);
    race.clone()
}

pub fn assert_violated(scratch: &Scratch, kind: &str) {
    for flags in ["-O0", "-O0 --no-enumeration"] {
        violated(scratch, flags, kind);
    }
}

pub fn assert_harmless(scratch: &Scratch) {
    for flags in ["", "--no-enumeration"] {
        let finished = scratch.forebode(&format!("check program.c --format json {flags}"));
        assert_eq!(finished.status, 0, "{}", finished.stdout);
        assert!(verdicts(&finished.json()).contains(&"k-witness-harmless"));
    }
}

fn differing_stream(scratch: &Scratch) -> String {
    let report = scratch.check("");
    let race = list(&report, "races").iter().find(|race| race["verdict"] == "output-differs");
    text(&race.unwrap_or_else(|| panic!("{report:#}"))["difference"], "stream").to_owned()
}

pub const FRESH: &str =
    "struct cell { int value; unsigned low : 3, high : 3; char name[4]; } *cell;
    int seen;
    __attribute__((constructor)) void make(void) { cell = malloc(sizeof *cell); }
    int pass(int value) { return value; }";

#[test]
fn a_decision_on_unwritten_bytes_is_a_violation() {
    let cases = [
        ("cell->value = 0", "if (cell->value) seen = 1"),
        ("cell->value = 0", "int table[2] = {0}; seen = table[pass(cell->value) & 1]"),
        ("cell->value = 0", "struct cell copy = *cell; printf(\"%d\", copy.value)"),
        ("cell->high = 0", "if (cell->high) seen = 1"),
        ("cell->name[0] = 0", "puts(cell->name)"),
        ("seen = 1", "int local; if (seen) local = 0; printf(\"%d\", local)"),
    ];
    for (write, read) in cases {
        assert_violated(&two_threads(FRESH, write, read, ""), "uninitialised-read");
    }
}

#[test]
fn padding_does_not_excuse_an_unwritten_field_far_into_the_output() {
    let globals = "struct { char tag; int words[200]; } *record;
        __attribute__((constructor)) void make(void) {
            record = malloc(sizeof *record); record->tag = 1; memset(record->words, 0, 199 * 4);
        }";
    let send = "write(1, record, sizeof *record)";
    assert_violated(
        &two_threads(globals, "record->words[199] = 0", send, ""),
        "uninitialised-read",
    );
}

#[test]
fn a_race_with_the_end_of_a_frame_is_shown_if_it_is_undecided() {
    let lend = "pthread_t user; int local = 0; pthread_create(&user, 0, use, &local); sleep(3600)";
    let scratch = two_threads("void *use(void *own) { *(int *)own = 1; return 0; }", lend, "", "");
    assert_eq!(verdicts(&scratch.check("-O0")), ["unclassified"]);
}

#[test]
fn unwritten_bytes_that_decide_nothing_are_no_fault() {
    for read in [
        "struct cell copy = *cell; (void)pass(copy.value)",
        "if (cell->value & 0) seen = 1",
        "int word = cell->value; if ((word | 1) == 0) seen = 1",
    ] {
        assert_harmless(&two_threads(FRESH, "cell->value = 0", read, ""));
    }
}

#[test]
fn what_both_orders_carry_on_after_blames_no_race() {
    let globals = "int flag; _Alignas(4) char key[3]; pthread_mutex_t lock;
        struct { char head[2]; int tail; } record;";
    for deliberate in [
        "malloc(8)",
        "if (*(volatile int *)malloc(4) == 7) abort()",
        "printf(\"%d\", *(int *)key & 0xff)",
        "pthread_mutex_lock(&lock); pthread_mutex_destroy(&lock)",
        "for (int at = 0; at < 4; at++) record.head[at] = 0",
    ] {
        assert_harmless(&two_threads(globals, "flag = 1", &format!("flag = 1; {deliberate}"), ""));
    }
}

#[test]
fn a_block_that_one_order_loses_is_a_leak_even_beside_a_deliberate_one() {
    let globals = "void *shared; void *grab(void) { return malloc(8); }";
    let fill = "if (!shared) shared = grab()";
    assert_violated(&two_threads(globals, fill, fill, "free(shared)"), "leak");
    assert_violated(&two_threads(globals, fill, fill, "grab(); free(shared)"), "leak");
}

#[test]
fn a_block_that_only_the_library_keeps_is_not_lost() {
    let globals = "int flag; pthread_key_t key;";
    let last = "pthread_key_create(&key, 0); if (flag == 1) pthread_setspecific(key, malloc(8))";
    assert_harmless(&two_threads(globals, "flag = 1", "flag = 2", last));
}

#[test]
fn misusing_a_lock_in_one_order_is_a_violation() {
    let globals =
        "pthread_mutex_t mutex; pthread_rwlock_t shared; pthread_cond_t changed; int flag;";
    for (first, second) in [
        (
            "pthread_rwlock_destroy(&shared)",
            "pthread_rwlock_rdlock(&shared); pthread_rwlock_unlock(&shared)",
        ),
        ("pthread_cond_destroy(&changed)", "pthread_cond_signal(&changed)"),
        ("flag = 1", "if (flag) pthread_mutex_unlock(&mutex)"),
        (
            "flag = 1",
            "pthread_spinlock_t own; pthread_spin_init(&own, 0); if (flag) pthread_spin_destroy(&own); pthread_spin_lock(&own)",
        ),
    ] {
        assert_violated(&two_threads(globals, first, second, ""), "lock-misuse");
    }
}

#[test]
fn the_log_and_the_names_and_modes_of_files_are_output() {
    let globals = "#include <sys/stat.h>\n#include <syslog.h>\nint bit;";
    for (last, stream) in [
        ("syslog(LOG_ERR, \"%d\", bit)", "syslog"),
        ("openlog(bit == 1 ? \"a\" : \"b\", 0, 0); syslog(LOG_ERR, \"full\")", "syslog"),
        ("openlog(0, 0, bit == 1 ? LOG_AUTH : LOG_USER); syslog(LOG_ERR, \"full\")", "syslog"),
        ("mkdir(\"spool\", 0700 | bit)", "mode of spool"),
        ("if (bit == 1) mkdir(\"spool\", 0700)", "mode of spool"),
    ] {
        assert_eq!(differing_stream(&two_threads(globals, "bit = 1", "bit = 2", last)), stream);
    }
}

#[test]
fn a_stale_descriptor_races_with_the_next_owner_of_its_number() {
    let scratch = two_threads(
        "#include <fcntl.h>\nint old;
        __attribute__((constructor)) void make(void) { close(old = open(\"/dev/null\", O_WRONLY)); }",
        "write(old, \"x\", 1)",
        "open(\"new\", O_WRONLY | O_CREAT, 0600)",
        "",
    );
    assert_eq!(differing_stream(&scratch), "file new");
}

#[test]
fn a_reader_of_the_environment_can_be_overtaken() {
    let globals = "__attribute__((constructor)) void make(void) { setenv(\"A\", \"1\", 1); }";
    for reader in ["getenv(\"HOME\")", "struct tm when = {0}; mktime(&when)"] {
        let scratch = two_threads(globals, reader, "setenv(\"B\", \"1\", 1)", "");
        assert_violated(&scratch, "use-after-free");
    }
}

#[test]
fn walking_the_stack_reads_nothing_unwritten() {
    let walk = "if (!done) { void **frame = __builtin_frame_address(0); while (frame[1]) frame = *frame; }";
    assert_eq!(
        verdicts(&two_threads("int done;", "done = 1", walk, "").check("")),
        ["k-witness-harmless"]
    );
}

#[test]
fn a_fault_is_the_same_in_each_copy_that_the_optimiser_makes() {
    let globals = "char *key; long cached;
        __attribute__((constructor)) void make(void) { key = calloc(1, 5); }
        static long hash(void) { return (*(long *)key & 0xff) + 1; }
        static long get(void) { if (!cached) cached = hash(); return cached; }";
    let scratch = two_threads(globals, r#"printf("%ld", get())"#, "assert(get() == 1)", "");
    assert_eq!(scratch.forebode("check program.c").status, 0);
}

#[test]
fn a_flag_whose_race_the_optimiser_removes_is_blamed_for_the_hang() {
    let scratch = Scratch::with_program(
        "struct worker { int quit; long hash; };
         void *work(void *given) {
             struct worker *own = given;
             while (!own->quit) own->hash = own->hash * 33 + 1;
             return 0;
         }
         int main(void) {
             struct worker worker = {0}; pthread_t thread;
             pthread_create(&thread, 0, work, &worker), worker.quit = 1, pthread_join(thread, 0);
         }",
    );
    assert_eq!(violated(&scratch, "", "endless-loop")["build"], "-O2");
}

#[test]
fn a_wide_number_tears() {
    let scratch = two_threads(
        "__int128 wide;",
        "wide = -1",
        "__int128 seen = wide; assert(seen == 0 || seen == -1)",
        "",
    );
    assert_violated(&scratch, "assertion-failure");
}

#[test]
fn a_copy_may_begin_with_its_last_word() {
    let scratch = two_threads(
        "struct pair { long data, gap, flag; } shared, filled = {1, 1, 1};",
        "shared = filled",
        "if (shared.flag) assert(shared.data)",
        "",
    );
    assert_eq!(violated(&scratch, "-O0", "assertion-failure")["habit"], "downward-copies");
}

#[test]
fn a_string_call_can_be_overtaken_as_it_reads() {
    let text = r#"_Alignas(16) char text[64] = "0123456789abcdef0123456789abcdef01234567";"#;
    // The string is whole after each write, and no longer than it was.
    let shorten = "text[4] = 0; text[40] = 'x'";
    for read in [
        "assert(strlen(text) <= 40)",
        "assert(!strchr(text, 'x'))",
        "char copy[41]; strncpy(copy, text, 41); assert(!copy[40])",
        r#"assert(!strstr(text, "7x"))"#,
        r#"assert(strcspn(text, "!") <= 40)"#,
        r#"assert(snprintf(0, 0, "%s%d%.*s", "", 1, 60, text) <= 41)"#,
        r#"assert(printf("%s", text) <= 40)"#,
        r#"void *memmem(const void *, size_t, const void *, size_t); assert(!memmem(text, 64, "3456789abcdef0123456789abcdef01234567x", 38))"#,
        r#"char *rest = text; strsep(&rest, "x"); assert(!rest)"#,
        r#"char copy[64]; assert((char *)memccpy(copy, text, 0, 64) <= copy + 41)"#,
    ] {
        let scratch = two_threads(text, shorten, read, "");
        assert_eq!(violated(&scratch, "-O0", "assertion-failure")["habit"], "slow-reads");
    }
    // One vector is read at once.
    let short = r#"_Alignas(16) char text[64] = "0123456789";"#;
    let scratch =
        two_threads(short, "text[4] = 0; text[10] = 'x'", "assert(strlen(text) <= 10)", "");
    assert_eq!(scratch.forebode("check program.c").status, 0);
}

#[test]
fn a_buffer_can_change_while_the_kernel_reads_it() {
    let scratch = two_threads(
        "_Alignas(16) char sent[64];",
        "sent[0] = 1; sent[63] = 1",
        "int ends[2]; char got[64]; pipe(ends); write(ends[1], sent, 64); read(ends[0], got, 64);
         assert(got[0] || !got[63])",
        "",
    );
    assert_eq!(violated(&scratch, "-O0", "assertion-failure")["habit"], "slow-reads");
}

#[test]
fn a_word_that_may_lie_in_two_cache_lines_is_not_called_harmless() {
    for (offset, verdict) in [(62, "unclassified"), (1, "k-witness-harmless")] {
        let scratch = two_threads(
            &format!(
                "_Alignas(64) struct __attribute__((packed)) {{ char head[{offset}]; int word; }} line;"
            ),
            "line.word = -1",
            "int seen = line.word; assert(seen == 0 || seen == -1)",
            "",
        );
        assert_eq!(verdicts(&scratch.check("")), [verdict]);
    }
}

#[test]
fn a_number_can_change_between_its_digits() {
    let scratch = two_threads(
        r#"union { char text[4]; int all; } number = {"19"}, next = {"20"};"#,
        "number.all = next.all",
        "assert(atoi(number.text) >= 19)",
        "",
    );
    assert_eq!(violated(&scratch, "-O0", "assertion-failure")["habit"], "slow-reads");
}

#[test]
fn the_strings_of_one_format_are_read_in_their_order() {
    let scratch = two_threads(
        r#"_Alignas(16) char flag[32] = "0123456789abcdef-", data[32] = "-123456789abcdef0";"#,
        "data[0] = '+'; flag[16] = '+'",
        r#"char line[64]; sprintf(line, "%s%s", flag, data); assert(line[16] == '-' || line[17] == '+')"#,
        "",
    );
    assert_eq!(scratch.forebode("check -O0 program.c").status, 0);
}

#[test]
fn a_buffer_is_empty_for_a_moment_while_snprintf_writes_the_same_text_again() {
    let rewrite = |call| {
        two_threads(r#"char name[32] = "the same text";"#, call, "assert(strlen(name) == 13)", "")
    };
    assert_violated(&rewrite(r#"snprintf(name, 32, "the %s text", "same")"#), "assertion-failure");
    assert_harmless(&rewrite(r#"sprintf(name, "the %s text", "same")"#));
}

#[test]
fn a_short_copy_tears_unless_one_store_makes_it() {
    let copy_of = |size: usize| {
        two_threads(
            &format!(r#"_Alignas(8) char name[8] = "aaaaaaaa"; size_t size = {size};"#),
            r#"memcpy(name, "bbbbbbbb", size)"#,
            "char first = name[0]; assert(first == 'a' || name[size - 1] == 'b')",
            "",
        )
    };
    for size in [3, 7] {
        violated(&copy_of(size), "-O0", "assertion-failure");
    }
    assert_eq!(copy_of(4).forebode("check -O0 program.c").status, 0);
}

#[test]
fn a_block_may_come_back_to_another_thread() {
    let scratch = two_threads(
        "void *key; __attribute__((constructor)) void make(void) { key = malloc(2000); }",
        "free(key); key = 0",
        "void *new = malloc(2000); assert(new != key); free(new)",
        "",
    );
    assert_eq!(violated(&scratch, "-O0", "assertion-failure")["habit"], "reused-addresses");
}

#[test]
fn harm_may_need_two_habits() {
    let scratch = two_threads(
        "struct pair { long data, gap, flag; } shared, filled = {1, 1, 1};",
        "shared = filled",
        "void *old = malloc(4); free(old); void *new = malloc(4);
         if (shared.flag && new == old) assert(shared.data); free(new)",
        "",
    );
    assert_eq!(violated(&scratch, "-O0", "assertion-failure")["habit"], "all-at-once");
}

#[test]
fn a_freed_address_may_come_back() {
    let scratch = two_threads(
        "void *key;",
        "key = 0",
        "void *old = key = malloc(4); free(old); void *new = malloc(4); assert(new != key); free(new)",
        "",
    );
    assert_eq!(violated(&scratch, "-O0", "assertion-failure")["habit"], "reused-addresses");
}

#[test]
fn a_wait_that_does_not_test_again_fails() {
    let program = |test: &str| {
        two_threads(
            "pthread_mutex_t lock, other; pthread_cond_t changed; int ready;",
            &format!(
                "pthread_mutex_lock(&other); pthread_mutex_unlock(&other);
                pthread_mutex_lock(&lock); {test} (!ready) pthread_cond_wait(&changed, &lock);
                assert(ready); pthread_mutex_unlock(&lock)"
            ),
            "pthread_mutex_lock(&lock); ready = 1; pthread_cond_signal(&changed); pthread_mutex_unlock(&lock)",
            "",
        )
    };
    let finished = program("if").forebode("check program.c");
    assert_eq!(finished.status, 1);
    assert!(finished.stdout.contains("a spurious wake-up"), "{}", finished.stdout);
    assert_eq!(program("while").forebode("check program.c").status, 0);
}

#[test]
fn stores_are_buffered_by_default() {
    let scratch = two_threads(
        "volatile int x, y, a_saw, b_saw;",
        "x = 1; a_saw = y",
        "y = 1; b_saw = x",
        "assert(a_saw || b_saw)",
    );
    violated(&scratch, "", "assertion-failure");
    assert_eq!(scratch.forebode("check program.c --memory-model sc").status, 0);
}

#[test]
fn the_optimised_build_is_judged_unless_a_level_is_given() {
    let scratch = two_threads("int stop;", "while (!stop) {}", "stop = 1", "");
    assert_eq!(violated(&scratch, "", "endless-loop")["build"], "-O2");
    assert_eq!(scratch.forebode("check program.c -O0").status, 0);
    let page = scratch.forebode("check program.c --format html").stdout;
    assert!(page.contains("as -O2 leaves it") && !page.contains("cannot be shown"));

    scratch.clang("-g -c -emit-llvm program.c");
    let report = scratch.forebode("check program.bc --format json").json();
    assert_eq!(list(&report, "races")[0]["build"], "-O2");
}

#[test]
fn a_local_ends_with_its_block() {
    let scratch = Scratch::with_program(
        "void *answer(void *place) { *(int *)place = 1; return 0; }
        int main(void) {
            pthread_t thread;
            { int result; pthread_create(&thread, 0, answer, &result); }
            return pthread_join(thread, 0);
        }",
    );
    for flags in ["", "-O2"] {
        violated(&scratch, flags, "use-after-return");
    }
}

#[test]
fn endless_loops_in_different_places_differ() {
    let program = |last| two_threads("int which;", "which = 1", "which = 2", last);
    assert_violated(&program("if (which == 1) for (;;) ; else for (;;) ;"), "endless-loop");
    assert!(!verdicts(&program("for (;;) ;").check("-O0")).contains(&"spec-violated"));
}

#[test]
fn threads_that_would_each_loop_if_they_ran_alone_may_not_all_loop() {
    let scratch = Scratch::with_program(
        r#"#include <fcntl.h>
        volatile int is_released;
        int is_taken(char *name) { return open(name, O_CREAT | O_EXCL, 0600) < 0; }
        void *claim(void *_) {
            if (is_taken("first") && is_taken("second")) is_released = 1;
            while (!is_released) ;
            return 0;
        }
        int main(void) {
            pthread_t threads[3];
            for (int n = 0; n < 3; n++) pthread_create(&threads[n], 0, claim, 0);
            while (!is_released) ;
        }"#,
    );
    assert_eq!(scratch.forebode("run program.c").status, 0);
    assert_eq!(scratch.forebode("check program.c").status, 0);
}

#[test]
fn a_release_orders_only_the_acquires_that_overlap_it() {
    let races = |loaded: &str| {
        let scratch = two_threads(
            "union { long whole; int half[2]; } word; int data;",
            "data = 1; __atomic_store_n(&word.half[1], 1, __ATOMIC_RELEASE)",
            &format!(
                "while (!__atomic_load_n(&word.half[1], __ATOMIC_RELAXED)) ;
                __atomic_load_n(&{loaded}, __ATOMIC_ACQUIRE); data = 2"
            ),
            "",
        );
        verdicts(&scratch.check("")).len()
    };
    assert_eq!([races("word.whole"), races("word.half[0]")], [0, 1]);
}

#[test]
fn elapsed_time_is_no_difference_until_it_decides_something() {
    let verdict = |last: &str| {
        let scratch = two_threads(
            "int is_slow; long now(void) { return time(0); } long begun;",
            "begun = now(); if (is_slow) for (int round = 0; round < 9; round++) sleep(100), now()",
            "is_slow = 1",
            &format!("long taken = now() - begun; {last}"),
        );
        ["", "--no-enumeration"].map(|flags| verdicts(&scratch.check(flags)).concat())
    };
    assert_eq!(verdict("printf(\"wall clock: %3ld s\", taken)"), ["k-witness-harmless"; 2]);
    assert_eq!(verdict("puts(taken > 60 ? \"late\" : \"in time\")"), ["output-differs"; 2]);
    assert_eq!(verdict("printf(\"missed: %d\", taken > 60)"), ["output-differs"; 2]);
    let brief = two_threads(
        "int is_slow; long begun;",
        "begun = time(0); if (is_slow) sleep(2)",
        "is_slow = 1",
        "puts(time(0) - begun > 1 ? \"late\" : \"in time\")",
    );
    assert_eq!(verdicts(&brief.check("")), ["output-differs"]);
    let merged = Scratch::with_program(
        "int is_slow; void *set(void *_) { is_slow = 1; return 0; }
        int main(void) {
            time_t begun = time(0); pthread_t thread; pthread_create(&thread, 0, set, 0);
            if (is_slow) sleep(2);
            pthread_join(thread, 0); puts(time(0) - begun > 1 ? \"late\" : \"in time\");
        }",
    );
    assert_eq!(verdicts(&merged.check("")), ["output-differs"]);
}

#[test]
fn a_quick_timer_starves_nobody() {
    let scratch = Scratch::with_program(
        "#include <signal.h>
        volatile sig_atomic_t ticks;
        void tick(int _) { ticks++; }
        int main(void) { signal(SIGALRM, tick); ualarm(1000, 1000); while (ticks < 3) pause(); }",
    );
    assert_eq!(scratch.forebode("check program.c").status, 0);
}

#[test]
fn nor_does_one_whose_handler_changes_nothing_any_more() {
    let scratch = Scratch::with_program(
        "#include <signal.h>
        volatile sig_atomic_t left = 3;
        void tick(int _) { if (left > 0) left--; }
        int main(void) { signal(SIGALRM, tick); ualarm(1000, 1000); while (left) usleep(300); }",
    );
    assert_eq!(scratch.forebode("check program.c").status, 0);
}

#[test]
fn a_race_that_only_decides_what_a_store_buffer_can_hide_is_not_blamed() {
    let enter = |own: usize| {
        format!(
            "wants[{own}] = 1; if (!wants[1 - {own}] && !block) block = malloc(1); wants[{own}] = 0"
        )
    };
    let scratch = two_threads(
        "char ready; void *block; volatile int wants[2];",
        &format!("{}; ready = 1", enter(0)),
        &format!("if (!ready) ready = 1; {}", enter(1)),
        "",
    );
    violated(&scratch, "", "leak");
    let report = scratch.check("");
    let on_flag = list(&report, "races").iter().filter(|race| race["variable"] == "ready");
    assert_eq!(
        Vec::from_iter(on_flag.map(|race| text(race, "verdict"))),
        ["k-witness-harmless"; 2]
    );
}

#[test]
fn allocating_a_block_writes_it() {
    let races = |order: &str, last: &str| {
        let scratch = two_threads(
            "int *shared, *seen;",
            &format!("__atomic_store_n(&shared, calloc(1, 4), __ATOMIC_{order})"),
            &format!("while (!(seen = __atomic_load_n(&shared, __ATOMIC_ACQUIRE))) ; {last}"),
            "",
        );
        ["", "--no-enumeration"].map(|flags| verdicts(&scratch.check(flags)).concat())
    };
    for last in ["printf(\"%d\", *seen)", "free(seen)"] {
        assert_eq!(races("RELAXED", last), ["single-ordering"; 2], "{last}");
        assert_eq!(races("RELEASE", last), [""; 2], "{last}");
    }
}

#[test]
fn a_leak_that_needs_a_schedule_but_no_race_is_a_failure() {
    let fill = "pthread_mutex_lock(&lock); void *seen = cache; pthread_mutex_unlock(&lock);
        if (!seen) { pthread_mutex_lock(&lock); cache = malloc(8); pthread_mutex_unlock(&lock); }";
    let scratch = two_threads("pthread_mutex_t lock; void *cache;", fill, fill, "malloc(1)");
    for flags in ["", "--no-enumeration"] {
        let report = scratch.check(flags);
        let [failure, other] = list(&report, "failures") else { panic!("{report:#}") };
        assert!(
            [failure, other].iter().all(|own| text(&own["violation"], "detail").contains("8-byte"))
        );
        let replay = scratch.forebode(&format!("replay {}", text(&failure["evidence"], "failing")));
        assert!(replay.stdout.contains("8-byte block"), "{}", replay.stdout);
    }
}

#[test]
fn an_address_that_comes_back_can_break_a_program_with_no_race() {
    let scratch = two_threads(
        "_Atomic int version; void *_Atomic entry;
        __attribute__((constructor)) void make(void) { entry = malloc(4); }",
        "free(__c11_atomic_exchange(&entry, 0, 5)); version++; entry = malloc(4)",
        "void *seen = entry; int before = version, after = version; assert(!seen || seen != entry || before == after)",
        "",
    );
    let report = scratch.check("");
    assert_eq!(list(&report, "failures")[0]["habit"], "reused-addresses", "{report:#}");
}

#[test]
fn a_broken_pipe_that_needs_a_schedule_is_a_failure() {
    let program = |first, last| {
        let globals = "int ends[2]; __attribute__((constructor)) void make(void) { pipe(ends); }";
        two_threads(globals, first, "close(ends[0])", last).check("")
    };
    let write = "write(ends[1], \"x\", 1)";
    assert_eq!(list(&program(write, ""), "failures")[0]["violation"]["kind"], "fatal-signal");
    assert!(list(&program("", write), "failures").is_empty());
}
