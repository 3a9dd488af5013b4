//! The cost of a fork, which decides how many states classification can afford.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use forebode_detector::Detector;
use forebode_engine::{Machine, Pause, Stride, ThreadId, Watch};
use forebode_frontend::Build;
use forebode_posix_model::{Posix, World};

use crate::harness::loading::load;
use crate::harness::sources;
use crate::harness::targets::Targets;

const FORKS: usize = 1001;

type Run = Machine<Posix, Detector>;

pub fn measure(targets: &mut Targets) -> anyhow::Result<()> {
    println!("forking a 100 MB heap, writing to the fork and dropping it, median of {FORKS}");
    for block in [100_000_000, 1000, 100] {
        let time = fork_time(start("heap.c", &["-O1", &format!("-DBLOCK={block}")])?)?;
        targets.at_most(
            &format!("µs, in blocks of {block} bytes"),
            time.as_secs_f64() * 1e6,
            100.0,
        );
    }
    Ok(())
}

fn start(name: &str, flags: &[&str]) -> anyhow::Result<Run> {
    let mut build = Build::new(vec![sources::own("workloads").join(name)]);
    build.compiler_flags = flags.iter().map(ToString::to_string).collect();
    let program = Arc::new(load(&build)?.program);
    let world = World::new(vec![name.into()]);
    Ok(Machine::new(program.clone(), Posix::new(&program, Arc::new(world)), Detector::default()))
}

fn median(times: impl Iterator<Item = anyhow::Result<Duration>>) -> anyhow::Result<Duration> {
    let mut times = times.collect::<anyhow::Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[times.len() / 2])
}

fn fork_time(mut run: Run) -> anyhow::Result<Duration> {
    let stride = Stride { fuel: u64::MAX, ..Stride::new(Watch::Nothing) };
    let until_yield = |run: &mut Run| {
        ensure!(
            run.run(ThreadId::MAIN.into(), &stride).pause == Pause::Yielded,
            "the program did not yield"
        );
        Ok(())
    };
    until_yield(&mut run)?;
    median((0..FORKS).map(|_| {
        let begun = Instant::now();
        until_yield(&mut run.clone())?;
        Ok(begun.elapsed())
    }))
}
