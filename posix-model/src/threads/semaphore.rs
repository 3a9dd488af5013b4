//! Semaphores. The count is their first field.

use forebode_engine::{Call, WaitKey};

use super::waiting::Patience;
use super::{acquire, release, reset_object, used_object};
use crate::call_ext::CallExt;
use crate::errno::{EAGAIN, EINVAL, EOVERFLOW};
use crate::posix::Posix;
use crate::table::{Function, Outcome, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("sem_init", init),
    ordered("sem_destroy", |_, call| reset_object(call, SIZE).and(returns(0))),
    ordered("sem_wait", |_, call| wait(call, Patience::Forever)),
    ordered("sem_trywait", |_, call| wait(call, Patience::Try)),
    ordered("sem_timedwait", |_, call| wait(call, Patience::Timed(1))),
    ordered("sem_clockwait", |_, call| wait(call, Patience::Clocked(1))),
    ordered("sem_post", post),
    ordered("sem_getvalue", get_value),
];

pub(super) const SIZE: usize = 32;
pub(super) const MAX_COUNT: u64 = i32::MAX as u64;

fn init(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let count = call.int(2);
    require(count >= 0, EINVAL)?;
    let semaphore = reset_object(call, SIZE)?;
    call.poke_word(semaphore, 4, count as u64)?;
    returns(0)
}

fn wait(call: &mut Call<'_>, patience: Patience) -> Outcome {
    let semaphore = used_object(call, 0)?;
    let Some(left) = call.peek_word(semaphore, 4)?.checked_sub(1) else {
        require(patience != Patience::Try, EAGAIN)?;
        return patience.wait(call, WaitKey::Object(semaphore));
    };
    call.poke_word(semaphore, 4, left)?;
    acquire(call, semaphore);
    returns(0)
}

fn post(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let semaphore = used_object(call, 0)?;
    let count = call.peek_word(semaphore, 4)?;
    require(count < MAX_COUNT, EOVERFLOW)?;
    call.poke_word(semaphore, 4, count + 1)?;
    release(call, semaphore);
    call.wake(WaitKey::Object(semaphore));
    returns(0)
}

/// ThreadSanitizer, too, takes a count that was seen as ordering the posts that made it.
fn get_value(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (semaphore, result) = (used_object(call, 0)?, call.word(1));
    acquire(call, semaphore);
    call.store(result, 4, &call.peek_word(semaphore, 4)?.into())?;
    returns(0)
}
