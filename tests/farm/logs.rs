//! Targets that have a folder of other tools' logs.

use super::{DIFFERS, findings, racy, run, target};
use crate::common::{Scratch, list, verdicts};

fn with_logs(program: &str, settings: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.c", program);
    scratch.write(
        "farm.toml",
        format!("[[target]]\nname = 'a'\ninputs = 'a.c'\nlogs = 'logs'\n{settings}"),
    );
    scratch
}

#[test]
fn logs_join_the_races_of_check_and_a_missing_folder_loses_none() {
    let scratch = with_logs(&racy(DIFFERS), "compare_models = true");
    let night = run(&scratch).json();
    assert_eq!(
        (verdicts(target(&night, "a")), &target(&night, "a")["complete"]),
        (vec!["output-differs"], &false.into())
    );

    std::fs::create_dir(scratch.path("logs")).unwrap();
    for (name, pair) in [("1", "a.c:5 a.c:5"), ("2", "a.c:1 a.c:2"), ("3", "a.c:2 a.c:3")] {
        scratch.write(&format!("logs/{name}"), pair);
    }
    let night = run(&scratch).json();
    assert_eq!(verdicts(target(&night, "a")), ["output-differs", "unclassified", "unclassified"]);
    assert_eq!(list(target(&night, "a"), "races")[0]["triage"]["mentions"][0]["log"], "logs/1");
}

#[test]
fn harm_that_only_a_log_leads_to_outlasts_the_log() {
    let pass = "pthread_mutex_lock(&m); pthread_mutex_unlock(&m);";
    let hidden = format!(
        "static pthread_mutex_t m; if (value == (void *)2) {{ {pass} }} x = (long)value; {pass}"
    );
    let program = racy(DIFFERS).replace("x = (long)value;", &hidden);
    let scratch = with_logs(&program, "schedules = 1\nno_enumeration = true\ndetector = 'hb'");
    std::fs::create_dir(scratch.path("logs")).unwrap();
    let tonight = || findings(target(&run(&scratch).json(), "a"));
    assert!(tonight().is_empty());
    scratch.write("logs/1", "a.c:5 a.c:5");
    let found = tonight();
    assert_eq!(found[0].1, r#""output-differs""#);
    std::fs::remove_file(scratch.path("logs/1")).unwrap();
    assert_eq!(tonight(), found);
    scratch.write("a.c", program.replace("printf", "(void)sizeof"));
    assert!(tonight().is_empty());
}
