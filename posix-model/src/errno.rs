//! Error numbers, each thread's `errno`, and the messages.

use forebode_engine::{AccessKind, Call, Fault};

use crate::posix::Posix;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Errno(pub i32);

pub(crate) const EPERM: Errno = Errno(1);
pub(crate) const ENOENT: Errno = Errno(2);
pub(crate) const ESRCH: Errno = Errno(3);
pub(crate) const EINTR: Errno = Errno(4);
pub(crate) const ENXIO: Errno = Errno(6);
pub(crate) const E2BIG: Errno = Errno(7);
pub(crate) const EBADF: Errno = Errno(9);
pub(crate) const ECHILD: Errno = Errno(10);
pub(crate) const EAGAIN: Errno = Errno(11);
pub(crate) const ENOMEM: Errno = Errno(12);
pub(crate) const EACCES: Errno = Errno(13);
pub(crate) const EFAULT: Errno = Errno(14);
pub(crate) const EBUSY: Errno = Errno(16);
pub(crate) const EEXIST: Errno = Errno(17);
pub(crate) const ENODEV: Errno = Errno(19);
pub(crate) const ENOTDIR: Errno = Errno(20);
pub(crate) const EISDIR: Errno = Errno(21);
pub(crate) const EINVAL: Errno = Errno(22);
pub(crate) const EMFILE: Errno = Errno(24);
pub(crate) const ENOTTY: Errno = Errno(25);
pub(crate) const ENOSPC: Errno = Errno(28);
pub(crate) const ESPIPE: Errno = Errno(29);
pub(crate) const EPIPE: Errno = Errno(32);
pub(crate) const EDOM: Errno = Errno(33);
pub(crate) const ERANGE: Errno = Errno(34);
pub(crate) const EDEADLK: Errno = Errno(35);
pub(crate) const ENAMETOOLONG: Errno = Errno(36);
pub(crate) const ENOSYS: Errno = Errno(38);
pub(crate) const ENOTEMPTY: Errno = Errno(39);
pub(crate) const ELOOP: Errno = Errno(40);
pub(crate) const EOVERFLOW: Errno = Errno(75);
pub(crate) const EILSEQ: Errno = Errno(84);
pub(crate) const ENOTSOCK: Errno = Errno(88);
pub(crate) const EDESTADDRREQ: Errno = Errno(89);
pub(crate) const EMSGSIZE: Errno = Errno(90);
pub(crate) const EPROTOTYPE: Errno = Errno(91);
pub(crate) const ENOPROTOOPT: Errno = Errno(92);
pub(crate) const EPROTONOSUPPORT: Errno = Errno(93);
pub(crate) const ESOCKTNOSUPPORT: Errno = Errno(94);
pub(crate) const ENOTSUP: Errno = Errno(95);
pub(crate) const EAFNOSUPPORT: Errno = Errno(97);
pub(crate) const EADDRINUSE: Errno = Errno(98);
pub(crate) const EADDRNOTAVAIL: Errno = Errno(99);
pub(crate) const ENETUNREACH: Errno = Errno(101);
pub(crate) const ECONNABORTED: Errno = Errno(103);
pub(crate) const ECONNRESET: Errno = Errno(104);
pub(crate) const EISCONN: Errno = Errno(106);
pub(crate) const ENOTCONN: Errno = Errno(107);
pub(crate) const ETIMEDOUT: Errno = Errno(110);
pub(crate) const ECONNREFUSED: Errno = Errno(111);
pub(crate) const EINPROGRESS: Errno = Errno(115);
pub(crate) const EOWNERDEAD: Errno = Errno(130);
pub(crate) const ENOTRECOVERABLE: Errno = Errno(131);

/// One line for each number, from zero.
const MESSAGES: &str = include_str!("error_messages.txt");

impl Errno {
    pub fn code(self) -> u64 {
        self.0 as u64
    }

    pub fn get(posix: &Posix, call: &mut Call<'_>) -> Result<Errno, Fault> {
        let address = posix.threads.errno_address(call);
        call.touch(AccessKind::Read, address, 4)?;
        Ok(Errno(call.peek_word(address, 4)? as i32))
    }

    /// Only a signal handler can do so behind its thread's back, so only there is it an access.
    pub fn set(self, posix: &Posix, call: &mut Call<'_>) -> Result<(), Fault> {
        let address = posix.threads.errno_address(call);
        if crate::signals::is_in_any_handler(posix, call) {
            call.touch(AccessKind::Write, address, 4)?;
        }
        call.poke_word(address, 4, self.code())
    }

    pub fn message(self) -> Vec<u8> {
        let known = MESSAGES.lines().nth(self.0 as usize);
        known.map_or_else(|| format!("Unknown error {}", self.0).into(), Vec::from)
    }
}
