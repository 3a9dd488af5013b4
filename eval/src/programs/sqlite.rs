//! SQLite 3.46, unmodified, with three threads that write to one WAL database.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use forebode_classifier::Report;
use forebode_classifier::report::{Race, Verdict};

use crate::harness::process::Process;
use crate::harness::sources;

pub const SOURCES: &str = "sqlite3.c sqlite_wal.c";
pub const ROWS: u32 = 10;
const MAX_CHECK: Duration = Duration::from_secs(60);
/// ThreadSanitizer sees only the races of the schedules that it happens to get.
const SANITIZER_RUNS: u32 = 20;
const CRATE: &str = "libsqlite3-sys";
const CRATE_VERSION: &str = "0.30.1";

/// The lines of `sqlite3.c` that hold the two accesses.
type Lines = BTreeSet<u32>;

pub fn run() -> anyhow::Result<bool> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    copy_sources(folder)?;

    Process::clang(folder)?.line(&format!("{SOURCES} -o native -pthread")).succeed()?;
    let native = Process::new(folder, "./native").line(&format!("native.db {ROWS}")).succeed()?;
    let interpreted =
        Process::forebode(folder)?.line(&format!("run {SOURCES} -- test.db {ROWS}")).finish()?;
    let is_alike = interpreted.is_success() && interpreted.stdout == native;
    println!(
        "`run` prints what the native build prints: {is_alike}\n{}",
        String::from_utf8_lossy(&native)
    );

    let checked = Process::forebode(folder)?
        .line(&format!("check {SOURCES} --format json -- test.db {ROWS}"))
        .finish()?;
    let time = checked.time;
    let report: Report = serde_json::from_slice(&checked.stdout).context(checked.stderr)?;
    let sanitized = sanitizer_races(folder)?;
    for race in &report.races {
        let (verdict, k) = (race.verdict.map_or("", Verdict::name), race.k.unwrap_or(0));
        let seen = if sanitized.contains(&lines_of(race)) { "also ThreadSanitizer" } else { "" };
        println!(
            "{verdict:18} k={k:<4} {:34} {:18} {seen}",
            race.variable,
            format!("{:?}", lines_of(race))
        );
    }
    let ours: BTreeSet<Lines> = report.races.iter().map(lines_of).collect();
    let missed: Vec<&Lines> = sanitized.difference(&ours).collect();
    println!(
        "\n{} races and {} failures in {time:.1?}, compiling included",
        report.races.len(),
        report.failures.len()
    );
    println!(
        "ThreadSanitizer finds {} in {SANITIZER_RUNS} runs; missed of those: {missed:?}",
        sanitized.len()
    );
    Ok(is_alike
        && report.complete
        && time <= MAX_CHECK
        && missed.is_empty()
        && !sanitized.is_empty())
}

/// The words that give a command of forebode, run in `folder`, the library and its driver.
pub(super) fn workload(folder: &Path) -> anyhow::Result<Vec<String>> {
    copy_sources(folder)?;
    Ok(format!("{SOURCES} -- test.db {ROWS}").split(' ').map(str::to_owned).collect())
}

pub fn copy_sources(folder: &Path) -> anyhow::Result<()> {
    let amalgamation = download()?;
    for source in [
        amalgamation.join("sqlite3.c"),
        amalgamation.join("sqlite3.h"),
        sources::own("workloads/sqlite_wal.c"),
    ] {
        std::fs::copy(&source, folder.join(source.file_name().unwrap_or_default()))?;
    }
    Ok(())
}

/// The amalgamation is part of a crate, so cargo can fetch it.
pub(super) fn download() -> anyhow::Result<PathBuf> {
    Ok(sources::of_crate(CRATE, CRATE_VERSION)?.join("sqlite3"))
}

fn lines_of(race: &Race) -> Lines {
    race.accesses.iter().filter_map(|access| access.stack.first()?.line).collect()
}

/// What ThreadSanitizer says in all its runs.
pub fn sanitizer_log(folder: &Path) -> anyhow::Result<String> {
    Process::clang(folder)?
        .line(&format!("{SOURCES} -g -fsanitize=thread -o sanitized"))
        .succeed()?;
    let log = |run| {
        let process =
            Process::new(folder, "./sanitized").line(&format!("sanitized-{run}.db {ROWS}"));
        Ok(process.finish()?.stderr)
    };
    (0..SANITIZER_RUNS).map(log).collect()
}

fn sanitizer_races(folder: &Path) -> anyhow::Result<BTreeSet<Lines>> {
    let mut races = BTreeSet::new();
    for warning in sanitizer_log(folder)?.split("WARNING: ThreadSanitizer: data race").skip(1) {
        // The first two paragraphs are the stacks of the accesses.
        let line_of =
            |stack: &str| stack.split("sqlite3.c:").nth(1)?.split([':', ' ']).next()?.parse().ok();
        races.insert(warning.split("\n\n").take(2).filter_map(line_of).collect());
    }
    Ok(races)
}
