//! What changes from night to night.

use serde_json::{Value, json};

use super::{CLEAN, DIFFERS, HARMLESS, VIOLATED, farm_of, racy, run, target};
use crate::common::{Scratch, list, project_path, text};

/// The exit status of `farm diff`, and the change of each finding.
fn diff(scratch: &Scratch, flags: &str) -> (i32, Vec<String>) {
    let finished = scratch.forebode(&format!("farm diff --format json {flags}"));
    let changes = |diff: Value| {
        list(&diff, "findings").iter().map(|one| text(one, "change").to_owned()).collect()
    };
    (finished.status, changes(finished.json()))
}

#[test]
fn a_race_is_new_worse_better_and_fixed_but_never_by_a_failed_night() {
    let scratch = Scratch::new();
    scratch.write("farm.toml", "target = [{name = 'a', inputs = 'a.c'}]");
    let unsupported = "int vhangup(); int main() { vhangup(); }".to_owned();
    let nights = [
        (racy(HARMLESS), 0, Some("new")),
        (racy(VIOLATED), 1, Some("worse")),
        ("it does not compile".to_owned(), 3, None),
        (unsupported, 3, Some("undecided")),
        (racy(VIOLATED), 0, None),
        (racy(DIFFERS), 0, Some("better")),
        (CLEAN.to_owned(), 0, Some("fixed")),
        (racy(DIFFERS), 1, Some("new")),
    ];
    for (source, status, change) in nights {
        scratch.write("a.c", &source);
        run(&scratch);
        assert_eq!(
            diff(&scratch, ""),
            (status, Vec::from_iter(change.map(str::to_owned))),
            "{source}"
        );
    }
    assert_eq!(diff(&scratch, "--since 1"), (1, vec!["worse".to_owned()]));
    assert_eq!(diff(&scratch, "--night 7 --since 3"), (0, vec!["fixed".to_owned()]));
    let failed = scratch.forebode("farm status --night 3");
    assert!(
        failed.status == 1
            && failed.stdout.contains("spec-violated")
            && failed.stdout.contains("1 failed")
    );
    assert!(scratch.forebode("farm diff --since 9").stderr.contains("no night 9"));

    scratch.write("known", "race:^set$");
    assert_eq!(diff(&scratch, "--suppressions known").0, 0);
    scratch.write("farm.toml", "target = [{name = 'b', inputs = 'b.c'}]");
    scratch.write("b.c", CLEAN);
    assert_eq!(run(&scratch).json()["removed"], json!(["a"]));
    assert_eq!(diff(&scratch, ""), (0, vec![]));
}

#[test]
fn a_race_of_many_targets_is_shown_once_and_is_fixed_only_in_all() {
    let scratch = Scratch::new();
    let night = |sources: [&str; 2]| {
        for (folder, source) in ["a", "b"].into_iter().zip(sources) {
            std::fs::create_dir_all(scratch.path(folder)).unwrap();
            scratch.write(&format!("{folder}/main.c"), source);
        }
        run(&scratch);
        diff(&scratch, "")
    };
    scratch.write(
        "farm.toml",
        "target = [{name = 'a', inputs = 'a/main.c'}, {name = 'b', inputs = 'b/main.c'}]",
    );
    let (harmful, clean) = (&racy(VIOLATED), CLEAN);
    assert_eq!(night([harmful, harmful]), (1, vec!["new".to_owned()]));
    let page = scratch.forebode("farm diff --format html").stdout;
    assert!(
        page.matches("<article").count() == 1 && page.contains("In a, b") && page.contains("FAILS")
    );
    assert_eq!(night([harmful, clean]), (0, vec!["better".to_owned()]));
    assert_eq!(night([harmful, harmful]), (1, vec!["new".to_owned()]));
    assert!(scratch.forebode("farm diff").stdout.contains("b, a (unchanged)"));
    assert_eq!(night([clean, clean]), (0, vec!["fixed".to_owned()]));
}

#[test]
fn a_target_is_redone_only_if_something_that_it_rests_on_has_changed() {
    let scratch = Scratch::new();
    let manifest = "[[target]]\nname = 'a'\ninputs = 'a.c'\nstdin = 'stdin'\nlogs = 'logs'\n";
    scratch.write("farm.toml", manifest);
    scratch.write("a.c", racy("\n#include \"a.h\"\nif (fopen(\"data\", \"r\")) printf(\"%d\", x)"));
    scratch.write("a.h", "");
    scratch.write("stdin", "");
    std::fs::create_dir(scratch.path("logs")).unwrap();
    let is_redone = || run(&scratch).json()["stats"]["unchanged"] == 0;
    assert!(is_redone());
    let reseeded = format!("{manifest}seed = 2");
    let edits = [
        ("a.h", "x++;"),
        ("data", "1"),
        ("data", "2"),
        ("stdin", "1"),
        ("farm.toml", &reseeded),
        ("logs/a.log", "?"),
    ];
    for (file, contents) in edits {
        scratch.write("unrelated", file);
        assert!(!is_redone(), "before {file}");
        scratch.write(file, contents);
        assert!(is_redone(), "after {file}");
    }
    let evidence =
        |night: Value| scratch.path(text(&target(&night, "a")["races"][0]["evidence"], "primary"));
    std::fs::write(evidence(run(&scratch).json()), "").unwrap();
    assert!(evidence(run(&scratch).json()).metadata().unwrap().len() > 0);
}

#[test]
fn spare_time_raises_k_and_later_nights_keep_it() {
    let scratch = Scratch::new();
    scratch.write(
        "a.c",
        racy(HARMLESS).replace("x = (long)value;", "for (int i = 0; i < 2; i++) x = (long)value;"),
    );
    scratch.write(
        "farm.toml",
        "target = [{name = 'a', inputs = 'a.c', no_enumeration = true, alternates = 1}]",
    );
    let k = |flags: &str| {
        let night = scratch.forebode(&format!("farm run farm.toml {flags}")).json();
        target(&night, "a")["races"][0]["k"].as_u64().unwrap()
    };
    // The schedules run out long before the time does.
    let (usual, raised) = (k(""), k("--budget 1h"));
    assert!(raised > usual, "{usual}, then {raised}");
    assert_eq!(k(""), raised);
}

#[test]
fn stored_farms_open_and_foreign_or_newer_ones_are_refused() {
    let scratch = Scratch::new();
    let stored = project_path("tests/fixtures/farm-v1/.");
    assert_eq!(
        scratch.run(std::process::Command::new("cp").arg("-r").arg(stored).arg(".")).status,
        0
    );
    assert_eq!(diff(&scratch, ""), (1, vec!["worse".to_owned()]));
    let merged = scratch.forebode("farm merge farm.toml").json();
    assert_eq!(
        (&merged["night"], text(&merged["findings"][0], "change")),
        (&json!(3), "unchanged")
    );
    assert_eq!(
        scratch
            .forebode(&format!("replay {}", text(&merged["findings"][0]["evidence"], "primary")))
            .status,
        0
    );

    let previous =
        scratch.path("forebode-farm.db.d/previous").read_dir().unwrap().next().unwrap().unwrap();
    std::fs::write(previous.path(), r#"{"format": "forebode-farm-result", "version": 99}"#)
        .unwrap();
    assert!(run(&scratch).stderr.contains("version 99"));

    // In SQLite's header, these bytes end the user's version and the application's id.
    let database = std::fs::read(scratch.path("forebode-farm.db")).unwrap();
    for (offset, message) in [(63, "version 99"), (71, "another program"), (0, "not a database")] {
        let mut other = database.clone();
        other[offset] = 99;
        scratch.write("other.db", &other);
        let finished = scratch.forebode("farm run farm.toml --db other.db");
        assert!(finished.status == 2 && finished.stderr.contains(message), "{}", finished.stderr);
        assert_eq!(std::fs::read(scratch.path("other.db")).unwrap(), other);
    }
}

#[test]
fn a_database_that_cannot_be_written_can_be_read() {
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;
    let scratch = farm_of(&["basic/call_teardown"], "");
    let night = run(&scratch).json();
    let own = scratch.path("forebode");
    let built = env!("CARGO_BIN_EXE_forebode");
    std::fs::hard_link(built, &own).or_else(|_| std::fs::copy(built, &own).map(drop)).unwrap();
    assert_eq!(scratch.execute("chmod", "a+rX,a-w . forebode-farm.db").status, 0);
    let mut command = std::process::Command::new(own);
    // Permissions do not bind root.
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    let status = scratch.run(command.args(["farm", "status", "--format", "json"]));
    scratch.execute("chmod", "u+w .");
    assert_eq!(status.json()["findings"], night["findings"]);
}
