//! Runs a child under limits. It gets a process group of its own, which takes in its compilers.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions};
use serde::{Deserialize, Serialize};

const POLL: Duration = Duration::from_millis(250);
/// Once its time is up, a child has a tenth more, and at least this, to report what it knows.
const MIN_GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub time: Duration,
    /// In bytes that are resident. Address space would say little: allocators reserve far more.
    pub memory: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Breach {
    Time,
    Memory,
}

pub(crate) struct Ended {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub breach: Option<Breach>,
}

/// Once `stop` is set, its time is up.
pub(crate) fn run(command: &mut Command, limits: Limits, stop: &AtomicBool) -> io::Result<Ended> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::piped()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.process_group(0).spawn()?;
    let group = Pid::from_child(&child);
    let (ending, has_ended) = mpsc::channel::<()>();
    let breach = std::thread::scope(|scope| {
        // The child is not reaped yet, so that its id cannot pass to another process.
        scope.spawn(move || {
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            _ = rustix::io::retry_on_intr(|| process::waitid(WaitId::Pid(group), options));
            drop(ending);
        });
        let breach = watch(group, limits, stop, &has_ended);
        _ = process::kill_process_group(group, Signal::KILL);
        breach
    });
    let status = child.wait()?;
    let stderr = String::from_utf8_lossy(&contents(stderr)?).into_owned();
    Ok(Ended { status, stdout: contents(stdout)?, stderr, breach })
}

/// Returns when the child has ended or must be killed.
fn watch(
    child: Pid,
    limits: Limits,
    stop: &AtomicBool,
    has_ended: &Receiver<()>,
) -> Option<Breach> {
    let (started, mut breach) = (Instant::now(), None);
    let utmost = limits.time.saturating_add(MIN_GRACE.max(limits.time / 10));
    while has_ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout)
        && started.elapsed() < utmost
    {
        if resident_bytes(child) > limits.memory {
            return Some(Breach::Memory);
        }
        let is_up = started.elapsed() > limits.time || stop.load(Ordering::Relaxed);
        if is_up && breach.replace(Breach::Time).is_none() {
            _ = process::kill_process(child, Signal::TERM);
        }
    }
    // We may have been kept from looking until the grace was over too.
    breach.or((started.elapsed() >= utmost).then_some(Breach::Time))
}

fn resident_bytes(group: Pid) -> u64 {
    let pages = fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| {
        let id: u32 = entry.ok()?.file_name().to_str()?.parse().ok()?;
        // proc_pid_stat(5): the fields after the name, which may hold spaces, start at the third.
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let field =
            |number: usize| stat.rsplit_once(") ")?.1.split(' ').nth(number - 3)?.parse().ok();
        field(5).filter(|&own: &u64| own == group.as_raw_pid() as u64).and(field(24))
    });
    pages.sum::<u64>() * rustix::param::page_size() as u64
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// For the child. Its stdin is a pipe that closes when the farm dies, however that dies.
pub fn end_with_supervisor() {
    std::thread::spawn(|| {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        _ = process::kill_process_group(process::getpid(), Signal::KILL);
    });
}
