//! `forebode triage` with an old log, on sources that have been mended well, badly or not at all.

use serde_json::Value;

use crate::common::{Scratch, list, text, two_threads};

const LOCKED: &str = "pthread_mutex_lock(&m);\n total++;\n pthread_mutex_unlock(&m);";

/// Each of the two statements runs in a thread of its own.
fn source(globals: &str, first: &str, second: &str) -> String {
    format!(
        "#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>\npthread_mutex_t m; {globals}
         void *first(void *p) {{\n {first}\n return p; }}
         void *second(void *p) {{\n {second}\n return p; }}
         int main(void) {{
             pthread_t a, b;
             pthread_create(&a, 0, first, 0);
             pthread_create(&b, 0, second, 0);
             pthread_join(a, 0); pthread_join(b, 0);
             printf(\"%d\\n\", (int)total);
         }}"
    )
}

/// With the log of two increments that race, as ThreadSanitizer writes it.
fn with_log() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("program.c", source("int total;", "total++;", "total++;"));
    scratch.write(
        "old.log",
        "WARNING: ThreadSanitizer: data race\n  Write of size 4 at 0x10 by thread T2:\n    #0 second program.c:9:7\n\n  \
         Previous write of size 4 at 0x10 by thread T1:\n    #0 first program.c:6:7\n\n  \
         Location is global 'total' of size 4 at 0x10\n\nSUMMARY: ThreadSanitizer: data race program.c:9:7 in second\n",
    );
    scratch
}

/// The exit status, and the only entry.
fn triage(scratch: &Scratch, source: String) -> (i32, Value) {
    scratch.write("program.c", source);
    let finished = scratch.forebode("triage program.c --report old.log --format json");
    let report = finished.json();
    let [race] = list(&report, "races") else { panic!("not one race in {report:#}") };
    (finished.status, race.clone())
}

#[test]
fn a_real_fix_is_resolved_and_keeps_its_id() {
    let scratch = with_log();
    let (status, before) = triage(&scratch, scratch.read("program.c"));
    assert_eq!((status, &before["triage"]["resolved"]), (1, &Value::Bool(false)));
    for (globals, statement, reason) in [
        ("int total;", LOCKED, "ordered by `pthread_mutex_lock` on `m`"),
        ("_Atomic int total;", "total++;", "both accesses are atomic"),
    ] {
        let (status, race) = triage(&scratch, source(globals, statement, statement));
        assert_eq!((status, &race["triage"]["resolved"]), (0, &Value::Bool(true)), "{race:#}");
        assert!(text(&race["triage"], "resolution").contains(reason), "{race:#}");
        assert_eq!(race["id"], before["id"]);
    }
    let shown = scratch.forebode("triage program.c --report old.log").stdout;
    assert!(shown.contains("note[resolved]: the reported race on `total` is resolved"), "{shown}");
}

#[test]
fn a_member_that_is_made_atomic_does_not_lose_its_id_to_the_next() {
    let (scratch, work) = (with_log(), "total++; both.seen = 1;");
    let globals = |ty| format!("struct {{ {ty} sum; int seen; }} both;\n#define total both.sum");
    let log = scratch.read("old.log").replace("'total' of size 4", "'both' of size 8");
    scratch.write("old.log", log.replace(":9:7", ":10:7").replace(":6:7", ":7:7"));
    let [before, after] =
        ["int", "_Atomic int"].map(|ty| triage(&scratch, source(&globals(ty), work, work)));
    assert_eq!((before.0, after.0), (1, 0), "{:#}", after.1);
    assert_eq!(
        (&after.1["id"], &after.1["triage"]["resolved"]),
        (&before.1["id"], &Value::Bool(true))
    );
}

#[test]
fn an_access_that_has_moved_into_a_helper_is_followed() {
    let globals = format!("int total; void add(void) {{ {LOCKED} }}");
    let (status, race) = triage(&with_log(), source(&globals, "add();", "add();"));
    assert_eq!((status, &race["triage"]["resolved"]), (0, &Value::Bool(true)), "{race:#}");
}

#[test]
fn half_a_fix_is_never_resolved() {
    let scratch = with_log();
    let peek = format!("{LOCKED} peek();");
    let split = "total = total + 1;";
    let rare = format!("{LOCKED}\n if (getenv(\"RARE\")) total++;");
    for (source, expected, cause) in [
        (source("int total;", LOCKED, "total++;"), 1, "output-differs"),
        (
            source("int total; void peek(void) { printf(\"%d\", total); }", &peek, LOCKED),
            1,
            "the fix leaves this race",
        ),
        (source("_Atomic int total;", split, split), 3, "an update of `total` can be lost"),
        (source("int total;", LOCKED, &rare), 3, "no run made the access"),
        (source("int total;", LOCKED, ""), 3, "not reproduced"),
    ] {
        let (status, race) = triage(&scratch, source);
        assert_eq!(
            (status, &race["triage"]["resolved"]),
            (expected, &Value::Bool(false)),
            "{race:#}"
        );
        assert!(race.to_string().contains(cause), "{race:#}");
    }
}

#[test]
fn a_wake_up_that_is_still_lost_fails_the_triage() {
    let scratch = with_log();
    let wait = "pthread_mutex_lock(&m); if (!total++) pthread_cond_wait(&c, &m); pthread_mutex_unlock(&m);";
    let wake = "total++; pthread_cond_signal(&c);";
    let (status, race) =
        triage(&scratch, source("_Atomic int total; pthread_cond_t c;", wait, wake));
    assert_eq!(status, 1);
    assert!(
        race["triage"]["notes"].to_string().contains("the program can still fail (deadlock"),
        "{race:#}"
    );
}

#[test]
fn a_baseline_steers_the_search_towards_its_harm() {
    // In the natural run, the lock happens to order the two accesses.
    let touch = "pthread_mutex_lock(&m); pthread_mutex_unlock(&m)";
    let scratch = Scratch::with_program(&format!(
        "pthread_mutex_t m; int value, *slot = &value;
        void *late(void *p) {{ usleep(100); {touch}; slot = 0; return p; }}
        int main(void) {{
            pthread_t t; pthread_create(&t, 0, late, 0);
            int seen = *slot; {touch};
            return pthread_join(t, 0) + seen;
        }}"
    ));
    scratch.write("old.json", scratch.check("").to_string());
    scratch.write("program.c", format!("\n\n{}", scratch.read("program.c")));
    let blind = "--schedules 1 --detector hb --no-enumeration";
    assert!(list(&scratch.check(blind), "races").is_empty());
    let steered = scratch.check(&format!("{blind} --baseline old.json"));
    assert_eq!(text(&list(&steered, "races")[0], "verdict"), "spec-violated");
}

#[test]
fn a_fix_that_leaves_the_wrong_output_fails() {
    let program = |declaration: &str, test: &str, early: &str| {
        format!(
            "#include <pthread.h>\n#include <stdio.h>\n{declaration} ready;
            void *load(void *p) {{
                if ({test}) {{ puts(\"loading\");
                    ready = 1; }}
                return p;
            }}
            int main(void) {{ pthread_t t; {early} pthread_create(&t, 0, load, 0); load(0); pthread_join(t, 0); }}"
        )
    };
    let scratch = Scratch::new();
    scratch.write("program.c", program("int", "!ready", ""));
    scratch.write("old.json", scratch.check("").to_string());
    for (mended, status) in [
        (program("_Atomic int", "!ready", ""), 1),
        (program("_Atomic int", "!ready++", ""), 0),
        (program("int", "!ready", "load(0);"), 0),
    ] {
        scratch.write("program.c", &mended);
        for command in ["check --baseline old.json", "triage --report program.c:5,program.c:6"] {
            let run = scratch.forebode(&format!("{command} program.c"));
            let says_so = run.stdout.contains("the race is gone, but not its harm");
            assert_eq!(
                (run.status, says_so),
                (status, status == 1),
                "{command}: {mended}\n{}",
                run.stdout
            );
        }
    }
}

#[test]
fn output_that_other_critical_sections_decide_is_no_remaining_harm() {
    let with_add = |add: &str| {
        let work = format!("LOCKED(if (++active > peak) peak = active); {add}; LOCKED(active--)");
        let globals = "pthread_mutex_t m; int active, peak, total;
            #define LOCKED(code) pthread_mutex_lock(&m); code; pthread_mutex_unlock(&m)";
        two_threads(globals, &work, &work, r#"assert(total == 2); printf("%d", peak)"#)
    };
    let mended = with_add("LOCKED(total++)");
    mended.write("old.json", with_add("total++").check("").to_string());
    let run = mended.forebode("check program.c --baseline old.json");
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}
