//! What signal handlers and cancellation do to each call that can wait.

use std::collections::BTreeMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, Default)]
pub(crate) struct Blocking {
    pub after_handler: AfterHandler,
    pub cancellation: Cancellation,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum AfterHandler {
    /// The call goes on waiting, or looks at the interruption itself.
    #[default]
    Continues,
    /// It fails with `EINTR`, unless the handler has `SA_RESTART`.
    MayRestart,
    Fails,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Cancellation {
    /// It is no cancellation point, or looks for a request itself.
    #[default]
    Never,
    Always,
    IfItWaits,
    /// Natively, when the stream's buffer is full.
    Eventually,
}

const TRANSFERS: &str = "read readv pread pread64 preadv preadv64 write writev pwrite pwrite64 \
    pwritev pwritev64 recv recvfrom recvmsg recvmmsg send sendto sendmsg sendmmsg accept accept4 \
    connect open open64 openat openat64 creat creat64 eventfd_read eventfd_write splice sem_wait \
    wait waitpid waitid wait3 wait4";

/// Linux does not restart a wait that has a time limit, or one for readiness or for a signal.
const UNRESTARTABLE: &str = "poll ppoll select pselect epoll_wait epoll_pwait epoll_pwait2 pause \
    sigsuspend sigpause __xpg_sigpause sigwaitinfo sigtimedwait sem_timedwait sem_clockwait";

const SLEEPS_AND_FLUSHES: &str = "sleep usleep nanosleep clock_nanosleep thrd_sleep sigwait close \
    fsync fdatasync msync fflush perror pthread_testcancel";

const STREAM_INPUT: &str = "fgetc getc _IO_getc fgetc_unlocked getc_unlocked __uflow getchar \
    getchar_unlocked fread fread_unlocked fgets fgets_unlocked getline getdelim __getdelim";

const STREAM_OUTPUT: &str = "printf vprintf fprintf vfprintf dprintf vdprintf puts fputs putchar \
    fputc putc _IO_putc fwrite";

const LISTS: [(&str, AfterHandler, Cancellation); 7] = [
    (TRANSFERS, AfterHandler::MayRestart, Cancellation::Always),
    (UNRESTARTABLE, AfterHandler::Fails, Cancellation::Always),
    (SLEEPS_AND_FLUSHES, AfterHandler::Continues, Cancellation::Always),
    (STREAM_INPUT, AfterHandler::MayRestart, Cancellation::IfItWaits),
    (STREAM_OUTPUT, AfterHandler::Continues, Cancellation::Eventually),
    ("flock sendfile sendfile64", AfterHandler::MayRestart, Cancellation::Never),
    (
        "pthread_join pthread_timedjoin_np pthread_clockjoin_np",
        AfterHandler::Continues,
        Cancellation::IfItWaits,
    ),
];

impl Blocking {
    pub fn of(name: &str) -> Blocking {
        static BY_NAME: LazyLock<BTreeMap<&str, Blocking>> = LazyLock::new(|| {
            let entries = LISTS.into_iter().flat_map(|(names, after_handler, cancellation)| {
                names.split(' ').map(move |name| (name, Blocking { after_handler, cancellation }))
            });
            entries.collect()
        });
        BY_NAME.get(name).copied().unwrap_or_default()
    }
}
