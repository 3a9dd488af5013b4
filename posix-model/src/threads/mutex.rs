//! Mutexes.

use forebode_engine::{AccessKind, Call, WaitKey};

use super::waiting::Patience;
use super::{acquire, attributes, owner_id, release, reset_object, used_object};
use crate::errno::{EBUSY, EDEADLK, EINVAL, EPERM};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("pthread_mutex_init", init).or_code(),
    ordered("pthread_mutex_destroy", destroy).or_code(),
    ordered("pthread_mutex_lock", |posix, call| lock(posix, call, 0, Patience::Forever)).or_code(),
    ordered("pthread_mutex_trylock", |posix, call| lock(posix, call, 0, Patience::Try)).or_code(),
    ordered("pthread_mutex_timedlock", |posix, call| lock(posix, call, 0, Patience::Timed(1)))
        .or_code(),
    ordered("pthread_mutex_clocklock", |posix, call| lock(posix, call, 0, Patience::Clocked(1)))
        .or_code(),
    ordered("pthread_mutex_unlock", |posix, call| unlock(posix, call, 0)).or_code(),
];

const SIZE: usize = 40;
/// How often the owner has locked it again.
const RELOCKS: u64 = 4;
const OWNER: u64 = 8;
const KIND: u64 = 16;
/// The kind that glibc leaves behind, so that later uses fail.
const DESTROYED: u64 = u32::MAX as u64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Normal,
    Recursive,
    ErrorChecking,
}

fn kind(call: &Call<'_>, mutex: u64) -> Result<Kind> {
    match call.peek_word(mutex + KIND, 4)? {
        0 | 3 => Ok(Kind::Normal),
        1 => Ok(Kind::Recursive),
        2 => Ok(Kind::ErrorChecking),
        _ => Err(EINVAL.into()),
    }
}

fn init(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let kind = attributes::MUTEX_KIND.read(call, 1)?;
    let mutex = reset_object(call, SIZE)?;
    call.poke_word(mutex + KIND, 4, kind)?;
    posix.locks.forget(mutex);
    returns(0)
}

fn destroy(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let mutex = call.word(0);
    call.touch(AccessKind::Write, mutex, 1)?;
    require(call.peek_word(mutex + OWNER, 4)? == 0, EBUSY)?;
    reset_object(call, SIZE)?;
    call.poke_word(mutex + KIND, 4, DESTROYED)?;
    returns(0)
}

pub(super) fn lock(
    posix: &mut Posix,
    call: &mut Call<'_>,
    argument: usize,
    patience: Patience,
) -> Outcome {
    let mutex = used_object(call, argument)?;
    let (kind, owner) = (kind(call, mutex)?, call.peek_word(mutex + OWNER, 4)?);
    let is_own = owner == owner_id(call);
    if owner == 0 {
        call.poke_word(mutex + OWNER, 4, owner_id(call))?;
        acquire(call, mutex);
        posix.locks.note_taken(call, mutex);
    } else if is_own && kind == Kind::Recursive {
        call.poke_word(mutex + RELOCKS, 4, call.peek_word(mutex + RELOCKS, 4)? + 1)?;
    } else if is_own && kind == Kind::ErrorChecking && patience != Patience::Try {
        return Err(EDEADLK.into());
    } else {
        return patience.wait(call, WaitKey::Object(mutex));
    }
    returns(0)
}

pub(super) fn unlock(posix: &mut Posix, call: &mut Call<'_>, argument: usize) -> Outcome {
    let mutex = used_object(call, argument)?;
    let is_own = call.peek_word(mutex + OWNER, 4)? == owner_id(call);
    require(kind(call, mutex)? == Kind::Normal || is_own, EPERM)?;
    if let Some(relocks) = call.peek_word(mutex + RELOCKS, 4)?.checked_sub(1) {
        call.poke_word(mutex + RELOCKS, 4, relocks)?;
        return returns(0);
    }
    call.poke_word(mutex + OWNER, 4, 0)?;
    release(call, mutex);
    posix.locks.note_released(call, mutex);
    call.wake(WaitKey::Object(mutex));
    returns(0)
}
