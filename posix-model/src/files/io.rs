//! Reading, writing and seeking through descriptors.

use forebode_engine::Call;
use forebode_engine::symbolic::Bytes;

use super::descriptors::{OpenFile, Target};
use super::flags::O_APPEND;
use super::inode::InodeId;
use super::path::{Last, Place};
use super::{Buffers, FileSystem, check_size, happened, mappings, memory};
use crate::call_ext::CallExt;
use crate::errno::{EBADF, EINVAL, EISDIR, ENOTTY, ESPIPE};
use crate::input::Part;
use crate::intake::not_in_trace;
use crate::network;
use crate::posix::Posix;
use crate::stdio::occasions::Source;
use crate::system::PAGE_SIZE;
use crate::table::{Function, Outcome, Result, copies, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("read", read_buffer),
    ordered("pread pread64", pread),
    ordered("readv", readv),
    ordered("preadv preadv64", preadv),
    ordered("write", |posix, call| write_buffers(posix, call, single)),
    ordered("writev", |posix, call| write_buffers(posix, call, vector)),
    ordered("pwrite pwrite64", |posix, call| pwrite(posix, call, single)),
    ordered("pwritev pwritev64", |posix, call| pwrite(posix, call, vector)),
    ordered("lseek lseek64", lseek),
    ordered("ftruncate ftruncate64", ftruncate),
    ordered("truncate truncate64", truncate),
    ordered("posix_fallocate posix_fallocate64", allocate).or_code(),
    ordered("fsync fdatasync", fsync),
    ordered("posix_fadvise posix_fadvise64", |posix, call| {
        seekable(posix, call.int(0)).and(returns(0))
    })
    .or_code(),
    ordered("getrandom", getrandom),
];

/// At most `size` bytes, and none at the end of the input.
pub(crate) fn read(
    posix: &mut Posix,
    call: &mut Call<'_>,
    number: i32,
    size: u64,
) -> Result<Bytes> {
    let file = posix.descriptors.get(number)?;
    let bytes = read_at(posix, call, &file, size)?;
    if let Target::Inode(_) | Target::Memory(_) = file.target {
        posix.descriptors.update(number, |file| file.offset += bytes.len() as u64)?;
    }
    Ok(bytes)
}

pub(super) fn read_at(
    posix: &mut Posix,
    call: &mut Call<'_>,
    file: &OpenFile,
    size: u64,
) -> Result<Bytes> {
    require(file.is_readable(), EBADF)?;
    Ok(match file.target {
        Target::Inode(id) => {
            require(!posix.file_system.inode(id).is_directory(), EISDIR)?;
            read_file(posix, call, id, file.offset, size)?
        }
        Target::Channel(channel) => network::read(posix, call, channel, file.flags, size)?,
        Target::Memory(number) => {
            posix.descriptors.memory_files[&number].read(call, file.offset, size)?
        }
        Target::Stdin => read_stdin(posix, call, size)?,
        Target::Null | Target::Output(_) => Bytes::default(),
        Target::Zero => check_size(size).map(|()| vec![0; size as usize].into())?,
        Target::Random => read_random(posix, size)?,
    })
}

pub(super) fn unread_size(posix: &mut Posix, call: &mut Call<'_>, file: &OpenFile) -> Result<u64> {
    match file.target {
        Target::Inode(id) => Ok(posix.file_system.inode(id).len().saturating_sub(file.offset)),
        Target::Channel(channel) => network::unread_size(posix, call, channel),
        Target::Stdin => {
            posix.has_read_stdin = true;
            Ok(posix.world.stdin_size() - posix.descriptors.stdin_read as u64)
        }
        Target::Output(_) => Ok(0),
        _ => Err(ENOTTY.into()),
    }
}

fn read_file(
    posix: &mut Posix,
    call: &Call<'_>,
    id: InodeId,
    offset: u64,
    size: u64,
) -> Result<Bytes> {
    let bytes = posix.file_system.read(id, offset, size, call.memory())?;
    if !bytes.is_empty() {
        posix.file_system.tell(id, happened::ACCESS);
    }
    let held = posix.world.files.held().iter().position(|file| InodeId::for_path(&file.path) == id);
    let part = if id == InodeId::STDIN { Some(Part::Stdin) } else { held.map(Part::File) };
    Ok(match part.filter(|_| posix.file_system.inode(id).is_original) {
        Some(part) => posix.world.read(call, part, offset as usize, &bytes),
        None => bytes.into(),
    })
}

fn read_stdin(posix: &mut Posix, call: &Call<'_>, size: u64) -> Result<Bytes> {
    posix.has_read_stdin = true;
    let start = posix.descriptors.stdin_read;
    let unread = &posix.world.stdin[start..];
    if size > unread.len() as u64 && posix.world.withheld.stdin.is_some() {
        return Err(not_in_trace("the rest of the standard input").into());
    }
    let bytes =
        posix.world.read(call, Part::Stdin, start, &unread[..unread.len().min(size as usize)]);
    posix.descriptors.stdin_read += bytes.len();
    Ok(bytes)
}

/// The same stream in every run: SplitMix64 of each byte's position.
fn read_random(posix: &mut Posix, size: u64) -> Result<Bytes> {
    check_size(size)?;
    let byte = |position: u64| {
        let mixed = (position + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 56) as u8
    };
    let start = posix.descriptors.random_read;
    posix.descriptors.random_read += size;
    Ok((start..start + size).map(byte).collect::<Vec<u8>>().into())
}

/// Writes all of `bytes`.
pub(crate) fn write(
    posix: &mut Posix,
    call: &mut Call<'_>,
    number: i32,
    bytes: Bytes,
) -> Result<()> {
    let file = posix.descriptors.get(number)?;
    if let Some(end) = write_at(posix, call, &file, bytes)? {
        posix.descriptors.update(number, |file| file.offset = end)?;
    }
    Ok(())
}

/// Changes only the contents of a file, in a copy of the file system that the program does not use.
pub(crate) fn write_unseen(files: &mut FileSystem, file: &OpenFile, bytes: &[u8]) {
    if let Target::Inode(id) = file.target {
        let offset = place_of_write(files, file, id);
        files.edit(id, |contents| contents.write(offset, bytes));
    }
}

fn place_of_write(files: &FileSystem, file: &OpenFile, id: InodeId) -> u64 {
    if file.flags & O_APPEND == 0 { file.offset } else { files.inode(id).len() }
}

/// Returns where the bytes end, if they went into a file.
pub(super) fn write_at(
    posix: &mut Posix,
    call: &mut Call<'_>,
    file: &OpenFile,
    bytes: Bytes,
) -> Result<Option<u64>> {
    require(file.is_writable(), EBADF)?;
    match file.target {
        Target::Output(stream) => {
            posix.habits.early_output.bypass(stream);
            call.print(stream, &bytes);
        }
        Target::Channel(channel) => network::write_whole(posix, call, channel, file.flags, bytes)?,
        Target::Memory(number) => {
            let offset = Some(file.offset).filter(|_| file.flags & O_APPEND == 0);
            return memory::write(posix, call, number, offset, &bytes).map(Some);
        }
        Target::Inode(id) if !bytes.is_empty() => {
            let offset = place_of_write(&posix.file_system, file, id);
            let bytes = call.pin_bytes(bytes);
            let end = offset + bytes.len() as u64;
            check_size(end)?;
            let pages = posix.file_system.inode(id).len().div_ceil(PAGE_SIZE);
            posix.file_system.edit(id, |contents| contents.write(offset, &bytes));
            posix.habits.read_ahead.bypass(Source::File(id));
            if end.div_ceil(PAGE_SIZE) > pages {
                mappings::fit_to_file(posix, call, id);
            }
            posix.file_system.tell(id, happened::MODIFY);
            posix.file_system.mappings.refresh(call, id, offset, &bytes)?;
            return Ok(Some(end));
        }
        _ => {}
    }
    Ok(None)
}

pub(super) fn resize(posix: &mut Posix, call: &mut Call<'_>, id: InodeId, size: u64) -> Result<()> {
    require(size as i64 >= 0, EINVAL)?;
    require(!posix.file_system.inode(id).is_directory(), EISDIR)?;
    check_size(size)?;
    let kept = size.min(posix.file_system.inode(id).len());
    posix.file_system.edit(id, |contents| contents.resize(size));
    posix.file_system.tell(id, happened::MODIFY);
    posix.habits.read_ahead.bypass(Source::File(id));
    posix.file_system.mappings.clear_from(call, id, kept)?;
    mappings::fit_to_file(posix, call, id);
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Whence {
    Start,
    Current,
    End,
}

impl Whence {
    pub fn argument(call: &mut Call<'_>, index: usize) -> Result<Whence> {
        match call.int(index) {
            0 => Ok(Whence::Start),
            1 => Ok(Whence::Current),
            2 => Ok(Whence::End),
            3 | 4 => Err(not_modelled("seeking for data or holes")),
            _ => Err(EINVAL.into()),
        }
    }
}

pub(crate) fn seek(posix: &mut Posix, number: i32, distance: i64, whence: Whence) -> Result<u64> {
    let file = seekable(posix, number)?;
    let (length, buffer) = match file.target {
        Target::Inode(id) => (posix.file_system.inode(id).len(), None),
        Target::Memory(number) => {
            let buffer = posix.descriptors.memory_files[&number];
            (buffer.length, Some(buffer))
        }
        _ => return Ok(0),
    };
    let base = match whence {
        Whence::Start => 0,
        Whence::Current => file.offset,
        Whence::End => length,
    };
    let offset = (base as i64).checked_add(distance).filter(|&offset| offset >= 0);
    let offset = offset.ok_or(EINVAL)? as u64;
    require(buffer.is_none_or(|buffer| buffer.allows_offset(offset)), EINVAL)?;
    posix.descriptors.update(number, |file| file.offset = offset)?;
    Ok(offset)
}

pub(super) fn seekable(posix: &Posix, number: i32) -> Result<OpenFile> {
    let file = posix.descriptors.get(number)?;
    require(!file.target.is_unseekable(), ESPIPE)?;
    Ok(file)
}

/// The file of a `pread` or `pwrite`, as if it stood at their offset.
fn positioned(posix: &Posix, call: &mut Call<'_>) -> Result<OpenFile> {
    let (file, offset) = (seekable(posix, call.int(0))?, call.word(3));
    require(offset as i64 >= 0, EINVAL)?;
    Ok(OpenFile { offset, ..file })
}

fn deliver(buffer: u64, bytes: Bytes) -> Outcome {
    let count = bytes.len() as u64;
    copies(buffer, bytes, count)
}

fn read_buffer(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (number, (buffer, size)) = (call.int(0), call.range(1, &call.value(2)));
    deliver(buffer, read(posix, call, number, size)?)
}

fn pread(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (file, (buffer, size)) = (positioned(posix, call)?, call.range(1, &call.value(2)));
    deliver(buffer, read_at(posix, call, &file, size)?)
}

fn getrandom(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (buffer, size) = call.range(0, &call.value(1));
    deliver(buffer, read_random(posix, size)?)
}

/// Finds the buffers that the second and third arguments give.
type Locate = fn(&mut Call<'_>) -> Result<Buffers>;

fn single(call: &mut Call<'_>) -> Result<Buffers> {
    Ok(Buffers::argument(call, 1))
}

fn vector(call: &mut Call<'_>) -> Result<Buffers> {
    let (at, count) = (call.word(1), call.int(2) as u64);
    Buffers::vector(call, at, count)
}

fn readv(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (number, buffers) = (call.int(0), vector(call)?);
    let bytes = read(posix, call, number, buffers.size())?;
    buffers.scatter(call, 0, &bytes).and(returns(bytes.len() as u64))
}

fn preadv(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (file, buffers) = (positioned(posix, call)?, vector(call)?);
    let bytes = read_at(posix, call, &file, buffers.size())?;
    buffers.scatter(call, 0, &bytes).and(returns(bytes.len() as u64))
}

fn write_buffers(posix: &mut Posix, call: &mut Call<'_>, locate: Locate) -> Outcome {
    let (number, buffers) = (call.int(0), locate(call)?);
    let (file, size) = (posix.descriptors.get(number)?, buffers.size());
    if let Target::Channel(channel) = file.target {
        require(file.is_writable(), EBADF)?;
        return returns(network::write(posix, call, channel, file.flags, &buffers)?);
    }
    let bytes = buffers.gather(call, 0..size)?;
    write(posix, call, number, bytes).and(returns(size))
}

fn pwrite(posix: &mut Posix, call: &mut Call<'_>, locate: Locate) -> Outcome {
    let (file, buffers) = (positioned(posix, call)?, locate(call)?);
    let bytes = buffers.gather(call, 0..buffers.size())?;
    write_at(posix, call, &file, bytes).and(returns(buffers.size()))
}

fn lseek(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    returns(seek(posix, call.int(0), call.word(1) as i64, Whence::argument(call, 2)?)?)
}

fn writable_inode(posix: &Posix, number: i32) -> Result<InodeId> {
    match posix.descriptors.get(number)? {
        file @ OpenFile { target: Target::Inode(id), .. } if file.is_writable() => Ok(id),
        _ => Err(EINVAL.into()),
    }
}

fn ftruncate(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (id, size) = (writable_inode(posix, call.int(0))?, call.word(1));
    resize(posix, call, id, size).and(returns(0))
}

fn truncate(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let path = Place::new(&call.text(0)?).resolve(posix, Last::Follow)?;
    let (id, size) = (posix.file_system.find(&path)?, call.word(1));
    resize(posix, call, id, size).and(returns(0))
}

fn allocate(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (id, offset, size) = (writable_inode(posix, call.int(0))?, call.word(1), call.word(2));
    require(offset as i64 >= 0 && size as i64 > 0, EINVAL)?;
    if offset + size > posix.file_system.inode(id).len() {
        resize(posix, call, id, offset + size)?;
    }
    returns(0)
}

fn fsync(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let target = posix.descriptors.get(call.int(0))?.target;
    require(matches!(target, Target::Inode(_)), EINVAL).and(returns(0))
}
