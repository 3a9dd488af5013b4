//! What signals, cancellation and futexes mean for races, verdicts and evidence, and how they end a
//! run. `tests/libc/` compares what they print with glibc.

use crate::common::{Finished, Scratch, list, text, two_threads, verdicts};
use serde_json::Value;

const HEADERS: &str = "
    #include <errno.h>
    #include <linux/futex.h>
    #include <signal.h>
    #include <sys/syscall.h>
    #include <sys/time.h>
    #include <threads.h>
    #define FUTEX(word, operation, value) syscall(SYS_futex, word, FUTEX_##operation, value, 0)
";

fn program(declarations: &str, body: &str) -> Scratch {
    Scratch::with_program(&format!("{HEADERS}{declarations}\nint main(void) {{ {body} }}\n"))
}

fn run(declarations: &str, body: &str) -> Finished {
    program(declarations, body).forebode("run program.c")
}

fn assert_ends(run: &Finished, status: i32, phrases: &[&str]) {
    assert_eq!(run.status, status, "{}", run.stderr);
    for phrase in phrases {
        assert!(run.stderr.contains(phrase), "no `{phrase}` in\n{}", run.stderr);
    }
}

fn assert_is_clean(report: &Value) {
    assert!(list(report, "races").is_empty() && list(report, "failures").is_empty(), "{report}");
    assert_eq!(report["complete"], true, "{report}");
}

/// The only race leads to this violation, and both of its traces replay.
fn assert_is_harmful(scratch: &Scratch, kind: &str) {
    let report = scratch.check("");
    assert_eq!(verdicts(&report), ["spec-violated"], "{report}");
    let race = &report["races"][0];
    assert_eq!(race["violation"]["kind"], kind);
    for trace in ["primary", "alternate"] {
        let replay = scratch.forebode(&format!("replay {}", text(&race["evidence"], trace)));
        assert_eq!(replay.status, 0, "{}", replay.stderr);
    }
}

#[test]
fn a_signal_that_is_not_caught_ends_the_run() {
    let terminated = run("", "kill(getpid(), SIGTERM); puts(\"alive\");");
    assert_eq!((terminated.status, terminated.stdout.as_str()), (143, ""));
    assert_ends(&run("", "alarm(60); for (;;) pause();"), 142, &[]);
    assert_ends(&run("", "raise(SIGSEGV);"), 134, &["fatal signal", "`SIGSEGV`"]);
    assert_ends(&run("", "raise(SIGSTOP);"), 3, &["`SIGSTOP`", "not modelled"]);
    assert_ends(&run("", "pause();"), 134, &["deadlock", "`pause`"]);
}

#[test]
fn no_handler_hides_a_fault_and_one_that_returns_does_not_stop_abort() {
    let handlers = "int *null; void leave(int _) { _exit(0); } void say(int _) { puts(\"ran\"); }";
    assert_ends(&run(handlers, "signal(SIGSEGV, leave); *null = 1;"), 134, &["null dereference"]);
    let aborted = run(handlers, "signal(SIGABRT, say); abort();");
    assert_ends(&aborted, 134, &["`abort` is called"]);
    assert_eq!(aborted.stdout, "ran\n");
}

#[test]
fn native_programs_and_unknown_system_calls_are_named() {
    assert_ends(&run("", r#"system("ls");"#), 3, &["`ls`", "no bitcode"]);
    for line in ["echo a | cat", "rm *.o", "A=1 true", "sleep 1 &"] {
        assert_ends(&run("", &format!(r#"system("{line}");"#)), 3, &["the shell command", line]);
    }
    assert_ends(&run("", r#"execl("/bin/ls", "ls", NULL);"#), 3, &["`/bin/ls`", "no bitcode"]);
    assert_ends(&run("", "syscall(SYS_ptrace);"), 3, &["system call number 101"]);
}

#[test]
fn a_fortified_call_sees_an_overflow_within_a_structure() {
    let record = "struct { char name[4], rest[60]; } record; char *volatile name = \"four\";";
    for call in [
        "snprintf(record.name, strlen(name) + 1, \"%d\", 1)",
        "sprintf(record.name, \"%s!\", name + 1)",
    ] {
        let scratch = program(record, &format!("{call};"));
        let run = scratch.forebode("run -O1 -D_FORTIFY_SOURCE=2 program.c");
        assert_ends(&run, 134, &["out-of-bounds", "room for 5", "has 4"]);
    }
}

#[test]
fn sending_orders_what_came_before_it() {
    let declarations = "
        int data, seen; sem_t done; sigset_t set;
        void handle(int _) { seen += data; sem_post(&done); }
        void *take(void *_) { int signal; sigwait(&set, &signal); seen += data; return 0; }";
    let body = "
        pthread_t t;
        sem_init(&done, 0, 0); signal(SIGUSR1, handle); signal(SIGALRM, handle);
        sigaddset(&set, SIGUSR2); sigprocmask(SIG_BLOCK, &set, 0);
        pthread_create(&t, 0, take, 0);
        data = 1; kill(getpid(), SIGUSR1); sem_wait(&done);
        data = 2; alarm(1); sem_wait(&done);
        data = 4; pthread_kill(t, SIGUSR2); pthread_join(t, 0);
        assert(seen == 7);";
    assert_is_clean(&program(declarations, body).check(""));
}

#[test]
fn a_handler_races_as_part_of_the_thread_that_runs_it() {
    let declarations = "
        int value, *target = &value; sem_t done;
        void handle(int _) { *target = 1; sem_post(&done); }
        void *idle(void *_) { for (;;) pause(); }";
    for send in ["pthread_kill(t, SIGUSR1)", "kill(getpid(), SIGUSR1)"] {
        let body = format!(
            "pthread_t t;
             sem_init(&done, 0, 0); signal(SIGUSR1, handle); pthread_create(&t, 0, idle, 0);
             {send}; target = 0; sem_wait(&done);"
        );
        assert_is_harmful(&program(declarations, &body), "null-dereference");
    }
}

#[test]
fn a_timer_replays() {
    let declarations = "
        int value, *target = &value; sem_t done; sigset_t set;
        void handle(int _) { *target = 1; sem_post(&done); }
        void *idle(void *_) { for (;;) pause(); }";
    let body = "
        pthread_t t;
        sem_init(&done, 0, 0); signal(SIGALRM, handle); pthread_create(&t, 0, idle, 0);
        sigaddset(&set, SIGALRM); sigprocmask(SIG_BLOCK, &set, 0);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 9000}, {0, 9000}}, 0);
        sem_wait(&done); target = 0; _exit(0);";
    assert_is_harmful(&program(declarations, body), "null-dereference");
}

#[test]
fn cancelling_orders_only_what_came_before_it() {
    let declarations = "
        int value, *target;
        void clean(void *_) { *target = 1; }
        void *work(void *_) { pthread_cleanup_push(clean, 0); pause(); pthread_cleanup_pop(0); }";
    let body = |between| {
        format!(
            "pthread_t t; pthread_create(&t, 0, work, 0);
             target = &value; pthread_cancel(t); {between}; pthread_join(t, 0);"
        )
    };
    assert_is_clean(&program(declarations, &body("")).check(""));
    assert_is_harmful(&program(declarations, &body("target = 0")), "null-dereference");
}

#[test]
fn a_thread_that_only_prints_is_cancelled_in_the_end() {
    let printer = "void *print(void *_) { for (;;) putchar('.'); }";
    let body =
        "pthread_t t; pthread_create(&t, 0, print, 0); pthread_cancel(t); pthread_join(t, 0);";
    assert_ends(&run(printer, body), 0, &[]);
}

#[test]
fn a_futex_orders_nothing_by_itself() {
    let check = |order: &str| {
        let post =
            format!("data = 1; atomic_store_explicit(&word, 1, {order}); FUTEX(&word, WAKE, 1)");
        let wait = format!(
            "while (!atomic_load_explicit(&word, {order})) FUTEX(&word, WAIT, 0); assert(data)"
        );
        two_threads(&format!("{HEADERS} atomic_int word; int data;"), &wait, &post, "").check("")
    };
    assert_is_clean(&check("memory_order_seq_cst"));
    assert_eq!(text(&check("memory_order_relaxed")["races"][0], "variable"), "data");
}

#[test]
fn any_waiter_of_a_futex_may_be_the_one_that_wakes() {
    let declarations = "
        int word;
        void *wait_for_word(void *is_first) { FUTEX(&word, WAIT, 0); assert(is_first); exit(0); }";
    let body = "
        pthread_t t;
        pthread_create(&t, 0, wait_for_word, &t); sleep(60);
        pthread_create(&t, 0, wait_for_word, 0); sleep(60);
        FUTEX(&word, WAKE, 1); pause();";
    let scratch = program(declarations, body);
    let report = scratch.check("--schedules 16");
    let failure = &list(&report, "failures")[0];
    assert_eq!(failure["violation"]["kind"], "assertion-failure");
    let replay = scratch.forebode(&format!("replay {}", text(&failure["evidence"], "failing")));
    assert_eq!(replay.status, 0, "{}", replay.stderr);
}

#[test]
fn the_death_of_its_owner_orders_a_robust_mutex() {
    let declarations = "
        pthread_mutex_t mutex; int data;
        int die(void *_) { pthread_mutex_lock(&mutex); return data = 1; }";
    let body = "
        thrd_t t; pthread_mutexattr_t robust; pthread_mutexattr_init(&robust);
        pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
        pthread_mutex_init(&mutex, &robust); thrd_create(&t, die, 0);
        while (pthread_mutex_lock(&mutex) != EOWNERDEAD) pthread_mutex_unlock(&mutex), thrd_yield();
        assert(data == 1);";
    assert_is_clean(&program(declarations, body).check(""));
}

/// The timer's signal can come anywhere in `body`.
fn interrupted(globals: &str, handler: &str, body: &str) -> Scratch {
    program(
        &format!(
            "{globals} void handle(int _) {{ {handler}; }}
            void mask(int how) {{
                sigset_t set; sigemptyset(&set); sigaddset(&set, SIGALRM); sigprocmask(how, &set, 0);
            }}"
        ),
        &format!("signal(SIGALRM, handle); ualarm(100, 0); {body};"),
    )
}

#[test]
fn a_handler_races_with_the_code_that_it_interrupts() {
    let globals = "int count, spare, *cell = &count;";
    for (handler, body, verdict) in [
        ("cell = 0", "if (cell) *cell = 1", "spec-violated"),
        ("assert(count == spare)", "count = 1; spare = 1", "spec-violated"),
        ("count++", "count++; sleep(9); printf(\"%d\", count)", "output-differs"),
        ("spare = 1", "spare = 2", "k-witness-harmless"),
    ] {
        let scratch = interrupted(globals, handler, body);
        for flags in ["", "--no-enumeration"] {
            let report = scratch.check(flags);
            assert_eq!(verdicts(&report).first(), Some(&verdict), "{report:#}");
            assert!(
                report["complete"] == true && list(&report, "failures").is_empty(),
                "{report:#}"
            );
            let race = &list(&report, "races")[0];
            assert_eq!(race["accesses"][1]["in_handler"], true);
            let trace = text(&race["evidence"], "alternate");
            assert_eq!(scratch.forebode(&format!("replay {trace}")).stderr, "");
        }
        assert!(scratch.forebode("detect program.c").stdout.contains("in a signal handler"));
    }
}

#[test]
fn an_update_of_a_signal_flag_can_lose_the_handler_s_write() {
    for (handler, body) in [("flag++", "flag++"), ("flag = 2", "flag |= 1")] {
        let body = format!("{body}; sleep(9); printf(\"%d\", flag)");
        let report = interrupted("volatile sig_atomic_t flag;", handler, &body).check("");
        assert_eq!(verdicts(&report), ["output-differs"], "{report:#}");
    }
}

#[test]
fn a_handler_does_not_race_with_what_its_signal_cannot_interrupt() {
    let globals = "int data; volatile sig_atomic_t flag;";
    for (handler, body) in [
        ("flag = 1", "printf(\"%d\", flag); sleep(9)"),
        ("flag = 1", "if (flag) flag = 0; sleep(9); printf(\"%d\", flag)"),
        ("flag++", "while (!flag) usleep(50); printf(\"%d\", flag)"),
        ("data++", "mask(SIG_BLOCK); data++; mask(SIG_UNBLOCK); sleep(9)"),
        ("data = 1; flag = 1", "while (!flag) usleep(50); printf(\"%d\", data)"),
        ("data++", "ualarm(0, 0); sleep(9); data++; raise(SIGALRM); data++"),
    ] {
        let scratch = interrupted(globals, handler, body);
        assert_eq!(verdicts(&scratch.check("")), [""; 0], "{body}");
        assert_eq!(scratch.forebode("detect program.c").status, 0, "{body}");
    }
}

#[test]
fn a_wait_ends_although_its_signal_is_handed_over_as_it_arrives() {
    let report = Scratch::with_program(
        "#include <signal.h>
        void handle(int _) {}
        void *send(void *_) { kill(getpid(), SIGHUP); return 0; }
        int main(void) {
            sigset_t all, usual; pthread_t sender;
            sigfillset(&all); sigprocmask(SIG_BLOCK, &all, &usual); signal(SIGHUP, handle);
            pthread_create(&sender, 0, send, 0); sigsuspend(&usual); pthread_join(sender, 0);
        }",
    )
    .check("");
    assert!(report["complete"] == true && list(&report, "failures").is_empty(), "{report:#}");
}
