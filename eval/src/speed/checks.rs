//! What `check` costs, on two jobs.

use anyhow::ensure;
use forebode_classifier::Report;

use super::Options;
use super::single_runs::RUNS;
use super::workload::{KERNELS, PROGRAMS, Size, Workload};
use crate::harness::cost::Cost;
use crate::harness::sources;
use crate::harness::targets::Targets;

pub const CHECK: &str = "check --jobs 2";
/// About 50 lines.
const SMALL_FILE: &str = "../programs/apps/bounded_buffer.c";

pub fn measure(options: &Options, targets: &mut Targets) -> anyhow::Result<()> {
    println!("`{CHECK}`: seconds on the clock; CPU time and peak memory");
    let mut ratios = Vec::new();
    for name in options.among(&KERNELS) {
        let kernel = Workload::new(name, Size::ForCheck)?;
        let ((cost, report), helgrind) = (check(name, &kernel, targets)?, kernel.with_helgrind()?);
        ensure!(report.races.len() == 1, "{name} should have one race");
        println!("    Helgrind: {helgrind}");
        ratios.push(cost.cpu / helgrind.cpu);
    }
    targets.mean_and_worst("`check` over Helgrind, kernels", &ratios, [1.0, 2.0]);
    for name in options.among(&PROGRAMS) {
        let program = Workload::new(name, Size::ForCheck)?;
        let (cost, _) = check(name, &program, targets)?;
        if let Some(release) =
            options.release.as_ref().filter(|_| ["sqlite", "memcached"].contains(&name))
        {
            let (earlier, _) = program.with_release(&std::path::absolute(release)?, CHECK)?;
            targets.at_most("  CPU time over the release's", cost.cpu / earlier.cpu, 0.25);
        }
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
    150.0 + 2.0 * 6.0 * heap
}
