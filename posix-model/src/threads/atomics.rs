//! The calls that a compiler makes for atomic objects that no instruction covers, such as an
//! `_Atomic` struct of 16 bytes or more. Their operands are in the caller's private memory.

use forebode_engine::program::MemoryOrder;
use forebode_engine::symbolic::Bytes;
use forebode_engine::{AccessKind, Call, SyncEvent};

use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, local, ordered, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("__atomic_load", |_, call| {
        let [size, object, result, order] = call.words();
        let value = load(call, object, size, order)?;
        call.touch(AccessKind::AtomicRead, object, size)?;
        call.write(result, &value)?;
        returns(0)
    }),
    ordered("__atomic_store", |_, call| {
        let [size, object, new, order] = call.words();
        let new = call.read(new, size)?;
        store(call, object, &new, SyncEvent::AtomicStore(object, order_of(order), FIRST_BYTE))
    }),
    ordered("__atomic_exchange", |_, call| {
        let [size, object, new, result, order] = call.words();
        let (new, old) = (call.read(new, size)?, load(call, object, size, order)?);
        call.write(result, &old)?;
        store(call, object, &new, SyncEvent::AtomicUpdate(object, order_of(order), FIRST_BYTE))
    }),
    ordered("__atomic_compare_exchange", compare_exchange),
    local("__atomic_is_lock_free", |_, call| {
        returns(u64::from(matches!(call.word(0), 1 | 2 | 4 | 8)))
    }),
];

/// An object that needs the library is only ever accessed whole, so this much stands for it.
const FIRST_BYTE: u8 = 1;

/// From the numbers of `memory_order`.
fn order_of(number: u64) -> MemoryOrder {
    match number {
        0 => MemoryOrder::Relaxed,
        1 | 2 => MemoryOrder::Acquire,
        3 => MemoryOrder::Release,
        4 => MemoryOrder::AcquireRelease,
        _ => MemoryOrder::Sequential,
    }
}

/// The access itself is left to the caller, since it may be part of a write.
fn load(call: &mut Call<'_>, object: u64, size: u64, order: u64) -> Result<Bytes> {
    call.synchronise(SyncEvent::AtomicLoad(object, order_of(order), FIRST_BYTE));
    Ok(call.peek(object, size)?)
}

fn store(call: &mut Call<'_>, object: u64, new: &Bytes, event: SyncEvent) -> Outcome {
    call.touch(AccessKind::AtomicWrite, object, new.len() as u64)?;
    call.poke(object, new)?;
    call.synchronise(event);
    returns(1)
}

fn compare_exchange(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [size, object, expected, new, success, failure] = call.words();
    let matches = call.peek(object, size)?.data == call.read(expected, size)?.data;
    let old = load(call, object, size, if matches { success } else { failure })?;
    if matches {
        let new = call.read(new, size)?;
        return store(
            call,
            object,
            &new,
            SyncEvent::AtomicUpdate(object, order_of(success), FIRST_BYTE),
        );
    }
    call.touch(AccessKind::AtomicRead, object, size)?;
    call.write(expected, &old)?;
    returns(0)
}
