//! What a stream has yet to write. `_exit` and a crash lose it, and `fork` doubles it.
//!
//! A terminal shows output as it comes and a pipe shows it late, and either can hide what the other
//! shows. So the run's own outputs are buffered only under [`Habit::BuffersStreams`], or if
//! the program has given them a buffer.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use forebode_engine::memory::layout;
use forebode_engine::symbolic::Bytes;
use forebode_engine::{AccessKind, Call, Stream, ViolationKind, fingerprint_of};

use super::file::{File, Flag};
use super::unread::{self, Unread};
use crate::digest_map::DigestMap;
use crate::files::{self, FileSystem, OpenFile, Target};
use crate::habits::Habit;
use crate::posix::Posix;
use crate::table::{Result, Stop};

/// As glibc takes it from a file's block size.
pub(super) const CAPACITY: usize = 4096;

/// Those of one process.
#[derive(Clone, Default, Hash)]
pub(crate) struct Buffers {
    pub(super) unread: Unread,
    /// By the address of their stream. None is empty.
    unflushed: DigestMap<u64, Unflushed>,
}

/// It is kept as the writes that made it, so that one more costs the same however many there are.
#[derive(Clone, Default)]
struct Unflushed {
    descriptor: i32,
    writes: im::Vector<Arc<Bytes>>,
    len: usize,
    digest: u64,
}

impl Hash for Unflushed {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.descriptor, self.digest).hash(hasher);
    }
}

impl Buffers {
    pub(super) fn unflushed_len(&self, file: File) -> usize {
        self.unflushed.get(&file.address).map_or(0, |own| own.len)
    }
}

/// The output of the run that a write reaches at once, if any. `file` is the stream that it uses.
pub(crate) fn immediate_output(
    posix: &mut Posix,
    call: &Call<'_>,
    (file, descriptor): (Option<File>, i32),
) -> Result<Option<Stream>> {
    let Some(stream) = posix.descriptors.output_stream(descriptor) else { return Ok(None) };
    match file {
        Some(file) if has_buffer(posix, call, file)? => {
            posix.habits.early_output.note(stream, posix.family.has_others());
            let lags = posix.buffers.unflushed_len(file) > 0
                || posix.world.has_habit(Habit::BuffersStreams)
                || file.given_buffer(call)?.is_some();
            Ok(Some(stream).filter(|_| !lags))
        }
        Some(file) if posix.buffers.unflushed_len(file) > 0 => Ok(None),
        _ => {
            posix.habits.early_output.bypass(stream);
            Ok(Some(stream))
        }
    }
}

pub(super) fn has_buffer(posix: &Posix, call: &Call<'_>, file: File) -> Result<bool> {
    Ok(!posix.world.edition.is_gentle() && !file.has(call, Flag::Unbuffered)?)
}

/// Writes to the stream's `descriptor`, now or later.
pub(crate) fn write(
    posix: &mut Posix,
    call: &mut Call<'_>,
    (file, descriptor): (File, i32),
    bytes: Bytes,
) -> Result<()> {
    if let Some(stream) = immediate_output(posix, call, (Some(file), descriptor))? {
        call.print(stream, &bytes);
        return Ok(());
    }
    let target = posix.descriptors.get(descriptor).map(|own| own.target);
    let given = file.given_buffer(call)?;
    let can_lag = matches!(target, Ok(Target::Inode(_) | Target::Channel(_) | Target::Output(_)))
        || matches!(target, Ok(Target::Null)) && given.is_some();
    if !can_lag || !has_buffer(posix, call, file)? {
        flush(posix, call, file)?;
        return files::write(posix, call, descriptor, bytes);
    }
    let held = posix.buffers.unflushed_len(file);
    let (total, capacity) = (held + bytes.len(), given.map_or(CAPACITY, |own| own.1 as usize));
    let whole_blocks = if total > capacity { total - total % capacity } else { 0 };
    let whole_lines = match file.has(call, Flag::LineBuffered)? {
        true => bytes.data.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| held + at + 1),
        false => 0,
    };
    let mut rest = bytes;
    if let due @ 1.. = whole_blocks.max(whole_lines) {
        let mut all = held_bytes(posix, call, file)?;
        all.append(&rest);
        drain(posix, call, (file, descriptor), all.slice(0..due))?;
        rest = all.slice(due..total);
    }
    posix.buffered_writes += 1;
    hold(posix, call, (file, descriptor), rest)
}

/// Adds to the stream's buffer. Its lock keeps its calls from racing with each other there.
fn hold(
    posix: &mut Posix,
    call: &mut Call<'_>,
    (file, descriptor): (File, i32),
    bytes: Bytes,
) -> Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    let mut held = posix.buffers.unflushed.remove(&file.address).unwrap_or_default();
    if let Some((base, _)) = file.given_buffer(call)? {
        let end = base.wrapping_add(held.len as u64);
        call.touch(AccessKind::AtomicWrite, end, bytes.len() as u64)?;
        call.poke(end, &bytes)?;
    }
    (held.len, held.digest) = (held.len + bytes.len(), fingerprint_of((held.digest, &bytes)));
    held.writes.push_back(Arc::new(bytes));
    posix.buffers.unflushed.insert(file.address, Unflushed { descriptor, ..held });
    Ok(())
}

/// A buffer of the program's own holds whatever the program has left there.
fn held_bytes(posix: &Posix, call: &mut Call<'_>, file: File) -> Result<Bytes> {
    let mut bytes = Bytes::default();
    let Some(held) = posix.buffers.unflushed.get(&file.address) else { return Ok(bytes) };
    if let Some((base, _)) = file.given_buffer(call)? {
        call.touch(AccessKind::AtomicRead, base, held.len as u64)?;
        // The locals of `main` are left to other threads, but exit handlers use its stack again.
        if call.depth() == 1 && layout::is_stack(base) {
            let detail = || {
                "a stream's buffer is flushed after `main`, whose local it is, has returned"
                    .to_owned()
            };
            call.lapse(ViolationKind::UseAfterReturn, detail)?;
        }
        return Ok(call.peek_in_passing(base, held.len as u64)?);
    }
    held.writes.iter().for_each(|write| bytes.append(write));
    Ok(bytes)
}

/// Writes `bytes`, and empties the stream's buffer. A call that must wait starts afresh when it is
/// woken, so then nothing changes.
fn drain(
    posix: &mut Posix,
    call: &mut Call<'_>,
    (file, descriptor): (File, i32),
    bytes: Bytes,
) -> Result<()> {
    let written = files::write(posix, call, descriptor, bytes);
    if !matches!(written, Err(Stop::Wait(_))) {
        posix.buffers.unflushed.remove(&file.address);
    }
    file.note_failure(call, written)
}

pub(super) fn flush(posix: &mut Posix, call: &mut Call<'_>, file: File) -> Result<()> {
    let Some(held) = posix.buffers.unflushed.get(&file.address) else { return Ok(()) };
    let (descriptor, bytes) = (held.descriptor, held_bytes(posix, call, file)?);
    drain(posix, call, (file, descriptor), bytes)
}

/// Those of the caller's process. One that fails does not keep the others from it.
pub(crate) fn flush_all(posix: &mut Posix, call: &mut Call<'_>) -> Result<()> {
    for address in Vec::from_iter(posix.buffers.unflushed.keys().copied()) {
        match flush(posix, call, File { address }) {
            Err(Stop::Error(_)) => {}
            other => other?,
        }
    }
    Ok(())
}

/// As `exit` does. A child's can thus move its parent back in a file that both read.
pub(crate) fn settle_all(posix: &mut Posix, call: &mut Call<'_>) -> Result<()> {
    flush_all(posix, call)?;
    for address in posix.buffers.unread.streams() {
        unread::synchronise(posix, address, File { address }.descriptor(call)?);
    }
    Ok(())
}

/// What the streams of all processes have yet to write, and where to.
fn unflushed(posix: &Posix) -> impl Iterator<Item = (OpenFile, Vec<u8>)> {
    let parked = posix.family.buffers().map(|(space, buffers)| (Some(space), buffers));
    parked.chain([(None, &posix.buffers)]).flat_map(move |(space, buffers)| {
        buffers.unflushed.values().filter_map(move |own| {
            let bytes = own.writes.iter().flat_map(|write| &write.data).copied().collect();
            Some((posix.descriptors.get_in(space, own.descriptor)?, bytes))
        })
    })
}

/// The files as they would be if all processes flushed their streams.
pub(crate) fn files_once_flushed(posix: &Posix) -> FileSystem {
    let mut files = posix.file_system.clone();
    unflushed(posix).for_each(|(file, bytes)| files::write_unseen(&mut files, &file, &bytes));
    files
}

/// What all processes would add to this output if they flushed their streams.
pub(crate) fn unflushed_output(posix: &Posix, stream: Stream) -> Vec<u8> {
    let own = unflushed(posix).filter(|own| own.0.target == Target::Output(stream));
    own.flat_map(|own| own.1).collect()
}

/// For a run that ends where a real server would go on, and write its logs in the end. A reply that
/// has not been flushed by now would never have reached its client.
pub(crate) fn flush_logs(posix: &mut Posix, call: &mut Call<'_>) {
    posix.file_system = files_once_flushed(posix);
    for stream in Stream::STANDARD {
        call.print(stream, &unflushed_output(posix, stream).into());
    }
    posix.buffers = Buffers::default();
    posix.family.forget_buffers();
}
