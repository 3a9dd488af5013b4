//! What weak memory costs: `check` under `tso` and `weak` against `sc`, `robust` against `detect`,
//! and the memory that a long history of one location takes.

use std::path::Path;

use clap::ValueEnum;

use super::build::{self, Toolchain};
use super::{memcached, sqlite};
use crate::harness::cost::Cost;
use crate::harness::process::forebode_path;
use crate::harness::sources;
use crate::harness::targets::Targets;

#[derive(Clone, Copy, ValueEnum)]
pub enum Part {
    Sqlite,
    Memcached,
    History,
}

/// Measures all parts if none is named.
pub fn run(parts: &[Part]) -> anyhow::Result<bool> {
    let mut targets = Targets::default();
    for part in if parts.is_empty() { Part::value_variants() } else { parts } {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        match part {
            Part::Sqlite => compare("SQLite", folder, &sqlite_words()?, &mut targets),
            Part::Memcached => {
                compare("memcached", folder, &memcached::workload(folder)?, &mut targets)
            }
            Part::History => history(folder, &mut targets),
        }?;
    }
    Ok(targets.are_met())
}

/// It is compiled beforehand, so that the compiler's time and memory do not hide the differences.
fn sqlite_words() -> anyhow::Result<Vec<String>> {
    let executable = build::sqlite(Toolchain::Forebode)?.display().to_string();
    Ok(vec![executable, "--".to_owned(), "test.db".to_owned(), sqlite::ROWS.to_string()])
}

fn compare(
    name: &str,
    folder: &Path,
    program: &[String],
    targets: &mut Targets,
) -> anyhow::Result<()> {
    println!("{name}");
    let measure = |command: &str| measure(folder, command, program);
    let best_of_two =
        |command| Ok::<_, anyhow::Error>(measure(command)?.cpu.min(measure(command)?.cpu));
    targets.at_most("`robust` over `detect`", best_of_two("robust")? / best_of_two("detect")?, 1.5);
    let sc = measure("check")?;
    for model in ["tso", "weak"] {
        let weak = measure(&format!("check --memory-model {model}"))?;
        targets.at_most("  time over `sc`", weak.cpu / sc.cpu, 3.0);
        targets.at_most("  memory over `sc`", weak.megabytes / sc.megabytes, 2.0);
    }
    Ok(())
}

fn history(folder: &Path, targets: &mut Targets) -> anyhow::Result<()> {
    println!("writes to one location");
    let program = [sources::own("workloads/one_location.c").display().to_string()];
    for model in ["tso", "weak"] {
        let megabytes = |writes: u32| {
            let command = format!(
                "detect --schedules 2 --max-instructions 9000000000 --memory-model {model} -DWRITES={writes}"
            );
            measure(folder, &command, &program).map(|cost| cost.megabytes)
        };
        let growth = megabytes(10_000_000)? / megabytes(10_000)?;
        targets.at_most("  memory, for a thousand times the writes", growth, 1.1);
    }
    Ok(())
}

/// Prints the cost, with the last line of the report.
fn measure(folder: &Path, command: &str, program: &[String]) -> anyhow::Result<Cost> {
    let meter = Cost::meter(folder).arg(forebode_path()?).line(command).args(program);
    let (cost, finished) = Cost::of(&meter, folder, &[0, 1])?;
    let report = String::from_utf8_lossy(&finished.stdout);
    println!("  {cost:18} {command}: {}", report.lines().last().unwrap_or_default());
    Ok(cost)
}
