//! Ends an analysis early, with the verdicts so far.

use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The problem of a report that has nothing else to say.
pub const UNSTARTED: &str = "it was stopped early, before the program was compiled and loaded";

pub static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Has [`STOP`] set when `budget` has passed or a signal comes. A second signal ends the process.
pub fn watch(budget: Option<Duration>) -> std::io::Result<()> {
    let (stop, has_had_signal) = (STOP.clone(), Arc::<AtomicBool>::default());
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, has_had_signal.clone())?;
        flag::register(signal, has_had_signal.clone())?;
        flag::register(signal, stop.clone())?;
    }
    if let Some(budget) = budget {
        std::thread::Builder::new().spawn(move || {
            std::thread::sleep(budget);
            stop.store(true, Ordering::Relaxed);
        })?;
    }
    Ok(())
}

pub fn is_stopped() -> bool {
    STOP.load(Ordering::Relaxed)
}

/// Runs a command to its end. `None` if [`STOP`] is set first, which ends it and all that it started.
pub fn output_of(command: &mut Command) -> std::io::Result<Option<Output>> {
    let child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (id, (sender, output)) = (Pid::from_child(&child), channel());
    std::thread::Builder::new().spawn(move || sender.send(child.wait_with_output()))?;
    loop {
        match output.recv_timeout(Duration::from_millis(20)) {
            Err(RecvTimeoutError::Timeout) if is_stopped() => break,
            Err(RecvTimeoutError::Timeout) => {}
            ended => return ended.map_err(std::io::Error::other)?.map(Some),
        }
    }
    kill_family(id);
    Ok(None)
}

/// The family shares our process group, so that a terminal and the farm reach it too.
fn kill_family(parent: Pid) {
    // Or it could start another child after we have looked.
    _ = kill_process(parent, Signal::STOP);
    let threads = std::fs::read_dir(format!("/proc/{}/task", parent.as_raw_pid()));
    for thread in threads.into_iter().flatten().flatten() {
        let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        children
            .split_whitespace()
            .filter_map(|id| Pid::from_raw(id.parse().ok()?))
            .for_each(kill_family);
    }
    _ = kill_process(parent, Signal::KILL);
}

/// Seconds, a number with `s`, `m` or `h`, or a time as a farm's manifest takes it.
pub fn parse_budget(text: &str) -> Result<Duration, String> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds =
        |(unit, scale): (&str, f64)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * scale);
    let time =
        units.into_iter().find_map(seconds).and_then(|s| Duration::try_from_secs_f64(s).ok());
    time.or_else(|| humantime::parse_duration(text).ok())
        .ok_or_else(|| "it is no time such as 90, 1.5s, 10m or 1h30m".to_owned())
}
