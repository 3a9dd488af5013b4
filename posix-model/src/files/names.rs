//! Calls that make, change and resolve names.

use forebode_engine::Call;

use super::contents::Contents;
use super::descriptors::Target;
use super::inode::{Inode, InodeId, Kind};
use super::path::{self, AT, Form, Last, PLAIN, Place};
use super::status::target_at;
use super::{discard_if_unused, happened, proc};
use crate::call_ext::{CallExt, terminated};
use crate::errno::{EACCES, EADDRINUSE, EEXIST, EINVAL, EISDIR, ENOTDIR, EPERM, ERANGE};
use crate::heap;
use crate::network::SocketId;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, copies, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("unlink", |posix, call| remove(posix, &Place::new(&call.text(0)?), Removes::File)),
    ordered("rmdir", |posix, call| remove(posix, &Place::new(&call.text(0)?), Removes::Directory)),
    ordered("remove", |posix, call| remove(posix, &Place::new(&call.text(0)?), Removes::Either)),
    ordered("unlinkat", unlinkat),
    ordered("rename", |posix, call| rename(posix, call, PLAIN, 0)),
    ordered("renameat", |posix, call| rename(posix, call, AT, 0)),
    ordered("renameat2", |posix, call| {
        let flags = call.int(4);
        rename(posix, call, AT, flags)
    }),
    ordered("mkdir", |posix, call| mkdir(posix, call, PLAIN)),
    ordered("mkdirat", |posix, call| mkdir(posix, call, AT)),
    ordered("link", |posix, call| link(posix, call, PLAIN)),
    ordered("linkat", |posix, call| link(posix, call, AT)),
    ordered("symlink", |posix, call| symlink(posix, call, PLAIN)),
    ordered("symlinkat", |posix, call| symlink(posix, call, AT)),
    ordered("readlink", |posix, call| readlink(posix, call, PLAIN)),
    ordered("readlinkat", |posix, call| readlink(posix, call, AT)),
    ordered("realpath", |posix, call| {
        let buffer = call.word(1);
        realpath(posix, call, buffer)
    })
    .or_null(),
    ordered("canonicalize_file_name", |posix, call| realpath(posix, call, 0)).or_null(),
    ordered("chdir", |posix, call| change_directory(posix, Place::new(&call.text(0)?))),
    ordered("fchdir", |posix, call| {
        change_directory(posix, Place { directory: call.int(0), path: b".".into() })
    }),
    ordered("chroot", |_, _| Err(EPERM.into())),
    ordered("getcwd", getcwd).or_null(),
];

pub(super) enum Removes {
    File,
    Directory,
    Either,
}

/// The path of a name that is to be made or changed.
fn own_name(posix: &Posix, place: &Place) -> Result<String> {
    let path = place.resolve(posix, Last::Keep)?;
    require(Target::device_at(&path).is_none(), EACCES)?;
    require_changeable(posix, &path).and(Ok(path))
}

/// The permissions of directories are not enforced, so no name changes in one that forbids it.
pub(super) fn require_changeable(posix: &Posix, path: &str) -> Result<()> {
    const WRITE_AND_SEARCH: u32 = 0o300;
    match posix.file_system.known_inode(path::parent(path)) {
        Some(parent) if parent.is_directory() && !parent.permissions & WRITE_AND_SEARCH != 0 => {
            posix.world.edition.refuse_to_guess("changing a directory whose mode forbids it")
        }
        _ => Ok(()),
    }
}

pub(super) fn remove(posix: &mut Posix, place: &Place, removes: Removes) -> Outcome {
    let path = own_name(posix, place)?;
    let id = posix.file_system.find(&path)?;
    match (removes, posix.file_system.inode(id).is_directory()) {
        (Removes::File, true) => return Err(EISDIR.into()),
        (Removes::Directory, false) => return Err(ENOTDIR.into()),
        _ => posix.file_system.unlink(&path)?,
    };
    posix.file_system.tell_directory(&path, id, happened::DELETE);
    discard_if_unused(posix, id);
    returns(0)
}

fn unlinkat(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const AT_REMOVEDIR: i32 = 0x200;
    let place = { AT }.place(call)?;
    match call.int(2) {
        0 => remove(posix, &place, Removes::File),
        AT_REMOVEDIR => remove(posix, &place, Removes::Directory),
        _ => Err(EINVAL.into()),
    }
}

fn rename(posix: &mut Posix, call: &mut Call<'_>, mut form: Form, flags: i32) -> Outcome {
    const RENAME_NOREPLACE: i32 = 1;
    let (from, to) = (own_name(posix, &form.place(call)?)?, own_name(posix, &form.place(call)?)?);
    match flags {
        0 => {}
        RENAME_NOREPLACE => require(posix.file_system.find_in_directory(&to)?.is_none(), EEXIST)?,
        _ => return Err(not_modelled(format!("renaming with the flags {flags:#x}"))),
    }
    if let Some(replaced) = posix.file_system.rename(&from, &to)? {
        discard_if_unused(posix, replaced);
    }
    returns(0)
}

fn mkdir(posix: &mut Posix, call: &mut Call<'_>, mut form: Form) -> Outcome {
    let (path, permissions) = (own_name(posix, &form.place(call)?)?, form.word(call) as u32);
    posix.file_system.create(&path, Inode::new(Kind::Directory, permissions)).and(returns(0))
}

fn link(posix: &mut Posix, call: &mut Call<'_>, mut form: Form) -> Outcome {
    const AT_SYMLINK_FOLLOW: i32 = 0x400;
    let (old, new) = (form.place(call)?, own_name(posix, &form.place(call)?)?);
    let last = if form.flags(call) & AT_SYMLINK_FOLLOW == 0 { Last::Keep } else { Last::Follow };
    let Target::Inode(id) = target_at(posix, &old, last)? else { return Err(EPERM.into()) };
    posix.file_system.add_name(&new, id).and(returns(0))
}

fn symlink(posix: &mut Posix, call: &mut Call<'_>, mut form: Form) -> Outcome {
    let (target, path) = (form.text(call)?, own_name(posix, &form.place(call)?)?);
    let contents = Contents::new(path::checked(&target)?.as_bytes().into());
    let id = posix.file_system.create(&path, Inode { contents, ..Inode::new(Kind::Link, 0) })?;
    posix.file_system.set_permissions(id, 0o777);
    returns(0)
}

fn readlink(posix: &mut Posix, call: &mut Call<'_>, mut form: Form) -> Outcome {
    let (place, buffer, size) = (form.place(call)?, form.word(call), form.word(call));
    let target = if place.path == b"/proc/self/exe" && !posix.world.edition.guesses() {
        Some(crate::family::own_path(posix))
    } else {
        proc::refresh(posix, call, &place.path, Last::Keep)?;
        target_at(posix, &place, Last::Keep)?;
        posix.file_system.link_at(&place.resolve(posix, Last::Keep)?)
    };
    let target = target.filter(|_| size > 0).ok_or(EINVAL)?;
    let size = size.min(target.len() as u64);
    copies(buffer, target.as_bytes()[..size as usize].into(), size)
}

pub(crate) fn is_directory(posix: &mut Posix, path: &[u8]) -> bool {
    let found =
        Place::new(path).resolve(posix, Last::Follow).and_then(|it| posix.file_system.find(&it));
    found.is_ok_and(|id| posix.file_system.inode(id).is_directory())
}

pub(crate) fn name_socket(posix: &mut Posix, path: &[u8], socket: SocketId) -> Result<()> {
    let (path, files) = (own_name(posix, &Place::new(path))?, &mut posix.file_system);
    require(files.find_in_directory(&path)?.is_none(), EADDRINUSE)?;
    let id = files.create(&path, Inode::new(Kind::Socket, 0o777))?;
    files.sockets.insert(id, socket);
    Ok(())
}

/// `None` if the name is not that of an open socket.
pub(crate) fn socket_named(posix: &mut Posix, path: &[u8]) -> Result<Option<SocketId>> {
    let id = posix.file_system.find(&Place::new(path).resolve(posix, Last::Follow)?)?;
    Ok(posix.file_system.sockets.get(&id).copied())
}

pub(crate) fn inode_to_watch(
    posix: &mut Posix,
    path: &[u8],
    follows_link: bool,
    must_be_directory: bool,
) -> Result<InodeId> {
    let last = if follows_link { Last::Follow } else { Last::Keep };
    let Target::Inode(id) = target_at(posix, &Place::new(path), last)? else {
        return Err(not_modelled("watching a device"));
    };
    require(!must_be_directory || posix.file_system.inode(id).is_directory(), ENOTDIR).and(Ok(id))
}

fn realpath(posix: &mut Posix, call: &mut Call<'_>, buffer: u64) -> Outcome {
    let place = Place::new(&call.text(0)?);
    proc::refresh(posix, call, &place.path, Last::Follow)?;
    target_at(posix, &place, Last::Follow)?;
    deliver(call, &place.resolve(posix, Last::Follow)?, buffer)
}

fn change_directory(posix: &mut Posix, place: Place) -> Outcome {
    let (path, files) = (place.resolve(posix, Last::Follow)?, &mut posix.file_system);
    let id = files.find(&path)?;
    require(files.inode(id).is_directory(), ENOTDIR)?;
    files.current_directory = path.into();
    returns(0)
}

fn getcwd(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let ([buffer, size], path) = (call.words(), posix.file_system.current_directory.clone());
    require(size > 0 || buffer == 0, EINVAL)?;
    require(size == 0 || size > path.len() as u64, ERANGE)?;
    if &*path != path::WORKING_DIRECTORY {
        posix.file_system.find(&path)?;
    }
    let buffer = if buffer == 0 && size > 0 { heap::resize(call, 0, size)? } else { buffer };
    deliver(call, &path, buffer)
}

/// Returns a path in `buffer`, or in a new block if that is null.
fn deliver(call: &mut Call<'_>, path: &str, buffer: u64) -> Outcome {
    let path = terminated(path.as_bytes());
    if buffer == 0 { returns(heap::duplicate(call, &path)?) } else { copies(buffer, path, buffer) }
}
