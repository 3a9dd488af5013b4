//! Read-write locks, which like glibc's prefer readers unless they are told otherwise.

use forebode_engine::{Call, SyncEvent, SyncKey, WaitKey};

use super::waiting::Patience::{self, Clocked, Forever, Timed, Try};
use super::waiting::Queue;
use super::{DESTROYED, attributes, dropped, living_object, misuse_if, owner_id, reset_object};
use crate::errno::EDEADLK;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, Stop, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("pthread_rwlock_init", init).or_code(),
    ordered("pthread_rwlock_destroy", destroy).or_code(),
    ordered("pthread_rwlock_rdlock", |posix, call| read(posix, call, Forever)).or_code(),
    ordered("pthread_rwlock_tryrdlock", |posix, call| read(posix, call, Try)).or_code(),
    ordered("pthread_rwlock_timedrdlock", |posix, call| read(posix, call, Timed(1))).or_code(),
    ordered("pthread_rwlock_clockrdlock", |posix, call| read(posix, call, Clocked(1))).or_code(),
    ordered("pthread_rwlock_wrlock", |posix, call| write(posix, call, Forever)).or_code(),
    ordered("pthread_rwlock_trywrlock", |posix, call| write(posix, call, Try)).or_code(),
    ordered("pthread_rwlock_timedwrlock", |posix, call| write(posix, call, Timed(1))).or_code(),
    ordered("pthread_rwlock_clockwrlock", |posix, call| write(posix, call, Clocked(1))).or_code(),
    ordered("pthread_rwlock_unlock", unlock).or_code(),
];

const SIZE: usize = 56;
const READERS: u64 = 0;
const WRITER: u64 = 24;
const KIND: u64 = 48;
/// In the padding.
const FATE: u64 = 52;
const PREFERS_WRITERS: u64 = 2;

/// Of the [`SyncKey`]s that writers release, and that readers do.
pub const RWLOCK_CHANNELS: [u8; 2] = [21, 22];

fn after_writers(lock: u64) -> SyncKey {
    SyncKey(lock, RWLOCK_CHANNELS[0])
}

/// Only writers acquire what readers release, so readers do not order each other.
fn after_readers(lock: u64) -> SyncKey {
    SyncKey(lock, RWLOCK_CHANNELS[1])
}

fn init(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (lock, kind) = (call.word(0), attributes::RWLOCK_KIND.read(call, 1)?);
    reset(posix, call)?;
    call.poke_word(lock + KIND, 4, kind)?;
    returns(0)
}

fn destroy(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let lock = call.word(0);
    reset(posix, call)?;
    call.poke_word(lock + FATE, 4, DESTROYED)?;
    returns(0)
}

fn reset(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let lock = reset_object(call, SIZE)?;
    misuse_if(
        call,
        posix.locks.is_held(lock),
        "a lock is destroyed or initialised while it is held",
    )?;
    call.synchronise(SyncEvent::Reset(after_writers(lock)));
    call.synchronise(SyncEvent::Reset(after_readers(lock)));
    posix.locks.forget(lock);
    returns(0)
}

/// Waits until no thread writes, and returns the lock and how many read.
fn without_writer(call: &mut Call<'_>, patience: Patience) -> Result<(u64, u64)> {
    let lock = living_object(call, 0, FATE)?;
    let writer = call.peek_word(lock + WRITER, 4)?;
    require(writer != owner_id(call) || patience == Try, EDEADLK)?;
    if writer != 0 {
        return patience.wait(call, WaitKey::Object(lock));
    }
    Ok((lock, call.peek_word(lock + READERS, 4)?))
}

fn read(posix: &mut Posix, call: &mut Call<'_>, patience: Patience) -> Outcome {
    if dropped::skips_lock(posix, call, 0) {
        return returns(0);
    }
    let (lock, readers) = without_writer(call, patience)?;
    if prefers_writers(call, lock) && !posix.waiters.on(lock).is_empty() {
        return patience.wait(call, WaitKey::Object(lock));
    }
    call.poke_word(lock + READERS, 4, readers + 1)?;
    call.synchronise(SyncEvent::Acquire(after_writers(lock)));
    posix.locks.note_taken(call, lock);
    returns(0)
}

fn prefers_writers(call: &Call<'_>, lock: u64) -> bool {
    call.memory().load(lock.wrapping_add(KIND), 4) == Some(PREFERS_WRITERS)
}

/// A writer that waits keeps new readers out of a lock that prefers it.
fn write(posix: &mut Posix, call: &mut Call<'_>, patience: Patience) -> Outcome {
    if dropped::skips_lock(posix, call, 0) {
        return returns(0);
    }
    let (outcome, lock) = (try_to_write(posix, call, patience), call.word(0));
    if prefers_writers(call, lock) {
        if let Err(Stop::Wait(_)) = outcome {
            posix.waiters.add(lock, call.thread(), Queue::Writers);
        } else {
            posix.waiters.remove(lock, call.thread());
            call.wake(WaitKey::Object(lock));
        }
    }
    outcome
}

fn try_to_write(posix: &mut Posix, call: &mut Call<'_>, patience: Patience) -> Outcome {
    let (lock, readers) = without_writer(call, patience)?;
    if readers > 0 {
        return patience.wait(call, WaitKey::Object(lock));
    }
    call.poke_word(lock + WRITER, 4, owner_id(call))?;
    call.synchronise(SyncEvent::Acquire(after_writers(lock)));
    call.synchronise(SyncEvent::Acquire(after_readers(lock)));
    posix.locks.note_taken(call, lock);
    returns(0)
}

fn unlock(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if dropped::skips_unlock(posix, call, 0) {
        return returns(0);
    }
    let lock = living_object(call, 0, FATE)?;
    let is_foreign = !posix.locks.is_held_by(call.thread(), lock);
    misuse_if(call, is_foreign, "a lock is unlocked by a thread that does not hold it")?;
    let readers = call.peek_word(lock + READERS, 4)?;
    if readers > 0 {
        call.poke_word(lock + READERS, 4, readers - 1)?;
        call.synchronise(SyncEvent::Release(after_readers(lock)));
    } else if call.peek_word(lock + WRITER, 4)? == 0 {
        // As in glibc, the count wraps round and keeps writers out.
        call.poke_word(lock + READERS, 4, u32::MAX.into())?;
    } else {
        call.poke_word(lock + WRITER, 4, 0)?;
        call.synchronise(SyncEvent::Release(after_writers(lock)));
    }
    posix.locks.note_released(call, lock);
    if readers <= 1 {
        call.wake(WaitKey::Object(lock));
    }
    returns(0)
}
