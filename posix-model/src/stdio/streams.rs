//! Opening, positioning and closing streams.

use forebode_engine::memory::Origin;
use forebode_engine::{AccessKind, Call, WaitKey};

use super::file::{File, Flag};
use super::{BUFSIZ, buffer, unread};
use crate::call_ext::CallExt;
use crate::errno::EINVAL;
use crate::files::flags::*;
use crate::files::{self, Whence};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, Stop, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("fopen fopen64", fopen).or_null(),
    ordered("fdopen", fdopen).or_null(),
    ordered("freopen freopen64", freopen).or_null(),
    ordered("tmpfile tmpfile64", tmpfile).or_null(),
    ordered("fmemopen", fmemopen).or_null(),
    ordered("open_memstream", open_memstream).or_null(),
    ordered("fclose", fclose),
    ordered("fseek fseeko fseeko64", fseek),
    ordered("ftell ftello ftello64", |posix, call| returns(tell(posix, call)?)),
    ordered("fgetpos fgetpos64", fgetpos),
    ordered("fsetpos fsetpos64", fsetpos),
    ordered("rewind", rewind),
    ordered("fflush fflush_unlocked", flush),
    ordered("setvbuf", |posix, call| {
        let (mode, buffer) = (call.int(2), [call.word(1), call.word(3)]);
        set_buffering(posix, call, mode, buffer)
    }),
    ordered("setbuf", |posix, call| set_buffer(posix, call, BUFSIZ)),
    ordered("setbuffer", |posix, call| {
        let size = call.word(2);
        set_buffer(posix, call, size)
    }),
    ordered("setlinebuf", |posix, call| set_buffering(posix, call, LINE_BUFFERED, [0; 2])),
];

const FULLY_BUFFERED: i32 = 0;
const LINE_BUFFERED: i32 = 1;
const UNBUFFERED: i32 = 2;

fn set_buffer(posix: &mut Posix, call: &mut Call<'_>, size: u64) -> Outcome {
    let base = call.word(1);
    set_buffering(posix, call, if base == 0 { UNBUFFERED } else { FULLY_BUFFERED }, [base, size])
}

/// As in glibc, a stream that is given no buffer keeps the one that it has.
fn set_buffering(
    posix: &mut Posix,
    call: &mut Call<'_>,
    mode: i32,
    [base, size]: [u64; 2],
) -> Outcome {
    let file = File::argument(call, 0)?;
    if (base != 0 || mode == UNBUFFERED) && !posix.world.edition.is_gentle() {
        buffer::flush(posix, call, file)?;
        file.give_buffer(call, if mode == UNBUFFERED { 0 } else { base }, size)?;
    }
    file.set(call, Flag::LineBuffered, mode == LINE_BUFFERED)?;
    file.set(call, Flag::Unbuffered, mode == UNBUFFERED).and(returns(0))
}

/// The flags of `open` that the mode in this argument stands for.
fn mode_flags(call: &mut Call<'_>, index: usize) -> Result<i32> {
    let mode = call.text(index)?;
    let flags = match mode.first() {
        Some(b'r') => O_RDONLY,
        Some(b'w') => O_WRONLY | O_CREAT | O_TRUNC,
        Some(b'a') => O_WRONLY | O_CREAT | O_APPEND,
        _ => return Err(EINVAL.into()),
    };
    mode[1..].iter().try_fold(flags, |flags, letter| match letter {
        b'+' => Ok(flags & !O_ACCMODE | O_RDWR),
        b'x' => Ok(flags | O_EXCL),
        b'e' => Ok(flags | O_CLOEXEC),
        b',' => Err(not_modelled("a stream with a character set")),
        _ => Ok(flags),
    })
}

/// Opens the path in the first argument, and returns the descriptor and its flags.
fn open_path(posix: &mut Posix, call: &mut Call<'_>, path: &[u8]) -> Result<(i32, i32)> {
    let flags = mode_flags(call, 1)?;
    let descriptor = files::open(posix, call, path, flags, 0o666)?;
    if flags & (O_ACCMODE | O_APPEND) == O_WRONLY | O_APPEND {
        // A pipe has no end to go to.
        _ = files::seek(posix, descriptor, 0, Whence::End);
    }
    Ok((descriptor, flags))
}

fn fopen(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let path = call.text(0)?;
    let (descriptor, flags) = open_path(posix, call, &path)?;
    returns(File::create(call, descriptor, flags)?.address)
}

fn fdopen(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (descriptor, wanted) = (call.int(0), mode_flags(call, 1)?);
    let flags = posix.descriptors.flags(descriptor)?;
    require([O_RDWR, wanted & O_ACCMODE].contains(&(flags & O_ACCMODE)), EINVAL)?;
    posix.descriptors.set_flags(descriptor, flags | wanted & O_APPEND)?;
    returns(File::create(call, descriptor, wanted)?.address)
}

/// The stream keeps its descriptor's number, so that redirecting `stdout` redirects 1.
fn freopen(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let file = File::argument(call, 2)?;
    buffer::flush(posix, call, file)?;
    let old = file.descriptor(call)?;
    let path = match call.word(0) {
        0 => files::path_of(posix, posix.descriptors.get(old)?.target)
            .ok_or_else(|| not_modelled("`freopen` of a file that has no name"))?
            .into_bytes(),
        _ => call.text(0)?,
    };
    let (mut descriptor, flags) = open_path(posix, call, &path)?;
    if old >= 0 && old != descriptor {
        files::redirect(posix, call, descriptor, old)?;
        files::close(posix, call, std::mem::replace(&mut descriptor, old))?;
    }
    posix.buffers.unread.discard(file.address);
    file.attach(call, descriptor, flags)?;
    returns(file.address)
}

fn tmpfile(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let descriptor = files::open_unnamed(posix, call)?;
    returns(File::create(call, descriptor, O_RDWR)?.address)
}

fn fmemopen(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let ([buffer, size], flags) = (call.words(), mode_flags(call, 2)?);
    let descriptor = files::open_buffer(posix, call, buffer, size, flags)?;
    returns(File::create(call, descriptor, flags)?.address)
}

fn open_memstream(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let results = call.words();
    let descriptor = files::open_growing(posix, call, results)?;
    returns(File::create(call, descriptor, O_WRONLY)?.address)
}

fn fclose(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let file = File::argument(call, 0)?;
    let descriptor = file.descriptor(call)?;
    let flushed = match buffer::flush(posix, call, file) {
        Err(stop @ Stop::Wait(_)) => return Err(stop),
        flushed => flushed,
    };
    files::announce_close(posix, call, descriptor)?;
    posix.buffers.unread.discard(file.address);
    posix.habits.read_ahead.forget(posix.descriptors.get(descriptor).ok(), descriptor);
    posix.locks.forget(file.address);
    call.wake(WaitKey::Object(file.address));
    let is_static = posix.process.standard_streams.contains(&file.address);
    match call.memory().live_object_at(file.address) {
        Some(object) if object.origin == Origin::Library && !is_static => call.free(object),
        _ => {
            call.touch(AccessKind::Write, file.address, 1)?;
            file.attach(call, -1, O_RDWR)?;
        }
    }
    files::close(posix, call, descriptor).and(flushed).and(returns(0))
}

fn flush(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if call.word(0) == 0 {
        return buffer::flush_all(posix, call).and(returns(0));
    }
    let file = File::argument(call, 0)?;
    buffer::flush(posix, call, file)?;
    let descriptor = file.descriptor(call)?;
    unread::synchronise(posix, file.address, descriptor);
    files::flush(posix, call, descriptor).and(returns(0))
}

fn tell(posix: &mut Posix, call: &mut Call<'_>) -> Result<u64> {
    let file = File::argument(call, 0)?;
    let unflushed = posix.buffers.unflushed_len(file) as u64;
    let descriptor = file.descriptor(call)?;
    let appends = unflushed > 0 && posix.descriptors.flags(descriptor)? & O_APPEND != 0;
    let whence = if appends { Whence::End } else { Whence::Current };
    let offset = files::seek(posix, descriptor, 0, whence)? + unflushed;
    Ok(offset.saturating_sub(posix.buffers.unread.len(file.address) as u64))
}

fn seek(posix: &mut Posix, call: &mut Call<'_>, distance: u64, whence: Whence) -> Outcome {
    let file = File::argument(call, 0)?;
    let descriptor = file.descriptor(call)?;
    buffer::flush(posix, call, file)?;
    // If the stream cannot seek, it keeps what is unread.
    files::seek(posix, descriptor, 0, Whence::Current)?;
    unread::give_up(posix, file.address, descriptor);
    files::seek(posix, descriptor, distance as i64, whence)?;
    file.set(call, Flag::AtEnd, false).and(returns(0))
}

fn fseek(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (distance, whence) = (call.word(1), Whence::argument(call, 2)?);
    seek(posix, call, distance, whence)
}

fn fgetpos(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (offset, position) = (tell(posix, call)?, call.word(1));
    call.store_words(position, &[offset])?;
    returns(0)
}

fn fsetpos(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let position = call.word(1);
    let offset = call.load_word(position, 8)?;
    seek(posix, call, offset, Whence::Start)
}

fn rewind(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    File::argument(call, 0)?.set(call, Flag::HasFailed, false)?;
    seek(posix, call, 0, Whence::Start)
}
