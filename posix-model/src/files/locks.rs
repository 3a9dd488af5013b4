//! `flock`, whose locks belong to open files, so that threads can keep each other out with them.

use forebode_engine::{Call, SyncEvent, SyncKey, Wait, WaitKey};

use super::descriptors::{Lock, OpenFile, Target};
use super::inode::InodeId;
use crate::call_ext::CallExt;
use crate::errno::{EAGAIN, EINVAL};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Stop, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[ordered("flock", flock)];

/// Above all objects of the program.
fn key(id: InodeId) -> u64 {
    1 << 61 | id.0
}

pub(super) fn release(call: &mut Call<'_>, file: &OpenFile) {
    if let (Target::Inode(id), Some(lock)) = (file.target, file.lock) {
        call.synchronise(SyncEvent::Release(SyncKey(key(id), lock as u8)));
        call.wake(WaitKey::Channel(key(id)));
    }
}

fn flock(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const LOCK_NB: i32 = 4;
    const LOCK_UN: i32 = 8;
    let (number, operation) = (call.int(0), call.int(1));
    let file = posix.descriptors.get(number)?;
    let Target::Inode(id) = file.target else {
        return Err(not_modelled("`flock` on what is no file"));
    };
    let wanted = match operation & !LOCK_NB {
        1 => Some(Lock::Shared),
        2 => Some(Lock::Exclusive),
        LOCK_UN => None,
        _ => return Err(EINVAL.into()),
    };
    if wanted == file.lock {
        return returns(0);
    }
    // Linux, too, gives up the old lock before it asks for the new.
    release(call, &file);
    posix.descriptors.update(number, |file| file.lock = None)?;
    let Some(wanted) = wanted else { return returns(0) };
    let conflicts = |held: Lock| held == Lock::Exclusive || wanted == Lock::Exclusive;
    if posix.descriptors.files_of(id).any(|other| other.lock.is_some_and(conflicts)) {
        require(operation & LOCK_NB == 0, EAGAIN)?;
        return Err(Stop::Wait(Wait { key: WaitKey::Channel(key(id)), deadline: None }));
    }
    for earlier in [Lock::Shared, Lock::Exclusive].into_iter().filter(|&lock| conflicts(lock)) {
        call.synchronise(SyncEvent::Acquire(SyncKey(key(id), earlier as u8)));
    }
    posix.descriptors.update(number, |file| file.lock = Some(wanted)).and(returns(0))
}
