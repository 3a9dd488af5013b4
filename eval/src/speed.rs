//! The two costs that decide what classification can afford: running, and forking.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use forebode_detector::Detector;
use forebode_engine::schedule::{Driver, Natural};
use forebode_engine::{Ending, Machine, Pause, SiteSet, Stride, ThreadId, Watch};
use forebode_frontend::{Build, Library};
use forebode_posix_model::{Posix, World};

use crate::harness::sources;

const MIN_INSTRUCTIONS_PER_SECOND: f64 = 50e6;
const MAX_FORK: Duration = Duration::from_micros(100);
const RUNS: usize = 3;
const FORKS: usize = 1001;

type Run = Machine<Posix, Detector>;

pub fn run() -> anyhow::Result<bool> {
    let mut meets_targets = true;
    println!("million IR instructions a second with the detector on, median of {RUNS} runs");
    for kernel in ["text.c", "stencil.c", "trees.c"] {
        for level in ["-O0", "-O1"] {
            let speed = instructions_per_second(&start(kernel, &[level])?)?;
            println!("  {kernel:10} {level} {:6.0}", speed / 1e6);
            meets_targets &= speed >= MIN_INSTRUCTIONS_PER_SECOND;
        }
    }
    println!(
        "forking a state with a 100 MB heap, writing to the fork and dropping it, median of {FORKS}"
    );
    for block in [100_000_000, 1000, 100] {
        let time = fork_time(start("heap.c", &["-O1", &format!("-DBLOCK={block}")])?)?;
        println!("  blocks of {block:9} bytes {:6.1} µs", time.as_secs_f64() * 1e6);
        meets_targets &= time < MAX_FORK;
    }
    Ok(meets_targets)
}

fn start(name: &str, flags: &[&str]) -> anyhow::Result<Run> {
    let mut build = Build::new(vec![sources::own("workloads").join(name)]);
    build.compiler_flags = flags.iter().map(ToString::to_string).collect();
    let library = Library::new(forebode_posix_model::is_modelled);
    let program = Arc::new(forebode_frontend::load(&build, &library)?.program);
    let world = World::new(vec![name.into()]);
    Ok(Machine::new(program.clone(), Posix::new(&program, Arc::new(world)), Detector::default()))
}

fn median(times: impl Iterator<Item = anyhow::Result<Duration>>) -> anyhow::Result<Duration> {
    let mut times = times.collect::<anyhow::Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[times.len() / 2])
}

/// Runs as `detect` does, pausing at each synchronisation.
fn instructions_per_second(start: &Run) -> anyhow::Result<f64> {
    let mut instructions = 0;
    let time = median((0..RUNS).map(|_| {
        let mut driver = Driver::new(Stride::new(Watch::Contested(SiteSet::empty())), u64::MAX);
        let (mut run, begun) = (start.clone(), Instant::now());
        driver.finish(&mut run, &mut Natural::new(1));
        ensure!(run.ending() == Some(&Ending::Exit(0)), "the kernel ended in {:?}", run.ending());
        instructions = driver.instructions;
        Ok(begun.elapsed())
    }))?;
    Ok(instructions as f64 / time.as_secs_f64())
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
