//! One run of each workload: natively, under the two detectors that users know, and under ours.

use anyhow::Context;

use super::workload::{KERNELS, PROGRAMS, Size, Workload};
use crate::harness::cost::Cost;
use crate::harness::targets::{Targets, geometric_mean};

pub const DETECT: &str = "detect --detector hb --schedules 1";
pub const RUNS: usize = 3;

struct Row {
    name: &'static str,
    against_helgrind: f64,
    million_instructions_per_second: f64,
    run: Cost,
}

pub fn measure(targets: &mut Targets) -> anyhow::Result<()> {
    println!("CPU time and peak memory, the best of {RUNS} runs (Helgrind, of 2)");
    let titles = ["native", "ThreadSanitizer", "Helgrind", "run", "detect"];
    println!("  {:10}{} M instr/s", "", titles.map(|title| format!("{title:18}")).concat());
    let rows = KERNELS.into_iter().chain(PROGRAMS).map(row).collect::<anyhow::Result<Vec<_>>>()?;
    let (kernels, programs) = rows.split_at(KERNELS.len());
    for (group, rows) in [("kernels", kernels), ("real programs", programs)] {
        let mean =
            |figure: fn(&Row) -> f64| geometric_mean(&rows.iter().map(figure).collect::<Vec<_>>());
        let what = format!("`detect` over Helgrind, geometric mean of the {group}");
        targets.at_most(&what, mean(|row| row.against_helgrind), 1.0);
        let what = "`run`, M instructions a second, likewise";
        targets.at_least(what, mean(|row| row.million_instructions_per_second), 200.0);
    }
    for Row { name, run, .. } in kernels {
        let unoptimised = Workload::own(name, "-O0")?;
        let (cost, _) = Cost::least(RUNS, || unoptimised.forebode("run"))?;
        targets.at_most(&format!("`run` at -O0 over -O1, {name}"), cost.cpu / run.cpu, 2.0);
    }
    Ok(())
}

fn row(name: &'static str) -> anyhow::Result<Row> {
    let workload = Workload::new(name, Size::Full)?;
    let best = |runs, measure: fn(&Workload) -> anyhow::Result<Cost>| {
        Cost::least(runs, || Ok((measure(&workload)?, ()))).map(|best| best.0)
    };
    let native = best(RUNS, Workload::natively)?;
    let sanitizer = best(RUNS, Workload::with_sanitizer)?;
    let helgrind = best(2, Workload::with_helgrind)?;
    let (run, finished) = Cost::least(RUNS, || workload.forebode("run --verbose"))?;
    let (detect, _) = Cost::least(RUNS, || workload.forebode(DETECT))?;

    let rate = finished.stderr.rsplit_once("per_second=").context("`run` gives no rate")?.1;
    let speed = rate.trim().parse::<f64>()? / 1e6;
    let costs = [native, sanitizer, helgrind, run, detect].map(|cost| format!("{cost:18}"));
    println!("  {name:10}{} {speed:.0}", costs.concat());
    let against_helgrind = detect.cpu / helgrind.cpu;
    Ok(Row { name, against_helgrind, million_instructions_per_second: speed, run })
}
