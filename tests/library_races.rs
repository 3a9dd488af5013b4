//! Races whose harm lies inside the C library. What glibc does in each is from native runs.

use crate::common::{list, text, two_threads, verdicts};
use serde_json::Value;

const HEADERS: &str = "#include <fcntl.h>\n#include <signal.h>\n#include <sys/mman.h>\n";

/// `before` runs ahead of `main`.
fn check(globals: &str, before: &str, [first, second]: [&str; 2]) -> Value {
    let set_up = format!("__attribute__((constructor)) void set_up(void) {{ {before}; }}");
    two_threads(&format!("{HEADERS}{globals} {set_up}"), first, second, "").check("")
}

fn violation(report: &Value) -> &str {
    text(&report["races"][0]["violation"], "kind")
}

#[test]
fn closing_a_descriptor_does_not_wake_its_reader() {
    let report = check("int p[2]; char c;", "pipe(p)", ["read(p[0], &c, 1)", "close(p[0])"]);
    assert_eq!(violation(&report), "deadlock");
}

#[test]
fn a_handle_that_is_not_yet_stored_is_followed() {
    let globals = "pthread_t worker; void *work(void *_) { return 0; }";
    for call in ["pthread_cancel(worker)", "pthread_kill(worker, 0)"] {
        let report = check(globals, "", ["pthread_create(&worker, 0, work, 0)", call]);
        assert_eq!(violation(&report), "null-dereference", "{call}");
    }
}

#[test]
fn two_threads_cannot_join_a_third() {
    let globals = "pthread_t worker; int joined; void *work(void *_) { return 0; }";
    let join = "if (!joined) { joined = 1; pthread_join(worker, 0); }";
    let report = check(globals, "pthread_create(&worker, 0, work, 0)", [join; 2]);
    assert_eq!(violation(&report), "use-after-free");
}

#[test]
fn a_closed_semaphore_is_gone() {
    let open = r#"s = sem_open("/s", O_CREAT, 0600, 0); sem_unlink("/s")"#;
    let report = check("sem_t *s;", open, ["sem_post(s)", "sem_close(s)"]);
    assert_eq!(violation(&report), "use-after-free");
}

#[test]
fn one_unlock_too_many_keeps_writers_out() {
    let globals = "pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;";
    let twice =
        "pthread_rwlock_rdlock(&lock); pthread_rwlock_unlock(&lock); pthread_rwlock_unlock(&lock)";
    let last = format!("{twice}; return pthread_rwlock_trywrlock(&lock)");
    const EBUSY: i32 = 16;
    assert_eq!(two_threads(globals, "", "", &last).forebode("run program.c").status, EBUSY);
}

#[test]
fn calls_that_can_overlap_are_never_harmless() {
    let variables = r#"setenv("A", "1", 1); setenv("B", "1", 1)"#;
    let report = check("", variables, [r#"assert(getenv("B"))"#, r#"unsetenv("A")"#]);
    assert_eq!(verdicts(&report), ["spec-violated"]);
    let report = check("", "", ["putchar_unlocked('x')"; 2]);
    assert!(verdicts(&report).iter().all(|verdict| *verdict == "output-differs"), "{report:#}");
    let report = check("", "", ["getchar_unlocked()"; 2]);
    assert!(verdicts(&report).iter().all(|verdict| *verdict == "unclassified"));
    assert!(text(&report["races"][0], "reason").contains("if they overlap"));
    let open = r#"file = tmpfile(); fputs("ab", file); rewind(file)"#;
    let take = "assert(!taken[getc_unlocked(file) - 'a']++)";
    let report = check("FILE *file; _Atomic int taken[2];", open, [take; 2]);
    assert_eq!(verdicts(&report)[0], "spec-violated", "{report:#}");
    let locked = "flockfile(stdout); putchar_unlocked('x'); funlockfile(stdout)";
    assert!(list(&check("", "", [locked; 2]), "races").is_empty());
}

#[test]
fn the_library_accesses_more_than_its_arguments() {
    let globals = "time_t t; int fd; FILE *file; volatile char *map;";
    let open = "file = tmpfile(); fd = fileno(file); ftruncate(fd, 9); close(dup(fd));
                map = mmap(0, 9, PROT_READ, MAP_SHARED, fd, 0)";
    for calls in [
        ["ctime(&t)", "localtime(&t)"],
        [r#"write(fd, "", 0)"#, "fclose(file)"],
        [r#"fputs("x", stderr)"#, "fclose(stderr)"],
        [r#"puts("x")"#, "stdout = stderr"],
        ["map[0]", r#"pwrite(fd, "x", 1, 0)"#],
    ] {
        assert_eq!(list(&check(globals, open, calls), "races").len(), 1, "{calls:?}");
    }
}

#[test]
fn the_library_s_own_state_is_not_named_after_an_argument() {
    let report = check("time_t t; int year;", "", ["gmtime(&t)", "year = localtime(&t)->tm_year"]);
    let names = Vec::from_iter(list(&report, "races").iter().map(|race| &race["variable"]));
    assert!(!names.is_empty() && names.iter().all(|&name| name != "t"), "{names:?}");
}

#[test]
fn registering_an_exit_handler_is_ordered_before_it() {
    let globals = "int state; pthread_t own; void last(void) { state = 2; }
                   void *work(void *_) { state = 1; atexit(last); return 0; }";
    let report = check(globals, "pthread_create(&own, 0, work, 0)", ["", ""]);
    assert!(list(&report, "races").is_empty(), "{report}");
}

#[test]
fn setting_one_timer_orders_nothing_before_another() {
    let globals = "int x; timer_t timer; sem_t done;
                   void notice(union sigval _) { x = 2; sem_post(&done); }";
    let set =
        "struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notice};
               sem_init(&done, 0, 0); timer_create(CLOCK_MONOTONIC, &event, &timer);
               timer_settime(timer, 0, &(struct itimerspec){.it_value = {60}}, 0)";
    let report = check(globals, set, ["x = 1; alarm(1000)", "sem_wait(&done)"]);
    assert_eq!(report["races"][0]["variable"], "x");
}

#[test]
fn a_regular_expression_can_be_shared_until_it_is_freed() {
    let (globals, compile) = ("#include <regex.h>\nregex_t r;", r#"regcomp(&r, "a*b", 0)"#);
    let search = r#"assert(regexec(&r, "aab", 0, 0, 0) == 0)"#;
    assert!(list(&check(globals, compile, [search; 2]), "races").is_empty());
    assert!(verdicts(&check(globals, compile, [search, "regfree(&r)"])).contains(&"spec-violated"));
}

#[test]
fn replacing_a_page_races_with_its_use() {
    let map =
        |place, flags| format!("mmap({place}, 4096, 3, MAP_PRIVATE | MAP_ANON{flags}, -1, 0)");
    let before = format!("p = {}; *p = 1", map("0", ""));
    let report = check("char *p;", &before, ["assert(*p)", &map("p", " | MAP_FIXED")]);
    assert_eq!(violation(&report), "assertion-failure");
}

#[test]
fn an_event_of_inotify_comes_after_its_cause() {
    let globals = "#include <sys/inotify.h>\nint watcher, data; char event[64];";
    let watch = r#"inotify_add_watch(watcher = inotify_init(), ".", IN_CREATE)"#;
    let threads = [r#"data = 1; creat("done", 0600)"#, "read(watcher, event, 64); assert(data)"];
    let report = check(globals, watch, threads);
    assert!(list(&report, "races").is_empty() && report["complete"] == true, "{report:#}");
}

/// All that changes from turn to turn is in the coroutine's frame, while its stack is parked.
#[test]
fn a_coroutine_races_as_its_thread_does() {
    let globals = "#include <ucontext.h>
        ucontext_t outer, inner; char stack[1 << 16]; int shared, is_done;
        void count(void) {
            for (int turn = 0; turn < 50; turn++) swapcontext(&inner, &outer);
            shared = is_done = 1;
        }";
    let first = "getcontext(&inner); inner.uc_link = &outer;
        inner.uc_stack = (stack_t){stack, 0, sizeof stack}; makecontext(&inner, count, 0);
        while (!is_done) swapcontext(&outer, &inner)";
    let report = check(globals, "", [first, r#"printf("%d\n", shared)"#]);
    assert_eq!(verdicts(&report), ["output-differs"]);
    assert!(list(&report, "failures").is_empty(), "{report:#}");
}
