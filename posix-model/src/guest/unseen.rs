//! What lets a runtime in guest code keep shared state without ordering the program's accesses.
//!
//! A mutex would order them, atomics are events and pass fences on, and plain accesses would race.
//! So these calls give a lock that orders nothing, memory that the detector does not see, and
//! separate edges of happens-before. Only taking the lock is an event. A search therefore misses
//! nothing only if the others are made under that lock, or on what no other thread can yet reach.

use forebode_engine::memory::Origin;
use forebode_engine::{Call, Fault, Reply, SyncEvent, SyncKey, ViolationKind, Wait, WaitKey};

use crate::posix::Posix;
use crate::table::{Function, Outcome, local, ordered, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("__forebode_unseen_lock", lock),
    local("__forebode_unseen_open", open),
    local("__forebode_unseen_load", |_, call| {
        let address = call.word(0);
        returns(call.peek_word(address, WORD)?)
    }),
    local("__forebode_unseen_store", |_, call| {
        let [address, value] = call.words();
        call.poke_word(address, WORD, value)?;
        returns(0)
    }),
    local("__forebode_unseen_allocate", allocate),
    local("__forebode_unseen_free", free),
    local("__forebode_unseen_release", |_, call| synchronise(call, SyncEvent::Release)),
    local("__forebode_unseen_acquire", |_, call| synchronise(call, SyncEvent::Acquire)),
    local("__forebode_unseen_reset", |_, call| synchronise(call, SyncEvent::Reset)),
    local("__forebode_choose", |_, call| {
        let count = call.word(0) as u32;
        returns(call.choose(count as usize) as u64)
    }),
    local("__forebode_step_aside", |_, _| Ok(Reply::Yield)),
];

const WORD: u8 = 8;
/// Of the [`SyncKey`]s, apart from those of locks and annotations.
const CHANNEL: u8 = 16;

/// Takes the lock once it is open, and so is the gate if there is one. An open word is zero.
fn lock(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [lock, gate] = call.words();
    for word in [gate, lock] {
        if word != 0 && call.peek_word(word, WORD)? != 0 {
            return Ok(Reply::Block(Wait { key: WaitKey::Object(word), deadline: None }));
        }
    }
    call.poke_word(lock, WORD, 1)?;
    returns(0)
}

fn open(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let word = call.word(0);
    call.poke_word(word, WORD, 0)?;
    call.wake(WaitKey::Object(word));
    returns(0)
}

/// The object is zeroed, and is no block of the heap, so it cannot leak.
fn allocate(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let size = call.word(0);
    let address = call.allocate(size, 16, Origin::Library);
    returns(address.ok_or_else(|| Fault::limit("a thread has used up its heap"))?)
}

/// Unlike `free`, this races with nothing.
fn free(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let address = call.word(0);
    let object = call.memory().live_object_at(address);
    let object = object.filter(|own| own.base == address && own.origin == Origin::Library);
    let object = object
        .ok_or_else(|| ViolationKind::InvalidFree.with("the runtime has no such object to end"))?;
    call.forget_accesses(object);
    call.free(object);
    returns(0)
}

fn synchronise(call: &mut Call<'_>, event: fn(SyncKey) -> SyncEvent) -> Outcome {
    let key = SyncKey(call.word(0), CHANNEL);
    call.synchronise(event(key));
    returns(0)
}
