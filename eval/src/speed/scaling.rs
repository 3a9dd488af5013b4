//! How costs grow when one dimension of a program is ten times as large.

use anyhow::ensure;

use super::checks::{CHECK, most_megabytes};
use super::single_runs::DETECT;
use super::workload::Workload;
use crate::harness::cost::Cost;
use crate::harness::targets::Targets;

/// As in `scaling.c`.
const BLOCK: f64 = 256.0;

#[derive(Clone, Copy)]
struct Shape {
    rounds: u32,
    blocks: u32,
    threads: u32,
    races: u32,
}

/// The shape at a multiple of its least size.
type Growth = fn(u32) -> Shape;

const SMALL: Shape = Shape { rounds: 2_000, blocks: 0, threads: 4, races: 1 };

pub fn measure(targets: &mut Targets) -> anyhow::Result<()> {
    println!("ten times as large: CPU time and peak memory of `detect` and of `check`");
    // Each starts from a size at which that dimension is most of the cost.
    let dimensions: [(&str, Growth); 4] = [
        ("run length", |factor| Shape { rounds: 30_000 * factor, ..SMALL }),
        ("heap", |factor| Shape { blocks: 40_000 * factor, ..SMALL }),
        ("threads", |factor| Shape { rounds: 10_000, threads: 4 * factor, ..SMALL }),
        ("races", |factor| Shape { races: 4 * factor, ..SMALL }),
    ];
    for (name, shape) in dimensions {
        let (small, large) = (costs(shape(1))?, costs(shape(10))?);
        println!("  {name}: {} to {}; {} to {}", small[0], large[0], small[1], large[1]);
        targets.at_most("  `detect`, times as long", large[0].cpu / small[0].cpu, 12.0);
        targets.at_most("  `check`, times as long", large[1].cpu / small[1].cpu, 12.0);
        let heap = f64::from(shape(10).blocks) * BLOCK / 1e6;
        targets.at_most("  `check`, MB", large[1].megabytes, most_megabytes(heap));
    }
    Ok(())
}

fn costs(Shape { rounds, blocks, threads, races }: Shape) -> anyhow::Result<[Cost; 2]> {
    let flags: String = (0..races).map(|number| format!("X(flag{number})")).collect();
    let sizes =
        format!("-O1 -DROUNDS={rounds} -DHEAP={blocks} -DTHREADS={threads} '-DFLAGS={flags}'");
    let workload = Workload::own("scaling", &sizes)?;
    let (detect, _) = Cost::least(2, || workload.forebode(DETECT))?;
    let (check, report) = workload.analyse(CHECK)?;
    ensure!(report.complete && report.races.len() == races as usize, "{sizes} has other races");
    Ok([detect, check])
}
