//! Programs that never stop growing, and output that has nowhere to go.

use std::process::Command;

use crate::common::{Finished, Scratch};

fn in_shell(scratch: &Scratch, script: &str) -> Finished {
    scratch.run(Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_forebode")]))
}

#[test]
fn a_program_that_fills_memory_is_stopped_by_name() {
    for body in [
        "for (;;) memset(malloc(1 << 20), 1, 1 << 20)",
        "memset(malloc(3L << 30), 1, 3L << 30)",
        r#"static char block[1 << 20]; for (;;) fwrite(block, 1, sizeof block, stdout)"#,
    ] {
        let scratch = Scratch::with_program(&format!("int main(void) {{ {body}; }}"));
        let stopped = scratch.forebode("check program.c --max-memory 300MB");
        // One that only prints may be proved endless first.
        let is_endless = stopped.status == 1 && stopped.stdout.contains("endless loop");
        assert!(
            is_endless || stopped.status == 3 && stopped.stderr.contains("--max-memory"),
            "{body}: {}",
            stopped.stderr
        );
    }
}

#[test]
fn the_limit_follows_that_of_the_process() {
    let scratch =
        Scratch::with_program("int main(void) { for (;;) memset(malloc(1 << 20), 1, 1 << 20); }");
    let stopped = in_shell(&scratch, r#"ulimit -v 2000000; "$0" run program.c"#);
    assert!(stopped.status == 3 && stopped.stderr.contains("1.3 GiB"), "{}", stopped.stderr);
}

#[test]
fn the_limit_on_threads_is_named_and_can_be_raised() {
    let scratch = Scratch::with_program(
        r#"void *twice(void *number) { long *on_heap = malloc(8); *on_heap = 2 * (long)number; return on_heap; }
        int main(void) {
            long sum = 0;
            for (long number = 1; number <= 9000; number++) {
                pthread_t thread; void *result;
                pthread_create(&thread, 0, twice, (void *)number);
                pthread_join(thread, &result);
                sum += *(long *)result;
            }
            printf("%ld", sum);
        }"#,
    );
    for line in ["run program.c", "check program.c --max-threads 20"] {
        let stopped = scratch.forebode(line);
        let said = stopped.stdout + &stopped.stderr;
        assert!(stopped.status == 3 && said.contains("raise --max-threads"), "{line}: {said}");
    }
    let raised = scratch.forebode("run program.c --max-threads 9001");
    assert_eq!((raised.status, raised.stdout), (0, (9000 * 9001).to_string()));
}

#[test]
fn a_full_disk_is_an_error_and_no_panic() {
    let scratch = Scratch::with_program("int main(void) { abort(); }");
    for (line, status) in [
        ("check program.c >/dev/full", 2),
        ("completions bash >/dev/full", 2),
        ("--help >/dev/full", 2),
        ("check absent.c 2>/dev/full", 2),
        ("run program.c 2>/dev/full", 134),
        ("check program.c -v 2>/dev/full", 1),
    ] {
        assert_eq!(in_shell(&scratch, &format!(r#""$0" {line}"#)).status, status, "{line}");
    }
}

#[test]
fn a_full_heap_is_our_limit_and_no_null_pointer() {
    let scratch =
        Scratch::with_program("int main(void) { for (;;) *(char *)malloc(1 << 20) = 1; }");
    let stopped = scratch.forebode("run program.c");
    assert!(stopped.status == 3 && stopped.stderr.contains("fill its heap"), "{}", stopped.stderr);
}

#[test]
fn harm_is_found_in_a_program_that_starts_threads_without_end() {
    let scratch = Scratch::with_program(
        "int one = 1, *shared = &one;
        void *swap(void *_) { int *own = shared; shared = 0; shared = own; return (void *)(long)*own; }
        int main(void) { for (pthread_t thread;;) pthread_create(&thread, 0, swap, 0); }",
    );
    let checked = scratch.forebode("check program.c --max-threads 300");
    assert!(checked.stdout.contains("can cause a null dereference"), "{}", checked.stdout);
}
