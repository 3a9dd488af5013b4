//! What weak memory costs: `check` under `tso` and `weak` against `sc`, `robust` against `detect`,
//! and the memory that a long history of one location takes.

use std::path::Path;

use anyhow::Context;

use super::{memcached, sqlite};
use crate::harness::process::{self, Process};
use crate::harness::sources;

const MAX_TIME_RATIO: f64 = 3.0;
const MAX_MEMORY_RATIO: f64 = 2.0;
const MAX_ROBUST_RATIO: f64 = 1.5;
/// A thousand times the writes may take this much more memory.
const MAX_GROWTH: f64 = 1.1;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Part {
    Sqlite,
    Memcached,
    History,
}

struct Cost {
    cpu_seconds: f64,
    megabytes: f64,
}

/// Measures all parts if none is named.
pub fn run(parts: &[Part]) -> anyhow::Result<bool> {
    let mut meets_targets = true;
    for part in
        if parts.is_empty() { &[Part::Sqlite, Part::Memcached, Part::History] } else { parts }
    {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        meets_targets &= match part {
            Part::Sqlite => compare("SQLite", folder, &sqlite_in(folder)?)?,
            Part::Memcached => compare(
                "memcached",
                folder,
                &memcached::workload(folder)?,
            )?,
            Part::History => history(folder)?,
        };
    }
    Ok(meets_targets)
}

/// It is compiled beforehand, so that the compiler's time and memory do not hide the differences.
fn sqlite_in(folder: &Path) -> anyhow::Result<Vec<String>> {
    let amalgamation = sqlite::download().context(sources::NotDownloaded("SQLite".to_owned()))?;
    let inputs = [amalgamation.join("sqlite3.c"), sources::own("workloads/sqlite_wal.c")];
    Process::clang(folder)?.line("-c -g -emit-llvm -I").arg(amalgamation).args(inputs).succeed()?;
    Ok(["sqlite3.bc", "sqlite_wal.bc", "--", "test.db", "10"].map(str::to_owned).into())
}

fn compare(name: &str, folder: &Path, program: &[String]) -> anyhow::Result<bool> {
    println!("{name}");
    let measure = |command| measure(folder, command, program);
    let mut meets_targets =
        measure("robust")?.cpu_seconds <= MAX_ROBUST_RATIO * measure("detect")?.cpu_seconds;
    let sc = measure("check")?;
    for command in ["check --memory-model tso", "check --memory-model weak"] {
        let weak = measure(command)?;
        meets_targets &= weak.cpu_seconds <= MAX_TIME_RATIO * sc.cpu_seconds
            && weak.megabytes <= MAX_MEMORY_RATIO * sc.megabytes;
    }
    Ok(meets_targets)
}

fn history(folder: &Path) -> anyhow::Result<bool> {
    println!("writes to one location");
    let program = [sources::own("workloads/one_location.c").display().to_string()];
    let mut is_flat = true;
    for model in ["tso", "c11"] {
        let measure = |writes: u32| {
            let command = format!(
                "detect --schedules 1 --max-instructions 9000000000 --memory-model {model} -DWRITES={writes}"
            );
            measure(folder, &command, &program)
        };
        is_flat &= MAX_GROWTH * measure(10_000)?.megabytes >= measure(10_000_000)?.megabytes;
    }
    Ok(is_flat)
}

/// Prints the cost, with the last line of the report.
fn measure(folder: &Path, command: &str, program: &[String]) -> anyhow::Result<Cost> {
    let timed =
        Process::new(folder, "time").args(["--format", "%U %S %M"]).arg(process::forebode_path()?);
    let finished = timed.line(command).args(program).finish()?;
    anyhow::ensure!(
        matches!(finished.status, Some(0 | 1)),
        "`{command}` failed: {}",
        finished.stderr
    );
    let figures = finished.stderr.lines().last().unwrap_or_default().split(' ').map(str::parse);
    let [user, system, kilobytes] = figures.collect::<Result<Vec<f64>, _>>()?[..] else {
        anyhow::bail!("`time` printed no figures: {}", finished.stderr);
    };
    let cost = Cost { cpu_seconds: user + system, megabytes: kilobytes / 1000.0 };
    let report = String::from_utf8_lossy(&finished.stdout);
    let totals = report.lines().last().unwrap_or_default();
    println!("  {:6.1} CPU s {:5.0} MB  {command}: {totals}", cost.cpu_seconds, cost.megabytes);
    Ok(cost)
}
