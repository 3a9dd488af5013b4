//! Reports are reproducible, and their evidence stands on its own.

use crate::common::{Scratch, list, project_path, text};
use serde_json::Value;

fn without_stats(mut report: Value) -> Value {
    report.as_object_mut().unwrap().remove("stats");
    report
}

fn ids(report: &Value) -> Vec<(&str, &str)> {
    let mut ids: Vec<_> = list(report, "races")
        .iter()
        .map(|race| (text(race, "id"), text(race, "variable")))
        .collect();
    ids.sort_unstable();
    ids
}

#[test]
fn the_number_of_jobs_changes_nothing() {
    let cases = [
        ("blame/sensor_record.c", ""),
        ("blame/crawler_pool.c", ""),
        ("blame/pool_shutdown.c", "--no-enumeration"),
        ("paths/read_ahead.c", "-- 04"),
    ];
    for (program, rest) in cases {
        let [one, four] = [1, 4].map(|jobs| {
            let scratch = Scratch::with_copy_of(format!("programs/{program}"));
            let report = without_stats(scratch.check(&format!("--seed 5 --jobs {jobs} {rest}")));
            let trace = scratch.read(text(&report["races"][0]["evidence"], "alternate"));
            (report, trace)
        });
        assert_eq!(one, four, "{program}");
    }
}

#[test]
fn ids_survive_seeds_folders_and_moved_lines() {
    let scratch = Scratch::with_copy_of("programs/blame/sensor_record.c");
    let moved = Scratch::new();
    moved.write("program.c", scratch.read("program.c").replace("\n", "\n\n  "));
    let (original, other) = (scratch.check("--seed 1"), moved.check("--seed 2"));
    assert_eq!(ids(&original).len(), 4);
    assert_eq!(ids(&original), ids(&other));
}

const READS_ITS_WORLD: &str = "
    int *shared, value;
    void *clear(void *_) { shared = 0; return 0; }
    int main(int argc, char **argv) {
        pthread_t t;
        FILE *file = fopen(\"setting.txt\", \"r\");
        printf(\"%c %c %s %s %ld\\n\", fgetc(file), getchar(), argv[1], getenv(\"MODE\"), time(0) > 0 ? 1L : 0L);
        shared = &value;
        pthread_create(&t, 0, clear, 0);
        value = *shared;
        return pthread_join(t, 0);
    }";

#[test]
fn evidence_replays_from_a_copy_of_the_output_folder_alone() {
    let (origin, elsewhere) = (Scratch::with_program(READS_ITS_WORLD), Scratch::new());
    origin.write("setting.txt", "F");
    origin.write("stdin.txt", "S");
    let report = origin.check("--out out --stdin stdin.txt --env MODE=fast -- word");
    std::fs::rename(origin.path("out"), elsewhere.path("out")).unwrap();
    drop(origin);

    let evidence = &report["races"][0]["evidence"];
    let [primary, alternate, failing] =
        ["primary", "alternate", "failing"].map(|name| text(evidence, name));
    let passing = if failing == primary { alternate } else { primary };
    let [failing, passing] =
        [failing, passing].map(|trace| elsewhere.forebode(&format!("replay {trace}")));
    assert_eq!((failing.status, passing.status), (0, 0), "{}{}", failing.stderr, passing.stderr);
    for phrase in [
        "write shared = 0",
        "read shared = 0",
        "F S word fast 1",
        "value = *shared;",
        "fails as recorded",
    ] {
        assert!(failing.stdout.contains(phrase), "no `{phrase}` in\n{}", failing.stdout);
    }
    assert!(passing.stdout.contains("exits with status 0"), "{}", passing.stdout);
}

#[test]
fn hangs_replay_too() {
    for (program, kind) in [("flush_request", "deadlock"), ("detached_uploads", "endless-loop")] {
        let scratch = Scratch::with_copy_of(format!("programs/basic/{program}.c"));
        let race = &scratch.check("")["races"][0];
        assert_eq!(race["violation"]["kind"], kind);
        let replay = scratch.forebode(&format!("replay {}", text(&race["evidence"], "failing")));
        assert_eq!(replay.status, 0, "{}", replay.stderr);
    }
}

#[test]
fn a_trace_that_cannot_be_followed_is_refused() {
    let scratch = Scratch::with_copy_of("programs/basic/call_teardown.c");
    let report = scratch.check("");
    let path = text(&report["races"][0]["evidence"], "failing");
    let original: Value = serde_json::from_str(&scratch.read(path)).unwrap();
    let edits: [(&str, Value, &str); 5] = [
        ("/version", 99.into(), "version 99"),
        ("/format", "other".into(), "its format is `other`"),
        ("/program", "00".into(), "neither beside it"),
        ("/schedule/1/thread", 77.into(), "thread 77 does not exist"),
        ("/ending/violation", "abort".into(), "abort is recorded"),
    ];
    for (pointer, value, message) in edits {
        let mut trace = original.clone();
        *trace.pointer_mut(pointer).unwrap() = value;
        scratch.write(path, trace.to_string());
        let replay = scratch.forebode(&format!("replay {path}"));
        assert_eq!(replay.status, 2);
        assert!(replay.stderr.contains(message), "{pointer}: {}", replay.stderr);
    }
    scratch.write(path, &original.to_string()[..100]);
    assert!(scratch.forebode(&format!("replay {path}")).stderr.contains("not a usable trace"));
    let folder = path.rsplit_once('/').unwrap().0;
    assert!(scratch.forebode(&format!("replay {folder}")).stderr.contains("give one of"));
}

#[test]
fn a_trace_has_no_more_clients_than_can_be_numbered() {
    let scratch = Scratch::with_copy_of("programs/blame/pool_shutdown.c");
    let original = std::fs::read(project_path("tests/fixtures/v1/a745d987/primary.json")).unwrap();
    let mut trace: Value = serde_json::from_slice(&original).unwrap();
    let client = serde_json::json!({"address": "80", "file": "a", "script": "a"});
    trace["clients"] = vec![client; 65_537].into();
    scratch.write("crowd.json", trace.to_string());
    let replay = scratch.forebode("replay crowd.json");
    assert_eq!(replay.status, 2);
    assert!(replay.stderr.contains("more than 65536 clients"), "{}", replay.stderr);
}

#[test]
fn a_saved_run_is_classified_like_the_program() {
    let scratch = Scratch::with_copy_of("programs/blame/pool_shutdown.c");
    let checked = scratch.check("");
    let detected = scratch.forebode("detect program.c --format json --trace saved/run.json");
    assert_eq!(detected.status, 1);
    assert_eq!(ids(&detected.json()), ids(&checked));
    assert!(list(&detected.json(), "races").iter().all(|race| race.get("verdict").is_none()));

    std::fs::remove_file(scratch.path("program.c")).unwrap();
    let classified = scratch.forebode("classify saved/run.json --format json").json();
    let verdicts = |report: &Value| {
        list(report, "races")
            .iter()
            .map(|r| [r["id"].clone(), r["verdict"].clone()])
            .collect::<Vec<_>>()
    };
    assert_eq!(verdicts(&classified), verdicts(&checked));
}

/// These files stand for what users have stored. They are never regenerated.
#[test]
fn version_1_files_still_open() {
    for (name, least) in [("v1", 4), ("v1-world", 2)] {
        let folder = project_path("tests/fixtures").join(name);
        let report = std::fs::read(folder.join("report.json")).unwrap();
        let report: forebode_classifier::Report = serde_json::from_slice(&report).unwrap();
        let evidence = report.races.iter().flat_map(|race| &race.evidence);
        let traces: Vec<_> = evidence.flat_map(|e| e.primary.iter().chain(&e.alternate)).collect();
        assert!(traces.len() >= least);
        for trace in traces {
            let scratch = Scratch::new();
            std::os::unix::fs::symlink(&folder, scratch.path(name)).unwrap();
            let replay = scratch.forebode(&format!("replay {}", trace.display()));
            assert_eq!(replay.status, 0, "{}: {}", trace.display(), replay.stderr);
        }
    }
}
