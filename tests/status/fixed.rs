//! A finding is `fixed` only if the runs reached its code, or that code is gone.

use serde_json::{Value, json};

use crate::common::{Scratch, list, text};

/// Two threads run `body` in a function of this name, if `main`'s `gate` lets them. Two others always run.
fn source(function: &str, body: &str, gate: &str) -> String {
    format!(
        "#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>
         int count, enabled = 1, broken;
         pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
         void *idle(void *_) {{ return 0; }}
         void *{function}(void *value) {{
             if (broken)
                 puts(\"an error path that never runs\");
             {body}
             return 0;
         }}
         void twice(void *(*start)(void *)) {{
             pthread_t a, b;
             pthread_create(&a, 0, start, (void *)1); pthread_create(&b, 0, start, (void *)2);
             pthread_join(a, 0); pthread_join(b, 0);
         }}
         int main() {{
             twice(idle);
             {gate}
             twice({function});
             printf(\"%d\", count);
         }}"
    )
}

const RACY: &str = "if (enabled)\ncount = (long)value;";
const LOCKED: &str = "if (pthread_mutex_lock(&lock))\nabort();\n\n\
    if (enabled)\n    count = (long)value;\npthread_mutex_unlock(&lock);";
const ATOMIC: &str = "if (enabled)\n__atomic_store_n(&count, (long)value, __ATOMIC_SEQ_CST);";

/// What becomes of the race of `RACY` in each later version.
fn versions() -> [(String, &'static str); 10] {
    [
        (source("work", LOCKED, ""), "fixed"),
        (source("work", ATOMIC, ""), "fixed"),
        (source("work", "", ""), "fixed"),
        (source("renamed", LOCKED, ""), "fixed"),
        (source("work", RACY, "if (enabled) return 0;"), "undecided"),
        (source("renamed", RACY, "if (enabled) return 0;"), "undecided"),
        (source("work", RACY, "enabled = 0;"), "undecided"),
        (source("work", "if (enabled) count = 1 + (long)value;", "enabled = 0;"), "undecided"),
        (source("work", LOCKED, "enabled = 0;"), "undecided"),
        ("int main() { return 2; }".to_owned(), "undecided"),
    ]
}

/// The exit status, and the change of the baseline's one finding.
fn against_baseline(scratch: &Scratch) -> (i32, Value) {
    let finished = scratch.forebode("check program.c --baseline old.json --format json");
    let report = finished.json();
    let changes = Vec::from_iter(report["baseline"].as_object().unwrap().values());
    assert_eq!(changes.len(), 1, "{report}");
    (finished.status, changes[0].clone())
}

fn status_of(change: &str) -> i32 {
    if change == "fixed" { 0 } else { 3 }
}

#[test]
fn against_a_baseline() {
    let scratch = Scratch::new();
    scratch.write("program.c", source("work", RACY, ""));
    scratch.write("old.json", scratch.check("").to_string());
    for (version, change) in versions() {
        scratch.write("program.c", &version);
        assert_eq!(against_baseline(&scratch), (status_of(change), json!(change)), "{version}");
    }
}

#[test]
fn a_baseline_without_coverage_needs_the_whole_function_to_be_reached() {
    let scratch = Scratch::new();
    scratch.write("program.c", source("work", RACY, ""));
    let mut old = scratch.check("");
    old.as_object_mut().unwrap().retain(|field, _| !["coverage", "run"].contains(&field.as_str()));
    scratch.write("old.json", old.to_string());
    for (body, gate, change) in
        [(ATOMIC, "broken = 1;", "fixed"), (RACY, "enabled = 0;", "undecided")]
    {
        scratch.write("program.c", source("work", body, gate));
        assert_eq!(against_baseline(&scratch), (status_of(change), json!(change)), "{body}");
    }
}

#[test]
fn a_failure_too_must_have_been_put_to_the_test() {
    let scratch = Scratch::new();
    let body = "static int *pointer;\nif (enabled)\nreturn (void *)(long)*pointer;";
    scratch.write("program.c", source("work", body, ""));
    scratch.write("old.json", scratch.check("").to_string());
    let mended = body.replace("*pointer;\nif", "*pointer = &count;\nif");
    for (body, gate, change) in [(&*mended, "", "fixed"), (body, "enabled = 0;", "undecided")] {
        scratch.write("program.c", source("work", body, gate));
        assert_eq!(against_baseline(&scratch), (status_of(change), json!(change)), "{body}");
    }
}

#[test]
fn the_farm_keeps_an_untested_race_from_night_to_night() {
    let scratch = Scratch::new();
    scratch.write("farm.toml", "target = [{name = 'a', inputs = 'a.c', parts = 2}]");
    let night = |source: &str| {
        scratch.write("a.c", source);
        scratch.forebode("farm run farm.toml");
        let finished = scratch.forebode("farm diff --format json");
        let changes = list(&finished.json(), "findings")
            .iter()
            .map(|own| text(own, "change"))
            .collect::<String>();
        (finished.status, changes)
    };
    let racy = source("work", RACY, "");
    assert_eq!(night(&racy), (1, "new".to_owned()));
    for (version, _) in versions().iter().filter(|version| version.1 == "undecided") {
        assert_eq!(night(version), (3, "undecided".to_owned()), "{version}");
    }
    let disabled = source("work", RACY, "enabled = 0;");
    assert_eq!(night(&disabled), (3, "undecided".to_owned()));
    let status = scratch.forebode("farm status");
    assert!(
        status.status == 1 && status.stdout.contains("no run of `a` reached"),
        "{}",
        status.stdout
    );
    scratch.write("known", "race:^work$");
    assert_eq!(scratch.forebode("farm diff --suppressions known").status, 0);

    assert_eq!(night(&racy), (0, String::new()));
    assert_eq!(night(&disabled), (3, "undecided".to_owned()));
    assert_eq!(night(&source("work", LOCKED, "")), (0, "fixed".to_owned()));
    assert_eq!(night(&disabled), (0, String::new()));
}
