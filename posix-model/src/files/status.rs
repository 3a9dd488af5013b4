//! The calls that read or change a file's metadata.

use forebode_engine::Call;

use super::descriptors::Target;
use super::metadata::Status;
use super::path::{AT, AT_SYMLINK_NOFOLLOW, Form, Last, PATH_MAX, PLAIN, Place};
use super::{happened, proc};
use crate::call_ext::CallExt;
use crate::errno::{EACCES, EFAULT, EINVAL, ENOTTY, EPERM};
use crate::posix::Posix;
use crate::system::USER_ID;
use crate::table::{Function, Outcome, Result, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("stat stat64", |posix, call| stat(posix, call, Naming::Path)),
    ordered("lstat lstat64", |posix, call| stat(posix, call, Naming::Link)),
    ordered("fstat fstat64", |posix, call| stat(posix, call, Naming::Descriptor)),
    ordered("fstatat fstatat64", |posix, call| stat(posix, call, Naming::At(Some(3)))),
    ordered("statx", statx),
    ordered("chmod", |posix, call| chmod(posix, call, Naming::Path)),
    ordered("fchmod", |posix, call| chmod(posix, call, Naming::Descriptor)),
    ordered("fchmodat", |posix, call| chmod(posix, call, Naming::At(Some(3)))),
    ordered("chown", |posix, call| chown(posix, call, Naming::Path)),
    ordered("lchown", |posix, call| chown(posix, call, Naming::Link)),
    ordered("fchown", |posix, call| chown(posix, call, Naming::Descriptor)),
    ordered("fchownat", |posix, call| chown(posix, call, Naming::At(Some(4)))),
    ordered("access eaccess euidaccess", |posix, call| access(posix, call, Naming::Path)),
    ordered("faccessat", |posix, call| access(posix, call, Naming::At(Some(3)))),
    ordered("pathconf", |posix, call| pathconf(posix, call, Naming::Path)),
    ordered("fpathconf", |posix, call| pathconf(posix, call, Naming::Descriptor)),
    ordered("isatty ttyname", no_terminal).or_null(),
    ordered("ttyname_r", no_terminal).or_code(),
    ordered("tcgetattr tcsetattr tcgetpgrp tcflush tcdrain", no_terminal),
    ordered("umask", umask),
];

/// How a call's first arguments name a file.
#[derive(Clone, Copy)]
pub(super) enum Naming {
    Path,
    /// A path, of which a link at the end is not followed.
    Link,
    Descriptor,
    /// A directory and a path, with flags in this argument.
    At(Option<usize>),
}

impl Naming {
    /// The file, and the arguments that follow.
    pub fn locate(self, posix: &mut Posix, call: &mut Call<'_>) -> Result<(Target, Form)> {
        const AT_EMPTY_PATH: i32 = 0x1000;
        let (mut form, flags) = match self {
            Naming::Path | Naming::Descriptor => (PLAIN, 0),
            Naming::Link => (PLAIN, AT_SYMLINK_NOFOLLOW),
            Naming::At(flags) => (AT, flags.map_or(0, |index| call.int(index))),
        };
        if matches!(self, Naming::Descriptor) {
            return Ok((posix.descriptors.get(form.word(call) as i32)?.target, form));
        }
        let mut place = form.place(call)?;
        if place.path.is_empty() && flags & AT_EMPTY_PATH != 0 {
            match posix.descriptors.get(place.directory) {
                Ok(file) => return Ok((file.target, form)),
                Err(_) => place.path.push(b'.'),
            }
        }
        let last = if flags & AT_SYMLINK_NOFOLLOW == 0 { Last::Follow } else { Last::Keep };
        proc::refresh(posix, call, &place.path, last)?;
        Ok((target_at(posix, &place, last)?, form))
    }
}

pub(super) fn target_at(posix: &mut Posix, place: &Place, last: Last) -> Result<Target> {
    let path = place.resolve(posix, last)?;
    match Target::device_at(&path) {
        Some(device) => Ok(device.in_world(&posix.world)),
        None => posix.file_system.find(&path).map(Target::Inode),
    }
}

fn stat(posix: &mut Posix, call: &mut Call<'_>, naming: Naming) -> Outcome {
    let (target, mut rest) = naming.locate(posix, call)?;
    let result = rest.word(call);
    call.store_words(result, &Status::of(posix, target).words())?;
    returns(0)
}

fn statx(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    // Rust's standard library passes null pointers to learn whether the call exists.
    require(call.word(1) != 0, EFAULT)?;
    let ((target, _), result) = (Naming::At(Some(2)).locate(posix, call)?, call.word(4));
    call.store_words(result, &Status::of(posix, target).extended_words())?;
    returns(0)
}

fn chmod(posix: &mut Posix, call: &mut Call<'_>, naming: Naming) -> Outcome {
    let (Target::Inode(id), mut rest) = naming.locate(posix, call)? else {
        return Err(EPERM.into());
    };
    posix.file_system.set_permissions(id, rest.word(call) as u32);
    posix.file_system.tell(id, happened::ATTRIB);
    returns(0)
}

/// An ordinary user cannot give a file away.
fn chown(posix: &mut Posix, call: &mut Call<'_>, naming: Naming) -> Outcome {
    let (target, mut rest) = naming.locate(posix, call)?;
    let is_unchanged = |id: u64| id as i32 == -1 || id as u32 == USER_ID as u32;
    require(is_unchanged(rest.word(call)) && is_unchanged(rest.word(call)), EPERM)?;
    if let Target::Inode(id) = target {
        posix.file_system.tell(id, happened::ATTRIB);
    }
    returns(0)
}

fn access(posix: &mut Posix, call: &mut Call<'_>, naming: Naming) -> Outcome {
    let (target, mut rest) = naming.locate(posix, call)?;
    let wanted = u64::from(rest.word(call) as u32);
    require(wanted <= 0o7, EINVAL)?;
    if let Target::Inode(id) = target
        && let inode = posix.file_system.inode(id)
        && wanted & 1 != 0
        && inode.is_original
        && inode.permissions & 0o100 == 0
    {
        posix.world.edition.refuse_to_guess("asking whether a file of the host is executable")?;
    }
    require(Status::of(posix, target).mode >> 6 & wanted == wanted, EACCES).and(returns(0))
}

fn pathconf(posix: &mut Posix, call: &mut Call<'_>, naming: Naming) -> Outcome {
    const NAME_MAX: i32 = 3;
    const PATH_LENGTH: i32 = 4;
    const PIPE_BUF: i32 = 5;
    naming.locate(posix, call)?;
    match call.int(1) {
        NAME_MAX => returns(255),
        PATH_LENGTH => returns(PATH_MAX as u64),
        PIPE_BUF => returns(4096),
        name => Err(not_modelled(format!("the name {name} of `pathconf`"))),
    }
}

fn no_terminal(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    posix.descriptors.get(call.int(0)).and(Err(ENOTTY.into()))
}

fn umask(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    returns(u64::from(std::mem::replace(&mut posix.file_system.umask, call.int(0) as u32 & 0o777)))
}
