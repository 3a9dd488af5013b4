//! Reports say where a verdict depends on what a compiler does.

use crate::common::{Scratch, list, text, two_threads, verdicts};

/// For each race, the flag that it is said to rest on.
fn flags_of(declaration: &str, wait: &str) -> Vec<String> {
    let globals = format!("int data; {declaration}; pthread_mutex_t lock;");
    let report = two_threads(&globals, "data = 1; done = 1", &format!("{wait}; assert(data)"), "")
        .check("-O0");
    assert_eq!(verdicts(&report), ["k-witness-harmless", "single-ordering"], "{wait}");
    let flags = list(&report, "races").iter().filter_map(|race| race.get("hoistable"));
    flags.map(|flag| text(flag, "variable").to_owned()).collect()
}

#[test]
fn a_plain_flag_in_a_loop_may_be_hoisted() {
    for wait in ["while (!done)", "while (!done) usleep(10)", "for (int n = 0; !is_done(); n++)"] {
        assert_eq!(
            flags_of("int done; int is_done(void) { return done; }", wait),
            ["done"; 2],
            "{wait}"
        );
    }
    let scratch = two_threads("int done;", "done = 1", "while (!done)", "");
    assert!(scratch.forebode("check program.c -O0").stdout.contains("make `done` atomic"));
}

#[test]
fn volatile_barriers_and_locks_keep_a_read_in_its_loop() {
    for (declaration, wait) in [
        ("volatile int done", "while (!done)"),
        ("int done", "while (!done) __asm__ volatile(\"\" ::: \"memory\")"),
        ("int done", "while (!done) pthread_mutex_lock(&lock), pthread_mutex_unlock(&lock)"),
    ] {
        assert_eq!(flags_of(declaration, wait), [""; 0], "{wait}");
    }
}

#[test]
fn a_load_that_the_optimiser_made_up_is_marked() {
    let globals = "int shared, result; volatile int is_mine;";
    let scratch =
        two_threads(globals, "shared = 1", "int r = 7; if (is_mine) r = shared; result = r", "");
    assert!(verdicts(&scratch.check("")).is_empty());
    let report = scratch.check("-O1");
    let accesses = list(&list(&report, "races")[0], "accesses");
    let invented = accesses.iter().filter(|access| access["invented"] == true);
    assert_eq!(invented.map(|access| text(access, "kind")).collect::<Vec<_>>(), ["read"]);
}

#[test]
fn a_loop_that_is_left_with_no_step_does_not_hang_the_check() {
    let scratch = Scratch::with_program(
        r#"static int keys[4] = {1, 2, 3, 4}, is_taken;
        static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
        static void *sort(void *_) {
            int ends[2]; char byte = 0;
            pipe(ends); write(ends[1], "p", 1); close(ends[1]); read(ends[0], &byte, 1); close(ends[0]);
            assert(byte == 'p');
            while (is_taken) {}
            is_taken = 1;
            int first = keys[0]; keys[0] = keys[3]; keys[3] = first; qsort(keys, 4, sizeof *keys, compare);
            is_taken = 0;
            return 0;
        }
        static void *find(void *_) {
            while (is_taken) sched_yield();
            is_taken = 1;
            int key = 4; assert(bsearch(&key, keys, 4, sizeof key, compare));
            is_taken = 0;
            return 0;
        }
        int main(void) {
            pthread_t a, b;
            pthread_create(&a, 0, find, 0); pthread_create(&b, 0, sort, 0);
            sort(0);
            pthread_join(a, 0); pthread_join(b, 0);
            assert(keys[0] + keys[3] == 5);
        }"#,
    );
    assert_eq!(scratch.forebode("check program.c -O2").status, 1);
}

#[test]
fn harm_in_the_optimised_build_is_not_laid_on_other_variables_of_its_lines() {
    // The optimiser drops a store to `own`, so the race on `done` has another id there.
    let (globals, first) =
        ("int own, done; volatile int hits;", "hits = 1; own = 0; own = 1; done = 1");
    let report = two_threads(globals, first, "hits = 1; if (done) puts(\"done\")", "").check("");
    assert_eq!(verdicts(&report), ["output-differs", "k-witness-harmless"]);
}
