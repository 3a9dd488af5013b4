//! Calls that make, change and resolve names.

use forebode_engine::Call;

use super::descriptors::Target;
use super::file_system::Inode;
use super::open::{discard_if_unused, unused_name};
use super::path::{self, WORKING_DIRECTORY};
use super::status::target_at;
use crate::call_ext::{CallExt, terminated};
use crate::errno::{EACCES, EADDRINUSE, EINVAL, EISDIR, ENOTDIR, ERANGE};
use crate::heap;
use crate::network::SocketId;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, copies, local, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("unlink", |posix, call| remove(posix, call, Removes::File)),
    ordered("rmdir", |posix, call| remove(posix, call, Removes::Directory)),
    ordered("remove", |posix, call| remove(posix, call, Removes::Either)),
    ordered("rename", rename),
    ordered("mkdir", mkdir),
    ordered("mkdtemp", mkdtemp).or_null(),
    ordered("readlink", |posix, call| target_at(posix, call).and(Err(EINVAL.into()))),
    ordered("realpath", realpath).or_null(),
    local("getcwd", getcwd).or_null(),
];

enum Removes {
    File,
    Directory,
    Either,
}

fn remove(posix: &mut Posix, call: &mut Call<'_>, removes: Removes) -> Outcome {
    let path = path::argument(call, 0)?;
    require(Target::device_at(&path).is_none(), EACCES)?;
    let id = posix.file_system.find(&path)?;
    match (removes, posix.file_system.inode(id).is_directory()) {
        (Removes::File, true) => return Err(EISDIR.into()),
        (Removes::Directory, false) => return Err(ENOTDIR.into()),
        _ => posix.file_system.unlink(&path)?,
    };
    discard_if_unused(posix, id);
    returns(0)
}

fn rename(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (from, to) = (path::argument(call, 0)?, path::argument(call, 1)?);
    require(Target::device_at(&from).or(Target::device_at(&to)).is_none(), EACCES)?;
    if let Some(replaced) = posix.file_system.rename(&from, &to)? {
        discard_if_unused(posix, replaced);
    }
    returns(0)
}

fn mkdir(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (path, permissions) = (path::argument(call, 0)?, call.int(1) as u32);
    posix.file_system.create(&path, Inode::directory(permissions)).and(returns(0))
}

pub(crate) fn name_socket(posix: &mut Posix, path: &[u8], socket: SocketId) -> Result<()> {
    let (path, files) = (path::from_bytes(path)?, &mut posix.file_system);
    require(files.find_in_directory(&path)?.is_none(), EADDRINUSE)?;
    let mut inode = Inode::file(0o777);
    inode.is_socket = true;
    let id = files.create(&path, inode)?;
    files.sockets.insert(id, socket);
    Ok(())
}

/// `None` if the name is not that of an open socket.
pub(crate) fn socket_named(posix: &mut Posix, path: &[u8]) -> Result<Option<SocketId>> {
    let id = posix.file_system.find(&path::from_bytes(path)?)?;
    Ok(posix
        .file_system
        .sockets
        .get(&id)
        .copied()
        .filter(|_| posix.file_system.inode(id).is_socket))
}

fn mkdtemp(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (address, template) = (call.word(0), call.text(0)?);
    let name = unused_name(posix, call, &template)?;
    posix.file_system.create(&path::from_bytes(&name)?, Inode::directory(0o700))?;
    copies(address, name.into(), address)
}

fn realpath(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    target_at(posix, call)?;
    let (path, buffer) = (path::argument(call, 0)?, call.word(1));
    deliver(call, &path, buffer)
}

fn getcwd(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [buffer, size] = call.words();
    require(size > 0 || buffer == 0, EINVAL)?;
    require(size == 0 || size > WORKING_DIRECTORY.len() as u64, ERANGE)?;
    let buffer = if buffer == 0 && size > 0 { heap::resize(call, 0, size)? } else { buffer };
    deliver(call, WORKING_DIRECTORY, buffer)
}

/// Returns a path in `buffer`, or in a new block if that is null.
fn deliver(call: &mut Call<'_>, path: &str, buffer: u64) -> Outcome {
    let path = terminated(path.as_bytes());
    if buffer == 0 { returns(heap::duplicate(call, &path)?) } else { copies(buffer, path, buffer) }
}
