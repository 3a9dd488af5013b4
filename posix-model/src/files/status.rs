//! What is known about a file beside its bytes. Owners and times are fixed, so that they depend on
//! neither the host nor the schedule, and permissions are kept but not enforced.

use forebode_engine::Call;

use super::descriptors::Target;
use super::path;
use crate::call_ext::CallExt;
use crate::errno::{EACCES, EINVAL, EPERM};
use crate::network::Channel;
use crate::posix::Posix;
use crate::system::USER_ID;
use crate::table::{Function, Outcome, Result, ordered, require, returns};
use crate::time::Clock;

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("stat stat64 lstat lstat64", |posix, call| stat(posix, call, target_at)),
    ordered("fstat fstat64", |posix, call| stat(posix, call, target_of)),
    ordered("chmod", |posix, call| chmod(posix, call, target_at)),
    ordered("fchmod", |posix, call| chmod(posix, call, target_of)),
    ordered("chown lchown", |posix, call| chown(posix, call, target_at)),
    ordered("fchown", |posix, call| chown(posix, call, target_of)),
    ordered("utime utimes", |posix, call| target_at(posix, call).and(returns(0))),
    ordered("futimes futimens", |posix, call| target_of(posix, call).and(returns(0))),
    ordered("access", access),
    ordered("umask", umask),
];

const S_IFIFO: u32 = 0o010000;
const S_IFCHR: u32 = 0o020000;
const S_IFDIR: u32 = 0o040000;
const S_IFREG: u32 = 0o100000;
const S_IFSOCK: u32 = 0o140000;
const BLOCK_SIZE: u64 = 4096;

/// Finds the file that a call's first argument names.
type Locate = fn(&mut Posix, &mut Call<'_>) -> Result<Target>;

pub(super) fn target_at(posix: &mut Posix, call: &mut Call<'_>) -> Result<Target> {
    let path = path::argument(call, 0)?;
    Target::device_at(&path).map_or_else(|| posix.file_system.find(&path).map(Target::Inode), Ok)
}

fn target_of(posix: &mut Posix, call: &mut Call<'_>) -> Result<Target> {
    Ok(posix.descriptors.get(call.int(0))?.target)
}

struct Status {
    device: u64,
    inode: u64,
    links: u64,
    mode: u32,
    size: u64,
}

impl Status {
    fn of(posix: &Posix, target: Target) -> Status {
        let special = |inode, mode| Status { device: 2, inode, links: 1, mode, size: 0 };
        match target {
            Target::Inode(id) => {
                let inode = posix.file_system.inode(id);
                let (kind, links, size) = match inode.is_directory() {
                    true => (S_IFDIR, 2, BLOCK_SIZE),
                    false if inode.is_socket => (S_IFSOCK, 1, 0),
                    false => (S_IFREG, 1, inode.len()),
                };
                let links = if inode.is_linked { links } else { 0 };
                Status { device: 1, inode: id.0, links, mode: kind | inode.permissions, size }
            }
            Target::Stdin => special(1, S_IFIFO | 0o600),
            Target::Output(stream) => {
                special(2 + u64::from(stream != forebode_engine::Stream::Stdout), S_IFIFO | 0o600)
            }
            Target::Channel(Channel::Socket(id)) => {
                let is_pipe = posix.network.is_pipe(id);
                special(8 + u64::from(id), if is_pipe { S_IFIFO | 0o600 } else { S_IFSOCK | 0o777 })
            }
            Target::Channel(_) => special(7, 0o600),
            Target::Null => special(4, S_IFCHR | 0o666),
            Target::Zero => special(5, S_IFCHR | 0o666),
            Target::Random => special(6, S_IFCHR | 0o666),
        }
    }

    /// As a `struct stat`.
    fn words(&self) -> Vec<u64> {
        let mode_and_owner = u64::from(self.mode) | USER_ID << 32;
        let sectors = self.size.next_multiple_of(BLOCK_SIZE) / 512;
        let identity = [self.device, self.inode, self.links, mode_and_owner, USER_ID, 0];
        let times = [Clock::Real.start().as_secs(), 0].repeat(3);
        [&identity[..], &[self.size, BLOCK_SIZE, sectors], &times, &[0; 3]].concat()
    }
}

fn stat(posix: &mut Posix, call: &mut Call<'_>, locate: Locate) -> Outcome {
    let (target, result) = (locate(posix, call)?, call.word(1));
    call.store_words(result, &Status::of(posix, target).words())?;
    returns(0)
}

fn chmod(posix: &mut Posix, call: &mut Call<'_>, locate: Locate) -> Outcome {
    let Target::Inode(id) = locate(posix, call)? else { return Err(EPERM.into()) };
    posix.file_system.set_permissions(id, call.int(1) as u32);
    returns(0)
}

/// An ordinary user cannot give a file away.
fn chown(posix: &mut Posix, call: &mut Call<'_>, locate: Locate) -> Outcome {
    locate(posix, call)?;
    let is_unchanged = |id: i32| id == -1 || id as u64 == USER_ID;
    require(is_unchanged(call.int(1)) && is_unchanged(call.int(2)), EPERM).and(returns(0))
}

fn access(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let wanted = call.int(1) as u32;
    require(wanted <= 0o7, EINVAL)?;
    let target = target_at(posix, call)?;
    require(Status::of(posix, target).mode >> 6 & wanted == wanted, EACCES).and(returns(0))
}

fn umask(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    returns(u64::from(std::mem::replace(&mut posix.file_system.umask, call.int(0) as u32 & 0o777)))
}
