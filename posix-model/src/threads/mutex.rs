//! Mutexes.

use forebode_engine::{AccessKind, Call, SyncEvent, SyncKey, WaitKey};

use super::waiting::Patience;
use super::{DESTROYED, attributes, dropped, living_object, misuse_if, owner_id, used_object};
use crate::call_ext::CallExt;
use crate::errno::{EBUSY, EDEADLK, EINVAL, ENOTRECOVERABLE, EOWNERDEAD, EPERM};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("pthread_mutex_init", init).or_code(),
    ordered("pthread_mutex_destroy", destroy).or_code(),
    ordered("pthread_mutex_lock", |posix, call| {
        lock_unless_dropped(posix, call, Patience::Forever)
    })
    .or_code(),
    ordered("pthread_mutex_trylock", |posix, call| lock_unless_dropped(posix, call, Patience::Try))
        .or_code(),
    ordered("pthread_mutex_timedlock", |posix, call| {
        lock_unless_dropped(posix, call, Patience::Timed(1))
    })
    .or_code(),
    ordered("pthread_mutex_clocklock", |posix, call| {
        lock_unless_dropped(posix, call, Patience::Clocked(1))
    })
    .or_code(),
    ordered("pthread_mutex_unlock", unlock_unless_dropped).or_code(),
    ordered("pthread_mutex_consistent pthread_mutex_consistent_np", make_consistent).or_code(),
    ordered("pthread_mutex_getprioceiling", |_, call| report_ceiling(call, 1)).or_code(),
    ordered("pthread_mutex_setprioceiling", set_ceiling).or_code(),
];

/// Of the [`SyncKey`]s by which mutexes order threads.
pub const MUTEX_CHANNEL: u8 = 6;

const SIZE: usize = 40;
/// How often the owner has locked it again.
const RELOCKS: u64 = 4;
const OWNER: u64 = 8;
const KIND: u64 = 16;
/// Of a robust mutex.
const HEALTH: u64 = 24;
const CEILING: u64 = 28;

const CONSISTENT: u64 = 0;
const INCONSISTENT: u64 = 1;
const UNRECOVERABLE: u64 = 2;

/// A type of mutex, and flags.
#[derive(Clone, Copy)]
struct Kind(u64);

impl Kind {
    const TYPE: u64 = 3;
    const ROBUST: u64 = 16;
    const INHERITS_PRIORITY: u64 = 32;
    const HAS_CEILING: u64 = 64;

    fn of(call: &Call<'_>, mutex: u64) -> Result<Kind> {
        let kind = call.peek_word(mutex + KIND, 4)?;
        let known = Kind::TYPE | Kind::ROBUST | Kind::INHERITS_PRIORITY | Kind::HAS_CEILING;
        require(kind & !known == 0, EINVAL).and(Ok(Kind(kind)))
    }

    fn has(self, flags: u64) -> bool {
        self.0 & flags != 0
    }

    fn is_recursive(self) -> bool {
        self.0 & Kind::TYPE == 1
    }

    fn checks_errors(self) -> bool {
        self.0 & Kind::TYPE == 2
    }

    fn checks_owner(self) -> bool {
        self.is_recursive()
            || self.checks_errors()
            || self.has(Kind::ROBUST | Kind::INHERITS_PRIORITY)
    }
}

fn reset(call: &mut Call<'_>) -> Result<u64> {
    let mutex = super::reset_object(call, SIZE)?;
    call.synchronise(SyncEvent::Reset(SyncKey(mutex, MUTEX_CHANNEL)));
    Ok(mutex)
}

fn release(call: &mut Call<'_>, mutex: u64) {
    call.synchronise(SyncEvent::Release(SyncKey(mutex, MUTEX_CHANNEL)));
}

fn init(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let kind = attributes::MUTEX_KIND.read(call, 1)?
        | (attributes::IS_ROBUST.read(call, 1)? * Kind::ROBUST)
        | (attributes::PROTOCOL.read(call, 1)? * Kind::INHERITS_PRIORITY);
    let (mutex, ceiling) = (call.word(0), attributes::CEILING.read(call, 1)?);
    create(posix, call, kind)?;
    if Kind(kind).has(Kind::HAS_CEILING) {
        call.poke_word(mutex + CEILING, 4, ceiling)?;
    }
    returns(0)
}

pub(super) fn create(posix: &mut Posix, call: &mut Call<'_>, kind: u64) -> Outcome {
    let mutex = reset(call)?;
    misuse_if(call, posix.locks.is_held(mutex), "a mutex is initialised while it is locked")?;
    call.poke_word(mutex + KIND, 4, kind)?;
    posix.locks.forget(mutex);
    returns(0)
}

fn destroy(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let mutex = call.word(0);
    call.touch(AccessKind::Write, mutex, 1)?;
    if Kind::of(call, mutex).is_ok_and(|kind| kind.has(Kind::ROBUST)) {
        posix.locks.forget(mutex);
    } else {
        let is_held = call.peek_word(mutex + OWNER, 4)? != 0;
        misuse_if(call, is_held, "a mutex is destroyed while it is locked")?;
        require(!is_held, EBUSY)?;
    }
    reset(call)?;
    call.poke_word(mutex + KIND, 4, DESTROYED)?;
    returns(0)
}

fn lock_unless_dropped(posix: &mut Posix, call: &mut Call<'_>, patience: Patience) -> Outcome {
    if dropped::skips_lock(posix, call, 0) { returns(0) } else { lock(posix, call, 0, patience) }
}

fn unlock_unless_dropped(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if dropped::skips_unlock(posix, call, 0) { returns(0) } else { unlock(posix, call, 0) }
}

pub(super) fn lock(
    posix: &mut Posix,
    call: &mut Call<'_>,
    argument: usize,
    patience: Patience,
) -> Outcome {
    let mutex = living_object(call, argument, KIND)?;
    let (kind, owner) = (Kind::of(call, mutex)?, call.peek_word(mutex + OWNER, 4)?);
    if kind.has(Kind::HAS_CEILING) {
        return Err(not_modelled("locking a mutex that has a priority ceiling"));
    }
    if kind.has(Kind::ROBUST) {
        check_health(posix, call, mutex)?;
    }
    let is_own = owner == owner_id(call);
    if owner == 0 {
        take(posix, call, mutex)?;
    } else if is_own && kind.is_recursive() {
        call.poke_word(mutex + RELOCKS, 4, call.peek_word(mutex + RELOCKS, 4)? + 1)?;
    } else if is_own && kind.checks_errors() && patience != Patience::Try {
        return Err(EDEADLK.into());
    } else {
        return patience.wait(call, WaitKey::Object(mutex));
    }
    returns(0)
}

#[inline]
fn take(posix: &mut Posix, call: &mut Call<'_>, mutex: u64) -> Result<()> {
    call.poke_word(mutex + OWNER, 4, owner_id(call))?;
    call.synchronise(SyncEvent::Acquire(SyncKey(mutex, MUTEX_CHANNEL)));
    posix.locks.note_taken(call, mutex);
    Ok(())
}

pub(super) fn unlock(posix: &mut Posix, call: &mut Call<'_>, argument: usize) -> Outcome {
    let mutex = living_object(call, argument, KIND)?;
    let (kind, owner) = (Kind::of(call, mutex)?, call.peek_word(mutex + OWNER, 4)?);
    require(!kind.checks_owner() || owner == owner_id(call), EPERM)?;
    // After a `fork`, the owner's copy holds it under another name.
    misuse_if(
        call,
        owner != owner_id(call) && !posix.locks.is_held_by(call.thread(), mutex),
        "a mutex is unlocked by a thread that does not hold it",
    )?;
    if let Some(relocks) = call.peek_word(mutex + RELOCKS, 4)?.checked_sub(1) {
        call.poke_word(mutex + RELOCKS, 4, relocks)?;
        return returns(0);
    }
    if kind.has(Kind::ROBUST) && call.peek_word(mutex + HEALTH, 4)? == INCONSISTENT {
        call.poke_word(mutex + HEALTH, 4, UNRECOVERABLE)?;
    }
    call.poke_word(mutex + OWNER, 4, 0)?;
    release(call, mutex);
    posix.locks.note_released(call, mutex);
    call.wake(WaitKey::Object(mutex));
    returns(0)
}

/// A robust mutex whose owner has ended is taken, and that is reported as an error.
fn check_health(posix: &mut Posix, call: &mut Call<'_>, mutex: u64) -> Result<()> {
    require(call.peek_word(mutex + HEALTH, 4)? != UNRECOVERABLE, ENOTRECOVERABLE)?;
    if !posix.locks.holders(mutex).any(|holder| call.has_finished(holder)) {
        return Ok(());
    }
    posix.locks.forget(mutex);
    call.poke_word(mutex + RELOCKS, 4, 0)?;
    call.poke_word(mutex + HEALTH, 4, INCONSISTENT)?;
    take(posix, call, mutex).and(Err(EOWNERDEAD.into()))
}

/// The calling thread ends. Nothing is written, as a lock of another sort may look robust.
pub(super) fn abandon_robust(posix: &Posix, call: &mut Call<'_>) {
    for lock in posix.locks.held_by(call.thread()) {
        if Kind::of(call, lock.address).is_ok_and(|kind| kind.has(Kind::ROBUST)) {
            release(call, lock.address);
            call.wake(WaitKey::Object(lock.address));
        }
    }
}

fn make_consistent(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let mutex = used_object(call, 0)?;
    require(Kind::of(call, mutex)?.has(Kind::ROBUST), EINVAL)?;
    require(call.peek_word(mutex + HEALTH, 4)? == INCONSISTENT, EINVAL)?;
    call.poke_word(mutex + HEALTH, 4, CONSISTENT)?;
    returns(0)
}

fn report_ceiling(call: &mut Call<'_>, argument: usize) -> Outcome {
    let (mutex, wanted) = (used_object(call, 0)?, call.word(argument));
    require(Kind::of(call, mutex)?.has(Kind::HAS_CEILING), EINVAL)?;
    call.store_if_wanted(wanted, 4, call.peek_word(mutex + CEILING, 4)?)?;
    returns(0)
}

fn set_ceiling(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [mutex, ceiling] = call.words();
    require(attributes::CEILING.valid.contains(&ceiling), EINVAL)?;
    report_ceiling(call, 2)?;
    call.poke_word(mutex + CEILING, 4, ceiling)?;
    returns(0)
}
