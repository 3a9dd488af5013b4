//! `syscall`. Most numbers go to the function that wraps them.

use forebode_engine::{Call, Reply};

use crate::catalog;
use crate::dispatch::forward;
use crate::errno::{EINVAL, ENOSYS};
use crate::network;
use crate::posix::Posix;
use crate::table::{Function, Outcome, not_modelled, ordered, require};
use crate::threads::futex;

pub(crate) const FUNCTIONS: &[Function] = &[ordered("syscall", syscall)];

const GETCWD: u64 = 79;
const FUTEX: u64 = 202;
const SCHED_GETAFFINITY: u64 = 204;
const WAITID: u64 = 247;
const PSELECT6: u64 = 270;
const PPOLL: u64 = 271;
/// Of the kernel's set of processors, in bytes.
const MASK_SIZE: u64 = 8;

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
    (14, "sigprocmask"),
    (16, "ioctl"),
    (17, "pread64"),
    (18, "pwrite64"),
    (19, "readv"),
    (20, "writev"),
    (21, "access"),
    (22, "pipe"),
    (23, "select"),
    (24, "sched_yield"),
    (25, "mremap"),
    (26, "msync"),
    (28, "madvise"),
    (32, "dup"),
    (33, "dup2"),
    (34, "pause"),
    (35, "nanosleep"),
    (36, "getitimer"),
    (37, "alarm"),
    (38, "setitimer"),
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
    (85, "creat"),
    (86, "link"),
    (87, "unlink"),
    (88, "symlink"),
    (89, "readlink"),
    (90, "chmod"),
    (91, "fchmod"),
    (92, "chown"),
    (93, "fchown"),
    (94, "lchown"),
    (95, "umask"),
    (96, "gettimeofday"),
    (97, "getrlimit"),
    (98, "getrusage"),
    (99, "sysinfo"),
    (100, "times"),
    (102, "getuid"),
    (104, "getgid"),
    (105, "setuid"),
    (106, "setgid"),
    (107, "geteuid"),
    (108, "getegid"),
    (109, "setpgid"),
    (110, "getppid"),
    (111, "getpgrp"),
    (112, "setsid"),
    (115, "getgroups"),
    (118, "getresuid"),
    (120, "getresgid"),
    (121, "getpgid"),
    (124, "getsid"),
    (127, "sigpending"),
    (128, "sigtimedwait"),
    (130, "sigsuspend"),
    (131, "sigaltstack"),
    (132, "utime"),
    (141, "setpriority"),
    (142, "sched_setparam"),
    (143, "sched_getparam"),
    (144, "sched_setscheduler"),
    (145, "sched_getscheduler"),
    (146, "sched_get_priority_max"),
    (147, "sched_get_priority_min"),
    (149, "mlock"),
    (150, "munlock"),
    (151, "mlockall"),
    (152, "munlockall"),
    (157, "prctl"),
    (160, "setrlimit"),
    (186, "gettid"),
    (201, "time"),
    (203, "sched_setaffinity"),
    (213, "epoll_create"),
    (221, "posix_fadvise"),
    (228, "clock_gettime"),
    (229, "clock_getres"),
    (230, "clock_nanosleep"),
    (231, "_exit"),
    (232, "epoll_wait"),
    (233, "epoll_ctl"),
    (234, "tgkill"),
    (235, "utimes"),
    (253, "inotify_init"),
    (254, "inotify_add_watch"),
    (255, "inotify_rm_watch"),
    (257, "openat"),
    (258, "mkdirat"),
    (260, "fchownat"),
    (262, "fstatat"),
    (263, "unlinkat"),
    (264, "renameat"),
    (265, "linkat"),
    (266, "symlinkat"),
    (267, "readlinkat"),
    (275, "splice"),
    (280, "utimensat"),
    (281, "epoll_pwait"),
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
    (316, "renameat2"),
    (318, "getrandom"),
    (439, "faccessat"),
    (CLOSE_RANGE, "close_range"),
];

/// Those that lack their wrappers' last argument, with how many they have.
const SHORTER: &[(u64, &str, usize)] =
    &[(268, "fchmodat", 3), (269, "faccessat", 3), (284, "eventfd", 1)];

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
        (None, None) => adapt(posix, call, number),
    }
}

/// For those whose arguments or results are not their wrappers'.
fn adapt(posix: &mut Posix, call: &mut Call<'_>, number: u64) -> Outcome {
    if let Some(&(_, name, count)) = SHORTER.iter().find(|own| own.0 == number) {
        call.end_arguments_at(count);
        return forward(posix, call, name);
    }
    match number {
        GETCWD => {
            let length = posix.file_system.current_directory.len() as u64 + 1;
            forward(posix, call, "getcwd").map(|reply| with_result(reply, length))
        }
        SCHED_GETAFFINITY => {
            let (size, mask) = (call.word(1), call.word(2));
            require(size >= MASK_SIZE && size.is_multiple_of(MASK_SIZE) && mask != 0, EINVAL)?;
            forward(posix, call, "sched_getaffinity").map(|reply| with_result(reply, MASK_SIZE))
        }
        PPOLL => wait_with_time_left(posix, call, "ppoll", 2),
        // Its last argument points to the mask's address.
        PSELECT6 if call.word(5) == 0 => wait_with_time_left(posix, call, "pselect", 4),
        WAITID if call.word(4) == 0 => forward(posix, call, "waitid"),
        _ => Err(not_modelled(format!("system call number {}", number as i64))),
    }
}

fn with_result(reply: Reply, word: u64) -> Reply {
    match reply {
        Reply::Return(_) => Reply::Return(word.into()),
        Reply::Copy { to, from, size, .. } => Reply::Copy { to, from, size, result: word.into() },
        other => other,
    }
}

/// Unlike the wrapper of this `name`, the kernel writes back what is left of the timeout.
fn wait_with_time_left(
    posix: &mut Posix,
    call: &mut Call<'_>,
    name: &str,
    index: usize,
) -> Outcome {
    network::leaving_time(posix, call, (index, 1), |posix, call, _| forward(posix, call, name))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_wrapper_is_modelled() {
        let missing = super::WRAPPED.iter().filter(|own| crate::catalog::find(own.1).is_none());
        assert_eq!(Vec::from_iter(missing), [&(0, ""); 0]);
    }
}
