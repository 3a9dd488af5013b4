//! Every program in `programs/` must get the verdicts that its labels give.

use std::path::Path;
use std::process::Command;

use crate::common::{Scratch, project_path, sources_in};
use forebode_labels::Labelled;

/// Each kind of verdict, each language, races that need another input or a client, and loops that
/// count while they wait.
const PADDED_SAMPLE: [&str; 12] = [
    "apps/bounded_buffer.c",
    "basic/burn_in.c",
    "basic/detached_uploads.c",
    "basic/job_list.c",
    "basic/polled_mailbox.c",
    "blame/pool_shutdown.c",
    "clean/config_swap.c",
    "lang/playlist_cursor.rs",
    "lang/stale_key.cpp",
    "paper/fig14c_printed_value.c",
    "paths/filter_reload.c",
    "servers/motd_reload.c",
];

fn read(path: &Path) -> Labelled {
    Labelled::read(path).unwrap()
}

fn mistake_in(program: &Labelled, flags: &[&str]) -> Option<String> {
    let scratch = Scratch::new();
    let mut check = Command::new(env!("CARGO_BIN_EXE_forebode"));
    let words = program.set_up(&scratch.path("")).unwrap();
    let output = scratch.run(check.args(["check", "--format=json"]).args(flags).args(words));
    let mistake = match serde_json::from_str(&output.stdout) {
        Ok(report) => program.mistake_in(&report)?,
        Err(_) => output.stderr,
    };
    Some(format!("{} {flags:?}: {mistake}", program.file))
}

fn check_folder(folder: &str) {
    let sources = sources_in(&format!("programs/{folder}"));
    // Without enumeration, small programs take the road that large ones must.
    let modes: [&[&str]; 2] = [&[], &["--no-enumeration"]];
    let results = sources.iter().flat_map(|path| modes.map(|flags| mistake_in(&read(path), flags)));
    let mistakes: Vec<String> = results.flatten().collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
fn apps() {
    check_folder("apps");
}

#[test]
fn basic() {
    check_folder("basic");
}

#[test]
fn blame() {
    check_folder("blame");
}

#[test]
fn clean() {
    check_folder("clean");
}

#[test]
fn paper() {
    check_folder("paper");
}

#[test]
fn paths() {
    check_folder("paths");
}

#[test]
fn lang() {
    check_folder("lang");
}

#[test]
fn weak() {
    check_folder("weak");
}

#[test]
fn lock_free() {
    check_folder("lock_free");
}

#[test]
fn servers() {
    check_folder("servers");
}

#[test]
fn long() {
    check_folder("long");
}

#[test]
fn raceless() {
    check_folder("raceless");
}

fn padded_sample(instructions: u64) -> impl Iterator<Item = Labelled> {
    let pad = move |name| read(&project_path("programs").join(name)).padded(instructions).unwrap();
    PADDED_SAMPLE.into_iter().map(pad)
}

fn check_padded_sample(instructions: u64) {
    let mistakes: Vec<String> =
        padded_sample(instructions).filter_map(|program| mistake_in(&program, &[])).collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
fn padded_to_a_million_instructions() {
    check_padded_sample(1_000_000);
}

#[test]
fn padded_to_a_hundred_million_instructions() {
    check_padded_sample(100_000_000);
}

#[test]
fn padding_adds_about_as_much_work_as_is_asked_for() {
    for name in ["clean/config_swap.c", "lang/stale_key.cpp", "lang/playlist_cursor.rs"] {
        let program = read(&project_path("programs").join(name)).padded(10_000_000).unwrap();
        let scratch = Scratch::new();
        let words = program.set_up(&scratch.path("")).unwrap().join(" ");
        for (limit, is_met) in [(9_000_000, true), (20_000_000, false)] {
            let run = scratch.forebode(&format!("run --max-instructions {limit} {words}"));
            assert_eq!(run.status, if is_met { 3 } else { 0 }, "{name}, {limit}: {}", run.stderr);
        }
    }
}
