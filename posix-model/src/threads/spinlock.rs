//! Spin locks. A thread that would spin blocks, which nobody can tell apart.

use forebode_engine::{Call, SyncEvent, SyncKey, WaitKey};

use super::waiting::Patience;
use super::{dropped, misuse_if, reset_object, used_object};
use crate::posix::Posix;
use crate::table::{Function, Outcome, ordered, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("pthread_spin_init", |posix, call| reset(posix, call, FREE)).or_code(),
    ordered("pthread_spin_destroy", |posix, call| reset(posix, call, DESTROYED)).or_code(),
    ordered("pthread_spin_lock", |posix, call| lock(posix, call, Patience::Forever)).or_code(),
    ordered("pthread_spin_trylock", |posix, call| lock(posix, call, Patience::Try)).or_code(),
    ordered("pthread_spin_unlock", unlock).or_code(),
];

/// Of the [`SyncKey`]s by which spin locks order threads.
pub const SPIN_LOCK_CHANNEL: u8 = 20;

/// As on x86-64, where a lock that was never initialised is taken.
const FREE: u64 = 1;
const TAKEN: u64 = 0;
/// glibc leaves such a lock free, so it can still be taken.
const DESTROYED: u64 = 0x0dea_d10c;

fn reset(posix: &mut Posix, call: &mut Call<'_>, state: u64) -> Outcome {
    let lock = reset_object(call, 4)?;
    misuse_if(
        call,
        posix.locks.is_held(lock),
        "a lock is destroyed or initialised while it is held",
    )?;
    call.poke_word(lock, 4, state)?;
    call.synchronise(SyncEvent::Reset(SyncKey(lock, SPIN_LOCK_CHANNEL)));
    posix.locks.forget(lock);
    returns(0)
}

fn lock(posix: &mut Posix, call: &mut Call<'_>, patience: Patience) -> Outcome {
    if dropped::skips_lock(posix, call, 0) {
        return returns(0);
    }
    let lock = used_object(call, 0)?;
    let state = call.peek_word(lock, 4)?;
    misuse_if(call, state == DESTROYED, "a spin lock is used after it was destroyed")?;
    if state != FREE && state != DESTROYED {
        return patience.wait(call, WaitKey::Object(lock));
    }
    call.poke_word(lock, 4, TAKEN)?;
    call.synchronise(SyncEvent::Acquire(SyncKey(lock, SPIN_LOCK_CHANNEL)));
    posix.locks.note_taken(call, lock);
    returns(0)
}

fn unlock(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if dropped::skips_unlock(posix, call, 0) {
        return returns(0);
    }
    let lock = used_object(call, 0)?;
    let is_foreign = !posix.locks.is_held_by(call.thread(), lock);
    misuse_if(call, is_foreign, "a lock is unlocked by a thread that does not hold it")?;
    call.poke_word(lock, 4, FREE)?;
    call.synchronise(SyncEvent::Release(SyncKey(lock, SPIN_LOCK_CHANNEL)));
    posix.locks.note_released(call, lock);
    call.wake(WaitKey::Object(lock));
    returns(0)
}
