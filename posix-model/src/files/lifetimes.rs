//! Closing a descriptor races with another thread's use of it, since its number may come to mean
//! another file. So a use reads a stand-in for the descriptor, and `close` writes it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use forebode_engine::memory::layout::PAGE_SIZE;
use forebode_engine::memory::{Object, Origin};
use forebode_engine::{AccessKind, Call, Fault};

use crate::call_ext::CallExt;
use crate::posix::Posix;

/// Descriptors from this number on have no stand-in.
const TRACKED: u64 = 1024;

const USERS: &str = "read pread pread64 readv preadv preadv64 write pwrite pwrite64 writev pwritev \
    pwritev64 lseek lseek64 ftruncate ftruncate64 fsync fdatasync fstat fstat64 fcntl fcntl64 ioctl \
    flock dup bind listen connect accept accept4 shutdown getsockname getpeername getsockopt \
    setsockopt send sendto sendmsg recv recvfrom recvmsg epoll_ctl epoll_wait epoll_pwait \
    epoll_pwait2 eventfd_read eventfd_write timerfd_settime timerfd_gettime";

/// What a function does to the descriptors among its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum DescriptorUse {
    None,
    First,
    /// `dup2` counts as a use: it changes a descriptor in one step, and leaves it open.
    FirstTwo,
    Close,
}

impl DescriptorUse {
    pub fn of(function: &str) -> DescriptorUse {
        static BY_NAME: LazyLock<BTreeSet<&str>> = LazyLock::new(|| USERS.split(' ').collect());
        match function {
            "close" => DescriptorUse::Close,
            "dup2" | "dup3" | "sendfile" | "sendfile64" => DescriptorUse::FirstTwo,
            _ if BY_NAME.contains(function) => DescriptorUse::First,
            _ => DescriptorUse::None,
        }
    }

    /// Makes the call's accesses to the stand-ins.
    #[inline]
    pub fn announce(self, posix: &Posix, call: &mut Call<'_>) -> Result<(), Fault> {
        let (count, kind) = match self {
            DescriptorUse::None => return Ok(()),
            DescriptorUse::First => (1, AccessKind::Read),
            DescriptorUse::FirstTwo => (2, AccessKind::Read),
            DescriptorUse::Close => (1, AccessKind::Write),
        };
        (0..count).try_for_each(|argument| {
            let number = call.int(argument);
            touch(posix, call, number, kind)
        })
    }
}

/// For a call that closes a descriptor which is not among its arguments.
pub(crate) fn announce_close(posix: &Posix, call: &mut Call<'_>, number: i32) -> Result<(), Fault> {
    touch(posix, call, number, AccessKind::Write)
}

fn touch(posix: &Posix, call: &mut Call<'_>, number: i32, kind: AccessKind) -> Result<(), Fault> {
    let table = posix.process.descriptor_stand_ins.filter(|_| (number as u64) < TRACKED);
    let Some(base) = table.map(|table| table + number as u64 * PAGE_SIZE) else { return Ok(()) };
    call.touch(kind, base, 1)?;
    // Whoever gets this number next has another descriptor.
    if kind == AccessKind::Write {
        call.forget_accesses(Object { base, size: PAGE_SIZE, origin: Origin::Descriptors });
    }
    Ok(())
}

/// The address of the stand-ins, if the program can close a descriptor.
pub(crate) fn create_stand_ins(call: &mut Call<'_>) -> Option<u64> {
    call.program().externals.iter().find(|&name| name == "close")?;
    call.allocate(TRACKED * PAGE_SIZE, 1, Origin::Descriptors)
}
