//! `syscall`. Most numbers go to the function that wraps them.

use forebode_engine::Call;

use crate::catalog;
use crate::dispatch::forward;
use crate::errno::ENOSYS;
use crate::posix::Posix;
use crate::table::{Function, Outcome, not_modelled, ordered};
use crate::threads::futex;

pub(crate) const FUNCTIONS: &[Function] = &[ordered("syscall", syscall)];

const FUTEX: u64 = 202;

/// Those whose wrappers take the same arguments and give the same results.
const WRAPPED: &[(u64, &str)] = &[
    (0, "read"),
    (1, "write"),
    (2, "open"),
    (3, "close"),
    (4, "stat"),
    (5, "fstat"),
    (6, "lstat"),
    (7, "poll"),
    (8, "lseek"),
    (9, "mmap"),
    (10, "mprotect"),
    (11, "munmap"),
    (16, "ioctl"),
    (17, "pread64"),
    (18, "pwrite64"),
    (19, "readv"),
    (20, "writev"),
    (21, "access"),
    (22, "pipe"),
    (24, "sched_yield"),
    (25, "mremap"),
    (26, "msync"),
    (28, "madvise"),
    (32, "dup"),
    (33, "dup2"),
    (34, "pause"),
    (35, "nanosleep"),
    (39, "getpid"),
    (40, "sendfile"),
    (41, "socket"),
    (42, "connect"),
    (43, "accept"),
    (44, "sendto"),
    (45, "recvfrom"),
    (46, "sendmsg"),
    (47, "recvmsg"),
    (48, "shutdown"),
    (49, "bind"),
    (50, "listen"),
    (51, "getsockname"),
    (52, "getpeername"),
    (53, "socketpair"),
    (54, "setsockopt"),
    (55, "getsockopt"),
    (57, "_Fork"),
    (58, "vfork"),
    (59, "execve"),
    (61, "wait4"),
    (62, "kill"),
    (63, "uname"),
    (72, "fcntl"),
    (73, "flock"),
    (74, "fsync"),
    (75, "fdatasync"),
    (76, "truncate"),
    (77, "ftruncate"),
    (80, "chdir"),
    (81, "fchdir"),
    (82, "rename"),
    (83, "mkdir"),
    (84, "rmdir"),
    (86, "link"),
    (87, "unlink"),
    (88, "symlink"),
    (89, "readlink"),
    (90, "chmod"),
    (91, "fchmod"),
    (95, "umask"),
    (96, "gettimeofday"),
    (97, "getrlimit"),
    (98, "getrusage"),
    (99, "sysinfo"),
    (102, "getuid"),
    (104, "getgid"),
    (107, "geteuid"),
    (108, "getegid"),
    (109, "setpgid"),
    (110, "getppid"),
    (112, "setsid"),
    (157, "prctl"),
    (186, "gettid"),
    (228, "clock_gettime"),
    (229, "clock_getres"),
    (231, "_exit"),
    (232, "epoll_wait"),
    (233, "epoll_ctl"),
    (234, "tgkill"),
    (254, "inotify_add_watch"),
    (255, "inotify_rm_watch"),
    (257, "openat"),
    (258, "mkdirat"),
    (263, "unlinkat"),
    (264, "renameat"),
    (265, "linkat"),
    (266, "symlinkat"),
    (267, "readlinkat"),
    (275, "splice"),
    (280, "utimensat"),
    (283, "timerfd_create"),
    (286, "timerfd_settime"),
    (287, "timerfd_gettime"),
    (288, "accept4"),
    (290, "eventfd"),
    (291, "epoll_create1"),
    (292, "dup3"),
    (293, "pipe2"),
    (294, "inotify_init1"),
    (295, "preadv"),
    (296, "pwritev"),
    (309, "getcpu"),
    (318, "getrandom"),
    (CLOSE_RANGE, "close_range"),
];

/// Newer ones, of which the first edition pretended that the kernel lacks those with no wrapper.
const RECENT: &[(u64, &str)] = &[
    (319, "memfd_create"),
    (326, "copy_file_range"),
    (332, "statx"),
    (424, "pidfd_send_signal"),
    (434, "pidfd_open"),
    (437, "openat2"),
    (441, "epoll_pwait2"),
    (449, "futex_waitv"),
];

/// `recvmmsg`, `sendmmsg`, `membarrier`, `rseq` and the three of io_uring, which the machine's kernel is
/// built without. Its C library does the first two with single messages.
const LEFT_OUT: [u64; 7] = [299, 307, 324, 334, 425, 426, 427];
const CLOSE_RANGE: u64 = 436;

fn syscall(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let number = call.word(0);
    call.hide_arguments(0..1);
    let name_in = |list: &[(u64, &'static str)]| list.iter().find(|e| e.0 == number).map(|e| e.1);
    if number == FUTEX {
        return futex::operate(posix, call);
    }
    if LEFT_OUT.contains(&number) || (number == CLOSE_RANGE && posix.world.edition.guesses()) {
        return Err(ENOSYS.into());
    }
    match (name_in(WRAPPED), name_in(RECENT)) {
        (_, Some(name)) if catalog::find(name).is_none() => {
            posix.world.edition.refuse_to_guess(format_args!("the system call `{name}`"))?;
            Err(ENOSYS.into())
        }
        (Some(name), _) | (_, Some(name)) => forward(posix, call, name),
        (None, None) => Err(not_modelled(format!("system call number {}", number as i64))),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_wrapper_is_modelled() {
        let missing = super::WRAPPED.iter().filter(|own| crate::catalog::find(own.1).is_none());
        assert_eq!(Vec::from_iter(missing), [&(0, ""); 0]);
    }
}
