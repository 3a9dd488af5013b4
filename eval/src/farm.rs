//! What the farm adds to the time of its checks, and how fast it compares nights.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::harness::process::Process;
use crate::harness::{cost, sources};

const MAX_OVERHEAD: f64 = 0.10;
const MAX_DIFF: Duration = Duration::from_secs(1);
/// Each simulated night changes one target in so many.
const CHANGE_RATE: usize = 20;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 1000)]
    targets: usize,
    #[arg(long, default_value_t = 100)]
    nights: usize,
    /// Targets to check at once [default: all cores]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
}

/// Wall time, and the processor time of all processes.
#[derive(Clone, Copy, Default)]
struct Cost {
    wall: f64,
    processor: f64,
}

pub fn run(&Options { targets, nights, jobs }: &Options) -> anyhow::Result<bool> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let files = write_targets(folder, targets)?;

    // Half of the checks go before the farm and half after it, so that a drift in the machine's
    // speed cancels out. They run as many at once as the farm's do.
    let jobs = jobs.map_or_else(std::thread::available_parallelism, Ok)?.get();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build()?;
    let (mut checks, mut farm) = (Cost::default(), Cost::default());
    let check = |file: &String| {
        forebode(folder, &format!("check --jobs 1 --format json --out out/{file} {file}")).map(drop)
    };
    let (early, late) = files.split_at(targets / 2);
    checks.add(|| pool.install(|| early.iter().par_bridge().try_for_each(check)))?;
    let night = farm.add(|| forebode(folder, &format!("farm run farm.toml --jobs {jobs}")))?;
    checks.add(|| pool.install(|| late.iter().par_bridge().try_for_each(check)))?;
    let night: Value = serde_json::from_str(&night)?;
    ensure!(night["unconfirmed"] == json!([]), "some targets failed: {}", night["unconfirmed"]);
    let findings = night["findings"].as_array().map_or(0, Vec::len);
    println!(
        "{targets} targets with {findings} findings, {jobs} at a time\n{:24}{:>10}{:>12}",
        "", "wall", "processor"
    );
    for (name, Cost { wall, processor }) in [("their checks", checks), ("farm run", farm)] {
        println!("{name:24}{wall:8.1} s{processor:10.1} s");
    }
    let overhead =
        [farm.wall / checks.wall, farm.processor / checks.processor].map(|ratio| ratio - 1.0);
    println!("{:24}{:8.1} %{:10.1} %", "overhead", 100.0 * overhead[0], 100.0 * overhead[1]);

    simulate_nights(folder, nights)?;
    let megabytes = folder.join("forebode-farm.db").metadata()?.len() as f64 / 1e6;
    println!("{nights} nights, in a database of {megabytes:.0} MB");
    let mut is_fast = true;
    for line in ["farm diff", "farm diff --since 1"] {
        let mut cost = Cost::default();
        let report = cost.add(|| forebode(folder, line))?;
        let totals =
            report.lines().find(|line| line.starts_with("findings")).context("no totals")?;
        println!("{line:24}{:8.2} s{:10.2} s   {totals}", cost.wall, cost.processor);
        is_fast &= cost.wall < MAX_DIFF.as_secs_f64();
    }
    Ok(is_fast && overhead.iter().all(|share| *share <= MAX_OVERHEAD))
}

fn forebode(folder: &Path, line: &str) -> anyhow::Result<String> {
    let finished = Process::forebode(folder)?.line(line).finish()?;
    ensure!(matches!(finished.status, Some(0 | 1 | 3)), "`{line}` failed: {}", finished.stderr);
    Ok(String::from_utf8(finished.stdout)?)
}

impl Cost {
    fn add<T>(&mut self, work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
        let (started, before) = (Instant::now(), cost::cpu_of_children()?);
        let result = work()?;
        self.wall += started.elapsed().as_secs_f64();
        self.processor += cost::cpu_of_children()? - before;
        Ok(result)
    }
}

/// The smallest programs, for which overhead weighs most. Its name gives each copy ids of its own.
fn write_targets(folder: &Path, count: usize) -> anyhow::Result<Vec<String>> {
    let programs = [
        "blame/pool_shutdown",
        "paper/fig14a_double_free",
        "paper/fig14c_printed_value",
        "paper/fig14d_busy_wait",
        "paper/rw",
    ];
    let files: Vec<String> = (0..count).map(|number| format!("t{number}.c")).collect();
    for (file, program) in files.iter().zip(programs.iter().cycle()) {
        fs::copy(sources::own("../programs").join(program).with_extension("c"), folder.join(file))?;
    }
    let target = |file| format!("[[target]]\nname = '{file}'\ninputs = ['{file}']\n");
    fs::write(folder.join("farm.toml"), files.iter().map(target).collect::<String>())?;
    Ok(files)
}

/// Real nights would take hours. These go through the real merge, from result files in which some
/// targets have another's report, and so lose races and gain others, and some have failed.
fn simulate_nights(folder: &Path, nights: usize) -> anyhow::Result<()> {
    let (previous, results) = ["previous", "batches/current/results"]
        .map(|name| folder.join("forebode-farm.db.d").join(name))
        .into();
    let mut files: Vec<_> =
        previous.read_dir()?.map(|file| Ok(file?.file_name())).collect::<std::io::Result<_>>()?;
    files.sort();
    let read = |file| anyhow::Ok(serde_json::from_slice::<Value>(&fs::read(previous.join(file))?)?);
    let mut outcomes: Vec<Value> = files.iter().map(read).collect::<Result<_, _>>()?;
    for night in 2..=nights {
        for index in (night % CHANGE_RATE..files.len()).step_by(CHANGE_RATE) {
            let mut report = outcomes[(index + night) % files.len()]["report"].clone();
            report["Ok"]["stats"]["seconds"] = json!(night * files.len() + index);
            outcomes[index]["report"] = report;
        }
        fs::create_dir_all(&results)?;
        let has_result = |index: &usize| !(index + night).is_multiple_of(5 * CHANGE_RATE);
        for index in (0..files.len()).filter(has_result) {
            fs::write(results.join(&files[index]), outcomes[index].to_string())?;
        }
        forebode(folder, "farm merge farm.toml --format text")?;
    }
    Ok(())
}
