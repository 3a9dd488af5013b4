//! What `check` costs, on two jobs.

use anyhow::ensure;
use forebode_classifier::Report;

use super::single_runs::{DETECT, RUNS};
use super::workload::{KERNELS, Size, Workload};
use crate::harness::cost::Cost;
use crate::harness::sources;
use crate::harness::targets::Targets;

pub const CHECK: &str = "check --jobs 2";
/// About 50 lines.
const SMALL_FILE: &str = "../programs/apps/bounded_buffer.c";

pub fn measure(targets: &mut Targets) -> anyhow::Result<()> {
    println!("`{CHECK}`: seconds on the clock; CPU time and peak memory");
    for name in KERNELS {
        let kernel = Workload::new(name, Size::ForCheck)?;
        let (detect, _) = Cost::least(RUNS, || kernel.forebode(DETECT))?;
        let (cost, report) = check(name, &kernel, targets)?;
        ensure!(report.races.len() == 1, "{name} should have one race");
        targets.at_most("  over `detect`", cost.wall / detect.wall, 10.0);
    }
    for (name, most) in [("sqlite", 20.0), ("memcached", 60.0)] {
        let program = Workload::new(name, Size::ForCheck)?;
        let (cost, _) = check(name, &program, targets)?;
        targets.at_most("  seconds", cost.wall, most);
        let (alone, _) = program.analyse("check --jobs 1")?;
        targets.at_least("  `--jobs 1` over `--jobs 2`", alone.wall / cost.wall, 1.7);
    }
    for name in ["pbzip2", "xz"] {
        check(name, &Workload::new(name, Size::ForCheck)?, targets)?;
    }
    let small = Workload::of("small", sources::own(SMALL_FILE))?;
    let (cost, _) = Cost::least(RUNS, || small.analyse(CHECK))?;
    targets.at_most("seconds for a small C file, compiling included", cost.wall, 0.3);
    Ok(())
}

fn check(name: &str, workload: &Workload, targets: &mut Targets) -> anyhow::Result<(Cost, Report)> {
    let (cost, report) = workload.analyse(CHECK)?;
    ensure!(report.complete, "the check of {name} is incomplete");
    let least_k = report.races.iter().filter_map(|race| race.k.filter(|&k| k > 0)).min();
    let k = least_k.map_or(String::new(), |k| format!(", k from {k}"));
    println!("  {name:10} {:5.1}; {cost}; {} races{k}", cost.wall, report.races.len());
    // The peak of a native run stands for the guest's heap.
    let heap = workload.natively()?.megabytes;
    targets.at_most("  MB", cost.megabytes, most_megabytes(heap));
    Ok((cost, report))
}

/// For two jobs.
pub fn most_megabytes(heap: f64) -> f64 {
    200.0 + 2.0 * 10.0 * heap
}
