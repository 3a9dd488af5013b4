//! Every program in `programs/` must get the verdicts that its labels give.

use std::path::Path;
use std::process::Command;

use crate::common::{Scratch, sources_in};
use forebode_labels::Labelled;

fn mistake_in(path: &Path, flags: &[&str]) -> Option<String> {
    let (program, scratch) = (Labelled::read(path).unwrap(), Scratch::new());
    let mut check = Command::new(env!("CARGO_BIN_EXE_forebode"));
    let words = program.set_up(&scratch.path("")).unwrap();
    let output = scratch.run(check.args(["check", "--format=json"]).args(flags).args(words));
    let mistake = match serde_json::from_str(&output.stdout) {
        Ok(report) => program.mistake_in(&report)?,
        Err(_) => output.stderr,
    };
    Some(format!("{} {flags:?}: {mistake}", path.display()))
}

fn check_folder(folder: &str) {
    let sources = sources_in(&format!("programs/{folder}"));
    // Without enumeration, small programs take the road that large ones must.
    let modes: [&[&str]; 2] = [&[], &["--no-enumeration"]];
    let results = sources.iter().flat_map(|path| modes.map(|flags| mistake_in(path, flags)));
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
