//! `forebode farm` on one machine. `scripts/test-slurm` tests it on a cluster.

mod history;
mod logs;
mod slurm;
mod tasks;

use crate::common::{Finished, Scratch, list, project_path, text};
use serde_json::Value;

/// Two threads write `x`, and then `main` does `last`.
fn racy(last: &str) -> String {
    format!(
        "#include <assert.h>\n#include <pthread.h>\n#include <stdio.h>\nint x;
         void *set(void *value) {{ x = (long)value; return 0; }}
         int main() {{
             pthread_t a, b;
             pthread_create(&a, 0, set, (void *)1); pthread_create(&b, 0, set, (void *)2);
             pthread_join(a, 0); pthread_join(b, 0);
             {last};
         }}"
    )
}

/// A program with a second thread, and no race.
const CLEAN: &str = "#include <pthread.h>
    void *idle(void *_) { return 0; }
    int main() { pthread_t a; pthread_create(&a, 0, idle, 0); pthread_join(a, 0); }";
const HARMLESS: &str = "return 0";
const DIFFERS: &str = r#"printf("%d", x)"#;
const VIOLATED: &str = "assert(x == 1)";

/// With a manifest of these programs, each with these settings.
fn farm_of(programs: &[&str], settings: &str) -> Scratch {
    let scratch = Scratch::new();
    let target = |program: &&str| {
        let name = program.rsplit('/').next().unwrap();
        let source = project_path(&format!("programs/{program}.c"));
        std::fs::copy(source, scratch.path(&format!("{name}.c"))).unwrap();
        format!("[[target]]\nname = '{name}'\ninputs = ['{name}.c']\n{settings}\n")
    };
    scratch.write("farm.toml", programs.iter().map(target).collect::<String>());
    scratch
}

fn run(scratch: &Scratch) -> Finished {
    scratch.forebode("farm run farm.toml")
}

fn target<'a>(night: &'a Value, name: &str) -> &'a Value {
    list(night, "targets").iter().find(|target| target["name"] == name).unwrap()
}

/// The id and the verdict of each race and failure.
fn findings(report: &Value) -> Vec<(String, String)> {
    let all = list(report, "races").iter().chain(list(report, "failures"));
    let mut findings: Vec<_> =
        all.map(|one| (text(one, "id").to_owned(), one["verdict"].to_string())).collect();
    findings.sort();
    findings
}

#[test]
fn a_target_gets_the_report_of_check_with_evidence_that_replays() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("ci")).unwrap();
    scratch.write("a.c", racy("if (WANTED && BOTH) assert(x == 1)"));
    scratch.write(
        "ci/farm.toml",
        "[defaults]\ndefine = ['WANTED']\nseed = 3\n\
         [[target]]\nname = 'a b/c'\ninputs = ['../a.c']\nargs = ['-n', 4]\ndefine = 'BOTH'\nseed = 5\n\
         [[target]]\nname = 'broken'\ninputs = ['../a.c']",
    );
    let finished = scratch.forebode("farm run ci/farm.toml --db nights.db");
    let (night, checked) =
        (finished.json(), scratch.forebode("check a.c -DWANTED -DBOTH --format json").json());
    assert_eq!(finished.status, 1);
    let (whole, broken) = (target(&night, "a b/c"), target(&night, "broken"));
    assert_eq!((text(whole, "status"), findings(whole)), ("ok", findings(&checked)));
    assert!(broken["status"] == "error" && text(broken, "error").contains("BOTH"), "{broken}");
    let replayed =
        scratch.forebode(&format!("replay {}", text(&whole["races"][0]["evidence"], "failing")));
    assert!(
        replayed.stdout.contains("replaying: a -n 4")
            && replayed.stdout.contains("fails as recorded")
    );
}

#[test]
fn every_mistake_in_a_manifest_is_named_by_line_before_any_work() {
    let scratch = Scratch::new();
    let lines = [
        ("[defaults]", ""),
        ("sed = 1", "is `seed` meant?"),
        ("memory_model = 'strong'", "possible values"),
        ("[[target]]", "no `inputs`"),
        ("name = 'a'", ""),
        ("effort = 0", "zero"),
        ("time_limit = 4", "such as"),
        ("memory_limit = '512'", "such as"),
        ("args = '-n 4'", "list"),
        ("out = 'here'", "not for one target"),
        ("[[target]]", ""),
        ("name = 'a'", "already"),
        ("inputs = []", "empty"),
        ("ignore_output = ['stdot']", "stdot"),
        ("no_enumeration = 1", "true or false"),
        ("parts = 0", "from 1"),
    ];
    scratch.write("farm.toml", lines.map(|line| line.0).join("\r\n"));
    let finished = run(&scratch);
    for (number, (_, message)) in (1..).zip(lines) {
        let named =
            finished.stderr.lines().find(|line| line.contains(&format!("farm.toml:{number}:")));
        assert!(
            named.map_or(message.is_empty(), |line| !message.is_empty() && line.contains(message)),
            "{number}: {}",
            finished.stderr
        );
    }
    for (manifest, message) in [
        (
            "\ntarget = [{name = 'a', inputs = 'a.c', compare_models = true, memory_model = 'tso'}]",
            "farm.toml:2:",
        ),
        ("\n[[targets]]", "farm.toml:2:"),
        ("\n\nname = ", "farm.toml:3:"),
        ("", "no [[target]]"),
    ] {
        scratch.write("farm.toml", manifest);
        let finished = run(&scratch);
        assert!(finished.status == 2 && finished.stderr.contains(message), "{}", finished.stderr);
    }
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn a_suppression_hides_a_race_only_in_the_targets_that_it_matches() {
    let scratch = Scratch::new();
    scratch.write("set.c", "int x; void set(int value) { x = value; }");
    for name in ["a", "b"] {
        let calls = format!(
            "void set(int); void *{name}_thread(void *value) {{ set((long)value); return 0; }}"
        );
        let program = racy(DIFFERS)
            .replace("int x;", "extern int x;")
            .replace(", set,", &format!(", {name}_thread,"));
        scratch.write(
            &format!("{name}.c"),
            program.replace("void *set(void *value) { x = (long)value; return 0; }", &calls),
        );
    }
    let targets = "target = [{name = 'a', inputs = ['a.c', 'set.c']}, {name = 'b', inputs = ['b.c', 'set.c']}]";
    scratch.write("farm.toml", targets);
    run(&scratch);
    for (lines, status) in [("race:a_thread", 1), ("race:b_thread", 1), ("race:*_thread", 0)] {
        scratch.write("known", lines);
        let shown = scratch.forebode("farm status --suppressions known");
        assert!(
            shown.status == status && !shown.stderr.contains("unused"),
            "{lines}: {}",
            shown.stderr
        );
    }
}

#[test]
fn the_evidence_of_compared_models_replays() {
    let scratch = farm_of(&["weak/ordered_stores"], "compare_models = true");
    let night = run(&scratch).json();
    let trace = text(&target(&night, "ordered_stores")["races"][0]["evidence"], "failing");
    assert_eq!(scratch.forebode(&format!("replay {trace}")).status, 0);
}
