//! What the C library keeps between calls, or does within one, can make a race harmful too.

use crate::common::{list, text, two_threads, verdicts};

fn first_violation(globals: &str, first: &str, second: &str) -> Option<String> {
    let report = two_threads(globals, first, second, "").check("");
    list(&report, "races")[0]["violation"]["kind"].as_str().map(str::to_owned)
}

#[test]
fn what_a_stream_has_not_flushed_is_lost_by_an_abrupt_exit() {
    for (ending, verdict) in [("_exit(0)", "output-differs"), ("exit(0)", "k-witness-harmless")] {
        let log =
            r#"FILE *log = fopen("log", "w"); fputs("done", log); if (is_durable) fflush(log)"#;
        let scratch = two_threads("int is_durable;", "is_durable = 1", log, ending);
        assert_eq!(verdicts(&scratch.check("")), [verdict]);
    }
}

#[test]
fn stdout_is_judged_as_a_pipe_too() {
    let print = r#"puts("done"); if (is_prompt) fflush(stdout)"#;
    for ending in [
        "_exit(0)",
        "if (fork()) wait(0)",
        r#"write(1, "end", 3)"#,
        r#"dprintf(1, "end")"#,
        "dup2(2, 1)",
    ] {
        let globals = "#include <sys/wait.h>\nint is_prompt;";
        let report = two_threads(globals, "is_prompt = 1", print, ending).check("");
        assert_eq!(verdicts(&report), ["output-differs"], "{ending}");
        assert_eq!(list(&report, "races")[0]["habit"], "buffered-streams");
    }
    for (start, ending) in [("", "exit(0)"), ("setlinebuf(stdout);", "_exit(0)")] {
        let print = format!("{start} {print}");
        let report = two_threads("int is_prompt;", "is_prompt = 1", &print, ending).check("");
        assert_eq!(verdicts(&report), ["k-witness-harmless"], "{ending}");
    }
}

#[test]
fn a_request_that_is_not_flushed_never_reaches_its_pipe() {
    let ask = r#"int ends[2]; char byte; pipe(ends); FILE *stream = fdopen(ends[1], "w");
        fputs("?", stream); if (is_prompt) fflush(stream); read(ends[0], &byte, 1)"#;
    let violation = first_violation("int is_prompt;", "is_prompt = 1", ask);
    assert_eq!(violation.as_deref(), Some("deadlock"));
}

#[test]
fn a_stream_that_waits_for_its_pipe_loses_and_repeats_nothing() {
    let globals = "int ends[2]; __attribute__((constructor)) void make(void) { pipe(ends); }";
    let send = r#"FILE *stream = fdopen(ends[1], "w");
        for (int i = 0; i < 60000; i++) fprintf(stream, "%d\n", i);
        fclose(stream)"#;
    let receive = r#"FILE *stream = fdopen(ends[0], "r"); int number, count = 0; usleep(1000);
        while (fscanf(stream, "%d", &number) == 1) assert(number == count++);
        printf("%d", count)"#;
    assert_eq!(two_threads(globals, send, receive, "").forebode("run program.c").stdout, "60000");
}

#[test]
fn closing_a_descriptor_does_not_end_a_wait_for_it() {
    let globals = "#include <poll.h>
        int ends[2]; FILE *stream;
        __attribute__((constructor)) void make(void) { pipe(ends); stream = fdopen(ends[0], \"r\"); }";
    for wait in [
        "poll(&(struct pollfd){ends[0], POLLIN}, 1, -1)",
        "fd_set set = {0}; FD_SET(ends[0], &set); select(ends[0] + 1, &set, 0, 0, 0)",
        "fgetc(stream)",
    ] {
        let hanging = two_threads(globals, "close(ends[0])", wait, "").forebode("check program.c");
        assert!(
            hanging.status == 1 && hanging.stdout.contains("deadlock"),
            "{wait}: {}",
            hanging.stdout
        );
        let woken = two_threads(globals, "close(ends[0]), close(ends[1])", wait, "");
        assert!(!woken.forebode("check program.c").stdout.contains("deadlock"), "{wait}");
    }
}

#[test]
fn a_library_call_can_overflow_a_member() {
    let globals = r#"struct user { char name[8], rest[24]; int id; } all[2], *user = all;
        const char *name = "bob";"#;
    let rename = r#"name = "bartholomew""#;
    for copy in
        ["strcpy(user->name, name)", "const char *own = name; memcpy(user->name, own, strlen(own))"]
    {
        assert_eq!(first_violation(globals, rename, copy).unwrap(), "out-of-bounds", "{copy}");
    }
    for copy in [
        "const char *own = name; memcpy(user, own, strlen(own))",
        "if (name[1] == 'a') memset(user->name, 0, 32)",
    ] {
        assert_eq!(first_violation(globals, rename, copy), None, "{copy}");
    }
}

#[test]
fn padding_does_not_excuse_an_unwritten_field_beside_it() {
    let globals = "struct { char kind; int flags; } *record;
        __attribute__((constructor)) void make(void) { record = malloc(8); record->kind = 'a'; }";
    let violation = first_violation(globals, "record->flags = 0", "write(1, record, 8)");
    assert_eq!(violation.unwrap(), "uninitialised-read");
}

#[test]
fn a_handler_may_save_and_restore_errno() {
    let globals = "#include <errno.h>
        #include <signal.h>
        void handle(int _) { int saved = errno; close(-1); errno = saved; }
        __attribute__((constructor)) void make(void) { signal(SIGALRM, handle); alarm(1); }";
    let reader = "errno = 0; for (int i = 0; i < 3; i++) assert(errno == 0)";
    let careful =
        crate::common::Scratch::with_program(&format!("{globals} int main(void) {{ {reader}; }}"));
    assert!(verdicts(&careful.check("")).is_empty());
    let careless = globals.replace("errno = saved;", "");
    let report =
        crate::common::Scratch::with_program(&format!("{careless} int main(void) {{ {reader}; }}"))
            .check("");
    assert_eq!(text(&report["races"][0], "variable"), "errno", "{report}");
}

#[test]
fn a_stream_uses_the_buffer_that_it_is_given() {
    let globals = r#"FILE *stream; char *buffer; int is_closed;
        __attribute__((constructor)) void make(void) {
            setvbuf(stream = fopen("log", "w"), buffer = malloc(1 << 16), _IOFBF, 1 << 16);
        }"#;
    let late = r#"if (!is_closed) fputs("late", stream), fflush(stream)"#;
    let report = two_threads(globals, "is_closed = 1; free(buffer)", late, "").check("");
    assert_eq!(report["races"][0]["violation"]["kind"], "use-after-free", "{report:#}");
    assert!(list(&report, "races").iter().any(|race| race["variable"] == "*buffer"), "{report:#}");

    let fill = r#"for (int i = 0; i < 5000; i++) fputc('x', stream); buffer[0] = 'y'; char start[3] = {0};
        FILE *log = fopen("log", "r"); assert(fgetc(log) == EOF); clearerr(log);
        fflush(stream); fputs(fgets(start, 3, log), stdout)"#;
    assert_eq!(two_threads(globals, "", "", fill).forebode("run program.c").stdout, "yx");
}

#[test]
fn a_stream_reads_ahead() {
    let globals = r#"#include <sys/wait.h>
        FILE *stream; char line[8]; int flag, seen;
        __attribute__((constructor)) void make(void) {
            fputs("one\ntwo\n", stream = tmpfile()); rewind(stream);
        }"#;
    for (middle, verdict) in [
        ("if (seen) read(fileno(stream), line, 4); else fgets(line, 8, stream)", "output-differs"),
        (
            "if (seen && (fork() ? wait(0) : (exit(0), 0))) {} while (fgets(line, 8, stream)) puts(line)",
            "output-differs",
        ),
        (
            "if (seen) fflush(stream), read(fileno(stream), line, 4); else fgets(line, 8, stream)",
            "k-witness-harmless",
        ),
    ] {
        let last = format!("fgets(line, 8, stream); {middle}; puts(line)");
        let report = two_threads(globals, "flag = 1", "seen = flag", &last).check("");
        assert_eq!(verdicts(&report), [verdict], "{middle}");
    }
}

#[test]
fn the_clock_can_turn_between_two_readings() {
    let globals = "#include <time.h>
        long last;
        long seconds(void) { return time(0); }
        long milliseconds(void) {
            struct timespec now; clock_gettime(CLOCK_MONOTONIC, &now);
            return now.tv_sec * 1000 + now.tv_nsec / 1000000;
        }";
    for (clock, pause) in [("seconds", 0), ("seconds", 5000), ("milliseconds", 0)] {
        let start = format!(
            "__attribute__((constructor)) void start(void) {{ usleep({pause}); last = {clock}(); }}"
        );
        for (idle, verdict) in [("unsigned long", "spec-violated"), ("long", "k-witness-harmless")]
        {
            let reap =
                format!("long now = {clock}(); {idle} idle = now - last; assert(idle < 60000)");
            let program =
                two_threads(&format!("{globals}{start}"), &format!("last = {clock}()"), &reap, "");
            assert_eq!(verdicts(&program.check("")), [verdict], "{clock} {idle}");
        }
    }
}
