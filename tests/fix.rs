//! `forebode fix`: the patches that it writes, and the wrong ones that it refuses.

use crate::common::{Scratch, list, text, two_threads};

/// Applies the patch for `inputs`, and returns what `fix` said of it. The result must pass `check`.
fn mend(scratch: &Scratch, inputs: &str) -> String {
    let script = format!(r#""$0" fix {inputs} > fix.diff"#);
    let mut shell = std::process::Command::new("sh");
    let fixed = scratch.run(shell.args(["-c", &script, env!("CARGO_BIN_EXE_forebode")]));
    assert_eq!(fixed.status, 0, "{}", fixed.stderr);
    let applied = scratch.execute("patch", "-p1 --binary --fuzz=0 -i fix.diff");
    assert_eq!(applied.status, 0, "{}{}", applied.stdout, applied.stderr);
    let checked = scratch.forebode(&format!("check {inputs}"));
    assert_eq!(checked.status, 0, "{}", checked.stdout);
    fixed.stderr
}

fn assert_mended(program: &str, summary: &str, code: &str) {
    let scratch = Scratch::with_copy_of(format!("programs/{program}"));
    let name = format!("program.{}", program.rsplit('.').next().unwrap());
    let said = mend(&scratch, &name);
    assert!(said.contains(&format!("patch: {summary}")), "{said}");
    assert!(scratch.read(&name).contains(code), "{}", scratch.read(&name));
}

#[test]
fn the_lock_of_the_other_side_is_held() {
    let code = "    pthread_mutex_lock(&lock);\n    flush_requested = 1; // race:requested\n    pthread_mutex_unlock(&lock);\n";
    assert_mended("basic/flush_request.c", "hold `lock`", code);
}

#[test]
fn a_critical_section_is_widened_over_the_test_of_its_loop() {
    let code = "        pthread_mutex_lock(&lock);\n        if (head == NULL) {\n            pthread_mutex_unlock(&lock);\n            break;\n        }\n";
    assert_mended("basic/job_list.c", "hold `lock`", code);
}

#[test]
fn a_counter_becomes_a_relaxed_atomic() {
    let code = "atomic_fetch_add_explicit(&total, *(long *)tally, memory_order_relaxed);";
    assert_mended("basic/thread_tallies.c", "make `total` atomic, with relaxed order", code);
}

#[test]
fn a_flag_that_guards_data_gets_release_and_acquire() {
    let scratch = two_threads(
        "int data, ready;",
        "data = 7; ready = 1",
        "while (!ready); assert(data == 7)",
        "return 0",
    );
    assert!(
        mend(&scratch, "program.c")
            .contains("patch: make `ready` atomic, with release and acquire")
    );
}

#[test]
fn a_lazy_initialisation_becomes_a_once() {
    let globals = "int *table;\nint get(void) {\n  if (!table)\n    table = calloc(1, 4);\n  return ++*(_Atomic int *)table;\n}";
    let scratch = two_threads(globals, "get()", "get()", "assert(get() == 3)");
    mend(&scratch, "program.c");
    assert!(scratch.read("program.c").contains("  pthread_once(&table_once, init_table);\n"));
}

#[test]
fn a_thread_is_joined_before_its_memory_is_freed() {
    let scratch = Scratch::with_program(
        "void *work(void *p) { return (void *)*(long *)p; }
         int main(void) {
             pthread_t t;
             long *p = calloc(1, 8);
             pthread_create(&t, 0, work, p);
             free(p);
             pthread_join(t, 0);
         }",
    );
    assert!(mend(&scratch, "program.c").contains("patch: join"));
}

#[test]
fn a_join_never_comes_before_its_start_or_silences_a_message() {
    let scratch = Scratch::with_program(
        "int *slot, value, is_urgent;
         void *fill(void *p) { slot = &value; return p; }
         void *take(void *p) { return (void *)(long)*slot; }
         void *serve(void *p) { assert(!is_urgent); return p; }
         int main(void) {
             pthread_t t[2];
         #ifdef MESSAGE
             pthread_create(t, 0, serve, 0);
             usleep(10);
             is_urgent = 1;
             pthread_join(t[0], 0);
         #else
             pthread_create(&t[0], 0, fill, 0);
             pthread_create(&t[1], 0, take, 0);
             for (int i = 0; i < 2; i++) pthread_join(t[i], 0);
         #endif
         }",
    );
    for flags in ["", "-DMESSAGE"] {
        let fixed = scratch.forebode(&format!("fix program.c {flags}"));
        assert!(fixed.status == 1 && !fixed.stderr.contains(": join"), "{}", fixed.stderr);
    }
}

#[test]
fn an_object_is_initialised_before_its_thread_starts() {
    let scratch = Scratch::with_program(
        "int width;
         void *work(void *p) { return (void *)(100L / width); }
         int main(void) {
             pthread_t t;
             pthread_create(&t, 0, work, 0);
             width = 4;
             pthread_join(t, 0);
         }",
    );
    assert!(mend(&scratch, "program.c").contains("patch: initialise"));
}

#[test]
fn a_const_method_takes_the_mutex_of_its_class() {
    assert_mended("lang/latency_samples.cpp", "hold `lock_`", "mutable std::mutex lock_;");
}

#[test]
fn failures_with_no_race_are_mended() {
    assert_mended(
        "raceless/crowd.c",
        "merge the critical sections of `desk`",
        "    opened = 1;\n    stamped = 1;\n",
    );
    let nested = |a, b| {
        format!(
            "\npthread_mutex_lock(&{a});\npthread_mutex_lock(&{b});\npthread_mutex_unlock(&{b});\npthread_mutex_unlock(&{a})"
        )
    };
    let scratch =
        two_threads("pthread_mutex_t a, b;", &nested('a', 'b'), &nested('b', 'a'), "return 0");
    assert!(mend(&scratch, "program.c").contains("patch: take"));
}

#[test]
fn a_lock_is_taken_as_the_function_that_lacks_it_spells_it() {
    let globals = "struct queue { pthread_mutex_t mutex; int size; } jobs;
        #define QUEUE_LOCK(q) pthread_mutex_lock(&(q)->mutex)
        #define QUEUE_UNLOCK(q) pthread_mutex_unlock(&(q)->mutex)
        void push(struct queue *q) { QUEUE_LOCK(q); q->size++; QUEUE_UNLOCK(q); }
        int pop(struct queue *self) { return self->size--; }";
    let scratch = two_threads(globals, "push(&jobs)", "pop(&jobs)", "assert(jobs.size == 0)");
    mend(&scratch, "program.c");
    let code =
        "{ QUEUE_LOCK(self); int result = self->size--; QUEUE_UNLOCK(self); return result; }";
    assert!(scratch.read("program.c").contains(code), "{}", scratch.read("program.c"));
}

#[test]
fn a_lock_is_first_taken_only_for_the_members_of_its_object() {
    let globals = "struct pool { pthread_mutex_t mutex; int *spare; } jobs;
        void *take(struct pool *p) {
            pthread_mutex_lock(&p->mutex);
            int *block = p->spare;
            p->spare = 0;
            pthread_mutex_unlock(&p->mutex);
            return block;
        }
        void *grab(struct pool *p) {
            int *block = p->spare;
            p->spare = 0;
            return block;
        }
        void use(int *block) { if (block) { ++*block; free(block); } }
        __attribute__((constructor)) void start(void) { jobs.spare = calloc(1, 4); }";
    let scratch = two_threads(globals, "use(take(&jobs))", "use(grab(&jobs))", "return 0");
    let said = mend(&scratch, "program.c");
    assert!(said.contains("patch: hold `p->mutex` at every access to `spare`\n"), "{said}");
}

#[test]
fn a_check_and_an_act_that_lock_for_themselves_become_one_step() {
    let globals = "pthread_mutex_t m; int balance = 100;
        int add(int n) { pthread_mutex_lock(&m); n = balance += n; pthread_mutex_unlock(&m); return n; }
        void spend(void) { if (add(0) >= 80) add(-80); }";
    let scratch = two_threads(globals, "spend()", "spend()", "assert(balance >= 0)");
    assert!(mend(&scratch, "program.c").contains("patch: make one step of the calls"));
}

#[test]
fn an_atomic_is_refused_where_a_lock_is_needed() {
    let update = "int seen = total; sched_yield(); total = seen + 1";
    let scratch = two_threads("int total;", update, update, r#"printf("%d\n", total)"#);
    let said = mend(&scratch, "program.c");
    assert!(
        said.contains("refused: make `total` atomic\n  an update of `total` can be lost"),
        "{said}"
    );
    assert!(said.contains("patch: guard `total` with a new lock"), "{said}");
}

#[test]
fn an_atomic_is_refused_if_a_half_made_value_is_still_printed() {
    let scratch = two_threads(
        "int level = 5;",
        "level = 0; level = 5",
        r#"printf("%d\n", level)"#,
        "return 0",
    );
    let said = mend(&scratch, "program.c");
    assert!(said.contains("refused: make `level` atomic\n  it has an outcome"), "{said}");
}

#[test]
fn a_lock_that_deadlocks_is_refused() {
    let globals = "int x; pthread_mutex_t m;
        int one(void) { pthread_mutex_lock(&m); pthread_mutex_unlock(&m); return 1; }
int (*hook)(void) = one;";
    let locked = "pthread_mutex_lock(&m); x++; pthread_mutex_unlock(&m)";
    let said = mend(&two_threads(globals, locked, "x += hook()", "assert(x == 2)"), "program.c");
    assert!(
        said.starts_with("refused: hold `m` at every access to `x`\n  it can fail: deadlock"),
        "{said}"
    );
}

#[test]
fn a_lock_that_leaves_one_side_racing_is_refused() {
    // Each thread has a mutex of its own, under one name.
    let globals = "int x; _Thread_local pthread_mutex_t m;";
    let locked = "pthread_mutex_lock(&m); x++; pthread_mutex_unlock(&m)";
    let said = mend(&two_threads(globals, locked, "x++", "assert(x == 2)"), "program.c");
    assert!(
        said.starts_with("refused: hold `m` at every access to `x`\n  `x` still races"),
        "{said}"
    );
}

#[test]
fn with_no_patch_it_says_what_was_tried_and_prints_nothing() {
    let scratch = two_threads("int x;", "x = 1", "x = 2", "assert(x == 3 - x)");
    let (before, fixed) = (scratch.read("program.c"), scratch.forebode("fix program.c"));
    assert_eq!((fixed.status, fixed.stdout.as_str()), (1, ""), "{}", fixed.stderr);
    assert!(fixed.stderr.contains("no patch"), "{}", fixed.stderr);
    assert_eq!(scratch.read("program.c"), before);
    assert_eq!(scratch.forebode("fix program.c --race 0000").status, 2);
    scratch.write("Cargo.toml", "");
    assert!(scratch.forebode("fix .").stderr.contains("cannot patch a Cargo package"));
}

#[test]
fn a_patch_keeps_tabs_line_ends_and_encoding_and_reaches_headers() {
    let scratch = Scratch::new();
    let crlf =
        |text: &[u8]| text.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    let header = b"#include <pthread.h>\n/* caf\xe9 */\nstatic int low, high;\n\nstatic void step(void)\n{\n\tlow++;\n\thigh++;\n}";
    std::fs::create_dir(scratch.path("my inc")).unwrap();
    scratch.write("my inc/pair.h", crlf(header));
    scratch.write(
        "program.c",
        "#include <assert.h>\n#include \"my inc/pair.h\"\nvoid *work(void *p) { step(); return p; }
         int main(void) { pthread_t t; pthread_create(&t, 0, work, 0);\nassert(low == high);\nwork(0); pthread_join(t, 0); }",
    );
    mend(&scratch, "program.c");
    let patched = std::fs::read(scratch.path("my inc/pair.h")).unwrap();
    let lines = Vec::from_iter(patched.split_inclusive(|&byte| byte == b'\n'));
    assert!(lines[..lines.len() - 1].iter().all(|line| line.ends_with(b"\r\n")));
    assert!(lines.contains(&&b"/* caf\xe9 */\r\n"[..]) && lines.last() == Some(&&b"}"[..]));
    assert!(lines.iter().any(|line| line.starts_with(b"\tpthread_mutex_lock(")));
}

#[test]
fn one_bug_can_be_mended_alone_and_sarif_carries_its_patch() {
    let scratch =
        two_threads("int a, b;", "a++; b++", "a++; b++", "assert(a == 2);\nassert(b == 2)");
    let report = scratch.check("");
    let id =
        text(list(&report, "races").iter().find(|race| race["variable"] == "b").unwrap(), "id");
    let log = scratch.forebode(&format!("fix program.c --race {id} --format sarif")).json();
    for result in list(&log["runs"][0], "results") {
        let fix = result["fixes"][0].to_string();
        assert_eq!(
            fix.contains("atomic_fetch_add_explicit(&b"),
            result["properties"]["variable"] == "b",
            "{fix}"
        );
        assert!(!fix.contains("(&a"), "{fix}");
    }
}

#[test]
fn a_relaxed_flag_gets_release_and_acquire() {
    let scratch = Scratch::with_copy_of("programs/lang/relaxed_handoff.cpp");
    mend(&scratch, "program.cpp --fail-on single-ordering");
    let patched = scratch.read("program.cpp");
    assert!(patched.contains("store(true, std::memory_order_release)"), "{patched}");
    assert!(patched.contains("load(std::memory_order_acquire)"), "{patched}");
}

#[test]
fn a_rust_counter_in_a_module_becomes_an_atomic() {
    let scratch = Scratch::new();
    let main = "mod hits;\n\nfn main() {\n    let other = std::thread::spawn(hits::add);\n    hits::add();\n    \
        other.join().unwrap();\n    println!(\"{}\", hits::count());\n}\n";
    let hits = "static mut HITS: u32 = 0;\n\npub fn add() {\n    unsafe {\n        HITS += 1;\n    }\n}\n\n\
        pub fn count() -> u32 {\n    unsafe { HITS }\n}\n";
    scratch.write("main.rs", main);
    scratch.write("hits.rs", hits);
    mend(&scratch, "main.rs -O0");
    let expected = "use std::sync::atomic::{AtomicU32, Ordering};\n\nstatic HITS: AtomicU32 = AtomicU32::new(0);\n\n\
        pub fn add() {\n    HITS.fetch_add(1, Ordering::Relaxed);\n}\n\n\
        pub fn count() -> u32 {\n    HITS.load(Ordering::Relaxed)\n}\n";
    assert_eq!(
        (scratch.read("hits.rs").as_str(), scratch.read("main.rs").as_str()),
        (expected, main)
    );
}

#[test]
fn a_lock_that_a_path_without_a_run_would_misuse_is_refused() {
    for (detour, hazard) in
        [("CHECK(n > 0)", "return while"), ("if (n < 0) add(-n)", "wait for itself while")]
    {
        let globals = format!(
            "#define CHECK(x) if (!(x)) return -1\nint items[4], count;\nint add(int n) {{\n  int at = count;\n  {detour};\n  \
            items[at] = n;\n  count = at + 1;\n  return 0;\n}}"
        );
        let said =
            mend(&two_threads(&globals, "add(1)", "add(2)", "assert(count == 2)"), "program.c");
        assert!(said.contains(&format!("`add` can {hazard} it holds")), "{said}");
    }
}

#[test]
fn a_thread_that_is_a_member_is_started_last() {
    let scratch = Scratch::new();
    let class = |list: &str, members: &str| {
        format!(
            "#include <thread>\nstruct Worker {{\n  Worker() : {list} {{}}\n  ~Worker() {{ thread.join(); }}\n{members}}};\n\
            int main() {{ Worker worker; }}\n"
        )
    };
    let start = "thread([this] { limit = 6 / limit; })";
    scratch.write(
        "program.cpp",
        class(&format!("{start}, limit(3)"), "  std::thread thread;\n  int limit;\n"),
    );
    mend(&scratch, "program.cpp");
    assert_eq!(
        scratch.read("program.cpp"),
        class(&format!("limit(3), {start}"), "  int limit;\n  std::thread thread;\n")
    );
}
