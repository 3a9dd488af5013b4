//! Runs a command on this machine, and notes the programs of the project that it starts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use crate::tools::{Tools, run};
use crate::{Passing, SKIPPED, Suite, Test};

/// What shells, Make and the watcher itself set. It is no setting of a test.
const INCIDENTAL: [&str; 9] = [
    "_",
    "FOREBODE_NOTES",
    "LD_PRELOAD",
    "MAKEFLAGS",
    "MAKELEVEL",
    "MFLAGS",
    "OLDPWD",
    "PWD",
    "SHLVL",
];

/// A note of `watcher.c`.
struct Start {
    time: u64,
    process: u32,
    parent: u32,
    status: Option<u8>,
    test: Test,
}

/// Adds a test for each program of the suite's project that `command` starts.
pub(crate) fn add_started(suite: &mut Suite, command: &Test, tools: &Tools) -> anyhow::Result<()> {
    let (mut starts, has_passed) = watch(command, tools)?;
    starts.sort_by_key(|start| start.time);
    let parents = BTreeMap::from_iter(starts.iter().map(|own| (own.process, own.parent)));
    starts.retain(|start| suite.has_executable(&start.test.program[0]));
    let own = BTreeSet::from_iter(starts.iter().map(|start| start.process));
    // A runner is the outermost program of the project above another.
    let runner_of = |start: &Start| {
        let above = std::iter::successors(Some(start.parent), |id| parents.get(id).copied());
        above.take(parents.len()).filter(|id| own.contains(id)).last()
    };
    let runners = BTreeSet::from_iter(starts.iter().filter_map(runner_of));
    let (count, mut seen) = (starts.len(), BTreeSet::new());
    for Start { process, status, mut test, .. } in starts {
        if !command.name.is_empty() {
            test.name = format!("{}/{}", command.name, test.name);
        }
        if runners.contains(&process) {
            let name = &test.name;
            suite
                .omissions
                .push(format!("`{name}` is a runner; the programs that it starts stand for it"));
        } else if seen.insert((test.program.clone(), test.arguments.clone(), test.folder.clone())) {
            // A script that has passed may have meant its program to fail.
            let statuses =
                BTreeSet::from_iter([0, SKIPPED].into_iter().chain(status.filter(|_| has_passed)));
            suite.tests.push(Test { passing: Passing::Statuses(Vec::from_iter(statuses)), ..test });
        }
    }
    if count == 0 && !command.name.is_empty() {
        let name = &command.name;
        ensure!(
            has_passed,
            "the test `{name}` fails before it starts a program of the project; make it pass natively first"
        );
        suite.omissions.push(format!("`{name}` starts no program of the project"));
    }
    Ok(())
}

/// Also returns whether the command has passed.
fn watch(command: &Test, tools: &Tools) -> anyhow::Result<(Vec<Start>, bool)> {
    // The dynamic linker splits its list at spaces, which the user's folders may have.
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let (watcher, notes) = (scratch.path().join("watcher.so"), scratch.path().join("notes"));
    std::fs::copy(compiled_watcher(tools)?, &watcher).and_then(|_| std::fs::create_dir(&notes))?;
    let program = &command.program[0];
    let status = Command::new(program)
        .args(&command.arguments)
        .current_dir(&command.folder)
        .envs(command.environment.iter().filter_map(|entry| entry.split_once('=')))
        .envs([("LD_PRELOAD", &watcher), ("FOREBODE_NOTES", &notes)])
        .stdin(Stdio::null())
        .stdout(std::io::stderr())
        .status()
        .with_context(|| format!("cannot run `{}`", program.display()))?;
    let starts = notes.read_dir()?.flatten().filter_map(|note| read_note(&note.path()));
    Ok((starts.collect(), status.success() != (command.passing == Passing::NonZero)))
}

fn compiled_watcher(tools: &Tools) -> anyhow::Result<PathBuf> {
    const SOURCE: &str = include_str!("watcher.c");
    let (compiler, source) = (tools.compiler("cc")?, tools.folder.join("watcher.c"));
    let library = source.with_extension("so");
    if !library.exists() || !std::fs::read(&source).is_ok_and(|own| own == SOURCE.as_bytes()) {
        std::fs::write(&source, SOURCE)?;
        run(Command::new(compiler).args(["-shared", "-fPIC", "-o"]).args([&library, &source]))?;
    }
    Ok(library)
}

/// `None` for any other file, and for the note of a process that was killed as it wrote.
fn read_note(path: &Path) -> Option<Start> {
    let note = String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned();
    let words = Vec::from_iter(note.split_terminator('\0').map(str::to_owned));
    let ([time, process, parent, program, folder, count], rest) = words.split_first_chunk()?;
    let (arguments, environment) = rest.split_at_checked(count.parse().ok()?)?;
    let is_setting = |entry: &&String| {
        entry.split_once('=').is_some_and(|(name, value)| {
            !INCIDENTAL.contains(&name) && std::env::var_os(name).is_none_or(|own| own != value)
        })
    };
    let (program, arguments) = (PathBuf::from(program), arguments.get(1..)?.to_vec());
    let name = [program.file_name()?.to_string_lossy().into_owned()];
    let status = std::fs::read_to_string(path.with_added_extension("status"));
    Some(Start {
        time: time.parse().ok()?,
        process: process.parse().ok()?,
        parent: parent.parse().ok()?,
        status: status.ok().and_then(|text| text.parse().ok()),
        test: Test {
            name: [&name[..], &arguments].concat().join(" "),
            program: vec![program],
            arguments,
            environment: environment.iter().filter(is_setting).cloned().collect(),
            folder: folder.into(),
            ..Test::default()
        },
    })
}
