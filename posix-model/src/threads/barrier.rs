//! Barriers.
//!
//! The last thread to arrive collects what all have released, and hands it to each waiter on a
//! channel of that waiter's own. So a thread that is slow to leave learns nothing of later rounds.

use forebode_engine::{Call, SyncEvent, SyncKey, WaitKey};

use super::registry::handle_of;
use super::waiting::{Patience, Queue};
use super::{acquire, release, reset_object, used_object};
use crate::call_ext::CallExt;
use crate::errno::EINVAL;
use crate::posix::Posix;
use crate::table::{Function, Outcome, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("pthread_barrier_init", init).or_code(),
    ordered("pthread_barrier_destroy", |_, call| reset_object(call, SIZE).and(returns(0)))
        .or_code(),
    ordered("pthread_barrier_wait", wait).or_code(),
];

const SIZE: usize = 32;
const PARTIES: u64 = 8;
const SERIAL_THREAD: u64 = u64::MAX;
const HAS_ARRIVED: u32 = 1;

fn init(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let parties = call.int(2);
    require(parties > 0, EINVAL)?;
    let barrier = reset_object(call, SIZE)?;
    call.poke_word(barrier + PARTIES, 4, parties as u64)?;
    returns(0)
}

fn wait(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (barrier, thread) = (call.word(0), call.thread());
    if call.phase() != HAS_ARRIVED {
        used_object(call, 0)?;
        let parties = call.peek_word(barrier + PARTIES, 4)?;
        require(parties > 0, EINVAL)?;
        if posix.waiters.on(barrier).len() as u64 + 1 >= parties {
            return open(posix, call, barrier);
        }
        release(call, barrier);
        posix.waiters.add(barrier, thread, Queue::Barrier);
        call.remember(HAS_ARRIVED, 0);
    }
    if posix.waiters.contains(barrier, thread) {
        return Patience::Forever.wait(call, WaitKey::Object(barrier));
    }
    acquire(call, handle_of(call, thread));
    returns(0)
}

fn open(posix: &mut Posix, call: &mut Call<'_>, barrier: u64) -> Outcome {
    acquire(call, barrier);
    call.synchronise(SyncEvent::Reset(SyncKey(barrier, 0)));
    for waiter in posix.waiters.on(barrier) {
        release(call, handle_of(call, waiter));
        posix.waiters.remove(barrier, waiter);
        call.wake_thread(waiter);
    }
    returns(SERIAL_THREAD)
}
