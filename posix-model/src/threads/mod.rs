//! POSIX threads.
//!
//! Synchronisation objects keep their state in the program's memory, where glibc's static
//! initialisers put it. As in ThreadSanitizer, using one is an atomic read of its first byte, and
//! creating or destroying it is a write, so that only those can race.

mod atomics;
mod attributes;
mod barrier;
mod c11;
pub(crate) mod cancellation;
mod condition;
mod dropped;
pub(crate) mod futex;
mod keys;
mod lifecycle;
mod locks;
mod mutex;
mod named_semaphore;
mod once;
mod registry;
mod rwlock;
mod scheduling;
mod semaphore;
mod sharing;
mod spinlock;
mod waiting;

pub(crate) use cancellation::Cancellation;
pub(crate) use dropped::DroppedLocks;
pub use dropped::SourceLine;
use forebode_engine::{AccessKind, Call, SyncEvent, SyncKey, ViolationKind};
pub(crate) use futex::Futexes;
pub(crate) use keys::Keys;
pub(crate) use lifecycle::spawn_detached;
pub(crate) use locks::Locks;
pub use mutex::MUTEX_CHANNEL;
pub(crate) use named_semaphore::NamedSemaphores;
pub(crate) use once::Onces;
pub(crate) use registry::{Threads, kernel_id};
pub use rwlock::RWLOCK_CHANNELS;
pub(crate) use sharing::Sharing;
pub use spinlock::SPIN_LOCK_CHANNEL;
pub(crate) use waiting::Waiters;

use crate::table::{Function, Result};

pub(crate) const FUNCTIONS: &[&[Function]] = &[
    atomics::FUNCTIONS,
    attributes::FUNCTIONS,
    barrier::FUNCTIONS,
    c11::FUNCTIONS,
    cancellation::FUNCTIONS,
    condition::FUNCTIONS,
    keys::FUNCTIONS,
    lifecycle::FUNCTIONS,
    mutex::FUNCTIONS,
    named_semaphore::FUNCTIONS,
    once::FUNCTIONS,
    registry::FUNCTIONS,
    rwlock::FUNCTIONS,
    scheduling::FUNCTIONS,
    semaphore::FUNCTIONS,
    spinlock::FUNCTIONS,
];

/// What glibc leaves as the kind of a mutex, so that later uses fail.
const DESTROYED: u64 = u32::MAX as u64;

/// Names the calling thread in a lock's owner field, where zero is nobody.
pub(crate) fn owner_id(call: &Call<'_>) -> u64 {
    u64::from(call.thread_name(call.thread())) + 1
}

/// The object that an argument points to, which the call is about to use.
fn used_object(call: &mut Call<'_>, argument: usize) -> Result<u64> {
    let address = call.word(argument);
    call.touch(AccessKind::AtomicRead, address, 1)?;
    Ok(address)
}

/// Begins or ends the life of the object that the first argument points to, and zeroes it.
fn reset_object(call: &mut Call<'_>, size: usize) -> Result<u64> {
    let address = call.word(0);
    call.touch(AccessKind::Write, address, 1)?;
    call.poke(address, &vec![0; size].into())?;
    call.synchronise(SyncEvent::Reset(SyncKey(address, 0)));
    Ok(address)
}

/// It is undefined, though glibc carries on.
fn misuse_if(call: &mut Call<'_>, is_misused: bool, how: &str) -> Result<()> {
    Ok(if is_misused { call.lapse(ViolationKind::LockMisuse, || how.to_owned()) } else { Ok(()) }?)
}

/// As [`used_object`], for one whose word at `mark` is [`DESTROYED`] once it is.
fn living_object(call: &mut Call<'_>, argument: usize, mark: u64) -> Result<u64> {
    let address = used_object(call, argument)?;
    call.depend_on(address, 4)?;
    let is_dead = call.memory().load(address.wrapping_add(mark), 4) == Some(DESTROYED);
    misuse_if(call, is_dead, "a lock or condition is used after it was destroyed").and(Ok(address))
}

fn acquire(call: &mut Call<'_>, address: u64) {
    call.synchronise(SyncEvent::Acquire(SyncKey(address, 0)));
}

fn release(call: &mut Call<'_>, address: u64) {
    call.synchronise(SyncEvent::Release(SyncKey(address, 0)));
}
