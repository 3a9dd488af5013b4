//! Every program in `programs/` must get the verdicts that its labels give.

mod common;

use std::collections::BTreeMap;
use std::path::Path;

use common::{Scratch, list, sources_in, text};
use forebode_classifier::report::Verdict;
use serde_json::Value;

/// The worst verdict for each tag.
type Labels = BTreeMap<String, Verdict>;

fn verdict(name: &str) -> Verdict {
    serde_json::from_value(name.into()).unwrap()
}

fn header<'a>(source: &'a str, name: &str) -> Vec<&'a str> {
    let prefix = format!("// {name}:");
    source.lines().filter_map(|line| line.strip_prefix(&prefix)).map(str::trim).collect()
}

/// A race that touches no tagged line is listed under its variable, where no label expects it.
fn found_labels(file: &str, source: &str, report: &Value) -> Labels {
    let tag_of = |access: &Value| {
        let frame = list(access, "stack").first().filter(|frame| frame["file"] == file)?;
        let line = source.lines().nth(frame["line"].as_u64()? as usize - 1)?;
        Some(line.split_once("// race:")?.1.trim().to_owned())
    };
    let mut labels = Labels::new();
    for race in list(report, "races") {
        let mut tags: Vec<String> = list(race, "accesses").iter().filter_map(tag_of).collect();
        if tags.is_empty() {
            tags.push(format!("untagged {}", text(race, "variable")));
        }
        for tag in tags {
            let own = verdict(text(race, "verdict"));
            labels.entry(tag).and_modify(|worst| *worst = own.min(*worst)).or_insert(own);
        }
    }
    labels
}

fn mistake_in(path: &Path, flags: &str) -> Option<String> {
    let scratch = Scratch::with_copy_of(path);
    let file = format!("program.{}", path.extension().unwrap().display());
    let source = scratch.read(&file);
    let mut flags = format!("{flags} {}", header(&source, "flags").join(" "));
    if let Some(stdin) = header(&source, "stdin").first() {
        scratch.write("stdin.txt", format!("{stdin}\n"));
        flags += " --stdin stdin.txt";
    }
    for (number, client) in header(&source, "client").into_iter().enumerate() {
        let (port, script) = client.split_once(' ').unwrap();
        scratch.write(&format!("client{number}.txt"), script.replace(" | ", "\n"));
        flags += &format!(" --client {port}=client{number}.txt");
    }
    let arguments = header(&source, "args").join(" ");
    let report =
        scratch.forebode(&format!("check {file} --format json {flags} -- {arguments}")).json();

    let labels = header(&source, "expect");
    assert!(!labels.is_empty(), "{} has no label", path.display());
    let pairs =
        labels.iter().filter(|&&label| label != "none").map(|label| label.split_once(' ').unwrap());
    let expected: Labels = pairs.map(|(tag, name)| (tag.to_owned(), verdict(name))).collect();
    let found = found_labels(&file, &source, &report);
    let is_clean = list(&report, "failures").is_empty() && report["complete"] == true;
    (found != expected || expected.is_empty() && !is_clean).then(|| {
        format!("{}: expected {expected:?}, found {found:?}, clean: {is_clean}", path.display())
    })
}

fn check_folder(folder: &str) {
    let sources = sources_in(&format!("programs/{folder}"));
    // Without enumeration, small programs take the road that large ones must.
    let runs = sources.iter().flat_map(|path| ["", "--no-enumeration"].map(|flags| (path, flags)));
    let mistakes: Vec<String> =
        runs.filter_map(|(path, flags)| Some(mistake_in(path, flags)? + " " + flags)).collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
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
fn servers() {
    check_folder("servers");
}
