//! Reading from streams, without formats.

use forebode_engine::number::{IntOp, Predicate};
use forebode_engine::symbolic::{Bytes, Value};
use forebode_engine::{AccessKind, Call, Fault};

use super::file::{File, Flag};
use super::{EOF, buffer};
use crate::call_ext::{CallExt, terminated};
use crate::errno::EINVAL;
use crate::habits::Habit;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, Stop, copies, ordered, require, returns};
use crate::{files, heap};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("fgetc getc _IO_getc", |posix, call| {
        get_character(posix, File::argument(call, 0)?, call)
    }),
    ordered("fgetc_unlocked getc_unlocked __uflow", |posix, call| {
        File::argument(call, 0)?.read_unlocked(posix, call, get_character)
    }),
    ordered("getchar", |posix, call| get_character(posix, File::stdin(posix, call)?, call)),
    ordered("getchar_unlocked", |posix, call| {
        File::stdin(posix, call)?.read_unlocked(posix, call, get_character)
    }),
    ordered("ungetc", ungetc),
    ordered("fread", |posix, call| fread(posix, File::argument(call, 3)?, call)).or_null(),
    ordered("fread_unlocked", |posix, call| {
        File::argument(call, 3)?.read_unlocked(posix, call, fread)
    })
    .or_null(),
    ordered("fgets", |posix, call| fgets(posix, File::argument(call, 2)?, call)).or_null(),
    ordered("fgets_unlocked", |posix, call| {
        File::argument(call, 2)?.read_unlocked(posix, call, fgets)
    })
    .or_null(),
    ordered("getline", |posix, call| getdelim(posix, call, &u64::from(b'\n').into(), 2)),
    ordered("getdelim __getdelim", |posix, call| getdelim(posix, call, &call.value(2), 3)),
];

/// What glibc's `getline` allocates at first.
const FIRST_LINE_BUFFER: u64 = 120;
/// A device that never ends has no longer lines.
const MAX_LINE: u64 = 1 << 26;

/// Fewer bytes than `size` mean that the input has ended, or failed.
fn read(posix: &mut Posix, file: File, call: &mut Call<'_>, size: u64) -> Result<Bytes> {
    let descriptor = file.descriptor_unless(call, Flag::CannotRead)?;
    buffer::flush(posix, call, file)?;
    let (given, mut least) = (file.given_buffer(call)?, 0);
    if let Some((base, _)) = given {
        call.touch(AccessKind::AtomicWrite, base, 1)?;
    }
    if buffer::has_buffer(posix, call, file)? && descriptor >= 0 {
        posix.habits.read_ahead.note(
            posix.descriptors.get(descriptor).ok(),
            descriptor,
            posix.family.has_others(),
        );
        if posix.world.has_habit(Habit::BuffersStreams) {
            least = given.map_or(buffer::CAPACITY as u64, |own| own.1);
        }
    }
    let mut bytes = posix.buffers.unread.take(file.address, size as usize);
    while (bytes.len() as u64) < size && !file.has(call, Flag::AtEnd)? {
        let wanted = least.max(size - bytes.len() as u64);
        let read =
            |posix: &mut Posix, call: &mut Call<'_>| files::read(posix, call, descriptor, wanted);
        let more = match posix.world.edition.is_gentle() {
            true => read(posix, call),
            false => files::holding(posix, call, descriptor, read),
        };
        match file.note_failure(call, more) {
            Ok(more) if more.is_empty() => file.set(call, Flag::AtEnd, true)?,
            Ok(more) if bytes.is_empty() => bytes = more,
            Ok(more) => bytes.append(&more),
            Err(stop) => return cut_short(posix, file, call, bytes, stop),
        }
    }
    if bytes.len() as u64 > size {
        posix.buffers.unread.put_back(file.address, bytes.slice(size as usize..bytes.len()));
        bytes = bytes.slice(0..size as usize);
    }
    Ok(bytes)
}

/// The next byte, unless the input has ended.
fn read_byte(posix: &mut Posix, file: File, call: &mut Call<'_>) -> Result<Option<Value>> {
    let bytes = read(posix, file, call, 1)?;
    call.depend_on_bytes(&bytes)?;
    Ok(bytes.values().next())
}

/// A call that must wait gives back what it has read, and starts afresh when it is woken.
fn cut_short(
    posix: &mut Posix,
    file: File,
    call: &mut Call<'_>,
    bytes: Bytes,
    stop: Stop,
) -> Result<Bytes> {
    match stop {
        _ if bytes.is_empty() => Err(stop),
        Stop::Error(errno) => errno.set(posix, call).map(|()| bytes).map_err(Stop::from),
        _ => {
            posix.buffers.unread.put_back(file.address, bytes);
            Err(stop)
        }
    }
}

/// Reads up to and including `delimiter`, but at most `limit` bytes.
fn read_line(
    posix: &mut Posix,
    file: File,
    call: &mut Call<'_>,
    delimiter: &Value,
    limit: u64,
) -> Result<Bytes> {
    let mut line = Bytes::default();
    while (line.len() as u64) < limit {
        let byte = match read_byte(posix, file, call) {
            Ok(None) => break,
            Ok(Some(byte)) => byte,
            Err(stop) => return cut_short(posix, file, call, line, stop),
        };
        let is_last = call.decide(&byte.compare(Predicate::Equal, 8, delimiter));
        line.push(byte);
        if is_last {
            break;
        }
        if line.len() as u64 > MAX_LINE {
            return Err(Fault::limit(format!("a line is longer than {MAX_LINE} bytes")).into());
        }
    }
    leave_to_overtaken(posix, file, call, &line)?;
    Ok(line)
}

/// A call that has been overtaken, as [`File::read_unlocked`] explains, gets these `bytes` again.
fn leave_to_overtaken(
    posix: &mut Posix,
    file: File,
    call: &mut Call<'_>,
    bytes: &Bytes,
) -> Result<()> {
    if file.overtakes_read(call)? {
        posix.buffers.unread.put_back(file.address, bytes.clone());
    }
    Ok(())
}

fn get_character(posix: &mut Posix, file: File, call: &mut Call<'_>) -> Outcome {
    let Some(byte) = read_byte(posix, file, call)? else { return returns(EOF) };
    leave_to_overtaken(posix, file, call, &Bytes::from_iter([byte.clone()]))?;
    returns(byte)
}

fn ungetc(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (character, file) = (call.value(0), File::argument(call, 1)?);
    if call.decide(&character.compare(Predicate::Equal, 32, &EOF.into())) {
        return returns(EOF);
    }
    posix.buffers.unread.put_back(file.address, Bytes::from_iter([character.clone()]));
    file.set(call, Flag::AtEnd, false).and(returns(character.truncate(8)))
}

fn fread(posix: &mut Posix, file: File, call: &mut Call<'_>) -> Outcome {
    let (buffer, size) = call.range(0, &call.value(1).binary(IntOp::Mul, 64, &call.value(2)));
    let bytes = read(posix, file, call, size)?;
    leave_to_overtaken(posix, file, call, &bytes)?;
    let items = (bytes.len() as u64).checked_div(call.word(1)).unwrap_or(0);
    copies(buffer, bytes, items)
}

fn fgets(posix: &mut Posix, file: File, call: &mut Call<'_>) -> Outcome {
    let (buffer, size) = call.range(0, &call.value(1).truncate(32));
    let size @ 1.. = size as i32 else { return returns(0) };
    let line = read_line(posix, file, call, &u64::from(b'\n').into(), size as u64 - 1)?;
    if line.is_empty() && size > 1 { returns(0) } else { copies(buffer, terminated(line), buffer) }
}

fn getdelim(posix: &mut Posix, call: &mut Call<'_>, delimiter: &Value, stream: usize) -> Outcome {
    let (file, [buffer_at, size_at]) = (File::argument(call, stream)?, call.words());
    require(buffer_at != 0 && size_at != 0, EINVAL)?;
    let mut buffer = call.load_word(buffer_at, 8)?;
    let size = if buffer == 0 { 0 } else { call.load_word(size_at, 8)? };
    let line = read_line(posix, file, call, delimiter, u64::MAX)?;
    let length = line.len() as u64;
    if length >= size {
        let size = (length + 1).max(if size == 0 { FIRST_LINE_BUFFER } else { 2 * size });
        buffer = heap::resize(call, buffer, size)?;
        call.store_words(buffer_at, &[buffer])?;
        call.store_words(size_at, &[size])?;
    }
    if length == 0 { returns(EOF) } else { copies(buffer, terminated(line), length) }
}
