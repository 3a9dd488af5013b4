//! One run of each workload: natively, under the two detectors that users know, and under ours.

use super::Options;
use super::workload::{KERNELS, PROGRAMS, Size, Workload};
use crate::harness::cost::Cost;
use crate::harness::targets::Targets;

pub const DETECT: &str = "detect --detector hb --schedules 1";
pub const RUNS: usize = 3;

/// A shorter native run is mostly the start of a process.
const SHORTEST_NATIVE: f64 = 0.05;

/// CPU times.
struct Row {
    native: f64,
    sanitizer: f64,
    run: f64,
    detect: f64,
}

pub fn measure(options: &Options, targets: &mut Targets) -> anyhow::Result<()> {
    println!("CPU time and peak memory, the best of {RUNS} runs (Helgrind, one run)");
    let titles = ["native", "ThreadSanitizer", "Helgrind", "run", "detect"];
    println!("  {:10}{}", "", titles.map(|title| format!("{title:18}")).concat());
    options.among(&["queue"]).try_for_each(|name| row(name).map(drop))?;
    for (group, names) in [("kernels", &KERNELS[..]), ("real programs", &PROGRAMS)] {
        let rows = options.among(names).map(row).collect::<anyhow::Result<Vec<_>>>()?;
        let long = rows.iter().filter(|row| row.native >= SHORTEST_NATIVE);
        let ratios = Vec::from_iter(long.map(|row| row.run / row.native));
        targets.mean_and_worst(&format!("`run` over native, {group}"), &ratios, [4.0, 10.0]);
        let ratios = Vec::from_iter(rows.iter().map(|row| row.detect / row.sanitizer));
        targets.mean_and_worst(
            &format!("`detect` over ThreadSanitizer, {group}"),
            &ratios,
            [1.0, 2.0],
        );
    }
    Ok(())
}

fn row(name: &'static str) -> anyhow::Result<Row> {
    let workload = Workload::new(name, Size::Full)?;
    let best = |measure: fn(&Workload) -> anyhow::Result<Cost>| {
        Cost::least(RUNS, || Ok((measure(&workload)?, ()))).map(|best| best.0)
    };
    let (native, sanitizer) = (best(Workload::natively)?, best(Workload::with_sanitizer)?);
    let helgrind = workload.with_helgrind()?;
    let (run, _) = Cost::least(RUNS, || workload.forebode("run"))?;
    let (detect, _) = Cost::least(RUNS, || workload.forebode(DETECT))?;
    let costs = [native, sanitizer, helgrind, run, detect].map(|cost| format!("{cost:18}"));
    println!("  {name:10}{}", costs.concat());
    Ok(Row { native: native.cpu, sanitizer: sanitizer.cpu, run: run.cpu, detect: detect.cpu })
}
