//! Making, duplicating, controlling and closing descriptors.

use std::ops::RangeInclusive;

use forebode_engine::Call;

use super::descriptors::{OpenFile, Target};
use super::flags::*;
use super::inode::{Inode, InodeId, Kind};
use super::path::{AT, Form, Last, PLAIN, Place};
use super::{FileSystem, names};
use super::{discard_if_unused, record_locks};
use super::{happened, io, locks, memory, proc};
use crate::call_ext::CallExt;
use crate::errno::{EACCES, EBADF, EEXIST, EINVAL, EISDIR, ELOOP, ENOENT, ENOTDIR, ENOTTY, ENXIO};
use crate::network;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("open open64", |posix, call| open_argument(posix, call, PLAIN)),
    ordered("openat openat64", |posix, call| open_argument(posix, call, AT)),
    ordered("creat creat64", creat),
    ordered("close", |posix, call| {
        let number = call.int(0);
        close(posix, call, number).and(returns(0))
    }),
    ordered("close_range", |posix, call| {
        let (numbers, flags) = (call.int(0) as u32..=call.int(1) as u32, call.int(2));
        close_range(posix, call, numbers, flags)
    }),
    ordered("closefrom", |posix, call| {
        let first = call.int(0).max(0) as u32;
        close_range(posix, call, first..=u32::MAX, 0)
    }),
    ordered("dup", |posix, call| duplicate(posix, call.int(0), 0, false)),
    ordered("dup2", dup2),
    ordered("dup3", dup3),
    ordered("ioctl", ioctl),
    ordered("fcntl fcntl64", fcntl),
];

/// The flags that act only while a file is being opened, and those that it keeps.
const OPENING: i32 = O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_CLOEXEC;
const LASTING: i32 = O_ACCMODE | CHANGEABLE | O_LARGEFILE | O_DIRECTORY | O_NOFOLLOW | O_SYNC;
const CHANGEABLE: i32 = O_APPEND | O_NONBLOCK | O_NOATIME;

pub(crate) fn open(
    posix: &mut Posix,
    call: &mut Call<'_>,
    path: &[u8],
    flags: i32,
    permissions: u32,
) -> Result<i32> {
    open_place(posix, call, &Place::new(path), flags, permissions)
}

fn open_place(
    posix: &mut Posix,
    call: &mut Call<'_>,
    place: &Place,
    flags: i32,
    permissions: u32,
) -> Result<i32> {
    let unknown = flags & !(OPENING | LASTING);
    if unknown != 0 {
        return Err(not_modelled(format!("opening a file with the flags {unknown:#o}")));
    }
    let keeps_link = flags & O_NOFOLLOW != 0 || flags & (O_CREAT | O_EXCL) == O_CREAT | O_EXCL;
    let last = if keeps_link { Last::Keep } else { Last::Follow };
    proc::refresh(posix, call, &place.path, last)?;
    let path = place.resolve(posix, last)?;
    let number = first_free(posix, 0)?;
    let target = match Target::device_at(&path) {
        Some(device) => {
            require(flags & O_DIRECTORY == 0, ENOTDIR).and(Ok(device.in_world(&posix.world)))?
        }
        None => Target::Inode(open_inode(posix, call, &path, flags, permissions)?),
    };
    if let Target::Inode(id) = target {
        posix.file_system.tell(id, happened::OPEN);
    }
    posix.descriptors.install(number, target, flags & LASTING | O_LARGEFILE);
    posix.descriptors.set_closes_on_exec(number, flags & O_CLOEXEC != 0);
    Ok(number)
}

fn open_inode(
    posix: &mut Posix,
    call: &mut Call<'_>,
    path: &str,
    flags: i32,
    permissions: u32,
) -> Result<InodeId> {
    let has = |flag| flags & flag == flag;
    let find =
        if has(O_CREAT) { FileSystem::find_to_create } else { FileSystem::find_in_directory };
    let Some(id) = find(&mut posix.file_system, path)? else {
        require(has(O_CREAT), ENOENT)?;
        names::require_changeable(posix, path)?;
        return posix.file_system.create(path, Inode::new(Kind::File, permissions));
    };
    require(!has(O_CREAT | O_EXCL), EEXIST)?;
    let (reads, writes) =
        (flags & O_ACCMODE != O_WRONLY, flags & (O_ACCMODE | O_TRUNC) != O_RDONLY);
    let needed = u32::from(reads) * 0o400 + u32::from(writes) * 0o200;
    let is_permitted = posix.file_system.inode(id).permissions & needed == needed;
    require(is_permitted || posix.world.edition.guesses(), EACCES)?;
    if posix.file_system.inode(id).is_directory() {
        require(flags & (O_ACCMODE | O_CREAT | O_TRUNC) == O_RDONLY, EISDIR)?;
        return Ok(id);
    }
    require(!has(O_DIRECTORY), ENOTDIR)?;
    require(posix.file_system.inode(id).kind != Kind::Link, ELOOP)?;
    require(posix.file_system.inode(id).kind != Kind::Socket, ENXIO)?;
    if has(O_TRUNC) {
        io::resize(posix, call, id, 0)?;
    }
    Ok(id)
}

/// One more than the highest number that a descriptor may have.
pub(crate) fn descriptor_limit(posix: &Posix) -> i32 {
    posix.process.limits.open_files().try_into().unwrap_or(i32::MAX)
}

pub(crate) fn first_free(posix: &Posix, from: i32) -> Result<i32> {
    posix.descriptors.first_free(from..descriptor_limit(posix))
}

pub(crate) fn close(posix: &mut Posix, call: &mut Call<'_>, number: i32) -> Result<()> {
    memory::flush(posix, call, number)?;
    match posix.descriptors.get(number)?.target {
        Target::Inode(id) => record_locks::release(posix, call, id)?,
        Target::Output(stream) => posix.habits.early_output.bypass(stream),
        _ => {}
    }
    posix.descriptors.remove(number)?.map_or(Ok(()), |file| end_file(posix, call, file))
}

/// Nothing refers to this open file any more.
pub(crate) fn end_file(posix: &mut Posix, call: &mut Call<'_>, file: OpenFile) -> Result<()> {
    locks::release(call, &file);
    match file.target {
        Target::Inode(id) => {
            let event =
                if file.is_writable() { happened::CLOSE_WRITE } else { happened::CLOSE_NOWRITE };
            posix.file_system.tell(id, event);
            discard_if_unused(posix, id);
        }
        Target::Memory(number) => memory::close(posix, call, number)?,
        target => network::close(posix, call, target),
    }
    Ok(())
}

/// Closes the descriptors of which `is_closed` says so, given whether they close on `exec`.
pub(crate) fn close_where(
    posix: &mut Posix,
    call: &mut Call<'_>,
    is_closed: fn(bool) -> bool,
) -> Result<()> {
    for number in posix.descriptors.numbers() {
        if is_closed(posix.descriptors.closes_on_exec(number)?) {
            close(posix, call, number)?;
        }
    }
    Ok(())
}

fn close_range(
    posix: &mut Posix,
    call: &mut Call<'_>,
    numbers: RangeInclusive<u32>,
    flags: i32,
) -> Outcome {
    const UNSHARE: i32 = 2;
    const ON_EXEC: i32 = 4;
    require(!numbers.is_empty() && flags & !(UNSHARE | ON_EXEC) == 0, EINVAL)?;
    if flags & UNSHARE != 0 {
        return Err(not_modelled("giving a thread descriptors of its own"));
    }
    let is_named = |&number: &i32| numbers.contains(&(number as u32));
    for number in posix.descriptors.numbers().into_iter().filter(is_named) {
        if flags == ON_EXEC {
            posix.descriptors.set_closes_on_exec(number, true);
        } else {
            super::announce_close(posix, call, number)?;
            close(posix, call, number)?;
        }
    }
    returns(0)
}

fn open_argument(posix: &mut Posix, call: &mut Call<'_>, mut form: Form) -> Outcome {
    let (place, flags, permissions) = (form.place(call)?, form.word(call), form.word(call));
    returns(open_place(posix, call, &place, flags as i32, permissions as u32)? as u64)
}

fn creat(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (path, permissions) = (call.text(0)?, call.int(1) as u32);
    returns(open(posix, call, &path, O_WRONLY | O_CREAT | O_TRUNC, permissions)? as u64)
}

fn duplicate(posix: &mut Posix, number: i32, from: i32, closes_on_exec: bool) -> Outcome {
    require(number >= 0, EBADF)?;
    require((0..descriptor_limit(posix)).contains(&from), EINVAL)?;
    let copy = first_free(posix, from)?;
    posix.descriptors.duplicate(number, copy)?;
    posix.descriptors.opened.push(copy);
    posix.descriptors.set_closes_on_exec(copy, closes_on_exec);
    returns(copy as u64)
}

/// Makes `copy` refer to what `number` does, whatever it referred to before.
pub(crate) fn redirect(
    posix: &mut Posix,
    call: &mut Call<'_>,
    number: i32,
    copy: i32,
) -> Result<()> {
    posix.descriptors.get(number)?;
    require(number >= 0 && (0..descriptor_limit(posix)).contains(&copy), EBADF)?;
    if copy != number {
        // It need not have been open.
        _ = close(posix, call, copy);
        posix.descriptors.duplicate(number, copy)?;
    }
    Ok(())
}

fn dup2(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (number, copy) = (call.int(0), call.int(1));
    redirect(posix, call, number, copy).and(returns(copy as u64))
}

fn dup3(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (number, copy, flags) = (call.int(0), call.int(1), call.int(2));
    require(number != copy && flags & !O_CLOEXEC == 0, EINVAL)?;
    redirect(posix, call, number, copy)?;
    posix.descriptors.set_closes_on_exec(copy, flags != 0);
    returns(copy as u64)
}

fn ioctl(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const FIONREAD: i32 = 0x541b;
    const FIONBIO: i32 = 0x5421;
    const FIONCLEX: i32 = 0x5450;
    const FIOCLEX: i32 = 0x5451;
    const FICLONE: i32 = 0x4004_9409;
    let (number, request, operand) = (call.int(0), call.int(1), call.word(2));
    let file = posix.descriptors.get(number)?;
    match request {
        FIONREAD => {
            let size = io::unread_size(posix, call, &file)?;
            call.store(operand, 4, &size.into())?;
        }
        FIONBIO => {
            let flag = if call.load_word(operand, 4)? == 0 { 0 } else { O_NONBLOCK };
            posix.descriptors.set_flags(number, file.flags & !O_NONBLOCK | flag)?;
        }
        FIONCLEX | FIOCLEX => posix.descriptors.set_closes_on_exec(number, request == FIOCLEX),
        // Getting and setting a terminal's modes, process group and size.
        0x5401..=0x5404 | 0x540f | 0x5410 | 0x5413 | 0x5414 => return Err(ENOTTY.into()),
        FICLONE => return Err(crate::errno::ENOTSUP.into()),
        _ => return Err(not_modelled(format!("the request {request:#x} of `ioctl`"))),
    }
    returns(0)
}

fn fcntl(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const F_DUPFD: i32 = 0;
    const F_GETFD: i32 = 1;
    const F_SETFD: i32 = 2;
    const F_GETFL: i32 = 3;
    const F_SETFL: i32 = 4;
    const F_GETLK: i32 = 5;
    const F_SETLK: i32 = 6;
    const F_SETLKW: i32 = 7;
    const F_DUPFD_CLOEXEC: i32 = 1030;
    const O_ASYNC: i32 = 0o20000;
    const O_DIRECT: i32 = 0o40000;

    let (number, command, operand) = (call.int(0), call.int(1), call.word(2));
    let flags = posix.descriptors.flags(number)?;
    match command {
        F_DUPFD => return duplicate(posix, number, operand as i32, false),
        F_DUPFD_CLOEXEC => return duplicate(posix, number, operand as i32, true),
        F_GETFD => return returns(u64::from(posix.descriptors.closes_on_exec(number)?)),
        F_SETFD => posix.descriptors.set_closes_on_exec(number, operand & 1 != 0),
        F_GETFL => return returns(flags as u64),
        F_SETFL => {
            if let unknown @ 1.. = operand as i32 & (O_ASYNC | O_DIRECT) {
                let what = format_args!("setting the flags {unknown:#o} with `fcntl`");
                posix.world.edition.refuse_to_guess(what)?;
            }
            posix
                .descriptors
                .set_flags(number, flags & !CHANGEABLE | operand as i32 & CHANGEABLE)?;
        }
        F_GETLK => return record_locks::test(posix, call, number, operand),
        F_SETLK | F_SETLKW => {
            return record_locks::set(posix, call, number, operand, command == F_SETLKW);
        }
        _ => return Err(not_modelled(format!("the command {command} of `fcntl`"))),
    }
    returns(0)
}
