//! C11's `<threads.h>`, whose objects are those of pthreads.

use forebode_engine::Call;

use super::waiting::Patience;
use super::{lifecycle, mutex};
use crate::call_ext::CallExt;
use crate::dispatch::forward;
use crate::errno::{EBUSY, EINTR, ENOMEM, ETIMEDOUT};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Stop, local, ordered, returns};

macro_rules! like {
    ($name:literal) => {
        |posix, call| with_status(forward(posix, call, $name))
    };
}

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("thrd_create", |posix, call| {
        let [result, function, argument] = call.words();
        with_status(lifecycle::create(posix, call, result, 0, [function, argument]))
    }),
    ordered("thrd_join", join),
    ordered("thrd_detach", like!("pthread_detach")),
    local("thrd_exit", like!("pthread_exit")),
    local("thrd_current", like!("pthread_self")),
    local("thrd_equal", like!("pthread_equal")),
    ordered("thrd_yield", like!("sched_yield")),
    local("thrd_sleep", |posix, call| match forward(posix, call, "nanosleep") {
        Err(Stop::Error(errno)) => returns(if errno == EINTR { -1 } else { -2_i64 } as u64),
        outcome => outcome,
    }),
    ordered("call_once", like!("pthread_once")),
    ordered("mtx_init", |posix, call| {
        const MTX_RECURSIVE: u64 = 1;
        let kind = call.word(1) & MTX_RECURSIVE;
        mutex::create(posix, call, kind)
    }),
    ordered("mtx_destroy", like!("pthread_mutex_destroy")),
    ordered("mtx_lock", like!("pthread_mutex_lock")),
    ordered("mtx_trylock", like!("pthread_mutex_trylock")),
    ordered("mtx_timedlock", like!("pthread_mutex_timedlock")),
    ordered("mtx_unlock", like!("pthread_mutex_unlock")),
    ordered("cnd_init", like!("pthread_cond_init")),
    ordered("cnd_destroy", like!("pthread_cond_destroy")),
    ordered("cnd_signal", like!("pthread_cond_signal")),
    ordered("cnd_broadcast", like!("pthread_cond_broadcast")),
    ordered("cnd_wait", like!("pthread_cond_wait")),
    ordered("cnd_timedwait", like!("pthread_cond_timedwait")),
    ordered("tss_create", like!("pthread_key_create")),
    ordered("tss_delete", like!("pthread_key_delete")),
    local("tss_get", like!("pthread_getspecific")),
    local("tss_set", like!("pthread_setspecific")),
];

/// Turns an error number into `thrd_busy` or one of its kin.
fn with_status(outcome: Outcome) -> Outcome {
    match outcome {
        Err(Stop::Error(EBUSY)) => returns(1),
        Err(Stop::Error(ENOMEM)) => returns(3),
        Err(Stop::Error(ETIMEDOUT)) => returns(4),
        Err(Stop::Error(_)) => returns(2),
        outcome => outcome,
    }
}

fn join(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    with_status(lifecycle::reap(posix, call, Patience::Forever).and_then(|result| {
        let wanted = call.word(1);
        call.store_if_wanted(wanted, 4, result & u64::from(u32::MAX))?;
        returns(0)
    }))
}
