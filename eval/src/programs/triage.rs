//! Triages fresh ThreadSanitizer logs of SQLite and memcached, and an IFRit log of memcached.

use std::fs;
use std::path::Path;

use anyhow::Context;
use clap::ValueEnum;
use forebode_classifier::Report;
use forebode_classifier::report::{Race, Verdict};

use super::build::{self, Toolchain};
use super::memcached::{self, Conversation};
use super::sqlite;
use crate::harness::failure;
use crate::harness::process::Process;

/// The share of a log's distinct races that must be reproduced and classified.
const TARGET_PERCENT: usize = 90;
const MEMCACHED_RUNS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Program {
    Sqlite,
    Memcached,
    /// With a log of IFRit's
    MemcachedIfrit,
}

#[derive(clap::Args)]
pub struct Options {
    /// Only this program
    only: Option<Program>,
    /// Keep the logs, reports and evidence in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<std::path::PathBuf>,
}

pub fn run(options: &Options) -> anyhow::Result<bool> {
    let scratch = tempfile::tempdir()?;
    let folder = std::path::absolute(options.keep.as_deref().unwrap_or(scratch.path()))?;
    fs::create_dir_all(&folder)?;
    let mut is_met = true;
    for &program in options.only.as_ref().map_or(Program::value_variants(), std::slice::from_ref) {
        is_met &= match program {
            Program::Sqlite => triage(&folder, "sqlite", &log_sqlite(&folder)?),
            Program::Memcached => triage(&folder, "memcached", &log_memcached(&folder)?),
            Program::MemcachedIfrit => triage(&folder, "ifrit", &watch_memcached(&folder)?),
        }?;
    }
    Ok(is_met)
}

/// A log, and the arguments that give forebode the same program.
struct Logged {
    log: String,
    arguments: Vec<String>,
}

fn log_sqlite(folder: &Path) -> anyhow::Result<Logged> {
    let arguments = sqlite::workload(folder)?;
    Ok(Logged { log: sqlite::sanitizer_log(folder)?, arguments })
}

fn log_memcached(folder: &Path) -> anyhow::Result<Logged> {
    log_of(&build::memcached(Toolchain::Sanitizer)?, memcached::CHECK_ROUNDS, folder)
}

fn watch_memcached(folder: &Path) -> anyhow::Result<Logged> {
    let instrument = Process::forebode(folder)?.line("instrument -o watched");
    instrument.arg(build::memcached(Toolchain::Forebode)?).succeed()?;
    // IFRit sees only accesses that are close in time, so it needs a longer run.
    log_of(&folder.join("watched"), memcached::RUN_ROUNDS, folder)
}

fn log_of(server: &Path, rounds: usize, folder: &Path) -> anyhow::Result<Logged> {
    let (clients, mut log) = (Conversation::all(rounds), String::new());
    for _ in 0..MEMCACHED_RUNS {
        let server = Process::new(folder, server).line(memcached::OPTIONS);
        let whole = memcached::live::serve(server, &clients)?.stderr;
        // The scripts that forebode is given do not shut the server down.
        let entries = whole.split_inclusive("==================\n");
        log.extend(entries.take_while(|entry| !entry.contains("sig_handler")));
    }
    Ok(Logged { log, arguments: memcached::workload(folder)? })
}

/// Says whether the target is met.
fn triage(folder: &Path, name: &str, logged: &Logged) -> anyhow::Result<bool> {
    fs::write(folder.join(format!("{name}.log")), &logged.log)?;
    let command =
        Process::forebode(folder)?.line(&format!("triage --format json --report {name}.log"));
    let run = command.args(&logged.arguments).finish()?;
    fs::write(folder.join(format!("{name}.json")), &run.stdout)?;
    let report: Report = serde_json::from_slice(&run.stdout).context(run.stderr)?;
    for race in &report.races {
        let (verdict, why) = (race.verdict.map_or("", Verdict::name), race.reason.as_deref());
        println!("{verdict:18} {} {}", failure::describe(race), why.unwrap_or_default());
    }

    // The headings are counted here, so that an entry which triage loses shows.
    let headings = [": data race (pid=", ": heap-use-after-free (pid="];
    let entries: usize = headings.iter().map(|heading| logged.log.matches(heading).count()).sum();
    let triaged = || report.races.iter().filter_map(|race| race.triage.as_ref());
    let mentions: usize = triaged().map(|triaged| triaged.mentions.len()).sum();
    let is_done = |race: &&Race| {
        race.verdict != Some(Verdict::Unclassified)
            && race.triage.as_ref().is_some_and(|triaged| triaged.reproduced)
    };
    let (done, distinct) = (report.races.iter().filter(is_done).count(), report.races.len());
    let alarms = triaged().filter(|triaged| triaged.not_a_race).count();
    println!(
        "{name}: {mentions} of {entries} entries fold into {distinct} races, of which {done} are \
         reproduced and classified and {alarms} are false alarms, in {:.1?}\n",
        run.time
    );
    Ok(distinct > 0 && mentions == entries && 100 * done >= TARGET_PERCENT * distinct)
}
