//! The files behind `fmemopen` and `open_memstream`. Their descriptors are negative, so that only
//! their streams reach them.

use forebode_engine::symbolic::Bytes;
use forebode_engine::{AccessKind, Call};

use super::descriptors::Target;
use super::flags::{O_ACCMODE, O_APPEND, O_RDWR, O_TRUNC, O_WRONLY};
use super::memory_file::{MemoryFile, Owner, allocate};
use crate::errno::ENOSPC;
use crate::posix::Posix;
use crate::table::{Result, require};

fn install(posix: &mut Posix, file: MemoryFile, flags: i32) -> Result<i32> {
    let number = posix.descriptors.first_free(i32::MIN..-1)?;
    posix.descriptors.install(number, Target::Memory(number), flags);
    posix.descriptors.memory_files.insert(number, file);
    let offset = if flags & O_APPEND == 0 { 0 } else { file.length };
    posix.descriptors.update(number, |file| file.offset = offset).and(Ok(number))
}

/// The library provides the buffer if it is null.
pub(crate) fn open_buffer(
    posix: &mut Posix,
    call: &mut Call<'_>,
    buffer: u64,
    capacity: u64,
    flags: i32,
) -> Result<i32> {
    let (buffer, owner) = if buffer == 0 {
        (allocate(call, capacity)?, Owner::Library)
    } else {
        (buffer, Owner::Program)
    };
    if flags & (O_TRUNC | O_ACCMODE) == O_TRUNC | O_RDWR && capacity > 0 {
        call.store(buffer, 1, &0.into())?;
    }
    let length = match flags & (O_TRUNC | O_APPEND) {
        0 => capacity,
        O_TRUNC => 0,
        _ => call.read_string(buffer, capacity)?.len() as u64,
    };
    install(posix, MemoryFile { buffer, capacity, length, owner }, flags)
}

pub(crate) fn open_growing(
    posix: &mut Posix,
    call: &mut Call<'_>,
    results: [u64; 2],
) -> Result<i32> {
    const FIRST_CAPACITY: u64 = 128;
    let buffer = allocate(call, FIRST_CAPACITY)?;
    install(
        posix,
        MemoryFile { buffer, capacity: FIRST_CAPACITY, length: 0, owner: Owner::Shared(results) },
        O_WRONLY,
    )
}

/// Returns where the bytes end. It fails if only some of them fit.
pub(super) fn write(
    posix: &mut Posix,
    call: &mut Call<'_>,
    number: i32,
    offset: Option<u64>,
    bytes: &Bytes,
) -> Result<u64> {
    let mut file = posix.descriptors.memory_files[&number];
    let offset = offset.unwrap_or(file.length);
    let wanted = offset + bytes.len() as u64;
    file.grow(call, wanted)?;
    let end = wanted.min(file.capacity);
    file.store(call, offset, &bytes.slice(0..end.saturating_sub(offset) as usize))?;
    if end > file.length {
        file.length = end;
        file.store(call, end.min(file.capacity - 1), &vec![0].into())?;
    }
    posix.descriptors.memory_files.insert(number, file);
    posix.descriptors.update(number, |file| file.offset = end)?;
    require(end == wanted, ENOSPC).and(Ok(end))
}

/// Tells the program where a growing buffer is. Other descriptors have nothing to flush.
pub(crate) fn flush(posix: &Posix, call: &mut Call<'_>, number: i32) -> Result<()> {
    if let Some(&MemoryFile { buffer, length, owner: Owner::Shared(results), .. }) =
        posix.descriptors.memory_files.get(&number)
    {
        let size = length.min(posix.descriptors.get(number)?.offset);
        for (address, word) in results.into_iter().zip([buffer, size]) {
            call.touch(AccessKind::AtomicWrite, address, 8)?;
            call.poke_word(address, 8, word)?;
        }
    }
    Ok(())
}

pub(super) fn close(posix: &mut Posix, call: &mut Call<'_>, number: i32) -> Result<()> {
    if let Some(file) =
        posix.descriptors.memory_files.remove(&number).filter(|file| file.owner == Owner::Library)
    {
        let block = call.block_to_free(file.buffer)?;
        call.free(block);
    }
    Ok(())
}
