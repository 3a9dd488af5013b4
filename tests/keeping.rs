//! Evidence is safe to keep and to upload: what is in it, who can read it, and what survives.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::common::{Scratch, list, text, two_threads, verdicts};

const SECRET: &str = "hunter2-hunter2";

/// `main` does `last` after a race that changes what it prints.
fn racing_then(last: &str) -> Scratch {
    let globals =
        "#include <dirent.h>\n#include <fcntl.h>\n#include <sys/mman.h>\n#include <sys/stat.h>
        extern char **environ; int x;";
    two_threads(globals, "x = 1", "x = 2", &format!("printf(\"%d\", x); {last}"))
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// The files of the evidence that have these words, in the open or in hex.
fn holders(scratch: &Scratch, words: &str) -> Vec<PathBuf> {
    let hex: String = words.bytes().map(|byte| format!("{byte:02x}")).collect();
    let mut files = files_below(&scratch.path("forebode-out"));
    files.retain(|file| {
        let contents = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        contents.contains(words) || contents.contains(&hex)
    });
    files
}

fn traces(report: &Value) -> Vec<&str> {
    let races = list(report, "races").iter();
    races
        .flat_map(|race| ["primary", "alternate"].map(|order| text(&race["evidence"], order)))
        .collect()
}

fn assert_replays(scratch: &Scratch, report: &Value) {
    assert!(!traces(report).is_empty(), "{report}");
    for trace in traces(report) {
        let replay = scratch.forebode(&format!("replay {trace}"));
        assert_eq!(replay.status, 0, "{}", replay.stderr);
    }
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_file_is_kept_only_as_far_as_it_was_read() {
    let uses = [
        (
            r#"DIR *folder = opendir("."); struct stat status;
            for (struct dirent *entry; (entry = readdir(folder));)
                if (!stat(entry->d_name, &status)) printf("%ld", (long)status.st_size)"#,
            false,
        ),
        (
            r#"printf("%d", access("key", R_OK) + (int)lseek(open("key", O_RDONLY), 0, SEEK_END))"#,
            false,
        ),
        (r#"write(open("key", O_WRONLY | O_APPEND), "more", 4); rename("key", "moved")"#, false),
        (r#"fputs("new", fopen("key", "w"))"#, false),
        (
            r#"char own[40] = {0}; int key = open("key", O_RDWR);
            write(key, own, 40); pread(key, own, 40, 0)"#,
            false,
        ),
        (r#"char line[9]; puts(fgets(line, 9, fopen("key", "r")))"#, true),
    ];
    for (last, is_read) in uses {
        let scratch = racing_then(last);
        scratch.write("key", format!("heading\n{SECRET}\n"));
        let report = scratch.check("");
        assert_eq!(holders(&scratch, SECRET), [] as [PathBuf; 0], "{last}");
        assert_eq!(holders(&scratch, "heading").is_empty(), !is_read, "{last}");
        assert_eq!(report["kept"]["files"], if is_read { json!(["key"]) } else { json!([]) });
        fs::remove_file(scratch.path("key")).unwrap();
        assert_replays(&scratch, &report);
    }
}

#[test]
fn a_mapped_file_counts_as_read() {
    let scratch = racing_then(
        r#"putchar(*(char *)mmap(0, 4, PROT_READ, MAP_PRIVATE, open("map", O_RDONLY), 0))"#,
    );
    scratch.write("map", "north");
    let report = scratch.check("");
    assert_eq!(report["kept"]["files"], json!(["map"]));
    assert_replays(&scratch, &report);
}

#[test]
fn variables_and_standard_input_are_kept_only_if_they_were_looked_at() {
    let uses = [
        r#"puts(getenv("THE_LONGER_NAME"))"#,
        r#"for (char **entry = environ; *entry; entry++) if (**entry == 'T') puts(*entry)"#,
    ];
    for last in uses {
        let scratch = racing_then(&format!("putchar(getchar()); {last}"));
        scratch.write("typed", format!("y{SECRET}"));
        let flags = format!("--paths 1 --stdin typed --env K={SECRET} --env THE_LONGER_NAME=shown");
        let report = scratch.check(&flags);
        assert_eq!(holders(&scratch, SECRET), [] as [PathBuf; 0], "{last}");
        assert_eq!(
            report["kept"],
            json!({"files": ["typed"], "variables": ["THE_LONGER_NAME"], "sources": ["program.c"]})
        );
        let replay = scratch.forebode(&format!("replay {}", traces(&report)[0]));
        assert!(replay.status == 0 && replay.stdout.contains("shown"), "{}", replay.stderr);
        let shown = scratch.forebode(&format!("check program.c {flags}")).stdout;
        assert!(shown.contains("read of: `typed`, the variable `THE_LONGER_NAME`"), "{shown}");
    }
}

#[test]
fn another_run_of_a_trace_is_never_given_bytes_that_were_left_out() {
    let wants = [r#"fgetc(file)"#, "getchar()", r#"*getenv("K")"#, "environ[0][2]"];
    for wanted in wants {
        let last =
            format!(r#"FILE *file = fopen("key", "r"); if (x == 1) assert({wanted} == 'h')"#);
        let scratch = two_threads("extern char **environ; int x;", "x = 1", "x = 2", &last);
        scratch.write("key", SECRET);
        let flags = format!("--schedules 1 --stdin key --env K={SECRET}");
        scratch.forebode(&format!("detect program.c {flags} --trace saved/run.json"));
        assert!(!scratch.read("saved/run.json").contains(SECRET), "{wanted}");
        let report = scratch.forebode("classify saved/run.json --format json").json();
        assert_eq!(verdicts(&report), ["unclassified"], "{wanted}");
        assert!(report.to_string().contains("does not hold"), "{report}");
    }
}

#[test]
fn evidence_is_no_more_readable_than_what_is_in_it() {
    // The modes of the file and of its folder, and the most that evidence of it may have.
    for (file, folder, most) in
        [(0o600, 0o755, 0o600), (0o644, 0o700, 0o600), (0o640, 0o755, 0o640)]
    {
        for length in [1, 100] {
            let scratch = racing_then(
                r#"static char all[2000]; read(open("home/key", O_RDONLY), all, 2000)"#,
            );
            fs::create_dir(scratch.path("home")).unwrap();
            scratch.write("home/key", SECRET.repeat(length));
            fs::set_permissions(scratch.path("home/key"), Permissions::from_mode(file)).unwrap();
            fs::set_permissions(scratch.path("home"), Permissions::from_mode(folder)).unwrap();
            let report = scratch.check("");
            scratch.forebode(&format!("classify {} --out forebode-out/again", traces(&report)[0]));
            let holders = holders(&scratch, SECRET);
            assert!(holders.iter().any(|own| own.starts_with(scratch.path("forebode-out/again"))));
            for holder in holders {
                assert_eq!(mode(&holder) & 0o755 & !most, 0, "{}", holder.display());
            }
        }
    }
}

#[test]
fn a_private_source_stays_private_and_a_public_one_public() {
    for is_private in [false, true] {
        let scratch = racing_then("");
        let usual = mode(&scratch.path("program.c"));
        let own = if is_private { 0o600 } else { usual };
        fs::set_permissions(scratch.path("program.c"), Permissions::from_mode(own)).unwrap();
        scratch.check("");
        for file in files_below(&scratch.path("forebode-out")) {
            let is_program = file.to_string_lossy().contains("forebode-program");
            assert_eq!(mode(&file), if is_program { own } else { usual }, "{}", file.display());
        }
    }
}

#[test]
fn a_reproducer_of_private_evidence_is_private() {
    let scratch = racing_then(r#"putchar(fgetc(fopen("key", "r")))"#);
    scratch.write("key", SECRET);
    fs::set_permissions(scratch.path("key"), Permissions::from_mode(0o600)).unwrap();
    let built = scratch.forebode(&format!("reproduce {} -o again", traces(&scratch.check(""))[0]));
    assert_eq!(built.status, 0, "{}", built.stderr);
    assert_eq!(mode(&scratch.path("again")), 0o700);
    assert!(scratch.execute(scratch.path("again"), "").stdout.ends_with('h'));
}

#[test]
fn an_input_is_stored_once_however_many_traces_need_it() {
    const SIZE: usize = 3_000_000;
    let last = format!(
        r#"static char all[{SIZE}]; read(open("large", O_RDONLY), all, {SIZE});
        printf("%d %d %d %d", u, v, w, all[{SIZE} - 1])"#
    );
    let scratch = two_threads(
        "#include <fcntl.h>\nint u, v, w;",
        "u = 1; v = 1; w = 1",
        "u = 2; v = 2; w = 2",
        &last,
    );
    scratch.write("large", Vec::from_iter((0..SIZE).map(|at| (at % 251) as u8)));
    let report = scratch.check("--compare-models");
    assert_eq!(traces(&report).len(), 6);
    let used = scratch.execute("du", "-sb forebode-out").stdout;
    let used: usize = used.split_whitespace().next().unwrap().parse().unwrap();
    assert!((SIZE..SIZE + SIZE / 5).contains(&used), "{used}");
    fs::remove_file(scratch.path("large")).unwrap();
    assert_replays(&scratch, &report);

    let mut files = files_below(&scratch.path("forebode-out/sc")).into_iter();
    let input = files.find(|file| file.to_string_lossy().contains("forebode-input-")).unwrap();
    let replay = || scratch.forebode(&format!("replay {}", traces(&report)[0]));
    fs::write(&input, "damaged").unwrap();
    assert!(replay().status == 2 && replay().stderr.contains("is not the input"));
    fs::remove_file(&input).unwrap();
    assert!(replay().status == 2 && replay().stderr.contains("neither beside it"));
}

#[test]
fn a_later_check_leaves_earlier_evidence_alone() {
    let scratch = two_threads(
        "int v, w, *p = &v;",
        "return (void *)(long)*p",
        "p = strlen(_) > 1 ? 0 : &w",
        "",
    );
    let (crash, calm) = (scratch.check("-- bb"), scratch.check("-- a"));
    assert_eq!([verdicts(&crash), verdicts(&calm)], [["spec-violated"], ["k-witness-harmless"]]);
    assert_eq!(crash["races"][0]["id"], calm["races"][0]["id"]);
    let replay =
        scratch.forebode(&format!("replay {}", text(&crash["races"][0]["evidence"], "failing")));
    assert!(replay.stdout.contains("fails as recorded"), "{}{}", replay.stdout, replay.stderr);
    assert_replays(&scratch, &calm);

    // Repeating either adds nothing.
    let before = files_below(&scratch.path("forebode-out"));
    assert_eq!(traces(&scratch.check("-- a")), traces(&calm));
    assert_eq!(traces(&scratch.check("-- bb")), traces(&crash));
    assert_eq!(files_below(&scratch.path("forebode-out")).len(), before.len());
}

#[test]
fn verdicts_are_printed_though_evidence_cannot_be_saved() {
    let (harmful, harmless) = (racing_then(""), two_threads("int x;", "x = 1", "x = 1", ""));
    for (scratch, verdict, status) in
        [(harmful, "output-differs", 1), (harmless, "k-witness-harmless", 3)]
    {
        scratch.write("blocked", "");
        let checked = scratch.forebode("check program.c --format json --out blocked/out");
        let report = checked.json();
        assert_eq!((checked.status, verdicts(&report)), (status, vec![verdict]));
        assert!(report["races"][0]["evidence"].is_null());
        assert!(checked.stderr.contains("cannot create `blocked/out`"), "{}", checked.stderr);
    }
}

#[test]
fn a_write_that_is_cut_short_leaves_no_file() {
    let scratch =
        racing_then(r#"static char all[1 << 20]; read(open("large", O_RDONLY), all, 1 << 20)"#);
    scratch.write("large", SECRET.repeat(1 << 17));
    // The cache of the guest library has to be made without the limit.
    scratch.forebode("run program.c");
    let script = r#"ulimit -f 500; "$0" check program.c --format json"#;
    let mut shell = std::process::Command::new("sh");
    let checked = scratch.run(shell.args(["-c", script, env!("CARGO_BIN_EXE_forebode")]));
    assert_eq!((checked.status, verdicts(&checked.json())), (1, vec!["output-differs"]));
    assert!(checked.stderr.contains("evidence is missing"), "{}", checked.stderr);
    assert_eq!(holders(&scratch, SECRET), [] as [PathBuf; 0]);
}
