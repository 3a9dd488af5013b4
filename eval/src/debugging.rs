//! How long the debugger takes to go backwards in a long trace.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use forebode_classifier::Error;
use forebode_classifier::evidence::Playback;
use forebode_debugger::Evidence;
use forebode_debugger::console::Console;
use forebode_engine::trace::Replayer;
use forebode_engine::{Program, Watch};
use forebode_frontend::Build;

use crate::harness::loading;
use crate::harness::process::Process;
use crate::harness::sources;

const MIN_INSTRUCTIONS: u64 = 100_000_000;
const MAX_REVERSE_STEP: Duration = Duration::from_millis(200);
/// Every step is timed, and the slowest counts.
const STEPS: usize = 50;

/// What is measured: from where, the command, and where it must arrive.
const CASES: [(&str, &[&str], &str, &str); 5] = [
    ("over a call that is most of the run", &["tbreak 29", "continue"], "reverse-next", ":28"),
    ("in a thread that waited for most of it", &["tbreak 38", "continue"], "reverse-step", ":37"),
    (
        "to a breakpoint near the start",
        &["continue", "tbreak work"],
        "reverse-continue",
        "Breakpoint",
    ),
    ("to the last write of a value", &["continue"], "last-write table[7]", "Last write"),
    (
        "past the whole run, with a watchpoint",
        &["continue", "watch *(int *)8"],
        "reverse-continue",
        "start of",
    ),
];

pub fn run() -> anyhow::Result<bool> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("trace.json");
    let detect = Process::forebode(folder.path())?.line("detect --schedules 1 --trace").arg(&path);
    let detected = detect.arg(sources::own("workloads/long_run.c")).finish()?;
    ensure!(path.exists(), "no trace was saved: {}", detected.stderr);
    let instructions = length_of(&path)?;
    println!("a trace of {:.0} million IR instructions; milliseconds", instructions as f64 / 1e6);

    let (begun, interrupt) = (Instant::now(), AtomicBool::default());
    let evidence = Evidence::open(&path, u64::MAX, load)?;
    let mut console = Console::new(&evidence, &interrupt);
    report("opening it", begun.elapsed());

    let mut slowest = Duration::ZERO;
    for round in [0, 1000, 1999] {
        let place = format!("tbreak long_run.c:18 thread 2 if round == {round}");
        prepare(&mut console, &[&place, "continue", "next 2", "step 200"])?;
        for _ in 0..STEPS {
            slowest = slowest.max(time(&mut console, "reverse-step", "long_run.c:")?);
        }
    }
    report(&format!("reverse-step, the slowest of {}", 3 * STEPS), slowest);
    for (name, setup, command, expected) in CASES {
        prepare(&mut console, setup)?;
        let time = time(&mut console, command, expected)?;
        report(&format!("{command}, {name}"), time);
        if matches!(command, "reverse-step" | "reverse-next") {
            slowest = slowest.max(time);
        }
    }
    Ok(instructions >= MIN_INSTRUCTIONS && slowest < MAX_REVERSE_STEP)
}

fn load(bitcode: &Path) -> anyhow::Result<Program> {
    let mut build = Build::new(vec![bitcode.to_owned()]);
    build.is_for_debugger = true;
    Ok(loading::load(&build)?.program)
}

fn length_of(path: &Path) -> anyhow::Result<u64> {
    let (trace, subject) = loading::load_trace(path)?;
    let Playback { mut start, decisions, .. } = Playback::of(&trace, &subject)?;
    let (mut replayer, mut count) = (Replayer::new(&decisions, &mut start), 0);
    while let Some(progress) = replayer.advance(&mut start, Watch::Nothing).map_err(Error::from)? {
        count += progress.instructions;
    }
    Ok(count)
}

fn prepare(console: &mut Console<'_>, commands: &[&str]) -> anyhow::Result<()> {
    for command in ["delete", "start"].iter().chain(commands) {
        console.execute(command).with_context(|| format!("`{command}` failed"))?;
    }
    Ok(())
}

fn time(console: &mut Console<'_>, command: &str, expected: &str) -> anyhow::Result<Duration> {
    let begun = Instant::now();
    let printed = console.execute(command)?;
    let time = begun.elapsed();
    ensure!(printed.contains(expected), "`{command}` came to `{printed}`, not to `{expected}`");
    Ok(time)
}

fn report(what: &str, time: Duration) {
    println!("  {what:68} {:7.1}", time.as_secs_f64() * 1e3);
}
