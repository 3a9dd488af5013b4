//! Reports say where a verdict depends on what a compiler does.

use crate::common::{list, text, two_threads, verdicts};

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
