//! What is piped to forebode is meant for the program, if that reads its standard input.
//!
//! A pipe is drained only then. A shell loop may have its own use for it, and a CI job's pipe may
//! never close. What cannot be taken is refused, and the report says so if any run asks for it.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use forebode_classifier::{Settings, Subject};
use forebode_engine::schedule::{Driver, Natural, Scheduler};
use forebode_engine::{Machine, Stride, Watch};
use forebode_posix_model::{Posix, World};

/// A pipe that stays open and silent for this long is not waited for.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);
/// Nor is one that brings more than this, since it may never end.
const MAX_BYTES: usize = 256 << 20;

static IS_RESERVED: AtomicBool = AtomicBool::new(false);

/// Says that forebode has its own use for its standard input.
pub fn reserve() {
    IS_RESERVED.store(true, Ordering::Relaxed);
}

/// Gives `world` our standard input, if that is a file, or a pipe that the natural run reads.
pub fn pass_on(subject: &Subject, world: &mut World, settings: &Settings) {
    if IS_RESERVED.load(Ordering::Relaxed) || pass_on_file(world) || !may_hold_data() {
        return;
    }
    match is_read(subject, world, settings).then(|| read_whole(&settings.stop)).flatten() {
        Some(bytes) => world.stdin = bytes,
        None => world.refuses_stdin = true,
    }
}

/// Whether our standard input is a file that `world` now has. Its offset stays where it is.
pub fn pass_on_file(world: &mut World) -> bool {
    let rest = || {
        let mut file = own_stdin()?;
        let size = file.metadata().ok().filter(|own| own.is_file())?.len();
        let offset = file.stream_position().ok()?;
        let rest = Some(size.saturating_sub(offset) as usize).filter(|&own| own <= MAX_BYTES)?;
        let mut bytes = vec![0; rest];
        file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    };
    // An empty one would hide that the program was given no input.
    let Some(bytes) = rest().filter(|bytes| !bytes.is_empty()) else { return false };
    (world.stdin, world.stdin_is_file) = (bytes, true);
    true
}

fn own_stdin() -> Option<File> {
    std::io::stdin().as_fd().try_clone_to_owned().ok().map(File::from)
}

/// Terminals and `/dev/null` are devices.
fn may_hold_data() -> bool {
    own_stdin().and_then(|file| file.metadata().ok()).is_some_and(|own| {
        own.file_type().is_fifo() || own.file_type().is_socket() || own.is_file() && own.len() > 0
    })
}

/// Makes the natural run, with no detector, up to its first use of the standard input.
fn is_read(subject: &Subject, world: &World, settings: &Settings) -> bool {
    let program = subject.program();
    let mut run = Machine::new(program.clone(), Posix::new(program, Arc::new(world.clone())), ());
    run.max_threads = settings.max_threads;
    let mut driver =
        Driver::new(Stride::new(Watch::Nothing), settings.max_instructions).until(&settings.stop);
    let mut scheduler = Natural::new(1);
    while !run.environment.has_read_stdin()
        && let Some(next) = driver.choose(&mut run, &mut scheduler)
    {
        scheduler.moved(next.thread, &driver.make(&mut run, next));
    }
    run.environment.has_read_stdin()
}

/// `None` if its end does not come. The reading thread may then stay blocked until we exit.
fn read_whole(stop: &AtomicBool) -> Option<Vec<u8>> {
    let (sender, pieces) = mpsc::sync_channel(1);
    let reader = move || loop {
        let mut piece = vec![0; 1 << 16];
        match std::io::stdin().read(&mut piece) {
            Ok(count) => piece.truncate(count),
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => continue,
            Err(_) => break,
        }
        let is_last = piece.is_empty();
        if sender.send(piece).is_err() || is_last {
            break;
        }
    };
    std::thread::Builder::new().spawn(reader).ok()?;
    let (mut bytes, mut last_heard) = (Vec::new(), Instant::now());
    while bytes.len() <= MAX_BYTES
        && last_heard.elapsed() < PATIENCE
        && !stop.load(Ordering::Relaxed)
    {
        match pieces.recv_timeout(POLL) {
            Ok(piece) if piece.is_empty() => return Some(bytes),
            Ok(piece) => {
                bytes.extend(piece);
                last_heard = Instant::now();
            }
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) => break,
        }
    }
    None
}
